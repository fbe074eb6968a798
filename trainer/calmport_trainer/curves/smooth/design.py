"""The linear algebra of a CALM: weights to table cells, and table cells to rows.

A feature's table has one cell per region and slot. It is the sum of a curve that all regions
share and, for each split, a curve by which the two sides differ. Regions with little data
therefore stay close to their neighbours.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from calmport.arrays import Array, Floats, Ints
from calmport.spec.additive import Path
from calmport.tables.batch import Batch
from calmport_trainer.curves.smooth.priors import Basis, basis_of, intercept, stack
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.data.partitions import Partition


class TermDesign:
    """One feature's part of the design."""

    def __init__(
        self, bins: BinnedFeature, partition: Partition, batch: Batch, curve: Basis | None = None
    ) -> None:
        self.bins, self.partition, self.curve = bins, partition, curve or basis_of(bins)
        regions = partition.regions(batch)
        self.shape = len(partition), bins.n_slots
        self.row_cells = (regions * bins.n_slots + bins.slots).astype(np.int32)
        contrasts = list(self._contrasts(np.bincount(regions, minlength=len(partition))))
        self.nodes = [node for node, _, _ in contrasts]
        self.basis = stack(
            [self.curve.repeated(members * bins.n_slots, signs) for _, members, signs in contrasts]
        )

    def with_partition(self, partition: Partition, batch: Batch) -> TermDesign:
        return TermDesign(self.bins, partition, batch, self.curve)

    def _contrasts(self, sizes: Ints) -> Iterator[tuple[Path, Ints, Floats]]:
        """The shared curve and each split's: its regions, and what it is multiplied by there."""
        yield (), np.arange(len(sizes)), np.ones(len(sizes))
        for node in self.partition.nodes[1:]:
            if node[-1][1]:
                members = np.array(self.partition.under(node[:-1]))
                on_right = members >= self.partition.under(node)[0]
                share = sizes[members] @ on_right / max(1, sizes[members].sum())
                yield node, members, on_right - share


class Design:
    """All features' tables end to end. The first weight is the intercept."""

    def __init__(self, terms: Sequence[TermDesign]) -> None:
        self.terms = terms
        self.first_cells = np.cumsum([0] + [term.shape[0] * term.shape[1] for term in terms])
        bases = map(
            Basis.shifted, (term.basis for term in terms), self.first_cells.tolist(), strict=False
        )
        basis = self._basis = stack([intercept(int(self.first_cells[1])), *bases])
        self.diagonal, self.coupling, self.sizes = basis.diagonal, basis.coupling[:-1], basis.sizes
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._run_starts = np.append(0, basis.runs.cumsum())
        self.cells_to_weights = self._by_weight(basis.loadings)
        self.weights_to_cells = self.cells_to_weights.T
        self.cells_to_rows = self._incidence()
        self.rows_to_cells = self.cells_to_rows.T

    def curves(self) -> Iterator[tuple[Hashable, slice, slice]]:
        """For each shared or contrast curve: a name, and where its components and weights are."""
        yield "intercept", slice(0, 1), slice(0, 1)
        component = weight = 1
        for term in self.terms:
            n_components, n_weights = len(term.curve.sizes), len(term.curve.diagonal)
            for node in term.nodes:
                yield (
                    (term.bins, node),
                    slice(component, component + n_components),
                    slice(weight, weight + n_weights),
                )
                component, weight = component + n_components, weight + n_weights

    def tables(self, cells: Floats) -> list[Floats]:
        """Per feature, a (regions, slots) view of one value per cell."""
        pieces = np.split(cells, self.first_cells[1:-1])
        return [piece.reshape(term.shape) for piece, term in zip(pieces, self.terms, strict=True)]

    def information(self, cell_curvatures: Floats) -> tuple[Floats, Floats]:
        """The tridiagonal curvature of each component on its own."""
        squares, neighbours = self._products
        return squares @ cell_curvatures, (neighbours @ cell_curvatures)[:-1]

    @cached_property
    def _products(self) -> list[sparse.csr_array]:
        basis = self._basis
        return [self._by_weight(basis.loadings * x) for x in (basis.loadings, basis.next_loadings)]

    def _by_weight(self, entries: Floats) -> sparse.csr_array:
        shape = len(self.diagonal), self.first_cells[-1]
        return sparse.csr_array((entries, self._basis.cells, self._run_starts), shape)

    def _incidence(self) -> sparse.csr_array:
        n_rows, width = len(self.terms[0].row_cells), len(self.terms)
        index_type = np.int32 if n_rows * width < 2**31 else np.int64
        by_feature: Array = np.array([term.row_cells for term in self.terms], dtype=index_type)
        by_feature += self.first_cells[:-1, None].astype(index_type)
        row_starts = np.arange(0, by_feature.size + 1, width, dtype=index_type)
        shape = n_rows, self.first_cells[-1]
        return sparse.csr_array((np.ones(by_feature.size), by_feature.T.ravel(), row_starts), shape)
