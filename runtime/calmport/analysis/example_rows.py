"""From slots back to rows that a person can read and score."""

from collections.abc import Mapping, Sequence
from itertools import count
from math import inf, isfinite, nextafter
from typing import cast

import numpy as np

from calmport.arrays import Bools, Floats, Ints
from calmport.spec.dates import DAY, HOUR, iso_text
from calmport.spec.features import Feature, first_readers
from calmport.spec.grid import Grid
from calmport.spec.inputs import Input
from calmport.spec.model import ModelSpec
from calmport.spec.values import Level


class ExampleRows:
    """Example values for the slots of a model's features, on the given grids.

    Where several features read one input, the first one's slot gives the value. A date is one that
    has the slots of as many of its parts as it can.
    """

    def __init__(self, model: ModelSpec, grids: Sequence[Grid]) -> None:
        self._model, self._grids = model, grids
        self._preferences = [self._preference(index) for index in range(len(grids))]
        self._favourites = np.array([each.argmax() for each in self._preferences])
        self._leading = dict.fromkeys(first_readers(model.features))
        self._favourite_row = dict(self._cell(index, self._favourites) for index in self._leading)
        # Per feature, the kinds of slot that training met.
        self.familiar = {index: each > -inf for index, each in enumerate(self._preferences)}

    def typical_slots(self, allowed: Mapping[int, Bools]) -> Ints:
        """Each feature's most ordinary slot among those allowed."""
        slots = self._favourites.copy()
        for index, mask in allowed.items():
            if not mask[slots[index]]:
                slots[index] = np.flatnonzero(mask)[self._preferences[index][mask].argmax()]
        return slots

    def row(self, slots: Ints) -> dict[str, Level | None]:
        row = self._favourite_row.copy()
        changed = np.flatnonzero(slots != self._favourites).tolist()
        row.update(self._cell(index, slots) for index in changed if index in self._leading)
        return row | self._model.output.typical_cells

    def _cell(self, index: int, slots: Ints) -> tuple[str, Level | None]:
        feature = self._model.features[index]
        if feature.input.is_date:
            return feature.input.name, self._date(feature.input, slots)
        return feature.input.name, _value(feature, self._grids[index].cuts, slots[index])

    def _date(self, column: Input, slots: Ints) -> str | None:
        features = self._model.features
        trend, *parts = (index for index in self._leading if features[index].input == column)
        if slots[trend] > len(cuts := self._grids[trend].cuts):
            return None
        times = _times_in(cuts, slots[trend], column.span or (0.0, 0.0))
        for index in parts:
            values = features[index].sees(times)
            found = values if features[index].is_categorical else self._grids[index].slots(values)
            times = times[found == slots[index]] if slots[index] in found else times
        times = times[times % DAY == 0] if (times % DAY == 0).any() else times
        return iso_text(times[len(times) // 2])

    def _preference(self, index: int) -> Floats:
        """Higher for a commoner level, or a bin nearer the median."""
        feature, term = self._model.features[index], self._model.full.terms[index]
        counts = [curve.rows for curve in term.curves if curve.rows is not None]
        rows = sum(counts, np.zeros(len(term.curves[0].scores)))
        missing = -1e9 if feature.had_missing else -inf
        if feature.is_categorical:
            return np.append(rows[:-2], [missing, -inf])
        median = np.cumsum(rows[:-1]).searchsorted(rows[:-1].sum() / 2)
        return np.append(-np.abs(self._grids[index].slots_in(term.cuts)[:-1] - median), missing)


def typical_row(model: ModelSpec) -> dict[str, Level]:
    """Numbers near their medians, categories at their most common levels, and an exposure of 1."""
    examples = ExampleRows(model, [Grid(term.cuts) for term in model.full.terms])
    # "Missing" is never the most ordinary slot.
    return cast(dict[str, Level], examples.row(examples.typical_slots({})))


def _value(feature: Feature, cuts: Floats, slot: int) -> Level | None:
    if feature.levels is None:
        return None if slot > len(cuts) else _inside(cuts, slot, feature.span or (0.0, 0.0))
    if slot <= len(feature.levels):
        return (*feature.levels, None)[slot]
    others = (f"unseen{n or ''}" if feature.takes_text else -1.0 - n for n in count())
    return next(other for other in others if feature.level_slot(other) == slot)


def _times_in(cuts: Floats, slot: int, span: tuple[float, float]) -> Floats:
    """The start of a date's bin, and its hours for up to a year from there."""
    high = float(cuts[slot]) if slot < len(cuts) else inf
    start = float(np.ceil(cuts[slot - 1])) if slot else min(span[0], float(np.ceil(high)) - 1)
    end = min(high, max(start, span[1]) + 1, start + 366 * DAY)
    return np.append(start, np.arange(start - start % HOUR + HOUR, end, HOUR))


def _inside(cuts: Floats, slot: int, span: tuple[float, float]) -> float:
    """A short number in the bin, within the training range if the two overlap."""
    low = float(cuts[slot - 1]) if slot else -inf
    high = float(cuts[slot]) if slot < len(cuts) else inf
    start, end = max(low, span[0]), min(nextafter(high, -inf), span[1])
    if start > end:
        start = low if isfinite(low) else high - 1
        end = max(start, nextafter(high, -inf) if isfinite(high) else low + 1)
    middle = start / 2 + end / 2
    roundings = [float(f"{middle:.{digits}g}") for digits in range(1, 18)]
    # Whole numbers first, so that a count or a flag gets a value that it can have.
    candidates = sorted([*roundings, middle // 1, -(-middle // 1)], key=lambda each: each % 1 > 0)
    shortest = next((each for each in candidates if start <= each <= end), start) + 0.0
    return min(shortest, nextafter(high, -inf))
