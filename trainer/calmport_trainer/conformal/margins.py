"""How far a score could move if an unfamiliar value were any other.

With these margins, a marked row's interval or set holds that of every row which differs from it
only in the marked values. They are a worst case over rows that may never occur, so an interval
also has stops: what the folds gave for real rows.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from calmport import Model
from calmport.arrays import Bools, Floats
from calmport.spec.additive import Additive, Path, Term, shared_cuts, walk
from calmport.spec.calibration import Fold, Margin, Stops
from calmport.spec.features import Feature
from calmport.spec.grid import Grid
from calmport.spec.inputs import Mark
from calmport.tables.batch import Batch

_ROUNDING = 1e-12  # of a score's size: more than the order of its additions can change


def find_margins(features: Sequence[Feature], folds: Sequence[Fold]) -> tuple[Margin, ...]:
    """Each feature sees values of its own."""
    moves_of = _lead_moves if folds[0].model.shape else _moves
    centres = [moves_of(features, fold.model) for fold in folds]
    scales = [_moves(features, fold.scale.model) for fold in folds if fold.scale]
    margins = []
    for key in centres[0]:
        down, up = np.max([moves[key] for moves in centres], axis=0).tolist()
        stretch = max((moves[key][1] for moves in scales), default=0.0)
        if down or up or stretch:
            margins.append(Margin(*key, down, up, stretch))
    return tuple(margins)


def find_stops(batch: Batch, folds: Sequence[Fold]) -> Stops:
    def extremes(model: Additive) -> tuple[float, float]:
        scores = Model(batch.features, model).decision_function(batch)
        return float(scores.min()), float(scores.max())

    lows, highs = zip(*(extremes(fold.model) for fold in folds), strict=True)
    scale = max((extremes(fold.scale.model)[1] for fold in folds if fold.scale), default=0.0)
    return Stops(min(lows), max(highs), scale)


def _lead_moves(
    features: Sequence[Feature], model: Additive
) -> dict[tuple[str, Mark], tuple[float, float]]:
    """Of many classes, a set asks only how far one can gain on another."""
    by_class = [_moves(features, model.of_class(index)) for index in range(*model.shape)]
    moves, differ = {}, ~np.eye(len(by_class), dtype=bool)
    for key in by_class[0]:
        downs, ups = np.array([each[key] for each in by_class]).T
        moves[key] = 0.0, float(np.add.outer(downs, ups)[differ].max())
    return moves


def _moves(
    features: Sequence[Feature], model: Additive
) -> dict[tuple[str, Mark], tuple[float, float]]:
    """By input and mark, the most that the score can fall and rise."""
    moves: dict[tuple[str, Mark], tuple[float, float]] = {}
    spare = _ROUNDING * model.reach
    readers: list[list[int]] = [[index] for index in range(len(features))]
    for index, term in enumerate(model.terms):
        for other in term.conditioning_features:
            readers[other].append(index)
    cuts = shared_cuts(features, [model])
    for index, feature in enumerate(features):
        axis = _Axis(index, feature, cuts[index])
        terms = [(reader == index, model.terms[reader]) for reader in readers[index]]
        for mark in _bounded_marks(feature):
            totals = [
                sum(axis.moves(*each, slot) for each in terms) for slot in axis.slots_of(mark)
            ]
            down, up = np.max(totals, axis=(0, 2)).tolist()
            # A date's parts go missing together, which moves no more than one at a time does.
            fall, rise = moves.get((feature.input.name, mark), (0.0, 0.0))
            moves[feature.input.name, mark] = (
                fall + (down and down + spare),
                rise + (up and up + spare),
            )
    return moves


def _bounded_marks(feature: Feature) -> list[Mark]:
    """A later date's margin is measured instead."""
    if feature.part is not None:
        return [] if feature.had_missing else ["missing"]
    return [mark for mark in feature.marks if not (feature.is_trend and mark == "above")]


class _Axis:
    """All that one model can tell apart in the values of one feature."""

    def __init__(self, index: int, feature: Feature, cuts: Floats) -> None:
        self.index, self.input, self.grid = index, feature.column, Grid(cuts)
        self.n_slots = len(feature.levels or cuts) + 2

    def slots_of(self, mark: Mark) -> Sequence[int]:
        if mark in ("missing", "unseen"):
            return [self.n_slots - 1 - (self.input.is_categorical and mark == "missing")]
        low, high = self.grid.slots(np.array(self.input.familiar_range))
        return range(low + 1) if mark == "below" else range(high, self.n_slots - 1)

    def moves(self, is_own: bool, term: Term, slot: int) -> Floats:
        """(2, slots) the most that a term falls and rises from `slot` to each, in any row."""
        own = slice(None) if self.input.is_categorical else self.grid.slots_in(term.cuts)
        most = np.full((2, self.n_slots), -np.inf)
        regions = [(path, curve.scores, self._inside(path)) for path, curve in walk(term.root)]
        for (path, scores, inside), (other_path, others, other_inside) in product(
            regions, repeat=2
        ):
            if inside[slot] and not self._contradict(path, other_path):
                if is_own:
                    changes = others[own] - scores[own][slot]
                    extremes = np.array([-changes, changes])
                else:
                    extremes = np.array([[(scores - others).max()], [(others - scores).max()]])
                np.maximum(most, extremes, out=most, where=other_inside)
        return most

    def _inside(self, path: Path) -> Bools:
        inside = np.ones(self.n_slots, dtype=bool)
        for condition, right in path:
            if condition.feature == self.index:
                inside &= condition.sides(self.grid.cuts, self.n_slots - 2) == right
        return inside

    def _contradict(self, path: Path, other: Path) -> bool:
        """Whether no change of this feature alone leads from one region to the other."""
        return any(
            condition.feature != self.index and (condition, not right) in other
            for condition, right in path
        )
