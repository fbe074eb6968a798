"""Features: what a model has a curve for. Each reads one input, which others may read too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, Self

from calmport.arrays import Array
from calmport.spec.dates import Part, date_text, day_text
from calmport.spec.inputs import Display, Input, Mark
from calmport.spec.values import Level


@dataclass(frozen=True)
class Feature:
    """The properties describe the values that the feature's curves and rules see."""

    name: str
    input: Input
    part: Part | None = None  # of a date. Without one, the feature is the date's trend.

    @classmethod
    def of(cls, column: Input, part: Part | None = None) -> Self:
        """The usual feature, which is named after its input."""
        if not column.is_date:
            return cls(column.name, column)
        what = "trend" if part is None else part.name.replace("_", " ")
        return cls(f"{column.name} ({what})", column, part)

    @cached_property
    def column(self) -> Input:
        """What the feature sees: its input, or its part of that as a column of its own."""
        if (part := self.part) is None:
            return self.input
        if part.levels is not None:
            return Input(self.name, part.levels, self.input.had_missing)
        span = float(part.first), float(part.first + part.period - 1)
        return Input(self.name, None, self.input.had_missing, span, whole=True)

    @property
    def source(self) -> tuple[str, Part | None]:
        """The same for features that see the same values."""
        return self.input.name, self.part

    @property
    def is_trend(self) -> bool:
        return self.input.is_date and self.part is None

    @property
    def marks(self) -> list[Mark]:
        """A date is marked once, in its trend."""
        return self.input.marks if self.part is None else []

    def sees(self, values: Array) -> Array:
        """The feature's column of a batch, from its input's."""
        return values if self.part is None else self.part.encode(values)

    def cell(self, given: Any) -> Any:
        """A cell of `column`, from one of the input."""
        if self.part is None:
            return given
        if (seconds := self.input.number(given)) != seconds:
            return None
        value = self.part.of(int(seconds))
        return value if self.part.levels is None else self.part.levels[value]

    def calendar_text(self, number: float) -> str | None:
        """The first date, or day of the year, from a number on. None for other features."""
        if self.is_trend:
            return date_text(ceil(number))
        return day_text(ceil(number)) if self.part and self.part.name == "day_of_year" else None

    @property
    def levels(self) -> tuple[Level, ...] | None:
        return self.column.levels

    @property
    def is_categorical(self) -> bool:
        return self.column.levels is not None

    @property
    def ordered(self) -> bool:
        return self.column.ordered

    @property
    def whole(self) -> bool:
        return self.column.whole

    @property
    def takes_text(self) -> bool:
        return self.column.takes_text

    @property
    def had_missing(self) -> bool:
        return self.column.had_missing

    @property
    def span(self) -> tuple[float, float] | None:
        return self.column.span

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self.column.labels

    @property
    def display(self) -> Display | None:
        return self.column.display

    @property
    def level_names(self) -> tuple[str, ...]:
        return self.column.level_names

    @property
    def exact_slots(self) -> Mapping[Level, int]:
        return self.column.exact_slots

    @property
    def loose_slots(self) -> Mapping[str, int]:
        return self.column.loose_slots

    def level_slot(self, value: Any) -> int:
        return self.column.level_slot(value)


def inputs_of(features: Sequence[Feature]) -> tuple[Input, ...]:
    """The distinct inputs, in the order in which they are first read."""
    return tuple({feature.input.name: feature.input for feature in features}.values())


def first_readers(features: Sequence[Feature]) -> list[int]:
    """For each feature, the position of the first one that sees the same values."""
    first: dict[object, int] = {}
    return [first.setdefault(each.source, index) for index, each in enumerate(features)]
