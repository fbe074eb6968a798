"""A column of existing predictions that a model builds on."""

from dataclasses import dataclass
from math import nextafter

import numpy as np

from calmport.arrays import Array, Bools, Floats
from calmport.errors import InputError
from calmport.spec.inputs import Input
from calmport.spec.limits import MAX_OFFSET, MIN_OFFSET
from calmport.spec.links import Link

# By link: the least and the greatest offset, and the same in words.
_RANGES: dict[Link, tuple[float, float, str]] = {
    "identity": (-MAX_OFFSET, MAX_OFFSET, f"a number of size at most {MAX_OFFSET:g}"),
    "log": (MIN_OFFSET, MAX_OFFSET, f"a prediction above 0, from {MIN_OFFSET:g} to {MAX_OFFSET:g}"),
    "logit": (MIN_OFFSET, nextafter(1, 0), f"a probability, from {MIN_OFFSET:g} to below 1"),
}


@dataclass(frozen=True)
class Offset:
    """Its values are on the scale of the predictions. Their link is added to the score."""

    name: str
    link: Link
    median: float  # of the training rows, for views that make up a row

    @property
    def input(self) -> Input:
        return Input(self.name, role="offset")

    @property
    def limits(self) -> tuple[float, float]:
        return _RANGES[self.link][:2]

    @property
    def requirement(self) -> str:
        return _RANGES[self.link][2]

    def takes(self, values: Array | float) -> Bools:
        low, high = map(np.float64, self.limits)
        return np.asarray((values >= low) & (values <= high))

    def check(self, values: Array) -> Floats:
        numbers = np.asarray(values, dtype=np.float64)
        if not (valid := self.takes(numbers)).all():
            raise InputError(
                f"offset {self.name!r} must be {self.requirement}, "
                f"but one row has {numbers[~valid][0]}"
            )
        return numbers

    def scores(self, values: Floats) -> Floats:
        if self.link == "identity":
            return values
        return np.log(values if self.link == "log" else values / (1 - values))
