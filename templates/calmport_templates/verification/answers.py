"""What the runtime says a scorer must answer, and where an answer differs from that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite, ulp
from typing import Any, NamedTuple

import numpy as np

from calmport import InputError, Ledger, Model
from calmport.spec.links import probability
from calmport.spec.values import json_value
from calmport_templates.scorers.sql import spell_label
from calmport_templates.verification.probes import Row

REFUSED = "refused"
_EXP_ULPS = 4  # languages round exp differently; nothing else may differ at all


class Case(NamedTuple):
    row: Row
    alpha: float | None


@dataclass(frozen=True)
class Near:
    """A value that went through exp."""

    value: float
    slack: float

    def __repr__(self) -> str:
        return repr(self.value)


def _near(value: Any, largest: float = 0.0) -> Any:
    """A bound is a sum, and inherits the error of its `largest` exponential."""
    if value is None or not isfinite(value):
        return json_value(value)
    return Near(value, _EXP_ULPS * ulp(max(abs(value), largest)))


def expected_answers(model: Model, cases: Sequence[Case]) -> list[Any]:
    ledgers = [_ledger(model, case) for case in cases]
    scored = [case.row for case, ledger in zip(cases, ledgers, strict=True) if ledger]
    largest = iter(_largest_fold_predictions(model, scored))
    return [REFUSED if ledger is None else _answer(ledger, next(largest)) for ledger in ledgers]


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


def _answer(ledger: Ledger, largest: float) -> dict[str, Any]:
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


def as_columns(model: Model, answer: dict[str, Any], with_ledger: bool) -> dict[str, Any]:
    """An answer as a query gives it."""
    ledger = answer["ledger"]
    columns = {"prediction": answer["prediction"]}
    if model.classes is not None:
        columns[f"probability_{spell_label(model.classes[1])}"] = ledger["probability"]
    if "interval" in answer:
        columns["lower"], columns["upper"] = answer["interval"]
    if "set" in answer:
        columns["set"] = "|".join(map(spell_label, answer["set"]))
    if with_ledger:
        lines = ledger["lines"]
        columns["baseline"] = ledger["baseline"]
        columns |= {f"contribution_{line['feature']}": line["contribution"] for line in lines}
        if "adjustment" in ledger:
            columns["adjustment"] = ledger["adjustment"]
        if model.link != "identity":
            columns["score"] = ledger["score"]
        for line, rules in zip(lines, model.rules, strict=True):
            if len(rules) > 1:
                columns[f"rule_{line['feature']}"] = line["rule"]
    return {**columns, "unseen": ", ".join(answer["unseen"]) or None}


def mismatches(expected: Any, actual: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each place where two JSON values differ, with both sides."""
    if expected == actual:
        return
    if isinstance(expected, Near) and isinstance(actual, int | float):
        if not abs(actual - expected.value) <= expected.slack:
            yield place, expected.value, actual
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for key in {**expected, **actual}:
            ours, theirs = (side.get(key, "(nothing)") for side in (expected, actual))
            yield from mismatches(ours, theirs, f"{place}.{key}" if place else key)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, (ours, theirs) in enumerate(zip(expected, actual, strict=True)):
            yield from mismatches(ours, theirs, f"{place}[{index}]")
    else:
        yield place, expected, actual
