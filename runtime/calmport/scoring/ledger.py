"""One prediction, line by line."""

from dataclasses import asdict, dataclass, field, replace
from math import isfinite
from typing import Any, Literal

import numpy as np

from calmport.arrays import Floats, Ints, Score
from calmport.errors import InputError
from calmport.spec.additive import Path
from calmport.spec.dates import iso_text
from calmport.spec.features import Feature
from calmport.spec.links import Link
from calmport.spec.output import Outcome, Output
from calmport.spec.training import Training
from calmport.spec.values import Label, json_value

Status = Literal["ok", "missing", "unseen", "outside"]

_KEYS = (
    *("link", "baseline", "lines", "score", "prediction", "adjustment", "base_rate", "exposure"),
    *("offset", "offset_contribution"),
    *("positive_class", "explained_class", "rival_class", "lead", "probability", "probabilities"),
    *("alpha", "interval", "prediction_set"),
)


@dataclass(frozen=True)
class Line:
    """One feature's part in a prediction."""

    feature: str
    value: str | float | None  # as given, but a date in ISO text or as its part; None if missing
    status: Status
    region: int
    rule: str
    contribution: float
    factor: float | None = None  # exp(contribution), under a log link
    unfamiliar: bool = False  # unseen, outside, or missing where training had no gap
    lead: float | None = None  # with many classes, the contribution less that to the rival class


@dataclass(frozen=True, kw_only=True)
class LedgerValues(Outcome):
    """baseline + each line's contribution, in order, + adjustment + offset_contribution = score.

    With many classes, these are of the explained class.
    """

    link: Link
    baseline: float
    lines: tuple[Line, ...]
    score: float
    adjustment: float | None  # the folds' median or mean, less the full model's score
    offset: float | None = None  # as given
    offset_contribution: float | None = None  # its link
    # The parts of the model that it takes to print the values.
    features: tuple[Feature, ...] = field(repr=False)
    paths: tuple[tuple[Path, ...], ...] = field(repr=False)  # per feature and region
    exact: tuple[bool, ...] = field(repr=False)  # per feature, whether its line has an exact rule
    negligible: float = field(repr=False)
    output: Output = field(repr=False)
    training: Training = field(repr=False)
    baseline_lead: float | None = field(default=None, repr=False)

    def reasons(self, n: int = 3, direction: str = "up") -> list[Line]:
        """Up to n lines that pushed the score furthest "up" or "down", strongest first.

        With many classes they go by the lead, so they say why this class and not its rival.
        """
        pushes = [line.contribution if line.lead is None else line.lead for line in self.lines]
        (chosen,) = strongest(np.array([pushes]), n, direction, self.negligible)
        return [self.lines[index] for index in chosen if index >= 0]

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values. Fields that don't apply are left out; an infinite bound is None."""
        fields = {key: value for key in _KEYS if (value := getattr(self, key)) is not None}
        fields["lines"] = [_line_dict(line) for line in self.lines]
        if self.interval is not None:
            fields["interval"] = [bound if isfinite(bound) else None for bound in self.interval]
        for key in fields.keys() & {"probabilities", "prediction_set"}:
            fields[key] = list(fields[key])
        return fields


def of_one_class[T: LedgerValues](ledger: T, for_class: Label | None) -> T:
    """A ledger that has a score for each of many classes, narrowed to one and its rival."""
    scores: Score = ledger.score
    if (contest := ledger.output.contest(scores, for_class)) is None:
        return ledger
    own, rival = map(int, contest)

    def part(values: Score) -> float:
        return float(values[own])

    def lead(values: Score) -> float:
        return float(values[own] - values[rival])

    classes = ledger.output.classes or ()
    return replace(
        ledger,
        explained_class=classes[own],
        rival_class=classes[rival],
        baseline=part(ledger.baseline),
        baseline_lead=lead(ledger.baseline),
        lines=tuple(
            replace(line, contribution=part(line.contribution), lead=lead(line.contribution))
            for line in ledger.lines
        ),
        adjustment=None if ledger.adjustment is None else part(ledger.adjustment),
        score=part(scores),
        lead=lead(scores),
        probability=part(ledger.probabilities),
    )


def read_cell(feature: Feature, given: Any) -> tuple[str | float | None, Status, bool]:
    """A row's value as a ledger shows it, and whether it is unfamiliar."""
    column, cell = feature.column, feature.cell(given)
    value = column.text(cell) if column.takes_text else column.number(cell)
    if value is None or value != value:
        return None, "missing", "missing" in feature.marks
    mark = column.mark(column.level_slot(value) if column.is_categorical else float(value))
    status: Status = "ok" if mark is None else "unseen" if mark == "unseen" else "outside"
    return iso_text(float(value)) if column.is_date else value, status, mark is not None


def _line_dict(line: Line) -> dict[str, Any]:
    fields = asdict(line)
    if line.factor is None:
        del fields["factor"]
    if line.lead is None:
        del fields["lead"]
    if not line.unfamiliar:
        del fields["unfamiliar"]
    return fields | {"value": json_value(line.value)}


def strongest(contributions: Floats, n: int, direction: str, negligible: float) -> Ints:
    """Per row, the features that pushed furthest in a direction; -1 where fewer than n did."""
    if direction not in ("up", "down"):
        raise InputError(f"direction must be 'up' or 'down', not {direction!r}")
    if n < 1:
        raise InputError(f"the number of reasons must be at least 1, not {n}")
    against = -contributions if direction == "up" else contributions
    order = np.argsort(against, axis=1, kind="stable")[:, :n]
    return np.where(np.take_along_axis(against, order, axis=1) < -negligible, order, -1)
