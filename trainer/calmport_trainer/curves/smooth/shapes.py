"""What a feature's curve can be made of.

A shape is a few columns over the feature's slots. Their weights share one prior variance, so the
columns' sizes say what is expected: each wave is far smaller than the slower one before it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from calmport.arrays import Bools, Floats, Ints
from calmport.spec.dates import DAY
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.axis import CurveAxis
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.data.calendar import A_YEAR

Detail = Literal["auto", "smooth", "fine"]
Kind = Literal["line", "waves", "levels", "apart", "tail", "jump", "spike", "rough", "values"]


@dataclass(frozen=True, eq=False)
class Shape:
    kind: Kind
    columns: Floats  # (weights, slots)
    place: int = 0  # a spike's slot, the first one after a jump, or a tail's side


class Shapes:
    """The shapes of one feature. Its body is the bins that a smooth curve runs through."""

    def __init__(
        self, bins: BinnedFeature, detail: Detail = "auto", twin: int | None = None
    ) -> None:
        self.bins, self.detail, self.twin = bins, detail, twin  # with a twin, it does not bend
        self._counts = bins.counts[: bins.n_bins]
        self._few = min(tuning.FEW_ROWS, len(bins.slots) // 25)
        # Far values with too few rows for a score. Each takes that of the body's nearer end.
        self.strays = np.flatnonzero(bins.far & (self._counts <= self._few))
        self.body = np.flatnonzero(~bins.far & (bins.ordered and self._counts[~bins.far].any()))
        self._waves: dict[int, Shape] = {}

    @property
    def takes_spikes(self) -> bool:
        return True

    @cached_property
    def plain(self) -> list[Shape]:
        """What every curve starts from."""
        return self._plain(self._lines, tuning.FIRST_WAVES, tuning.HEAD_LEVELS) + self._tails

    @cached_property
    def coarse(self) -> list[Shape]:
        """What the difference between two regions starts from."""
        return self._plain(self._lines[:1], tuning.CONTRAST_WAVES, tuning.CONTRAST_LEVELS)

    @cached_property
    def most_waves(self) -> int:
        positions = len(np.unique(self.axis.warped)) if self._lines and self.twin is None else 0
        return min(tuning.MOST_WAVES, positions - 2)

    def waves(self, count: int) -> Shape:
        """Sines that bend the line. They are the cubic spline's prior, cut short."""
        if count not in self._waves:
            orders = np.arange(1, count + 1)[:, None]
            angles = (np.pi * orders * self.axis.warped).astype(np.float32)
            columns = self._over_slots(np.sin(angles) * (3 / orders**tuning.DECAY))
            line = self._lines[0].columns
            slopes = (columns * line) @ self.bins.counts / (line**2 @ self.bins.counts)
            self._waves[count] = Shape("waves", columns - slopes[:, None] * line)
        return self._waves[count]

    @cached_property
    def rough(self) -> Shape:
        """Cosines that fall off as a random walk's do, and are quicker where values are dense."""
        orders = np.arange(1, min(tuning.ROUGH_WAVES, len(self.body) - 1) + 1)[:, None]
        angles = (np.pi * orders * (self.axis.warped + self.axis.ranks) / 2).astype(np.float32)
        return Shape("rough", self._over_slots(np.cos(angles) * 2 / np.hypot(orders, 3)))

    @cached_property
    def values(self) -> Shape:
        """A score for each common value, with no regard to its neighbours."""
        slots = self.commonest[np.isin(self.commonest, self.body)]
        return Shape("values", self._indicators(slots[: tuning.HEAD_LEVELS]))

    def jump(self, chances: Floats) -> Shape:
        """A step up, averaged over the chances that it comes just before each bin of the body."""
        place = int(self.body[chances.argmax()])
        return Shape("jump", self._over_slots(chances.cumsum()[None]), place)

    def spike(self, slot: int | np.integer, kind: Kind = "spike") -> Shape:
        return Shape(kind, self._indicators(np.array([slot])), int(slot))

    @cached_property
    def commonest(self) -> Ints:
        """The slots of the levels that have rows enough for a score, the commonest first."""
        counts = self.bins.counts
        # Among many levels, the others tell how far a rare one can be believed.
        least = 0 if np.count_nonzero(counts) > tuning.MANY_LEVELS else self._few // 2
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > least)]

    @cached_property
    def few_values(self) -> bool:
        """Whether each value is a thing in itself, as an hour is, and not the mark of a batch."""
        counts = np.sort(self._counts[self.body] * self.bins.single[self.body])[
            -tuning.HEAD_LEVELS :
        ]
        # The commonest is left out, or a mass at zero would speak for all.
        others = (self._counts.sum() - counts[-1:].sum()) or 1
        held = counts[:-1][counts[:-1] >= tuning.COMMON_ROWS].sum() / others
        return len(self.body) <= tuning.FEW_VALUES or bool(held > tuning.COMMON_SHARE)

    @cached_property
    def batched(self) -> bool:
        """Whether each value has a bin and several rows, as those that mark a day would."""
        counts, single = self._counts[self.body], self.bins.single[self.body]
        return not self.few_values and bool(single.all() and counts.mean() > 2)

    @cached_property
    def neighbourhoods(self) -> Ints:
        """Per slot, a label that it shares with those whose rows say much the same."""
        labels = np.arange(self.bins.n_slots) + tuning.FIRST_WAVES + 1
        if not self.bins.ordered:
            labels[self.commonest[tuning.HEAD_LEVELS :]] = 0
        elif self._lines:
            labels[self.body] = self.axis.warped * tuning.FIRST_WAVES
        return labels

    def _plain(self, lines: list[Shape], n_waves: int, n_levels: int) -> list[Shape]:
        bins = self.bins
        if np.count_nonzero(bins.counts) < 2:
            return []
        if not bins.ordered:
            head = self.commonest[:n_levels]
            return [Shape("levels", self._indicators(head))] if len(self.commonest) > 1 else []
        bends = [self.waves(min(n_waves, self.most_waves))] if self.most_waves > 0 else []
        return lines + bends + [self.spike(slot, "apart") for slot in np.flatnonzero(self._apart)]

    @property
    def _apart(self) -> Bools:
        """Missing, far values, and a mass at zero or at an end where other values hold few rows."""
        bins, share = self.bins, self._counts / len(self.bins.slots)
        mass = bins.single & (share > max(tuning.MASS, 4 / bins.n_bins))
        mass[self.body[1:-1]] &= bins.centres[self.body[1:-1]] == 0
        return np.append(mass | bins.far, True) & (bins.counts[: bins.n_bins + 1] > self._few)

    @cached_property
    def axis(self) -> CurveAxis:
        values = self.body.astype(np.float64) if self.bins.given else self.bins.centres[self.body]
        counts = self._counts[self.body]
        rows = (
            0 if self.few_values else min(tuning.TAIL_ROWS * counts.sum() ** 0.5, counts.sum() / 25)
        )
        return CurveAxis(values, counts, max(self._few, int(rows)))

    @cached_property
    def _lines(self) -> list[Shape]:
        """A line on the warped axis, unless that is nearly straight, and a straight one."""
        if not (len(self.body) and self.axis.straight.any()):
            return []
        straight, warped = self.axis.straight, self.axis.warped
        lines = [straight] if self.axis.alike(straight, warped, 0.98) else [warped, straight]
        return list(map(self._line, lines))

    @cached_property
    def _tails(self) -> list[Shape]:
        """The last rows at each end have a slope of their own, so they bend nothing else."""
        reaches = enumerate(self.axis.beyond) if self._lines else ()
        return [
            Shape("tail", self._over_slots(reach[None] / reach.max()), side)
            for side, reach in reaches
            if reach.any()
        ]

    def _line(self, positions: Floats) -> Shape:
        columns = self._over_slots(positions[None])
        spread = np.sqrt(columns[0] ** 2 @ self.bins.counts / len(self.bins.slots))
        # A rare 1 among zeros is expected to matter no more than a common one.
        return Shape("line", columns / max(spread, 0.1))

    def _over_slots(self, on_body: Floats) -> Floats:
        """Centred, and so 0 for the values apart."""
        counts, strays = self._counts[self.body], self.strays
        columns = np.zeros((len(on_body), self.bins.n_slots))
        columns[:, self.body] = on_body - (on_body @ counts / counts.sum())[:, None]
        columns[:, strays] = columns[:, strays.clip(self.body[0], self.body[-1])]
        return columns

    def _indicators(self, slots: Ints) -> Floats:
        return np.equal.outer(slots, np.arange(self.bins.n_slots)).astype(np.float64)


