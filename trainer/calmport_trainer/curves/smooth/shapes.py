"""What a feature's curve can be made of.

A shape is a few columns over the feature's slots. Their weights share one prior variance, so the
columns' sizes say what is expected: each wave is far smaller than the slower one before it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from calmport.arrays import Bools, Floats, Ints
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.data.binning import BinnedFeature

Detail = Literal["auto", "smooth", "fine"]
Kind = Literal["line", "waves", "levels", "apart", "stray", "jump", "spike", "rough"]


@dataclass(frozen=True, eq=False)
class Shape:
    kind: Kind
    columns: Floats  # (weights, slots)
    place: int = 0  # the slot of a spike, or the first one after a jump


class Shapes:
    """The shapes of one feature. Its body is the bins that a smooth curve runs through."""

    def __init__(self, bins: BinnedFeature, detail: Detail = "auto") -> None:
        self.bins, self.detail = bins, detail
        self.counts = bins.counts[: bins.n_bins]
        self._few = min(tuning.FEW_ROWS, len(bins.slots) // 25)
        far = bins.far & (not bins.given)
        self.strays = far & (self.counts <= self._few)
        self.body = np.flatnonzero(~far if bins.ordered else far)
        self.few_values = len(self.body) <= tuning.FEW_VALUES
        self._waves: dict[int, Shape] = {}

    @cached_property
    def plain(self) -> list[Shape]:
        """What every curve starts from."""
        strays = [self.spike(slot, "stray") for slot in np.flatnonzero(self.strays)]
        return self._plain(tuning.FIRST_WAVES, tuning.HEAD_LEVELS, self._lines) + strays

    @cached_property
    def coarse(self) -> list[Shape]:
        """What the difference between two regions starts from."""
        return self._plain(tuning.CONTRAST_WAVES, tuning.CONTRAST_LEVELS, self._lines[:1])

    @cached_property
    def commonest(self) -> Ints:
        """The slots of the levels that have rows enough for a score, the commonest first."""
        counts = self.bins.counts
        # Among many levels, the others tell how far a rare one can be believed.
        least = 0 if np.count_nonzero(counts) > 10 else self._few // 2
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > least)]

    @cached_property
    def neighbourhoods(self) -> Ints:
        """Per slot, a label that it shares with those whose rows say much the same."""
        labels = np.arange(self.bins.n_slots) + tuning.FIRST_WAVES + 1
        if not self.bins.ordered:
            labels[self.commonest[tuning.HEAD_LEVELS :]] = 0
        elif self._lines:
            labels[self.body] = self.positions * tuning.FIRST_WAVES
        return labels

    @cached_property
    def most_waves(self) -> int:
        return min(tuning.MOST_WAVES, len(np.unique(self.positions)) - 2)

    def waves(self, count: int) -> Shape:
        """Sines that bend the line. They are the cubic spline's prior, cut short."""
        if count not in self._waves:
            orders = np.arange(1, count + 1)[:, None]
            angles = (np.pi * orders * self.positions).astype(np.float32)
            columns = self._over_slots(np.sin(angles) * (3 / orders**tuning.DECAY))
            line = self._lines[0].columns
            slopes = (columns * line) @ self.bins.counts / (line**2 @ self.bins.counts)
            self._waves[count] = Shape("waves", columns - slopes[:, None] * line)
        return self._waves[count]

    @cached_property
    def rough(self) -> Shape:
        """Cosines that fall off as a random walk's do, and are quicker where values are dense."""
        orders = np.arange(1, min(tuning.ROUGH_WAVES, self.most_waves * 2, len(self.body) - 1) + 1)
        ranks = np.linspace(0, 1, len(self.body)).clip(*self._tail_ranks)
        angles = np.outer(np.pi * orders, (self.positions + ranks) / 2).astype(np.float32)
        return Shape("rough", self._over_slots(np.cos(angles) * 2 / np.hypot(orders, 3)[:, None]))

    def jump(self, chances: Floats) -> Shape:
        """A step up, averaged over the chances that it comes just before each bin of the body."""
        place = int(self.body[chances.argmax()])
        return Shape("jump", self._over_slots(chances.cumsum()[None]), place)

    def spike(self, slot: int | np.integer, kind: Kind = "spike") -> Shape:
        return Shape(kind, self._indicators(np.array([slot])), int(slot))

    @cached_property
    def positions(self) -> Floats:
        """Each bin of the body, from 0 to 1. Tails are pulled in, and their last rows held flat."""
        values = self._values
        quarter = len(values) // 4
        spread = tuning.WARP * (values[-1 - quarter] - values[quarter])
        warped = np.arcsinh((values - values[len(values) // 2]) / max(spread, 1e-100))
        if self._alike(warped, values, 0.999):
            warped = values
        warped = warped.clip(*warped[self._ends(self._tail_rows)])
        warped = _from_0_to_1(warped)
        if tuning.RANK:
            ranks = np.interp(
                warped, warped[np.linspace(0, len(values) - 1, 9).astype(int)], np.linspace(0, 1, 9)
            )
            warped = _from_0_to_1((1 - tuning.RANK) * warped + tuning.RANK * ranks)
        return warped

    def _plain(self, n_waves: int, n_levels: int, lines: list[Shape]) -> list[Shape]:
        bins = self.bins
        if np.count_nonzero(bins.counts) < 2:
            return []
        if not bins.ordered:
            head = self.commonest[:n_levels]
            return [Shape("levels", self._indicators(head))] if len(self.commonest) > 1 else []
        apart = np.append(self._apart, bins.counts[bins.n_bins] > self._few)
        bends = [self.waves(min(n_waves, self.most_waves))] if lines and self.most_waves > 0 else []
        return lines + bends + [self.spike(slot, "apart") for slot in np.flatnonzero(apart)]

    @property
    def _apart(self) -> Bools:
        """Far values, and a mass of rows at zero or at an end, where other values hold few."""
        bins, share = self.bins, self.counts / len(self.bins.slots)
        mass = bins.single & (share > max(tuning.MASS, 4 / bins.n_bins))
        mass[self.body[1:-1]] &= bins.centres[self.body[1:-1]] == 0
        return np.asarray((mass | bins.far) & ~self.strays & (not bins.given))

    @cached_property
    def _lines(self) -> list[Shape]:
        """A line on the pulled-in axis, and one that is straight in the feature's own unit."""
        if not self.counts[self.body].any():
            return []
        low, high = self._values[self._ends(self._few)]
        straight = self._values.clip(low - (high - low) / 4, high + (high - low) / 4)
        lines = [straight] if low < high else []
        if lines and self.positions.any() and not self._alike(straight, self.positions, 0.98):
            lines.insert(0, self.positions)
        columns = (self._over_slots(_from_0_to_1(line)[None]) for line in lines)
        shares = self.bins.counts / len(self.bins.slots)
        # A rare 1 among zeros is expected to matter no more than a common one.
        return [Shape("line", each / max(np.sqrt(each**2 @ shares)[0], 0.1)) for each in columns]

    @cached_property
    def _values(self) -> Floats:
        if self.bins.given:
            return np.arange(len(self.body), dtype=np.float64)
        values = self.bins.centres[self.body]
        return _from_0_to_1(values / (abs(values).max() or 1))

    @property
    def _tail_rows(self) -> float:
        rows = self.counts[self.body].sum()
        return float(max(self._few, min(tuning.TAIL_ROWS * np.sqrt(rows), rows / 25) // 1))

    @property
    def _tail_ranks(self) -> Floats:
        return self._ends(self._tail_rows) / max(1, len(self.body) - 1)

    def _ends(self, rows: float) -> Ints:
        """The first and last bin of the body, leaving out this many rows at each end."""
        below = self.counts[self.body].cumsum()
        rows = min(rows, int(below[-1] - 1) // 2)
        return np.asarray(below.searchsorted([rows + 1, below[-1] - rows]))

    def _alike(self, first: Floats, second: Floats, least_correlation: float) -> bool:
        spreads = np.cov(first, second, fweights=self.counts[self.body], ddof=0)
        return bool(spreads[0, 1] >= least_correlation * np.sqrt(spreads.diagonal()).prod())

    def _over_slots(self, on_body: Floats) -> Floats:
        """Centred, and so 0 for values apart. A stray goes with the nearer end of the body."""
        counts, strays = self.counts[self.body], np.flatnonzero(self.strays)
        columns = np.zeros((len(on_body), self.bins.n_slots))
        columns[:, self.body] = on_body - (on_body @ counts / counts.sum())[:, None]
        columns[:, strays] = columns[:, strays.clip(self.body[0], self.body[-1])]
        return columns

    def _indicators(self, slots: Ints) -> Floats:
        return np.equal.outer(slots, np.arange(self.bins.n_slots)).astype(np.float64)


def _from_0_to_1(rising: Floats) -> Floats:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0] or 1))
