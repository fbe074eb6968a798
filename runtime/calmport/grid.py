"""Binning numbers quickly with numpy alone."""

from functools import cached_property

import numpy as np

from calmport.additive import Array, Floats, Ints

_CELLS_PER_CUT = 8
_SMALL_BATCH = 400


class Grid:
    """Sorted cuts. A value's slot is the number of cuts at or below it; NaN takes the last slot."""

    def __init__(self, cuts: Floats) -> None:
        self.cuts = cuts
        self.n_slots = len(cuts) + 2
        # No number is at or above NaN, and searchsorted puts NaN last.
        self._edges = np.append(cuts, np.nan)

    def slots(self, values: Array) -> Ints:
        values = np.asarray(values, dtype=np.float64)
        if len(values) < _SMALL_BATCH or not len(self.cuts):
            return self._edges.searchsorted(values, side="right")
        # searchsorted mispredicts a branch at each step. Look up an equal-width cell instead,
        # and finish with a branch-free search of the few cuts inside it.
        first_slots, steps, edges = self._index
        slots = first_slots.take(self._cells(values), mode="clip")
        for step in steps:
            passed = values >= edges[step - 1 :].take(slots, mode="clip")
            slots += passed if step == 1 else passed * step
        return slots

    def slots_in(self, coarser_cuts: Floats) -> Ints:
        """For each slot, the slot that holds it under a subset of these cuts."""
        bins = coarser_cuts.searchsorted(self.cuts, side="right")
        return np.concatenate([[0], bins, [len(coarser_cuts) + 1]])

    def _cells(self, values: Floats) -> Ints:
        """Never decreases with the value, whatever the rounding. NaN has a cell to itself."""
        low, high, density = self._scale
        position = np.minimum(np.maximum(values, low), high)
        position -= low
        position *= density
        return np.fmin(position, _CELLS_PER_CUT * len(self.cuts) + 1, out=position).astype(np.intp)

    @cached_property
    def _scale(self) -> tuple[float, float, float]:
        low, high = float(self.cuts[0]), float(self.cuts[-1])
        if not 1e-290 < high - low < 1e290:
            return low, low, 1.0
        return low, high, _CELLS_PER_CUT * len(self.cuts) / (high - low)

    @cached_property
    def _index(self) -> tuple[Ints, list[int], Floats]:
        n_cells = _CELLS_PER_CUT * len(self.cuts) + 1
        crowding = np.bincount(self._cells(self.cuts), minlength=n_cells)
        first_slots = np.append(np.cumsum(crowding) - crowding, self.n_slots - 1)
        steps = [1 << power for power in reversed(range(int(crowding.max()).bit_length()))]
        return first_slots, steps, np.append(self.cuts, np.full(steps[0], np.nan))
