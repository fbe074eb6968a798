"""Where each bin of an ordered feature lies, for the purpose of drawing a curve through them."""

from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator

from calmport.arrays import Floats, Ints
from calmport_trainer.curves.smooth import tuning


class CurveAxis:
    """Its positions rise from 0 to 1 over the bins, and are flat over the last rows of a tail."""

    def __init__(self, values: Floats, counts: Ints, tail_rows: float) -> None:
        self._values, self._counts = _from_0_to_1(values / (abs(values).max() or 1)), counts
        ends, extremes = self._within(tail_rows), np.array([0, len(values) - 1])
        reaches = abs(self._values[extremes] - self._values[ends])
        is_long = reaches > tuning.SHORT_TAIL * np.ptp(self._values[ends])
        self.ends: Ints = np.where(is_long, ends, extremes)  # the bins beyond which it is flat
        inner = self._within(tuning.SHOULDER * tail_rows)  # and bins a little further in
        self.shoulders = [max(inner[0], self.ends[0] + 1), min(inner[1], self.ends[1] - 1)]

    @cached_property
    def straight(self) -> Floats:
        """In the feature's own unit."""
        return self._hold(self._values)

    @cached_property
    def beyond(self) -> Floats:
        """(2, bins) how far each lies beyond the lower and the upper end, on the straight scale."""
        low, high = self._values[self.ends]
        beyond = np.maximum([low - self._values, self._values - high], 0)
        return np.asarray(beyond / max(high - low, 1e-100))

    @cached_property
    def ranks(self) -> Floats:
        return self._hold(np.arange(len(self._values), dtype=np.float64))

    @cached_property
    def warped(self) -> Floats:
        """Long tails are pulled in and dense stretches spread out, so that bends go to the rows."""
        values, quarter = self._values, len(self._values) // 4
        spread = tuning.WARP * (values[-1 - quarter] - values[quarter])
        warped = np.arcsinh((values - values[len(values) // 2]) / max(spread, 1e-100))
        warped = self._hold(values if self.alike(warped, values, 0.999) else warped)
        picks = np.linspace(self.ends[0], self.ends[1], tuning.RANK_KNOTS).round().astype(np.intp)
        knots, firsts = np.unique(warped[picks].round(9), return_index=True)
        if len(knots) < 2:
            return warped
        ranks = PchipInterpolator(knots, self.ranks[picks[firsts]])(warped.clip(*knots[[0, -1]]))
        return _from_0_to_1((1 - tuning.RANK) * warped + tuning.RANK * ranks)

    def alike(self, first: Floats, second: Floats, least_correlation: float) -> bool:
        spreads = np.cov(first, second, fweights=self._counts, ddof=0)
        return bool(spreads[0, 1] >= least_correlation * np.sqrt(spreads.diagonal()).prod())

    def _hold(self, rising: Floats) -> Floats:
        return _from_0_to_1(rising.clip(*rising[self.ends]))

    def _within(self, rows: float) -> Ints:
        """The first and last bin, leaving out this many rows at each end."""
        below = self._counts.cumsum()
        rows = min(rows, int(below[-1] - 1) // 2)
        return np.asarray(below.searchsorted([rows + 1, below[-1] - rows]))


def _from_0_to_1(rising: Floats) -> Floats:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0] or 1))
