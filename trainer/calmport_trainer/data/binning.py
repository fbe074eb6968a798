"""Quantile bins whose edges are short decimals, strictly between the values that were seen.

Short edges read well in rules and files. Fits on similar rows also tend to share them, which
keeps the folds' merged grid small.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.spec.additive import Condition
from calmport.spec.dates import DAY, HOUR
from calmport.spec.features import Feature
from calmport.spec.grid import Grid
from calmport.tables.batch import Batch

_FAR = 3.0  # a gap this many times the width of the other values sets an end apart
_MOST_FAR = 5  # distinct values at one end; more are a cluster with a shape of its own
_COMMON = 4.0  # a value with this many bins' worth of rows shares no bin
_CLEARANCE = 1e-6  # relative; a cut any nearer to a value could change sides in float32
_BEFORE_INFINITY = 1e308
_FEWEST_UNITS = 30


@dataclass(frozen=True, eq=False)
class BinnedFeature:
    """One feature's cuts, and each training row's slot. The other arrays describe its bins."""

    feature: Feature
    cuts: Floats  # empty for a categorical feature
    slots: Ints
    centres: Floats  # a typical training value, or a level's position
    single: Bools  # holds just one value
    far: Bools  # lies far from the rest, as a code or an infinity does
    given: bool = False  # the modeller chose the cuts

    @property
    def n_bins(self) -> int:
        """The number of bins or levels. Slot `n_bins` is "missing"."""
        return len(self.centres)

    @property
    def n_slots(self) -> int:
        return self.n_bins + 1 + self.feature.is_categorical

    @property
    def ordered(self) -> bool:
        return not self.feature.is_categorical or self.feature.ordered

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.slots, minlength=self.n_slots)

    def groups(self, n_groups: int) -> Ints:
        """For each bin of an ordered feature, its place among at most n_groups wider ones."""
        starts = np.zeros(self.n_bins, dtype=np.intp)
        starts[even_groups(self.counts[: self.n_bins], n_groups) + 1] = 1
        return np.cumsum(starts)


def bin_batch(
    batch: Batch,
    max_bins: int,
    rules: Iterable[Condition] = (),
    given: Mapping[int, Floats] | None = None,
) -> list[BinnedFeature]:
    """Each feature's bins. The thresholds of `rules` become cuts too, unless cuts are `given`."""
    thresholds: list[list[float]] = [[] for _ in batch.features]
    for rule in rules:
        thresholds[rule.feature] += [] if rule.threshold is None else [rule.threshold]
    return [
        _bin_levels(feature, column)
        if feature.is_categorical
        else _bin_numbers(feature, column, max_bins, thresholds[index], (given or {}).get(index))
        for index, (feature, column) in enumerate(zip(batch.features, batch.columns, strict=True))
    ]


def _bin_levels(feature: Feature, column: Array) -> BinnedFeature:
    positions = np.arange(len(feature.levels or ()), dtype=np.float64)
    slots = column.astype(np.intp, copy=False)
    # A curve stays level beyond the first and the last ordered level that has rows.
    met = np.flatnonzero(np.bincount(slots)[: len(positions)]) if feature.ordered else positions
    far = (positions < met.min(initial=len(positions))) | (positions > met.max(initial=0))
    return BinnedFeature(feature, np.empty(0), slots, positions, positions >= 0, far)


