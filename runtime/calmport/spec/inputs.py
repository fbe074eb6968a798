"""The columns that a model reads, and how one of their values finds its slot.

A slot is a position in a curve's scores. Numbers and dates have one per bin, then "missing".
Levels have one each, then "missing", then "unseen".
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from calmport.arrays import Array, Bools, Floats
from calmport.errors import InputError
from calmport.formatting import reading, rounded_reading
from calmport.spec.dates import EpochUnit, as_seconds
from calmport.spec.grid import Grid
from calmport.spec.immutable import Immutable
from calmport.spec.values import Level, as_number, as_text, loosen, spell_number

Role = Literal["feature", "offset", "exposure"]  # read by features, or by the output
# How a value is unlike all that training had. The last two are numbers outside `familiar`.
Mark = Literal["missing", "unseen", "below", "above"]


@dataclass(frozen=True)
class Display:
    """Views show `value * std + mean`. Scoring never uses it."""

    mean: float
    std: float


UNSCALED = Display(mean=0.0, std=1.0)


def shown[Numbers: (float, Floats)](values: Numbers, display: Display | None) -> Numbers:
    return values if display is None else values * display.std + display.mean


def shown_text(value: float, display: Display | None) -> str:
    """A display scale leaves a value with no short exact form."""
    return reading(value) if display is None else rounded_reading(shown(value, display))


@dataclass(frozen=True)
class Input(Immutable):
    """One column: numbers, dates, or levels that are all text or all numbers."""

    name: str
    levels: tuple[Level, ...] | None = None
    had_missing: bool = False
    span: tuple[float, float] | None = None  # smallest and largest finite training value
    labels: tuple[str, ...] | None = None  # what views call each level
    display: Display | None = None
    role: Role = "feature"
    ordered: bool = False  # whether the order of `levels` means something
    whole: bool = False  # whether every finite training value was a whole number
    familiar: tuple[float, float] | None = None  # a number outside this range is marked
    missing_values: tuple[Level, ...] = ()  # numbers and texts that stand for a missing value
    is_date: bool = False  # then its numbers, as in `span`, are seconds since 1970
    epoch_unit: EpochUnit | None = None  # in which the training file counted its dates, if it did
    day_first: bool | None = None  # how that file wrote dates such as 01/02/2024, if it did

    @property
    def type(self) -> Literal["number", "level", "date"]:
        return "date" if self.is_date else "number" if self.levels is None else "level"

    @property
    def is_categorical(self) -> bool:
        return self.levels is not None

    @property
    def whole_span(self) -> tuple[float, float] | None:
        """The span, if rules and views speak of this input in whole numbers."""
        return self.span if self.whole and self.display is None else None

    def is_off_whole(self, values: float | Array) -> Bools:
        """Whether numbers are fractions or beyond `whole_span`, where those could be false."""
        low, high = self.whole_span or (nan, nan)
        numbers = np.asarray(values, dtype=np.float64)
        return (numbers < low) | (numbers > high) | (np.floor(numbers) < numbers)

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """A date's codes match by their time, however a row spells it."""
        if not self.is_date:
            return tuple(code for code in self.missing_values if not isinstance(code, str))
        times = []
        for code in self.missing_values:
            with suppress(InputError):
                times.append(as_seconds(code, self.name, self.epoch_unit))
        return tuple(times)

    @cached_property
    def missing_texts(self) -> tuple[str, ...]:
        return tuple(code for code in self.missing_values if isinstance(code, str))

    @property
    def familiar_range(self) -> tuple[float, float]:
        return self.familiar or (-inf, inf)

    @property
    def marks(self) -> list[Mark]:
        """Those that a value of this input can get."""
        gap: list[Mark] = [] if self.had_missing else ["missing"]
        if self.is_categorical:
            return [*gap, "unseen"]
        return [*gap, "below", "above"] if self.familiar else gap

    def has_mark(self, encoded: float | Array, mark: Mark) -> Any:
        """Whether a number or a level's slot, or each in a column, gets one of `marks`."""
        if self.levels is not None:
            return encoded == len(self.levels) + (mark == "unseen")
        if mark == "missing":
            return encoded != encoded
        low, high = map(np.float64, self.familiar_range)  # a float would take a float32's type
        return encoded < low if mark == "below" else encoded > high

    def mark(self, encoded: float) -> Mark | None:
        return next((mark for mark in self.marks if self.has_mark(encoded, mark)), None)

    def number(self, value: Any) -> float:
        """One value as a number, NaN if it is missing or stands for that."""
        if isinstance(value, str) and value in self.missing_texts:
            return nan
        number = (
            as_seconds(value, self.name, self.epoch_unit)
            if self.is_date
            else as_number(value, self.name)
        )
        return nan if number in self.missing_numbers else number

    def text(self, value: Any) -> str | None:
        """One value as text, None if it is missing or stands for that."""
        text = as_text(value, self.name)
        return None if text in self.missing_texts else text

    @cached_property
    def takes_text(self) -> bool:
        return self.levels is not None and isinstance(self.levels[0], str)

    @cached_property
    def level_names(self) -> tuple[str, ...]:
        """Each level as a person reads it."""
        return self.labels or tuple(
            level if isinstance(level, str) else spell_number(level) for level in self.levels or ()
        )

    @cached_property
    def exact_slots(self) -> Mapping[Level, int]:
        return MappingProxyType({level: slot for slot, level in enumerate(self.levels or ())})

    @cached_property
    def loose_slots(self) -> Mapping[str, int]:
        """Slots by loosened spelling, for the spellings that name just one level."""
        spellings = [loosen(level) for level in self.levels or () if isinstance(level, str)]
        counts = Counter(spellings)
        return MappingProxyType(
            {text: slot for slot, text in enumerate(spellings) if counts[text] == 1}
        )

    def level_slot(self, value: Any) -> int:
        """The slot of one value of a categorical input."""
        missing = len(self.exact_slots)
        if not self.takes_text:
            number = self.number(value)
            return missing if number != number else self.exact_slots.get(number, missing + 1)
        text = self.text(value)
        if text is None:
            return missing
        if text in self.exact_slots:
            return self.exact_slots[text]
        return self.loose_slots.get(loosen(text), missing + 1)

    def number_slots(self, values: Array) -> Array:
        """`level_slot` of a whole column, for levels that are numbers."""
        grid, levels, slots = self._ascending_levels
        nearest = grid.slots(values)
        found = slots.take(nearest)
        found[(levels.take(nearest) != values) & (values == values)] = len(slots)
        return found

    @cached_property
    def _ascending_levels(self) -> tuple[Grid, Floats, Array]:
        """A grid with one level in each bin, then each bin's level and slot. NaN comes last."""
        levels = np.array([*(self.levels or ()), nan], dtype=np.float64)
        slots = levels.argsort().astype(np.int32)
        return Grid(levels[slots[1:-1]]), levels[slots], slots
