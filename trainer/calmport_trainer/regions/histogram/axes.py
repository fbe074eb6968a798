"""The sides of a histogram: a feature's slots, pooled into a few codes."""

from dataclasses import dataclass

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.regions.histogram import tuning


@dataclass(frozen=True, eq=False)
class Axis:
    slot_codes: Ints
    row_codes: Array
    size: int
    unordered: bool

    @classmethod
    def of(cls, bins: BinnedFeature, slot_codes: Ints) -> Axis:
        size = int(slot_codes.max()) + 1
        rows = slot_codes.astype(np.min_scalar_type(size)).take(bins.slots)
        return cls(slot_codes, rows, size, not bins.ordered)

    def search_costs(self, codes_met: Ints) -> Floats:
        """The evidence that trying all splits of this many codes would find in noise."""
        codes_met = np.maximum(codes_met, 2)
        return np.asarray(np.log(2) * (2 * codes_met - 3) if self.unordered else np.log(codes_met))


def own_axis(bins: BinnedFeature) -> Axis:
    """For the feature whose curve is being split."""
    if not bins.ordered:
        return _commonest_levels(bins, tuning.OWN_CODES)
    groups = bins.groups(tuning.OWN_CODES - 1)
    return _in_order(bins, groups, groups[-1] + 1)


def directions(shapes: Shapes, axis: Axis) -> Floats:
    """(codes, directions): the likeliest ways for two curves to differ, uncorrelated over rows."""
    result = np.zeros((tuning.OWN_CODES, tuning.DIRECTIONS))
    if shapes.coarse:
        shares = shapes.bins.counts / shapes.bins.counts.sum()
        members = np.equal.outer(np.arange(tuning.OWN_CODES), axis.slot_codes) * shares
        masses = members.sum(axis=1, keepdims=True) + 1e-12
        means = members @ np.concatenate([each.columns for each in shapes.coarse]).T / masses
        means -= masses.T @ means
        _, sizes, turn = np.linalg.svd(means * np.sqrt(masses), full_matrices=False)
        turn = turn[: tuning.DIRECTIONS]
        result[:, : len(turn)] = means @ turn.T / (sizes[0] or 1)
    return result


def conditioning_axes(bins: BinnedFeature, n_thresholds: int) -> list[Axis]:
    """One axis, or for ordered values with gaps, one for each side that missing may take."""
    if not bins.ordered:
        return [_commonest_levels(bins, n_thresholds * tuning.LEVELS_PER_THRESHOLD)]
    groups = bins.groups(n_thresholds)
    ends = [0, groups[-1]] if bins.counts[bins.n_bins] else [0]
    return [_in_order(bins, groups, end) for end in ends]


def _in_order(bins: BinnedFeature, groups: Ints, missing: int) -> Axis:
    return Axis.of(bins, np.pad(groups, (0, bins.n_slots - bins.n_bins), constant_values=missing))


def _commonest_levels(bins: BinnedFeature, size: int) -> Axis:
    ranks = np.argsort(np.argsort(-bins.counts, kind="stable"))
    return Axis.of(bins, np.minimum(ranks, min(size, int(np.count_nonzero(bins.counts))) - 1))
