"""A feature's regions, before they have curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calmport.arrays import Bools, Ints
from calmport.spec.additive import Condition, Curve, Node, Path, Split
from calmport.tables.batch import Batch
from calmport_trainer.data.binning import BinnedFeature


@dataclass(frozen=True)
class Partition:
    """The leaves of a binary tree of conditions, left to right. By default there is one."""

    leaves: tuple[Path, ...] = ((),)

    def __len__(self) -> int:
        return len(self.leaves)

    @property
    def conditions(self) -> list[Condition]:
        return [condition for path in self.leaves for condition, _ in path]

    @cached_property
    def conditioning(self) -> list[int]:
        return sorted({condition.feature for condition in self.conditions})

    @property
    def nodes(self) -> list[Path]:
        """The path to every node, parents before their children."""
        prefixes = (path[:depth] for path in self.leaves for depth in range(len(path) + 1))
        return list(dict.fromkeys(prefixes))

    def split(self, leaf: Path, condition: Condition) -> Partition:
        at = self.leaves.index(leaf)
        children = (*leaf, (condition, False)), (*leaf, (condition, True))
        return Partition((*self.leaves[:at], *children, *self.leaves[at + 1 :]))

    def changed(self, old: Path, condition: Condition | None) -> Partition:
        """With another condition at the split whose right side is `old`, or with no split there."""
        stem, depth = old[:-1], len(old)
        leaves = (
            leaf
            if leaf[: depth - 1] != stem
            else stem
            if condition is None
            else (*stem, (condition, leaf[depth - 1][1]), *leaf[depth:])
            for leaf in self.leaves
        )
        return Partition(tuple(dict.fromkeys(leaves)))

    @property
    def splits(self) -> list[Path]:
        """The path to the right side of every split, parents before their children."""
        return [node for node in self.nodes if node and node[-1][1]]

    def under(self, node: Path) -> list[int]:
        """The numbers of the regions at or below a node."""
        return [region for region, path in enumerate(self.leaves) if path[: len(node)] == node]

    def regions(self, batch: Batch) -> Ints:
        """Each row's region number."""
        regions = np.zeros(len(batch), dtype=np.intp)
        for region, path in enumerate(self.leaves[1:], start=1):
            regions += region * rows_on(path, batch)
        return regions

    def tree(self, curves: Sequence[Curve]) -> Node:
        """The rules as the runtime holds them, with one curve per region."""
        return self._subtree((), iter(curves))

    def _subtree(self, node: Path, curves: Iterator[Curve]) -> Node:
        if node in self.leaves:
            return next(curves)
        condition, _ = self.leaves[self.under(node)[0]][len(node)]
        left, right = (self._subtree((*node, (condition, side)), curves) for side in (False, True))
        return Split(condition, left, right)


def rows_on(path: Path, batch: Batch) -> Bools:
    inside = np.ones(len(batch), dtype=bool)
    for condition, right in path:
        inside &= goes_right(condition, batch) == right
    return inside


def goes_right(condition: Condition, batch: Batch) -> Bools:
    column, levels = batch.columns[condition.feature], batch.features[condition.feature].levels
    if condition.threshold is None:
        return condition.sides(np.empty(0), len(levels or ())).take(column)
    threshold = np.float64(condition.threshold)
    return ~(column < threshold) if condition.missing_right else column >= threshold


def level_condition(feature: int, sides: Bools) -> Condition:
    """From whether each level, then missing, then an unseen level goes right."""
    levels = frozenset(np.flatnonzero(sides[:-2]).tolist())
    return Condition(feature, None, levels, bool(sides[-2]), bool(sides[-1]))


def condition_of(feature: int, bins: BinnedFeature, sides: Bools) -> Condition:
    """From whether each slot goes right. For numbers, those must be all from some bin on."""
    if bins.feature.is_categorical:
        return level_condition(feature, sides)
    thresholds = np.concatenate([[-np.inf], bins.cuts, [np.inf]])
    first = np.count_nonzero(~sides[:-1])
    return Condition(feature, float(thresholds[first]), missing_right=bool(sides[-1]))


def with_default_sides(condition: Condition, leaf: Path, batch: Batch) -> Condition:
    """Send the values that a leaf's training rows never had to its larger side."""
    inside = rows_on(leaf, batch)
    column, levels = (
        batch.columns[condition.feature][inside],
        batch.features[condition.feature].levels,
    )
    larger = bool(goes_right(condition, batch)[inside].mean() > 0.5) if len(column) else False
    if levels is None:
        return condition if np.isnan(column).any() else replace(condition, missing_right=larger)
    met = np.bincount(column, minlength=len(levels) + 2) > 0
    met[:-2] |= batch.features[condition.feature].ordered  # a range stays a range
    sides = condition.sides(np.empty(0), len(levels))
    return level_condition(condition.feature, np.where(met, sides, larger))
