"""The sides of a histogram: a feature's slots, pooled into a few codes."""

from dataclasses import dataclass

import numpy as np

from calmport.arrays import Array, Ints
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.regions.histogram import tuning


@dataclass(frozen=True, eq=False)
class Axis:
    slot_codes: Ints
    row_codes: Ints
    size: int
    unordered: bool

    @classmethod
    def of(cls, bins: BinnedFeature, slot_codes: Ints) -> Axis:
        size = int(slot_codes.max()) + 1
        return cls(slot_codes, slot_codes.take(bins.slots), size, bins.feature.is_categorical)

    @property
    def search_cost(self) -> float:
        """The evidence that trying all of its splits would find in noise."""
        return float(np.log(2) * (2 * self.size - 3) if self.unordered else np.log(self.size))

    def order(self, histogram: Array) -> Ints:
        """Numbers keep their order. Levels line up along the pattern that divides them most."""
        if self.size <= 2 or not self.unordered:
            return np.arange(self.size)
        residuals, information = histogram.real, histogram.imag
        standardised = residuals / np.sqrt(information + 1)
        leading = np.linalg.eigh(standardised.T @ standardised)[1][:, -1]
        pattern = leading * np.sign(leading[abs(leading).argmax()])
        pattern /= np.sqrt(information.sum(axis=0) + 1)
        return np.argsort(residuals @ pattern / (information @ pattern**2 + 1e-9), kind="stable")


def own_axis(bins: BinnedFeature) -> Axis:
    """For the feature whose curve is being split."""
    if bins.feature.is_categorical:
        return _commonest_levels(bins, tuning.OWN_CODES)
    groups = bins.groups(tuning.OWN_CODES - 1)
    return Axis.of(bins, np.append(groups, groups[-1] + (bins.counts[-1] > 0)))


def conditioning_axes(bins: BinnedFeature, n_thresholds: int) -> list[Axis]:
    """One axis, or for numbers with gaps, one for each side that missing may take."""
    if bins.feature.is_categorical:
        return [_commonest_levels(bins, n_thresholds * tuning.LEVELS_PER_THRESHOLD)]
    groups = bins.groups(n_thresholds)
    ends = [0, groups[-1]] if bins.counts[-1] else [0]
    return [Axis.of(bins, np.append(groups, end)) for end in ends]


def _commonest_levels(bins: BinnedFeature, size: int) -> Axis:
    ranks = np.argsort(np.argsort(-bins.counts, kind="stable"))
    return Axis.of(bins, np.minimum(ranks, min(size, int(np.count_nonzero(bins.counts))) - 1))
