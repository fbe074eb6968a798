"""Quantile bins whose edges are short decimals.

Short edges read well in rules and files. Fits on similar rows also tend to share them, which
keeps the folds' merged grid small.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.spec.additive import Condition
from calmport.spec.features import Feature
from calmport.spec.grid import Grid
from calmport.tables.batch import Batch


@dataclass(frozen=True, eq=False)
class BinnedFeature:
    """One feature's cuts, and each training row's slot."""

    feature: Feature
    cuts: Floats  # empty for a categorical feature
    slots: Array
    centres: Floats  # a typical training value in each bin

    @property
    def n_bins(self) -> int:
        """The number of bins or levels. Slot `n_bins` is "missing"."""
        return len(self.feature.levels or ()) or len(self.cuts) + 1

    @property
    def n_slots(self) -> int:
        return self.n_bins + 1 + self.feature.is_categorical

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.slots, minlength=self.n_slots)

    def groups(self, n_groups: int) -> Ints:
        """For each bin of a numeric feature, its place among at most n_groups wider ones."""
        starts = np.zeros(self.n_bins, dtype=np.intp)
        starts[even_groups(self.counts[: self.n_bins], n_groups) + 1] = 1
        return np.cumsum(starts)

    def coarsened(self, max_bins: int) -> BinnedFeature:
        if self.feature.is_categorical or self.n_bins <= max_bins:
            return self
        groups = self.groups(max_bins)
        slots = np.append(groups, groups[-1] + 1).astype(np.int32).take(self.slots)
        sizes = np.bincount(groups)
        middles = np.cumsum(sizes) - (sizes + 1) // 2
        return BinnedFeature(
            self.feature, self.cuts[np.diff(groups) > 0], slots, self.centres[middles]
        )


def bin_batch(batch: Batch, max_bins: int, rules: Iterable[Condition] = ()) -> list[BinnedFeature]:
    """Each feature's bins. The thresholds of `rules` become cuts too."""
    thresholds: list[list[float]] = [[] for _ in batch.features]
    for rule in rules:
        thresholds[rule.feature] += [] if rule.threshold is None else [rule.threshold]
    columns = zip(batch.features, batch.columns, thresholds, strict=True)
    return [_bin_column(feature, column, max_bins, own) for feature, column, own in columns]


def _bin_column(
    feature: Feature, column: Array, max_bins: int, thresholds: list[float]
) -> BinnedFeature:
    if feature.is_categorical:
        return BinnedFeature(feature, np.empty(0), column.astype(np.int32, copy=False), np.empty(0))
    ordered = np.sort(column[np.isfinite(column)]).astype(np.float64, copy=False)
    cuts = quantile_cuts(ordered, max_bins)
    if thresholds:
        replaced = np.isin(ordered.searchsorted(cuts), ordered.searchsorted(thresholds))
        cuts = np.union1d(cuts[~replaced], thresholds)
    edges = np.concatenate([[0], ordered.searchsorted(cuts), [len(ordered)]])
    medians = (
        ordered.take((edges[:-1] + edges[1:]) // 2, mode="clip") if len(ordered) else np.zeros(1)
    )
    return BinnedFeature(feature, cuts, Grid(cuts).slots(column).astype(np.int32), medians)


def quantile_cuts(ordered: Floats, max_bins: int) -> Floats:
    """Cuts that leave sorted values in every bin: between all distinct ones if they are few."""
    starts = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(starts) < max_bins:
        return shortest_between(ordered[starts - 1], ordered[starts])
    edges = starts[even_groups(np.diff(starts, prepend=0, append=len(ordered)), max_bins)]
    # Each cut may move by a fraction of its bins, to land on a rounder number.
    sizes = np.diff(edges, prepend=0, append=len(ordered))
    slack = (np.minimum(sizes[:-1], sizes[1:]) - 1) // 3
    cuts = shortest_between(ordered[edges - 1 - slack], ordered[edges + slack])
    return cuts[np.diff(ordered.searchsorted(cuts), prepend=0) > 0]


def even_groups(counts: Array, n_groups: int) -> Ints:
    """The items after which to cut a run of counts into at most n_groups of similar size."""
    if len(counts) <= n_groups:
        return np.arange(len(counts) - 1)
    # A very common value fills one group, rather than using up several.
    capped = counts.astype(np.float64)
    for _ in range(4):
        capped = np.minimum(capped, capped.sum() / n_groups)
    middles = (np.cumsum(capped) - capped / 2) * (n_groups / max(capped.sum(), 1e-9))
    return np.flatnonzero(np.diff(np.minimum(middles, n_groups - 1).astype(np.intp)))


def shortest_between(low: Floats, high: Floats) -> Floats:
    """Per pair, a number with few digits that is above `low` and at most `high`."""
    cuts, middle = high, low / 2 + high / 2
    with np.errstate(all="ignore"):  # at the ends of float64, `high` itself serves
        digits = -np.floor(np.log10(high - low))
        for places in (digits, digits - 1):
            # Dividing by an exact power of ten gives the double that the decimal reads as.
            up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
            rounded = np.round(middle * up / down) * down / up
            cuts = np.where((low < rounded) & (rounded <= high), rounded, cuts)
    return cuts + 0.0
