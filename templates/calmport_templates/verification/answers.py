"""What the runtime says a scorer must answer, to the last bit or nearly."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite, ulp
from typing import Any

import numpy as np

from calmport import InputError, Ledger, Model
from calmport.spec.links import probability
from calmport.spec.values import as_text, json_value
from calmport_templates.scorers.drivers import REFUSED
from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.target import ResultTable
from calmport_templates.scorers.trial import Case, Row
from calmport_templates.verification.comparison import AnyWording, Near

_EXP_ULPS = 4  # languages round exp differently; nothing else may differ at all


def _near(value: Any, largest: float = 0.0) -> Any:
    """A bound is a sum, and inherits the error of its `largest` exponential."""
    if value is None or not isfinite(value):
        return json_value(value)
    return Near(value, _EXP_ULPS * ulp(max(abs(value), largest)))


def expected_answers(model: Model, cases: Sequence[Case], shares_wording: bool) -> list[Any]:
    """As a driver prints them."""
    ledgers = [_ledger(model, case) for case in cases]
    scored = [case.row for case, ledger in zip(cases, ledgers, strict=True) if ledger]
    largest = iter(_largest_fold_predictions(model, scored))
    return [
        REFUSED if ledger is None else _answer(ledger, next(largest), shares_wording)
        for ledger in ledgers
    ]


def _ledger(model: Model, case: Case) -> Ledger | None:
    try:
        return model.ledger(case.row, case.alpha)
    except InputError:
        return None


def _largest_fold_predictions(model: Model, rows: list[Row]) -> list[float]:
    largest = np.zeros(len(rows))
    if model.link == "log" and model.calibration is not None:
        batch = model.read(rows)
        for fold in model.calibration.folds:
            alone = replace(model, full=fold.model, calibration=None)
            largest = np.maximum(largest, alone.predict(batch))
    return list(largest.tolist())


def _answer(ledger: Ledger, largest: float, shares_wording: bool) -> dict[str, Any]:
    details = ledger.to_dict()
    if not shares_wording:
        for line in details["lines"]:
            line["rule"] = AnyWording(line["feature"], line["region"])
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
    if ledger.link == "logit":
        both = probability(np.array([-ledger.score, ledger.score])).tolist()
        answer["probabilities"] = [_near(each) for each in both]
        details["probability"] = _near(ledger.probability)
    if ledger.link == "log":
        answer["prediction"] = details["prediction"] = _near(ledger.prediction)
        details["base_rate"] = _near(ledger.base_rate)
        for line in details["lines"]:
            line["factor"] = _near(line["factor"])
        if ledger.interval is not None:
            answer["interval"] = [_near(bound, largest) for bound in ledger.interval]
            details["interval"] = [_near(bound, largest) for bound in details["interval"]]
    return answer


def as_columns(plan: Plan, answer: dict[str, Any], table: ResultTable) -> dict[str, Any]:
    """An answer as result columns."""
    ledger = answer["ledger"]
    columns = {"prediction": answer["prediction"]}
    if plan.classes is not None:
        columns[f"probability_{as_text(plan.classes[1], 'classes')}"] = ledger["probability"]
    if "interval" in answer:
        columns["lower"], columns["upper"] = answer["interval"]
    if "set" in answer:
        columns["set"] = "|".join(str(as_text(label, "classes")) for label in answer["set"])
    if table.has_ledger:
        lines = ledger["lines"]
        columns["baseline"] = ledger["baseline"]
        columns |= {f"contribution_{line['feature']}": line["contribution"] for line in lines}
        if "adjustment" in ledger:
            columns["adjustment"] = ledger["adjustment"]
        if plan.link != "identity":
            columns["score"] = ledger["score"]
        for line, term in zip(lines, plan.full.terms, strict=True):
            if term.splits:
                columns[f"rule_{line['feature']}"] = line["rule"]
    columns["unseen"] = ", ".join(answer["unseen"]) or None
    return {table.column_name(name): value for name, value in columns.items()}