class TrendShapes(Shapes):
    """Of a date. Its days never come again, so none is remembered unless `detail` is "fine"."""

    @cached_property
    def most_waves(self) -> int:
        if not self._has_seasons:
            return super().most_waves
        bends = np.ptp(self.bins.centres[self.body]) / (365.25 * DAY * tuning.YEARS_PER_BEND)
        return min(super().most_waves, int(bends))

    @cached_property
    def rough(self) -> Shape:
        return (
            Shape("rough", np.empty((0, self.bins.n_slots))) if self._has_seasons else super().rough
        )

    @cached_property
    def few_values(self) -> bool:
        return len(self.body) < 3

    @property
    def takes_spikes(self) -> bool:
        return self.detail == "fine"

    @property
    def _has_seasons(self) -> bool:
        """Whether the date has a yearly part too, which the trend must not swallow."""
        centres = self.bins.centres[self.body]
        return self.detail != "fine" and len(centres) > 0 and bool(np.ptp(centres) >= A_YEAR)

    @property
    def _apart(self) -> Bools:
        return super()._apart & np.append(self.bins.far, True)


class CyclicShapes(Shapes):
    """Of an hour or a day of the year. Every shape joins up at the ends, so there is no line."""

    def __init__(self, bins: BinnedFeature, period: int, detail: Detail = "auto") -> None:
        super().__init__(replace(bins, far=np.zeros_like(bins.far)), detail)
        self._turns = bins.centres[self.body] / period

    @cached_property
    def most_waves(self) -> int:
        return min(tuning.MOST_WAVES, len(self.body) - 1)

    def waves(self, count: int) -> Shape:
        if count not in self._waves:
            orders, columns = self._harmonics(count)
            self._waves[count] = Shape("waves", columns * (1.5 / orders**tuning.DECAY))
        return self._waves[count]

    @cached_property
    def rough(self) -> Shape:
        orders, columns = self._harmonics(min(tuning.CYCLIC_ROUGH_WAVES, len(self.body) - 1))
        return Shape("rough", columns / np.hypot(orders, 1.5))

    def jump(self, chances: Floats) -> Shape:
        """It is given back evenly over the cycle. A jump up and one down cancel that."""
        heights = chances.cumsum() - self._turns
        return Shape("jump", self._over_slots(heights[None]), int(self.body[chances.argmax()]))

    @cached_property
    def neighbourhoods(self) -> Ints:
        labels = np.arange(self.bins.n_slots) + tuning.FIRST_WAVES + 1
        labels[self.body] = self._turns * tuning.FIRST_WAVES
        return labels

    @cached_property
    def _lines(self) -> list[Shape]:
        return []

    @property
    def _apart(self) -> Bools:
        """What a missing date does is left to its trend."""
        return np.zeros(self.bins.n_bins + 1, dtype=bool)

    def _harmonics(self, count: int) -> tuple[Ints, Floats]:
        """Pairs of a sine and a cosine, and how often each goes round."""
        places = np.arange(count)[:, None]
        orders = places // 2 + 1
        return orders, self._over_slots(np.sin(np.pi * (2 * orders * self._turns + places % 2 / 2)))


def shapes_for(bins: BinnedFeature, detail: Detail = "auto", twin: int | None = None) -> Shapes:
    """A date's features are no twins: a year of its trend and its day of the year would be."""
    feature = bins.feature
    if feature.part is not None and bins.ordered and not bins.given:
        return CyclicShapes(bins, feature.part.period, detail)
    return TrendShapes(bins, detail) if feature.is_trend else Shapes(bins, detail, twin)
