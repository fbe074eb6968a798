"""Features: what a model has a curve for. Each reads one input, which others may read too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from calmport.spec.inputs import Display, Input
from calmport.spec.values import Level


@dataclass(frozen=True)
class Feature:
    """The properties describe the values that the feature's curves and rules see."""

    name: str
    input: Input

    @classmethod
    def of(cls, column: Input) -> Self:
        """The usual feature, which has its input's name."""
        return cls(column.name, column)

    @property
    def levels(self) -> tuple[Level, ...] | None:
        return self.input.levels

    @property
    def is_categorical(self) -> bool:
        return self.input.levels is not None

    @property
    def ordered(self) -> bool:
        return self.input.ordered

    @property
    def whole(self) -> bool:
        return self.input.whole

    @property
    def takes_text(self) -> bool:
        return self.input.takes_text

    @property
    def had_missing(self) -> bool:
        return self.input.had_missing

    @property
    def span(self) -> tuple[float, float] | None:
        return self.input.span

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self.input.labels

    @property
    def display(self) -> Display | None:
        return self.input.display

    @property
    def level_names(self) -> tuple[str, ...]:
        return self.input.level_names

    @property
    def exact_slots(self) -> Mapping[Level, int]:
        return self.input.exact_slots

    @property
    def loose_slots(self) -> Mapping[str, int]:
        return self.input.loose_slots

    def level_slot(self, value: Any) -> int:
        return self.input.level_slot(value)


def inputs_of(features: Sequence[Feature]) -> tuple[Input, ...]:
    """The distinct inputs, in the order in which they are first read."""
    return tuple({feature.input.name: feature.input for feature in features}.values())


def first_readers(features: Sequence[Feature]) -> list[int]:
    """For each feature, the position of the first one that reads the same input."""
    first: dict[str, int] = {}
    return [first.setdefault(each.input.name, index) for index, each in enumerate(features)]
