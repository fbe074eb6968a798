"""The audit: which way the prediction can move as each numeric feature grows."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from math import prod
from typing import Any, Literal

import numpy as np

from calmport.analysis.audit_search import Box, Move, SearchTooLong, StepSearch
from calmport.analysis.example_rows import ExampleRows
from calmport.arrays import Floats, Ints
from calmport.model import Model
from calmport.scoring.ensemble import Ensemble
from calmport.scoring.row_scorer import RowScorer
from calmport.spec.calibration import aggregate_folds
from calmport.spec.features import Feature
from calmport.spec.links import expected_value
from calmport.spec.training import Direction
from calmport.spec.values import Level, json_value

Verdict = Literal["never falls", "never rises", "both", "flat", "unproven"]

# Fold scores computed when the rows have to be tried one by one, as a median needs.
_MOST_SCORES = 2**21
_MOST_MOVES = 50


@dataclass(frozen=True)
class Evidence:
    """Two rows that differ in one feature, smaller value first, with what the model predicts.

    A classifier's predictions are probabilities of its second class.
    """

    rows: tuple[dict[str, Level | None], dict[str, Level | None]]
    predictions: tuple[float, float]

    def to_dict(self) -> dict[str, Any]:
        rows = [{name: json_value(value) for name, value in row.items()} for row in self.rows]
        return {"rows": rows, "predictions": list(self.predictions)}


@dataclass(frozen=True)
class FeatureAudit:
    feature: str
    verdict: Verdict
    constraint: Direction | None  # what training was asked for
    switches: tuple[str, ...]  # the features whose region this one helps to choose
    jumps: tuple[float, ...]  # the thresholds at which it does so
    rise: Evidence | None
    fall: Evidence | None

    @property
    def breaks_constraint(self) -> bool:
        against = {"increasing": self.fall, "decreasing": self.rise, None: None}
        return against[self.constraint] is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "switches": list(self.switches),
            "jumps": list(self.jumps),
            "rise": self.rise and self.rise.to_dict(),
            "fall": self.fall and self.fall.to_dict(),
            "breaks_constraint": self.breaks_constraint,
        }


@dataclass(frozen=True)
class Audit:
    """One finding per numeric feature. `audit["age"]` looks one up."""

    subject: str  # what rises or falls, in words
    findings: tuple[FeatureAudit, ...]
    features: tuple[Feature, ...] = field(repr=False)  # to name the levels in the evidence

    def __getitem__(self, feature: str) -> FeatureAudit:
        return {finding.feature: finding for finding in self.findings}[feature]

    def __iter__(self) -> Iterator[FeatureAudit]:
        return iter(self.findings)

    def to_dict(self) -> dict[str, Any]:
        return {"subject": self.subject, "findings": [each.to_dict() for each in self.findings]}

    def __str__(self) -> str:
        from calmport.analysis.text import audit_text

        return audit_text(self)


def audit(model: Model) -> Audit:
    """Whether the prediction never falls, never rises or does both as each numeric feature grows.

    A verdict holds for all possible rows, including those with missing values and unseen levels
    in the other features. It is "unproven" where neither a proof nor a counter-example was found.
    """
    auditor = _Auditor(model)
    numeric = [index for index, each in enumerate(model.features) if not each.is_categorical]
    subject = "prediction" if model.classes is None else f"probability of {model.classes[1]!r}"
    return Audit(subject, tuple(map(auditor.finding, numeric)), model.features)


class _Auditor:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.aggregate = model.calibration.aggregate if model.calibration else "full"
        self.ensemble = Ensemble(model.features, model.predicting_members)
        self.examples = ExampleRows(model, self.ensemble.grids)
        self.row_scorer = RowScorer(self.ensemble)
        # Per feature, the terms whose rules test it and the thresholds of those tests.
        self.switches: list[set[int]] = [set() for _ in model.features]
        self.jumps: list[set[float]] = [set() for _ in model.features]
        for member in self.ensemble.members:
            for index, term in enumerate(member.terms):
                for each in term.conditions:
                    if each.threshold is not None:
                        self.switches[each.feature].add(index)
                        self.jumps[each.feature].add(float(each.threshold))

    def finding(self, index: int) -> FeatureAudit:
        (rise, never_rises), (fall, never_falls) = (self._look(index, sign) for sign in (1, -1))
        verdict: Verdict = "both" if rise and fall else "unproven"
        if never_falls:
            verdict = "flat" if never_rises else "never falls"
        elif never_rises:
            verdict = "never rises"
        features = self.model.features
        return FeatureAudit(
            features[index].name,
            verdict,
            dict(self.model.training.monotone).get(features[index].name),
            tuple(features[other].name for other in sorted(self.switches[index])),
            tuple(sorted(self.jumps[index])),
            rise,
            fall,
        )

    def _look(self, index: int, sign: int) -> tuple[Evidence | None, bool]:
        """Rows between which the prediction moves in this direction, or whether none exist."""
        ruled_out = True
        try:
            for move in islice(self._moves(index, sign), _MOST_MOVES):
                slots = self.examples.typical_slots(move.box)[:, None].repeat(2, axis=1)
                slots[index] = move.slot, move.slot + 1
                if evidence := self._largest_step(sign, slots[:, None, :]):
                    return evidence, False
                ruled_out = False  # lost in a median, or in rounding
        except SearchTooLong:
            ruled_out = False
        return (None, True) if ruled_out else self._try_rows(index, sign)

    def _moves(self, index: int, sign: int) -> Iterator[Move]:
        # A mean is a sum. A median is not, but it moves only where one of its folds does.
        lookups = self.ensemble.lookups
        sums = [[each] for each in lookups] if self.aggregate == "median" else [lookups]
        search = StepSearch(index, sign, sorted(self.switches[index]))
        # Rows like the training rows make the more telling evidence, so they come first.
        boxes: list[Box] = [self.examples.familiar, {}]
        for box in boxes:
            for members in sums:
                yield from search.moves(members, box)

    def _try_rows(self, index: int, sign: int) -> tuple[Evidence | None, bool]:
        """Sweep the feature in every possible row, or in a sample if there are too many."""
        sizes = [lookup.n_slots for lookup in self.ensemble.lookups[0]]
        n_bins, sizes[index] = sizes[index] - 1, 1
        most = max(1, _MOST_SCORES // (n_bins * max(len(self.ensemble.members), len(sizes))))
        exhaustive = prod(sizes) <= most
        if exhaustive:
            strides = np.cumprod([1, *sizes[:-1]])
            starts = np.arange(prod(sizes))[:, None] // strides % sizes
        else:
            starts = np.random.default_rng(0).integers(sizes, size=(most, len(sizes)))
        slots = starts.T[:, :, None].repeat(n_bins, axis=2)
        slots[index] = np.arange(n_bins)
        evidence = self._largest_step(sign, slots)
        return evidence, exhaustive and evidence is None

    def _largest_step(self, sign: int, slots: Ints) -> Evidence | None:
        """The best step in (features, sweeps, steps) slots. One feature grows along a sweep."""
        scores = self._scores(slots.reshape(len(slots), -1)).reshape(slots.shape[1:])
        gains = sign * np.diff(scores)
        if gains.max(initial=0) <= 0:
            return None
        sweep, step = np.argwhere(gains == gains.max())[0]
        before, after = (self.examples.row(slots[:, sweep, at]) for at in (step, step + 1))
        first, second = expected_value(self.model.link, scores[sweep, step : step + 2]).tolist()
        return Evidence((before, after), (first, second))

    def _scores(self, slots: Ints) -> Floats:
        if slots.shape[1] > 2:
            return aggregate_folds(self.ensemble.totals(list(slots)), self.aggregate)
        totals = np.array([self.row_scorer.scores(row) for row in slots.T.tolist()])
        return aggregate_folds(totals.T, self.aggregate)
