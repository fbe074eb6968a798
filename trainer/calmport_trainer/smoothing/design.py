"""The linear algebra of a CALM: weights to table cells, and table cells to rows.

A feature's table has one cell per region and slot. It is the sum of a curve that all regions
share and, for each split, a curve by which the two sides differ. Regions with little data
therefore stay close to their neighbours.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from calmport.additive import Floats, Ints, Path
from calmport.batch import Batch
from calmport_trainer.binning import Bins
from calmport_trainer.partitions import Partition
from calmport_trainer.smoothing.priors import Component, components

_INTERCEPT_PENALTY = 1e-12


class TermDesign:
    """One feature's part of the design."""

    def __init__(self, bins: Bins, partition: Partition, batch: Batch) -> None:
        self.bins, self.partition = bins, partition
        regions = partition.regions(batch)
        self.shape = len(partition), bins.n_slots
        self.row_cells = (regions * bins.n_slots + bins.slots).astype(np.int32)
        self.components: dict[tuple[Path, int], Component] = {}
        shapes = components(bins)
        for node, members, signs in self._contrasts(np.bincount(regions, minlength=len(partition))):
            for kind, shape in enumerate(shapes):
                self.components[node, kind] = Component(
                    np.add.outer(members * bins.n_slots, shape.slots).ravel(),
                    np.tile(shape.weights, len(members)),
                    np.outer(signs, shape.loadings).ravel(),
                    shape.diagonal,
                    shape.coupling,
                )

    def _contrasts(self, sizes: Ints) -> Iterator[tuple[Path, Ints, Floats]]:
        """The shared curve and each split's: its regions, and what it is multiplied by there."""
        yield (), np.arange(len(sizes)), np.ones(len(sizes))
        for node in self.partition.nodes[1:]:
            if node[-1][1]:
                members = np.array(self.partition.under(node[:-1]))
                on_right = np.array(
                    [self.partition.leaves[each][: len(node)] == node for each in members]
                )
                share = sizes[members] @ on_right / max(1, sizes[members].sum())
                yield node, members, on_right - share


class Design:
    """All features' tables end to end. The first weight is the intercept."""

    def __init__(self, terms: Sequence[TermDesign]) -> None:
        self.terms = terms
        self.first_cells = np.cumsum([0] + [term.shape[0] * term.shape[1] for term in terms])
        everywhere = np.arange(self.first_cells[1])
        intercept = Component(
            everywhere,
            0 * everywhere,
            np.ones(len(everywhere)),
            np.full(1, _INTERCEPT_PENALTY),
            np.zeros(1),
        )
        parts = [(intercept, 0)]
        self.keys: list[Hashable] = ["intercept"]
        for feature, term in enumerate(terms):
            parts += [(each, self.first_cells[feature]) for each in term.components.values()]
            self.keys += [(feature, key) for key in term.components]
        self.sizes = np.array([len(each.diagonal) for each, _ in parts])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.diagonal = np.concatenate([each.diagonal for each, _ in parts])
        self.coupling = np.concatenate([each.coupling for each, _ in parts])[:-1]
        cells = np.concatenate([each.slots + first for each, first in parts])
        weights = np.concatenate([each.weights for each, _ in parts])
        weights += np.repeat(self.starts, [len(each.weights) for each, _ in parts])
        loadings = np.concatenate([each.loadings for each, _ in parts])
        shape = self.first_cells[-1], len(self.diagonal)
        self.weights_to_cells = sparse.csr_array((loadings, (cells, weights)), shape=shape)
        self.cells_to_weights = self.weights_to_cells.T
        self.cells_to_rows = self._incidence()
        self.rows_to_cells = self.cells_to_rows.T

    def tables(self, cells: Floats) -> list[Floats]:
        """Per feature, a (regions, slots) view of one value per cell."""
        pieces = np.split(cells, self.first_cells[1:-1])
        return [piece.reshape(term.shape) for piece, term in zip(pieces, self.terms, strict=True)]

    def information(self, cell_curvature: Floats) -> tuple[Floats, Floats]:
        """The tridiagonal curvature of each component on its own."""
        squares, neighbours = self._products
        return squares @ cell_curvature, (neighbours @ cell_curvature)[:-1]

    @cached_property
    def _products(self) -> tuple[sparse.csc_array, sparse.csc_array]:
        basis = self.weights_to_cells
        # Within a cell, the weights are in order, so neighbours in a component are adjacent.
        coupled = (np.diff(basis.indices) == 1) & (
            np.append(self.coupling, 0)[basis.indices[:-1]] != 0
        )
        coupled[basis.indptr[1:-1][basis.indptr[1:-1] < basis.nnz] - 1] = False
        products = np.append(basis.data[:-1] * basis.data[1:] * coupled, 0)
        squares, neighbours = (
            sparse.csc_array((data, basis.indices, basis.indptr), shape=basis.shape[::-1])
            for data in (basis.data**2, products)
        )
        return squares, neighbours

    def _incidence(self) -> sparse.csr_array:
        n_rows, width = len(self.terms[0].row_cells), len(self.terms)
        index_type = np.int32 if n_rows * width < 2**31 else np.int64
        cells = np.empty((n_rows, width), dtype=index_type)
        for feature, term in enumerate(self.terms):
            np.add(term.row_cells, index_type(self.first_cells[feature]), out=cells[:, feature])
        row_starts = np.arange(0, cells.size + 1, width, dtype=index_type)
        shape = n_rows, self.first_cells[-1]
        return sparse.csr_array((np.ones(cells.size), cells.ravel(), row_starts), shape=shape)
