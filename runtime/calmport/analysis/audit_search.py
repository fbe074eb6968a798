"""A search of all possible rows for one where a sum of terms moves a given way.

Scores are constant within a slot, so a feature can move them only in a step from one slot to the
next. Only its own term, and terms whose rules test it, take part in that step. Once each of those
has a region before and a region after, the change is a sum of one-feature curves, and each
feature's best slot can be read off. The search tries those choices of regions, best first, and
drops any that cannot end above zero.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from calmport.arrays import Bools, Floats
from calmport.scoring.lookup import Branch, Lookup, Route, branches

# A set of rows: the slots that each feature may take. A feature that is absent may take any.
type Box = Mapping[int, Bools]

# The audit's limits on its own effort.
# The problem is NP-hard, so a contrived model could take for ever. Trained ones need a few dozen.
_MOST_WORK = 100_000
# Moves tried as evidence. In a sum the first nearly always serves, but a median may lose them all.
MOST_MOVES = 50
# Fold scores computed when rows have to be tried one by one, as a median needs: 16 MB of them.
MOST_SCORES = 2**21


class SearchTooLong(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Move:
    """Every row of `box` gains when the feature goes from `slot` to the next."""

    slot: int
    box: Box


@dataclass(frozen=True, eq=False)
class _Choice:
    """Regions chosen for the first `n_terms` terms, and what those terms then gain by slot."""

    n_terms: int
    box: Box
    gains: Mapping[int, Floats]

    def best(self) -> float:
        return sum(float(self._allowed(feature).max()) for feature in self.gains)

    def best_box(self) -> Box:
        allowed = {feature: self._allowed(feature) for feature in self.gains}
        return {**self.box, **{key: gains == gains.max() for key, gains in allowed.items()}}

    def _allowed(self, feature: int) -> Floats:
        return np.where(self.box.get(feature, True), self.gains[feature], -np.inf)


class StepSearch:
    """Moves of `sign` times the sum of some models, as one feature grows over `n_bins` slots."""

    def __init__(
        self,
        readers: Sequence[int],
        n_bins: int,
        sign: int,
        switched: Sequence[int],
        first_readers: Sequence[int],
    ) -> None:
        """`readers` are the features that read the growing input, and `switched` those whose rules
        test it. Boxes hold only the features that are their input's first reader."""
        self.feature, self.n_bins, self.sign = readers[0], n_bins, sign
        self._readers, self._switched, self._first_readers = readers, switched, first_readers
        self._work = 0

    def moves(self, members: Sequence[Sequence[Lookup]], within: Box) -> Iterator[Move]:
        """A move for each step that has one, the likely largest first."""
        own = [lookups[reader] for lookups in members for reader in self._readers]
        n_slots = own[0].n_slots
        curves = (each.scores.reshape(-1, n_slots)[:, : self.n_bins] for each in own)
        promise = np.sum([(self.sign * np.diff(each)).max(axis=0) for each in curves], axis=0)
        switched: dict[int, list[tuple[int, Lookup]]] = {}
        for lookups in members:
            for index in self._switched:
                for slot in self._switching_slots(lookups[index].route):
                    others = switched.setdefault(slot, [])
                    if index not in self._readers:
                        others.append((self._first_readers[index], lookups[index]))
        for slot in np.argsort(-promise, kind="stable").tolist():
            if promise[slot] > 0 or slot in switched:
                terms = [(self.feature, each) for each in own] + switched.get(slot, [])
                if move := self._search(terms, slot, within):
                    yield move

    def _search(self, terms: list[tuple[int, Lookup]], slot: int, within: Box) -> Move | None:
        start = _Choice(0, within, {})
        alone = [max(each.best() for each in self._extend(start, *term, slot)) for term in terms]
        still_to_gain = [*np.cumsum(alone[::-1])[::-1], 0.0]
        stack = [start]
        while stack:
            choice = stack.pop()
            if choice.best() + still_to_gain[choice.n_terms] <= 0:
                continue
            if choice.n_terms == len(terms):
                return Move(slot, choice.best_box())
            stack += sorted(self._extend(choice, *terms[choice.n_terms], slot), key=_Choice.best)
        return None

    def _extend(self, choice: _Choice, index: int, lookup: Lookup, slot: int) -> Iterator[_Choice]:
        """Each pair of regions, before and after the step, that one more term can have."""
        for box, before in self._regions(lookup.route, choice.box, slot):
            for narrowed, after in self._regions(lookup.route, box, slot + 1):
                self._work += 1 + len(choice.gains)
                if self._work > _MOST_WORK:
                    raise SearchTooLong
                old, new = (lookup.scores[at : at + lookup.n_slots] for at in (before, after))
                if index == self.feature:
                    change = np.full(lookup.n_slots, new[slot + 1] - old[slot])
                else:
                    change = new - old
                gains = choice.gains.get(index, 0.0) + self.sign * change
                yield _Choice(choice.n_terms + 1, narrowed, {**choice.gains, index: gains})

    def _regions(self, route: Route, box: Box, slot: int) -> Iterator[tuple[Box, int]]:
        """The parts of the box in each region, with the feature at `slot`."""
        if isinstance(route, int):
            yield box, route
        elif route.feature == self.feature:
            child = route.right if route.goes_right[slot] else route.left
            yield from self._regions(child, box, slot)
        else:
            for side, child in enumerate((route.left, route.right)):
                allowed = (route.goes_right == side) & box.get(route.feature, True)
                if allowed.any():
                    yield from self._regions(child, {**box, route.feature: allowed}, slot)

    def _switching_slots(self, route: Route) -> set[int]:
        tests = (branch for branch in branches(route) if branch.feature == self.feature)
        return {slot for test in tests for slot in flips(test, self.n_bins)}


def flips(test: Branch, n_bins: int) -> list[int]:
    """The bins or levels whose next one is on the test's other side."""
    return list(np.flatnonzero(np.diff(test.goes_right[:n_bins])).tolist())
