"""A fitted CALM as data: a baseline, and per feature a tree of rules with curves as leaves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calmport.arrays import Bools, Floats, Ints, Score
from calmport.spec.features import Feature, first_readers
from calmport.spec.immutable import Immutable


@dataclass(frozen=True, eq=False)
class Curve(Immutable):
    """A feature's contribution inside one region."""

    scores: Floats  # one per slot; with many classes, (slots, classes)
    rows: Ints | None = None  # training rows per slot; the full-data model alone has them
    importance: float = 0.0  # this region's part of the feature's mean |contribution|
    errors: Floats | None = None  # each score's standard error; never in a fold's model


@dataclass(frozen=True)
class Condition(Immutable):
    """A two-way test of one feature, with a side for every possible value.

    A number at or above `threshold` goes right, and so does a level whose slot is in `levels`.
    """

    feature: int
    threshold: float | None = None
    levels: frozenset[int] = frozenset()
    missing_right: bool = False
    unseen_right: bool = False

    def sides(self, cuts: Floats, n_levels: int) -> Bools:
        """Whether each slot goes right. A numeric feature's `cuts` must hold the threshold."""
        if self.threshold is not None:
            return np.concatenate([[False], cuts >= self.threshold, [self.missing_right]])
        right = np.zeros(n_levels + 2, dtype=bool)
        right[list(self.levels)] = True
        right[-2:] = self.missing_right, self.unseen_right
        return right


@dataclass(frozen=True, eq=False)
class Split:
    """A rule: rows that meet the condition go right."""

    condition: Condition
    left: Node
    right: Node


type Node = Curve | Split
# The conditions that lead to a region, each with whether the region lies on its right.
type Path = tuple[tuple[Condition, bool], ...]


def walk(node: Node, path: Path = ()) -> Iterator[tuple[Path, Curve]]:
    """Each region's path and curve, left to right. Regions are numbered in this order."""
    if isinstance(node, Curve):
        yield path, node
    else:
        yield from walk(node.left, (*path, (node.condition, False)))
        yield from walk(node.right, (*path, (node.condition, True)))


def map_curves(node: Node, change: Callable[[Curve], Curve]) -> Node:
    """The same rules with each curve changed, left to right."""
    if isinstance(node, Curve):
        return change(node)
    return replace(node, left=map_curves(node.left, change), right=map_curves(node.right, change))


@dataclass(frozen=True, eq=False)
class Term(Immutable):
    """One feature's whole effect. A value equal to a cut is in the bin on its right."""

    cuts: Floats  # empty for a categorical feature
    root: Node

    @property
    def curves(self) -> list[Curve]:
        return [curve for _, curve in walk(self.root)]

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The distinct conditions in the rules."""
        steps = (condition for path, _ in walk(self.root) for condition, _ in path)
        return tuple(dict.fromkeys(steps))

    @property
    def conditioning_features(self) -> list[int]:
        return sorted({condition.feature for condition in self.conditions})

    @property
    def peak(self) -> float:
        """The largest |contribution| that any row can get."""
        return max(float(np.abs(curve.scores).max()) for curve in self.curves)

    @property
    def importance(self) -> float:
        """Mean |contribution| over the training rows."""
        return sum(curve.importance for curve in self.curves)


@dataclass(frozen=True, eq=False)
class Additive(Immutable):
    """score = baseline + each term's contribution, added in feature order.

    With many classes, each of these has a last axis of classes, which share the cuts and the rules.
    """

    baseline: Score
    terms: tuple[Term, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one score."""
        return np.shape(self.baseline)

    def of_class(self, index: int) -> Additive:
        """The model of one class's score."""

        def own(curve: Curve) -> Curve:
            return Curve(curve.scores[:, index])

        terms = (replace(term, root=map_curves(term.root, own)) for term in self.terms)
        return Additive(float(self.baseline[index]), tuple(terms))

    @property
    def reach(self) -> float:
        """No score is further from 0."""
        return float(np.abs(self.baseline).max()) + sum(term.peak for term in self.terms)

    @property
    def n_interactions(self) -> int:
        """The number of (feature, conditioning feature) pairs."""
        return sum(len(term.conditioning_features) for term in self.terms)


def shared_cuts(features: Sequence[Feature], members: Sequence[Additive]) -> list[Floats]:
    """Per feature, every cut and threshold that any member has on its input."""
    readers = first_readers(features)
    pieces: dict[int, list[Floats]] = {reader: [] for reader in readers}
    for member in members:
        for reader, term in zip(readers, member.terms, strict=True):
            pieces[reader].append(term.cuts)
            for condition in term.conditions:
                if condition.threshold is not None:
                    pieces[readers[condition.feature]].append(np.array([condition.threshold]))
    cuts = {reader: _distinct(np.concatenate(parts)) for reader, parts in pieces.items()}
    return [cuts[reader] for reader in readers]


def _distinct(values: Floats) -> Floats:
    # np.unique would import numpy.ma, which takes longer than loading a model.
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])