def _bin_numbers(
    feature: Feature, column: Array, max_bins: int, thresholds: list[float], given: Floats | None
) -> BinnedFeature:
    ordered = np.sort(column[~np.isnan(column)]).astype(np.float64, copy=False)
    ordered = ordered if len(ordered) else np.zeros(1)
    if feature.is_trend and given is None:
        unit = _time_unit(ordered)
        cuts, ordered = (
            np.ceil(quantile_cuts(ordered // unit, max_bins)) * unit,
            ordered // unit * unit,
        )
    else:
        cuts = quantile_cuts(ordered, max_bins) if given is None else given
    if thresholds and given is None:
        replaced = np.isin(ordered.searchsorted(cuts), ordered.searchsorted(thresholds))
        cuts = np.union1d(cuts[~replaced], thresholds)
    edges = np.concatenate([[0], ordered.searchsorted(cuts), [len(ordered)]])
    first, middle, last = ordered.take(
        [edges[:-1], (edges[:-1] + edges[1:]) // 2, edges[1:] - 1], mode="clip"
    )
    low, high = usual_range(ordered[np.append(True, ordered[1:] > ordered[:-1])])
    slots = Grid(cuts).slots(column).astype(np.intp, copy=False)
    centres = middle.clip(-_BEFORE_INFINITY, _BEFORE_INFINITY)
    far = ((last < low) | (first > high)) & (given is None)
    return BinnedFeature(feature, cuts, slots, centres, first == last, far, given is not None)


def _time_unit(ordered: Floats) -> int:
    """In seconds. A trend steps only at midnight, unless the rows span few days."""
    span = np.ptp(usual_range(np.unique(ordered)))
    units = (DAY, HOUR, 60)
    return next((x for x in units if span >= _FEWEST_UNITS * x or not (ordered % x).any()), 1)


def quantile_cuts(ordered: Floats, max_bins: int) -> Floats:
    """Cuts that leave sorted values in every bin: between all distinct ones if they are few."""
    starts = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(starts) < max_bins:
        return shortest_between(ordered[starts - 1], ordered[starts])
    counts = np.diff(starts, prepend=0, append=len(ordered))
    values = ordered[np.append(0, starts)]
    low, high = usual_range(values)
    alone = (counts > _COMMON * len(ordered) / max_bins) | (values < low) | (values > high)
    firm = starts[alone[:-1] | alone[1:]][: max_bins - 1]
    edges = np.union1d(firm, starts[even_groups(counts, max_bins - len(firm))])
    # Any other cut may move by a fraction of its bins, to land on a rounder number.
    sizes = np.diff(edges, prepend=0, append=len(ordered))
    slack = ~np.isin(edges, firm) * ((np.minimum(sizes[:-1], sizes[1:]) - 1) // 2)
    cuts = shortest_between(ordered[edges - 1 - slack], ordered[edges + slack])
    edges, first = np.unique(ordered.searchsorted(cuts), return_index=True)
    cuts, below, above = cuts[first], ordered[edges - 1], ordered[edges]
    with np.errstate(over="ignore"):
        clear = np.minimum(cuts - below, above - cuts) > _CLEARANCE * abs(cuts)
    return np.where(clear, cuts, shortest_between(below, above))


def usual_range(values: Floats) -> tuple[float, float]:
    """Of sorted distinct values, the first and last that do not lie far from the rest."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0, 0.0
    return -_usual_end(-finite[::-1]), _usual_end(finite)


def _usual_end(values: Floats) -> float:
    outer = min(_MOST_FAR, len(values) // 3)
    ends = values[len(values) - outer - 1 :]
    with np.errstate(over="ignore"):
        widths = ends[:-1] - values[min(outer, len(values) // 4)]
        wide = (np.diff(ends) > _FAR * widths) & (widths > 0)
    return float(ends[np.append(wide, True).argmax()])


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
    """Per pair, a number with few digits well inside it; `high` if no float lies between."""
    with np.errstate(all="ignore"):
        middle, reach = low / 2 + high / 2, 0.8 * (high / 2 - low / 2)
        middle = np.nan_to_num(middle, posinf=_BEFORE_INFINITY, neginf=-_BEFORE_INFINITY)
        cuts = np.where((low < middle) & (middle < high), middle, high)
        cuts = np.where(np.isinf(cuts), np.nextafter(low, high), cuts)
        digits = -np.floor(np.log10(reach))
        for places in (digits, digits - 1, digits - 2):
            # Dividing by an exact power of ten gives the double that the decimal reads as.
            up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
            rounded = np.round(middle * up / down) * down / up
            inside = (abs(rounded - middle) < reach) & (low < rounded) & (rounded < high)
            cuts = np.where(inside, rounded, cuts)
    return cuts + 0.0
