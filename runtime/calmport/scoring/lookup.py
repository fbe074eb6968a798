"""One term as tables over the slots of a shared grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from calmport.arrays import Floats, Ints

# How many times larger than its curves a term's flattened table may be.
_MOST_GROWTH = 2
_MOST_FEATURES = 16  # each is an axis of an array


@dataclass(frozen=True, eq=False)
class Branch:
    """A condition as a table. A leaf is the offset of its region's curve in `Lookup.scores`."""

    feature: int
    goes_right: Ints  # 0 or 1 per slot of that feature
    left: Route
    right: Route


type Route = Branch | int


@dataclass(frozen=True, eq=False)
class Lookup:
    """A term's contribution is `scores[the route's offset + the feature's own slot]`."""

    route: Route
    scores: Floats  # with many classes, it has a last axis of them
    n_slots: int

    def contributions(self, own: Ints, slots: Sequence[Ints]) -> Floats:
        if self.flattened is None:
            return self.scores.take(own + follow(self.route, slots), axis=0, mode="clip")
        selectors, table = self.flattened
        for feature, offsets in selectors:
            shifted = offsets.take(slots[feature], mode="clip")
            shifted += own
            own = shifted
        return table.take(own, axis=0, mode="clip")

    @cached_property
    def flattened(self) -> tuple[list[tuple[int, Ints]], Floats] | None:
        """The rules as one look-up per conditioning feature, instead of a few per condition.

        The conditions divide each such feature's slots into classes. The table repeats a curve
        for each combination of classes, so the features' offsets into it simply add up.
        """
        if isinstance(self.route, int):
            return [], self.scores
        classes: dict[int, Ints] = {}
        examples: dict[int, Ints] = {}  # a slot of each class
        for branch in branches(self.route):
            sides = 2 * classes.get(branch.feature, 0) + branch.goes_right
            classes[branch.feature] = (np.cumsum(np.bincount(sides) > 0) - 1)[sides]
            examples[branch.feature] = np.zeros(classes[branch.feature].max() + 1, dtype=np.intp)
            examples[branch.feature][classes[branch.feature]] = np.arange(len(sides))
        sizes = [len(each) for each in examples.values()]
        if (
            prod(sizes) * self.n_slots > _MOST_GROWTH * len(self.scores)
            or len(sizes) > _MOST_FEATURES
        ):
            return None
        mesh = np.meshgrid(*examples.values(), indexing="ij")
        regions = (
            np.ravel(follow(self.route, dict(zip(examples, mesh, strict=True)))) // self.n_slots
        )
        selectors = [
            (feature, classes[feature] * (self.n_slots * prod(sizes[axis + 1 :])))
            for axis, feature in enumerate(classes)
        ]
        shape = self.scores.shape[1:]
        return selectors, self.scores.reshape(-1, self.n_slots, *shape)[regions].reshape(-1, *shape)


def follow(route: Route, slots: Sequence[Ints] | dict[int, Ints]) -> Ints | int:
    """Each row's offset."""
    if isinstance(route, int):
        return route
    left = follow(route.left, slots)
    offsets = route.goes_right.take(slots[route.feature], mode="clip")
    offsets *= follow(route.right, slots) - left
    offsets += left
    return offsets


def branches(route: Route) -> Iterator[Branch]:
    if isinstance(route, Branch):
        yield route
        yield from branches(route.left)
        yield from branches(route.right)
