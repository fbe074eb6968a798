"""A feature's part of the model, as components that add up to a table of regions by slots.

The table is a curve that all regions share and, for each split, a contrast: a curve by which its
two sides differ. Regions with little data therefore stay close to their neighbours.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.spec.additive import Path
from calmport.tables.batch import Batch
from calmport_trainer.curves.smooth.shapes import Shape, Shapes
from calmport_trainer.data.partitions import Partition, goes_right, rows_on


@dataclass(frozen=True, eq=False)
class Scope:
    """Where one curve acts: on all rows alike, or with opposite signs on the sides of a split."""

    shapes: Shapes
    node: Path  # to the right side of the split; empty for the shared curve
    sides: Array  # per row: 0 outside the split, 1 on its left, 2 on its right
    signs: Floats  # what the curve is multiplied by on each of those
    reference: Floats  # the slots' shares of the rows on which it averages zero

    @classmethod
    def of(cls, shapes: Shapes, node: Path, batch: Batch) -> Self:
        bins = shapes.bins
        if not node:
            everywhere = np.broadcast_to(np.int8(2), len(batch))
            return cls(shapes, node, everywhere, np.ones(3), bins.counts / len(batch))
        condition, _ = node[-1]
        inside = rows_on(node[:-1], batch)
        right = inside & goes_right(condition, batch)
        share = float(np.count_nonzero(right) / (np.count_nonzero(inside) or 1))
        # Centred on all the rows that the conditioner could send either way, a contrast holds
        # none of that feature's average effect.
        others = tuple(step for step in node if step[0].feature != condition.feature)
        slots = bins.slots[rows_on(others, batch)] if others else bins.slots
        reference = np.bincount(slots, minlength=bins.n_slots) / max(1, len(slots))
        sides = inside.view(np.int8) + right.view(np.int8)
        return cls(shapes, node, sides, np.array([0, -share, 1 - share]), reference)

    def region_signs(self, partition: Partition) -> Floats:
        signs = np.zeros(len(partition))
        signs[partition.under(self.node[:-1])] = self.signs[1]
        signs[partition.under(self.node)] = self.signs[2]
        return signs

    def component(self, shape: Shape, variance: float) -> Component:
        return Component(self, shape, variance, np.zeros(len(shape.columns)))


@dataclass(eq=False)
class Component:
    """One shape within one curve. Fitting changes its variance and its weights."""

    scope: Scope
    shape: Shape
    variance: float
    weights: Floats
    pinned: bool = False  # kept whatever the evidence
    # As last measured: how much noisier than the average its rows are, and each weight's.
    inflation: float = field(default=1.0, init=False)
    informations: Floats = field(default_factory=lambda: np.empty(0), init=False)

    @cached_property
    def columns(self) -> Floats:
        columns = self.shape.columns
        return np.asarray(columns - (columns @ self.scope.reference)[:, None])

    def reshaped(self, shape: Shape) -> Component:
        """With a shape whose first columns stand for this one's."""
        weights = np.pad(self.weights, (0, len(shape.columns) - len(self.weights)))
        return replace(self, shape=shape, weights=weights)


@dataclass(frozen=True, eq=False)
class TermDesign:
    shapes: Shapes
    partition: Partition
    cells: Ints  # each row's place in the flattened table
    scopes: Sequence[Scope]  # the shared curve's first
    components: Sequence[Component] = ()

    @classmethod
    def of(
        cls, shapes: Shapes, partition: Partition, batch: Batch, known: Iterable[Scope] = ()
    ) -> Self:
        bins, by_node = shapes.bins, {scope.node: scope for scope in known}
        nodes: list[Path] = [(), *partition.splits]
        scopes = [by_node.get(node) or Scope.of(shapes, node, batch) for node in nodes]
        split = len(partition) > 1
        cells = partition.regions(batch) * bins.n_slots + bins.slots if split else bins.slots
        return cls(shapes, partition, cells, scopes)

    def holding(self, components: Iterable[Component]) -> TermDesign:
        components = list(components)
        return self if components == self.components else replace(self, components=components)

    def inheriting(self, earlier: TermDesign) -> TermDesign:
        """Each earlier curve passes its components to the one in its place, if there is one."""
        heirs = {_address(scope.node): scope for scope in self.scopes}
        return self.holding(
            each if heir is each.scope else replace(each, scope=heir)
            for each in earlier.components
            if (heir := heirs.get(_address(each.scope.node)))
        )

    def within(self, scope: Scope) -> list[Component]:
        return [each for each in self.components if each.scope is scope]

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(each.weights) for each in self.components], dtype=np.intp)

    @cached_property
    def columns(self) -> Floats:
        """(weights, slots)"""
        nothing = np.empty((0, self.shapes.bins.n_slots))
        return np.concatenate([nothing, *(each.columns for each in self.components)])

    @cached_property
    def signs(self) -> Floats:
        """(regions, weights)"""
        by_scope = np.array([scope.region_signs(self.partition) for scope in self.scopes]).T
        places = [self.scopes.index(each.scope) for each in self.components]
        return by_scope[:, places].repeat(self.sizes, axis=1)

    @property
    def weights(self) -> Floats:
        return np.concatenate([[], *(each.weights for each in self.components)])

    def table(self, weights: Floats | None = None) -> Floats:
        weights = self.weights if weights is None else weights
        return np.asarray((self.signs * weights) @ self.columns)

    def totals(self, values: Floats | None = None) -> Array:
        """A table of the sums of one value per row, or of the row counts."""
        shape = len(self.partition), self.shapes.bins.n_slots
        return np.bincount(self.cells, values, shape[0] * shape[1]).reshape(shape)

    def products(self, totals: Floats) -> Floats:
        """Per weight, the sum over rows of its column times the value that was totalled."""
        return np.asarray((totals @ self.columns.T * self.signs).sum(axis=0))

    def square_products(self, totals: Floats) -> Floats:
        """The same with the column's square."""
        return np.asarray((totals @ self._squares.T * self.signs**2).sum(axis=0))

    @cached_property
    def _squares(self) -> Floats:
        return self.columns**2


def _address(node: Path) -> tuple[bool, ...]:
    return tuple(side for _, side in node)
