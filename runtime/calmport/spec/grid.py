"""Binning numbers quickly with numpy alone."""

from functools import cached_property

import numpy as np

from calmport.arrays import Array, Floats, Ints

_SMALL_BATCH = 400  # below this, one call of searchsorted beats the several that cells need
_MOST_CELLS = 2**15  # more would not stay in the processor's cache
_CELLS_PER_CUT = (4, 16, 64)  # tried in turn, since unevenly spaced cuts need finer cells
_FEW_COUNTS = 4096  # a table of this many whole numbers is cheap to build, whatever the cuts


class Grid:
    """Sorted cuts. A value's slot is the number of cuts at or below it; NaN takes the last slot."""

    def __init__(self, cuts: Floats) -> None:
        self.cuts = cuts
        self.n_slots = len(cuts) + 2
        # No number is at or above NaN, and searchsorted puts NaN last.
        self._edges = np.append(cuts, np.nan)

    def slots(self, values: Array, out: Ints | None = None) -> Ints:
        out = np.empty(len(values), dtype=np.intp) if out is None else out
        if len(values) < _SMALL_BATCH or not len(self.cuts):
            out[:] = self._edges.searchsorted(np.asarray(values, dtype=np.float64), side="right")
        elif np.can_cast(values.dtype, np.intp) and self._by_count is not None:
            self._by_count.take(values, mode="clip", out=out)
        else:
            self._cells.find(np.ascontiguousarray(values, dtype=np.float64), out)
        return out

    def slots_in(self, coarser_cuts: Floats) -> Ints:
        """For each slot, the slot that holds it under a subset of these cuts."""
        bins = coarser_cuts.searchsorted(self.cuts, side="right")
        return np.concatenate([[0], bins, [len(coarser_cuts) + 1]])

    @cached_property
    def _by_count(self) -> Ints | None:
        """The slots of 0, 1, 2 and so on, if a short table of them spans the cuts."""
        longest = min(_MOST_CELLS, _FEW_COUNTS + _CELLS_PER_CUT[-1] * len(self.cuts))
        if self.cuts[0] <= 0 or self.cuts[-1] > longest:
            return None
        return self.cuts.searchsorted(np.arange(int(self.cuts[-1]) + 2.0), side="right")

    @cached_property
    def _cells(self) -> _Cells:
        """The fewest cells that give the shortest search."""
        counts = (min(_MOST_CELLS, per_cut * len(self.cuts)) for per_cut in _CELLS_PER_CUT)
        return min((_Cells(self.cuts, count) for count in counts), key=lambda each: len(each.steps))


class _Cells:
    """Equal-width cells over some cuts.

    searchsorted mispredicts a branch at each step. Looking up a value's cell leaves only a
    branch-free search of the few cuts inside it.
    """

    def __init__(self, cuts: Floats, count: int) -> None:
        self._low, self._high, self._count = float(cuts[0]), float(cuts[-1]), count
        if 1e-290 < self._high - self._low < 1e290:
            self._density = count / (self._high - self._low)
        else:
            self._high, self._density = self._low, 1.0
        crowding = np.bincount(self._cell_of(cuts), minlength=count + 1)
        self._first_slots = np.append(np.cumsum(crowding) - crowding, len(cuts) + 1)
        self.steps = [1 << power for power in reversed(range(int(crowding.max()).bit_length()))]
        self._edges = np.append(cuts, np.full(self.steps[0], np.nan))

    def find(self, values: Floats, slots: Ints) -> None:
        self._first_slots.take(self._cell_of(values), mode="clip", out=slots)
        for step in self.steps:
            passed = values >= self._edges[step - 1 :].take(slots, mode="clip")
            slots += passed if step == 1 else passed * step

    def _cell_of(self, values: Floats) -> Ints:
        """Never decreases with the value, whatever the rounding. NaN has a cell to itself."""
        position = values.clip(self._low, self._high)
        position -= self._low
        position *= self._density
        np.fmin(position, self._count + 1, out=position)
        return position.astype(np.intp)
