"""The audit: which way the prediction can move as each numeric or ordered feature grows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import prod

import numpy as np

from calmport.analysis.audit_search import (
    MOST_MOVES,
    MOST_SCORES,
    Box,
    Move,
    SearchTooLong,
    StepSearch,
    flips,
)
from calmport.analysis.example_rows import ExampleRows
from calmport.analysis.monotonicity import Audit, Evidence, FeatureAudit, Verdict
from calmport.arrays import Floats, Ints
from calmport.scoring.ensemble import Ensemble
from calmport.scoring.lookup import Lookup, branches
from calmport.scoring.row_scorer import RowScorer
from calmport.spec.calibration import aggregate_folds
from calmport.spec.many_classes import ManyClasses
from calmport.spec.model import ModelSpec
from calmport.spec.values import Label

_ROUNDING = 1e-12  # of a probability: a smaller step may come from rounding alone


def audit(model: ModelSpec, for_class: Label | None = None) -> Audit:
    """Whether the prediction never falls, never rises or does both as each feature grows.

    An ordered feature grows from each level to the next. Other categorical ones are left out,
    and so are dates, whose calendar parts come round again.
    A verdict holds for all possible rows, including those with missing values and unseen levels
    in the other features. It is "unproven" where neither a proof nor a counter-example was found.
    Of many classes, each one's probability is audited, or that of `for_class` alone.
    """
    auditors, subject = [_Auditor(model)], model.output.mean_name
    asked = model.output.find_class(for_class)
    if isinstance(model.output, ManyClasses):
        places = range(len(model.output.classes)) if asked is None else [asked]
        auditors = [_ClassAuditor(auditors[0], place) for place in places]
        subject = subject if asked is None else f"probability of {model.output.classes[asked]!r}"
    features = model.features
    growing = [
        i for i in auditors[0].readers if features[i].ordered or not features[i].is_categorical
    ]
    growing = [index for index in growing if not features[index].input.is_date]
    findings = tuple(auditor.finding(index) for index in growing for auditor in auditors)
    return Audit(subject, findings, model.inputs, model.target_display)


class _Auditor:
    """Features that read one input move together, so the first of them stands for all."""

    def __init__(self, model: ModelSpec) -> None:
        self.model = model
        self.aggregate = model.aggregate
        self.ensemble = Ensemble(model.features, model.predicting_members)
        self.examples = ExampleRows(model, self.ensemble.grids)
        self.row_scorer = RowScorer(self.ensemble)
        self.first_readers = self.ensemble.first_readers
        self.has_parts = any(feature.part for feature in model.features)
        self.readers: dict[int, list[int]] = {}
        for index, first in enumerate(self.first_readers):
            self.readers.setdefault(first, []).append(index)
        # Per feature, the terms whose rules test it, and the slots after which a test flips.
        self.switches: list[set[int]] = [set() for _ in model.features]
        self.jumps: list[set[int]] = [set() for _ in model.features]
        for lookups in self.ensemble.lookups:
            for index, lookup in enumerate(lookups):
                for test in branches(lookup.route):
                    if slots := flips(test, self._n_bins(test.feature)):
                        self.switches[test.feature].add(index)
                        self.jumps[test.feature].update(slots)

    def finding(self, index: int) -> FeatureAudit:
        (rise, never_rises), (fall, never_falls) = (self._look(index, sign) for sign in (1, -1))
        verdict: Verdict = "both" if rise and fall else "unproven"
        if never_falls:
            verdict = "flat" if never_rises else "never falls"
        elif never_rises:
            verdict = "never rises"
        features, asked = self.model.features, dict(self.model.training.monotone)
        constraints = (asked.get(features[reader].name) for reader in self.readers[index])
        starts = (features[index].levels or ())[1:] or self.ensemble.grids[index].cuts.tolist()
        return FeatureAudit(
            features[index].input.name,
            verdict,
            next(filter(None, constraints), None),
            tuple(features[other].name for other in sorted(self.switches[index])),
            tuple(starts[slot] for slot in sorted(self.jumps[index])),
            rise,
            fall,
        )

    def _n_bins(self, index: int) -> int:
        """The slots that have an order. Missing and unseen values are neither above nor below."""
        return (
            len(self.model.features[index].levels or ()) or self.ensemble.grids[index].n_slots - 1
        )

    def _look(self, index: int, sign: int) -> tuple[Evidence | None, bool]:
        """Rows between which the prediction moves in this direction, or whether none exist."""
        ruled_out = True
        try:
            for move in islice(self._moves(index, sign), MOST_MOVES):
                slots = self.examples.typical_slots(move.box)[:, None].repeat(2, axis=1)
                slots[index] = move.slot, move.slot + 1
                if evidence := self._largest_step(sign, slots[:, None, :]):
                    return evidence, False
                ruled_out = False  # lost in a median, or in rounding
        except SearchTooLong:
            ruled_out = False
        return (None, True) if ruled_out else self._try_rows(index, sign)

    def _moves(self, index: int, sign: int) -> Iterator[Move]:
        switched = sorted(self.switches[index])
        search = StepSearch(
            self.readers[index], self._n_bins(index), sign, switched, self.first_readers
        )
        # Rows like the training rows make the more telling evidence, so they come first.
        boxes: list[Box] = [self.examples.familiar, {}]
        for box in boxes:
            for members in self._sums():
                yield from search.moves(members, box)

    def _sums(self) -> Iterator[list[list[Lookup]]]:
        """Sums of models, one of which must move in a direction if the prediction does."""
        # A mean is a sum. A median is not, but it moves only where one of its folds does.
        lookups = self.ensemble.lookups
        yield from [[each] for each in lookups] if self.aggregate == "median" else [lookups]

    def _try_rows(self, index: int, sign: int) -> tuple[Evidence | None, bool]:
        """Sweep the feature in every possible row, or in a sample if there are too many."""
        sizes = [
            lookup.n_slots if other in self.readers else 1
            for other, lookup in enumerate(self.ensemble.lookups[0])
        ]
        n_bins, sizes[index] = self._n_bins(index), 1
        cost = max(len(self.ensemble.members), len(sizes)) * np.size(self.model.baseline) ** 2
        most = max(1, MOST_SCORES // (n_bins * cost))
        exhaustive = prod(sizes) <= most
        if exhaustive:
            strides = np.cumprod([1, *sizes[:-1]])
            starts = np.arange(prod(sizes))[:, None] // strides % sizes
        else:
            starts = np.random.default_rng(0).integers(sizes, size=(most, len(sizes)))
        slots = starts.T[:, :, None].repeat(n_bins, axis=2)
        slots[index] = np.arange(n_bins)
        evidence = self._largest_step(sign, slots)
        return evidence, exhaustive and evidence is None and not self.has_parts

    def _largest_step(self, sign: int, slots: Ints) -> Evidence | None:
        """The best step in (features, sweeps, steps) slots. One feature grows along a sweep."""
        slots = slots[self.first_readers]
        scores = self._scores(slots.reshape(len(slots), -1))
        scores = scores.reshape(*slots.shape[1:], *scores.shape[1:])
        gains = sign * self._steps(scores)
        if gains.max(initial=0) <= 0:
            return None
        sweep, step = np.argwhere(gains == gains.max())[0]
        before, after = (self.examples.row(slots[:, sweep, at]) for at in (step, step + 1))
        pair = scores[sweep, step : step + 2]
        if self.has_parts:  # no date may have all those slots, so the rows themselves decide
            pair = self._scores(
                np.transpose([self.row_scorer.slots(x, {}) for x in (before, after)])
            )
            if sign * self._steps(pair[None]).item() <= 0:
                return None
        first, second = self._means(pair).tolist()
        return Evidence((before, after), (first, second))

    def _steps(self, scores: Floats) -> Floats:
        return np.diff(scores)

    def _means(self, scores: Floats) -> Floats:
        output = self.model.output
        offsets = None if output.offset is None else np.array([output.offset.median])
        return output.mean(output.with_offset(scores, offsets))

    def _scores(self, slots: Ints) -> Floats:
        if slots.shape[1] > 2:
            return aggregate_folds(self.ensemble.totals(list(slots)), self.aggregate)
        totals = np.array([self.row_scorer.scores(row) for row in slots.T.tolist()], dtype=float)
        return aggregate_folds(totals.swapaxes(0, 1), self.aggregate)


class _ClassAuditor(_Auditor):
    """One of many classes. Its probability rises only where it gains on some other class."""

    def __init__(self, shared: _Auditor, place: int) -> None:
        vars(self).update(vars(shared))
        self.place, self.classes = place, shared.model.classes or ()

    def finding(self, index: int) -> FeatureAudit:
        return replace(super().finding(index), for_class=self.classes[self.place])

    def _look(self, index: int, sign: int) -> tuple[Evidence | None, bool]:
        """The typical row comes first, as a gain on one class is often lost to another."""
        n_bins = self._n_bins(index)
        slots = self.examples.typical_slots({})[:, None, None].repeat(n_bins, axis=2)
        slots[index] = np.arange(n_bins)
        evidence = self._largest_step(sign, slots)
        return (evidence, False) if evidence else super()._look(index, sign)

    def _sums(self) -> Iterator[list[list[Lookup]]]:
        one_hot = np.eye(len(self.classes))
        own, others = one_hot[self.place], np.delete(one_hot, self.place, axis=0)
        # Two medians can draw apart though each fold's two scores move together.
        contrasts = [own, *-others] if self.aggregate == "median" else own - others
        for members in super()._sums():
            for weights in contrasts:
                yield [
                    [Lookup(each.route, each.scores @ weights, each.n_slots) for each in lookups]
                    for lookups in members
                ]

    def _steps(self, scores: Floats) -> Floats:
        means = self._means(scores)
        steps = np.diff(means)
        return np.where(np.abs(steps) > _ROUNDING * means[:, 1:], steps, 0.0)

    def _means(self, scores: Floats) -> Floats:
        return super()._means(scores)[..., self.place]
