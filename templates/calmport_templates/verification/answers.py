"""What the runtime says a scorer must answer: as a driver prints it, or as result columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import isfinite, ulp
from typing import Any, get_args

import numpy as np

from calmport import InputError, Ledger, Model
from calmport.scoring.results import ledger_columns, prediction_columns, rule_numbers
from calmport.spec.inputs import Mark
from calmport.spec.values import json_value
from calmport.tables.batch import Batch
from calmport_templates.scorers.drivers import REFUSED
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.result_table import (
    UNFAMILIAR_COLUMN,
    UNSEEN_COLUMN,
    ResultTable,
    rule_columns,
)
from calmport_templates.scorers.trial import Case, Row
from calmport_templates.verification.comparison import AnyWording, Near

_EXP_ULPS = 4  # languages round exp differently; nothing else may differ at all
_GROWTH_ULPS = 16  # when the scale follows exp too, and is rounded a few more times
_LOG_ULPS = 4  # of a score, or of its offset's logarithm, which they round differently too
_SOFTMAX_ULPS = 32  # of one exp over a sum of up to 50, in which each is rounded anew
_UNLIKELY = 1e-9  # as the chance that so small a difference changes the nearest whole number


_AFTER_LOG = {"score", "offset_contribution"}


def driver_answers(model: Model, cases: Sequence[Case], origin: Origin) -> list[Any]:
    ledgers = [_ledger(model, case) for case in cases]
    scored = [case.row for case, ledger in zip(cases, ledgers, strict=True) if ledger]
    slacks = iter(_slacks(model, model.read(scored)))
    return [
        REFUSED if ledger is None else _answer(model, case, ledger, next(slacks), origin)
        for case, ledger in zip(cases, ledgers, strict=True)
    ]


def table_answers(
    model: Model, rows: Sequence[Row], table: ResultTable, origin: Origin
) -> list[Row]:
    batch = model.read(rows)
    slacks = _slacks(model, batch)
    columns = _result_columns(model, batch, table.alpha, slacks)
    if table.has_ledger:
        ledger = ledger_columns(model, batch, table.for_class)
        columns |= {name: each.tolist() for name, each in ledger.items()}
        for name in columns.keys() & _AFTER_LOG:
            columns[name] = list(map(_Slack.score, slacks, columns[name], strict=True))
        regions, (texts, numbers) = model.regions(batch), rule_numbers(model, batch)
        for name, index in rule_columns(model.feature_names, model.rules).items():
            rules = [texts[number] for number in numbers[:, index].tolist()]
            columns[name] = [
                rule if origin.is_current else _any_wording(model, index, region, rule)
                for region, rule in zip(regions[:, index].tolist(), rules, strict=True)
            ]
    columns[UNSEEN_COLUMN] = _marked_features(batch, ["unseen"])
    if table.has_ledger and origin.marks_values:
        columns[UNFAMILIAR_COLUMN] = _marked_features(batch, get_args(Mark))
    names = list(map(table.column_name, columns))
    return [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _result_columns(
    model: Model, batch: Batch, alpha: float | None, slacks: Sequence[_Slack]
) -> dict[str, list[Any]]:
    columns = {}
    for name, values in prediction_columns(model, batch, alpha).items():
        if model.output.predicts_score:
            columns[name] = list(map(json_value, values.tolist()))
        elif name in model.output.uncertainty_names:
            columns[name] = list(map(_Slack.around, slacks, values.tolist(), strict=True))
        else:
            columns[name] = list(map(_Slack.mean, slacks, values.tolist(), strict=True))
    return columns


def _marked_features(batch: Batch, marks: Sequence[Mark]) -> list[str | None]:
    names: list[list[str]] = [[] for _ in range(len(batch))]
    marked = batch.marked()
    for feature, mark in product((each for each in batch.features if not each.part), marks):
        for row in np.flatnonzero(marked.get((feature.input.name, mark), False)).tolist():
            names[row].append(feature.name)
    return [", ".join(each) or None for each in names]


def _ledger(model: Model, case: Case) -> Ledger | None:
    try:
        return model.ledger(case.row, case.alpha)
    except InputError:
        return None


def _answer(
    model: Model, case: Case, ledger: Ledger, slack: _Slack, origin: Origin
) -> dict[str, Any]:
    details, scores = _details(model, ledger, slack, origin), np.array([ledger.score])
    answer: dict[str, Any] = {
        "prediction": details["prediction"],
        "score": details["score"],
        "unseen": [line.feature for line in ledger.lines if line.status == "unseen"],
        "ledger": details,
    }
    if ledger.interval is not None:
        spell = json_value if ledger.output.predicts_score else slack.around
        answer["interval"] = list(map(spell, ledger.interval))
    if ledger.prediction_set is not None:
        answer["set"] = details["prediction_set"]
    if ledger.rival_class is not None:
        rival = model.ledger(*case, for_class=ledger.rival_class)
        answer["rival_ledger"] = _details(model, rival, slack, origin)
        scores = model.decision_function(model.read([case.row]))
        [answer["score"]] = scores.tolist()
    if ledger.probability is not None:
        [probabilities] = ledger.output.probabilities(scores).tolist()
        answer["probabilities"] = list(map(slack.mean, probabilities))
    return answer


def _details(model: Model, ledger: Ledger, slack: _Slack, origin: Origin) -> dict[str, Any]:
    details = ledger.to_dict()
    if not ledger.output.predicts_score:
        for fields in (details, *details["lines"]):
            for key in fields.keys() & {"prediction", "probability", "base_rate", "factor"}:
                fields[key] = slack.mean(fields[key])
            for key in fields.keys() & _AFTER_LOG:
                fields[key] = slack.score(fields[key])
        for key, loosen in (("interval", slack.around), ("probabilities", slack.mean)):
            if key in details:
                details[key] = list(map(loosen, details[key]))
    if not origin.marks_values:
        for line in details["lines"]:
            line.pop("unfamiliar", None)
    if not origin.is_current:
        for index, line in enumerate(details["lines"]):
            line["rule"] = _any_wording(model, index, line["region"], line["rule"])
    return details


def _any_wording(model: Model, index: int, region: int, rule: str) -> AnyWording:
    return AnyWording(model.features[index].name, region, rule != model.rules[index][region])


@dataclass(frozen=True)
class _Slack:
    """How far off a value that went through exp may be."""

    largest: float = 0.0  # a bound is a sum, and inherits the error of its largest exponential
    ulps: int = _EXP_ULPS
    is_whole: bool = False
    drift: float = 0.0  # how far off a score may be for its offset's logarithm
    mean_ulps: int = _EXP_ULPS

    def score(self, value: float) -> Any:
        return Near(value, self.drift) if self.drift else value

    def mean(self, value: Any) -> Any:
        return _Slack(ulps=self.mean_ulps, drift=self.drift).around(value)

    def around(self, value: Any) -> Any:
        if not isinstance(value, float) or not isfinite(value):
            return json_value(value)
        size = max(abs(value), self.largest)
        slack = self.ulps * (ulp(size) + self.drift * size / _EXP_ULPS)
        return Near(value, slack + 1 if self.is_whole and slack > _UNLIKELY else slack)


def _slacks(model: Model, batch: Batch) -> list[_Slack]:
    """Of each row's bounds."""
    if model.link == "softmax":
        return [_Slack(mean_ulps=_SOFTMAX_ULPS)] * len(batch)
    calibration, drifts = model.calibration, _drifts(model, batch)
    if calibration is None or model.output.predicts_score:
        return [_Slack(drift=drift) for drift in drifts]
    _, up, _ = calibration.doubt(batch.marked()) or (0.0, 0.0, 0.0)
    alone = (replace(model, full=fold.model, calibration=None) for fold in calibration.folds)
    highest = reduce(np.maximum, (each.decision_function(batch) for each in alone)) + up
    ulps = _GROWTH_ULPS if any(scale.growth for scale in calibration.scales) else _EXP_ULPS
    largest = model.output.mean(highest, batch.exposure).tolist()
    is_whole = calibration.support == "counts"
    return [
        _Slack(each, ulps, is_whole, drift) for each, drift in zip(largest, drifts, strict=True)
    ]


def _drifts(model: Model, batch: Batch) -> list[float]:
    offset = model.output.offset
    if offset is None or batch.offsets is None or model.output.predicts_score:
        return [0.0] * len(batch)
    members = [
        model.full,
        *(fold.model for fold in (model.calibration.folds if model.calibration else ())),
    ]
    sizes = abs(offset.scores(batch.offsets)) + max(member.reach for member in members)
    return list((_LOG_ULPS * np.spacing(sizes)).tolist())
