"""Additive models lowered onto one shared grid per feature.

Each value is then binned once. Rules become look-ups of slots, and so do curves.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.scoring.lookup import Branch, Lookup, Route, follow
from calmport.spec.additive import Additive, Curve, Node, shared_cuts
from calmport.spec.features import Feature, first_readers
from calmport.spec.grid import Grid
from calmport.spec.model import ModelSpec


class Ensemble:
    """Scores several additive models over the same features, a block of rows at a time."""

    def __init__(self, features: Sequence[Feature], members: Sequence[Additive]) -> None:
        self.features = features
        self.members = members
        self.grids = [Grid(cuts) for cuts in shared_cuts(features, members)]
        # Features that read one input have the same slots, so rules test just the first of them.
        self.first_readers = first_readers(features)

    @cached_property
    def lookups(self) -> list[list[Lookup]]:
        """Per member, per feature."""
        return [
            [
                self._lower(index, term.cuts, term.root, term.curves)
                for index, term in enumerate(member.terms)
            ]
            for member in self.members
        ]

    def slots(self, columns: Sequence[Array]) -> list[Ints]:
        """Slots of a batch's columns; categorical ones hold slots already."""
        # In one piece: an allocator keeps that for the next block, but gives many small pieces
        # back to the system, and faulting them in again doubles the time.
        slots = list(np.empty((len(columns), len(columns[0])), dtype=np.intp))
        for feature, grid, column, out in zip(
            self.features, self.grids, columns, slots, strict=True
        ):
            if feature.is_categorical:
                out[:] = column
            else:
                grid.slots(column, out)
        return slots

    def contributions(self, slots: Sequence[Ints], member: int = 0) -> Iterator[Floats]:
        """One (rows,) array per feature."""
        for lookup, own in zip(self.lookups[member], slots, strict=True):
            yield lookup.contributions(own, slots)

    def regions(self, slots: Sequence[Ints]) -> Iterator[Ints | int]:
        """The first member's region numbers, per feature."""
        return (follow(lookup.route, slots) // lookup.n_slots for lookup in self.lookups[0])

    def scores(self, columns: Sequence[Array]) -> Floats:
        """(members, rows), and with many classes a last axis of them."""
        return self.totals(self.slots(columns))

    def totals(self, slots: Sequence[Ints]) -> Floats:
        """The same from slots."""
        totals = np.empty((len(self.members), len(slots[0]), *self.members[0].shape))
        for member, total in enumerate(totals):
            total[:] = self.members[member].baseline
            for contribution in self.contributions(slots, member):
                total += contribution
        return totals

    def _lower(self, index: int, cuts: Floats, root: Node, curves: list[Curve]) -> Lookup:
        own = (
            slice(None) if self.features[index].is_categorical else self.grids[index].slots_in(cuts)
        )
        tables = [curve.scores[own] for curve in curves]
        offsets = count(step=len(tables[0]))

        def route(node: Node) -> Route:
            if isinstance(node, Curve):
                return next(offsets)
            feature = self.first_readers[node.condition.feature]
            n_levels = len(self.features[feature].levels or ())
            sides = node.condition.sides(self.grids[feature].cuts, n_levels)
            return Branch(feature, sides.astype(np.intp), route(node.left), route(node.right))

        return Lookup(route(root), np.concatenate(tables), len(tables[0]))


class Ensembles:
    """The ensembles that score a model, each lowered on first use."""

    def __init__(self, model: ModelSpec) -> None:
        self._model = model

    @cached_property
    def full(self) -> Ensemble:
        return Ensemble(self._model.features, [self._model.full])

    @cached_property
    def folds(self) -> Ensemble:
        """The fold models, then their scale models."""
        return Ensemble(self._model.features, self._model.require_calibration().members)

    @cached_property
    def point(self) -> Ensemble:
        """The members whose aggregate is the point prediction."""
        if self._model.aggregate == "full":
            return self.full
        if not self._model.require_calibration().scales:
            return self.folds
        return Ensemble(self._model.features, self._model.predicting_members)
