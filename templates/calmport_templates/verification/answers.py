"""What the runtime says a scorer must answer: as a driver prints it, or as result columns."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite, ulp
from typing import Any

import numpy as np

from calmport import InputError, Ledger, Model
from calmport.scoring.results import ledger_columns, prediction_columns, rule_numbers
from calmport.spec.values import json_value
from calmport.tables.batch import Batch
from calmport_templates.scorers.drivers import REFUSED
from calmport_templates.scorers.result_table import UNSEEN_COLUMN, ResultTable, rule_columns
from calmport_templates.scorers.trial import Case, Row
from calmport_templates.verification.comparison import AnyWording, Near

_EXP_ULPS = 4  # languages round exp differently; nothing else may differ at all


def driver_answers(model: Model, cases: Sequence[Case], shares_wording: bool) -> list[Any]:
    ledgers = [_ledger(model, case) for case in cases]
    scored = [case.row for case, ledger in zip(cases, ledgers, strict=True) if ledger]
    largest = iter(_largest_exponentials(model, model.read(scored)))
    return [
        REFUSED if ledger is None else _answer(model, ledger, next(largest), shares_wording)
        for ledger in ledgers
    ]


def table_answers(
    model: Model, rows: Sequence[Row], table: ResultTable, shares_wording: bool
) -> list[Row]:
    batch = model.read(rows)
    columns = _result_columns(model, batch, table.alpha)
    if table.has_ledger:
        columns |= {name: each.tolist() for name, each in ledger_columns(model, batch).items()}
        regions, (texts, numbers) = model.regions(batch), rule_numbers(model, batch)
        for name, index in rule_columns(model.feature_names, model.rules).items():
            rules = [texts[number] for number in numbers[:, index].tolist()]
            columns[name] = [
                rule if shares_wording else _any_wording(model, index, region, rule)
                for region, rule in zip(regions[:, index].tolist(), rules, strict=True)
            ]
    columns[UNSEEN_COLUMN] = _unseen_column(batch)
    names = list(map(table.column_name, columns))
    return [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _result_columns(model: Model, batch: Batch, alpha: float | None) -> dict[str, list[Any]]:
    largest, columns = _largest_exponentials(model, batch), {}
    for name, values in prediction_columns(model, batch, alpha).items():
        if model.output.predicts_score:
            columns[name] = list(map(json_value, values.tolist()))
        elif name in model.output.uncertainty_names:
            columns[name] = list(map(_near, values.tolist(), largest, strict=True))
        else:
            columns[name] = list(map(_near, values.tolist()))
    return columns


def _unseen_column(batch: Batch) -> list[str | None]:
    names: list[list[str]] = [[] for _ in range(len(batch))]
    for feature, slots in zip(batch.features, batch.columns, strict=True):
        if feature.levels is not None:
            for row in np.flatnonzero(slots > len(feature.levels)).tolist():
                names[row].append(feature.name)
    return [", ".join(each) or None for each in names]


def _ledger(model: Model, case: Case) -> Ledger | None:
    try:
        return model.ledger(case.row, case.alpha)
    except InputError:
        return None


def _answer(model: Model, ledger: Ledger, largest: float, shares_wording: bool) -> dict[str, Any]:
    details = ledger.to_dict()
    answer: dict[str, Any] = {
        "prediction": ledger.prediction,
        "score": ledger.score,
        "unseen": [line.feature for line in ledger.lines if line.status == "unseen"],
        "ledger": details,
    }
    if ledger.interval is not None:
        answer["interval"] = [json_value(bound) for bound in ledger.interval]
    if ledger.prediction_set is not None:
        answer["set"] = details["prediction_set"]
    if ledger.probability is not None:
        [probabilities] = ledger.output.probabilities(np.array([ledger.score])).tolist()
        answer["probabilities"] = list(map(_near, probabilities))
    if not ledger.output.predicts_score:
        for fields in (answer, details, *details["lines"]):
            for key in fields.keys() & {"prediction", "probability", "base_rate", "factor"}:
                fields[key] = _near(fields[key])
            if "interval" in fields:
                fields["interval"] = [_near(bound, largest) for bound in fields["interval"]]
    if not shares_wording:
        for index, line in enumerate(details["lines"]):
            line["rule"] = _any_wording(model, index, line["region"], line["rule"])
    return answer


def _any_wording(model: Model, index: int, region: int, rule: str) -> AnyWording:
    return AnyWording(model.features[index].name, region, rule != model.rules[index][region])


def _near(value: Any, largest: float = 0.0) -> Any:
    """A bound is a sum, and inherits the error of its `largest` exponential."""
    if not isinstance(value, float) or not isfinite(value):
        return json_value(value)
    return Near(value, _EXP_ULPS * ulp(max(abs(value), largest)))


def _largest_exponentials(model: Model, batch: Batch) -> list[float]:
    """Per row, the largest of the folds' predictions, if those go through exp."""
    largest = np.zeros(len(batch))
    if model.calibration is not None and not model.output.predicts_score:
        for fold in model.calibration.folds:
            alone = replace(model, full=fold.model, calibration=None)
            largest = np.maximum(largest, alone.predict_mean(batch))
    return list(largest.tolist())
