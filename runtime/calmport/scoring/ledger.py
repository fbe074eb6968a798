"""One prediction, line by line."""

from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any, Literal

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.errors import InputError
from calmport.spec.features import Feature
from calmport.spec.links import Link
from calmport.spec.training import Training
from calmport.spec.values import Label, as_number, as_text, json_value

Status = Literal["ok", "missing", "unseen"]


@dataclass(frozen=True)
class Line:
    feature: str
    value: str | float | None  # as given; None if missing
    status: Status
    region: int
    rule: str
    contribution: float
    factor: float | None = None  # exp(contribution), under a log link


@dataclass(frozen=True)
class Ledger:
    """baseline + each line's contribution, in order, + adjustment = score."""

    link: Link
    baseline: float
    lines: tuple[Line, ...]
    score: float
    prediction: Label
    features: tuple[Feature, ...]
    training: Training
    adjustment: float | None = None  # the folds' median or mean, less the full model's score
    base_rate: float | None = None  # exp(baseline), under a log link
    exposure: float | None = None
    positive_class: Label | None = None
    probability: float | None = None  # of the positive class
    alpha: float | None = None
    interval: tuple[float, float] | None = None
    prediction_set: tuple[Label, ...] | None = None

    def reasons(self, n: int = 3, direction: str = "up") -> list[Line]:
        """Up to n lines that pushed the score furthest "up" or "down", strongest first."""
        contributions = np.array([[line.contribution for line in self.lines]])
        return [self.lines[i] for i in strongest(contributions, n, direction)[0] if i >= 0]

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values. Fields that don't apply are left out; an infinite bound is None."""
        skipped = ("features", "training")
        fields = {k: v for k, v in vars(self).items() if v is not None and k not in skipped}
        fields["lines"] = [_line_dict(line) for line in self.lines]
        if self.interval is not None:
            fields["interval"] = [bound if isfinite(bound) else None for bound in self.interval]
        if self.prediction_set is not None:
            fields["prediction_set"] = list(self.prediction_set)
        return fields

    def __str__(self) -> str:
        from calmport.views.text import ledger_text

        return ledger_text(self)


def read_cell(feature: Feature, cell: Any) -> tuple[str | float | None, Status]:
    """A row's value as a ledger shows it."""
    value = as_text(cell, feature.name) if feature.takes_text else as_number(cell, feature.name)
    if value is None or value != value:
        return None, "missing"
    unseen = feature.levels is not None and feature.level_slot(value) > len(feature.levels)
    return value, "unseen" if unseen else "ok"


def _line_dict(line: Line) -> dict[str, Any]:
    fields = asdict(line)
    if line.factor is None:
        del fields["factor"]
    return fields | {"value": json_value(line.value)}


def strongest(contributions: Floats, n: int, direction: str) -> Ints:
    """Per row, the features that pushed furthest in a direction; -1 where fewer than n did."""
    if direction not in ("up", "down"):
        raise InputError(f"direction must be 'up' or 'down', not {direction!r}")
    if n < 1:
        raise InputError(f"the number of reasons must be at least 1, not {n}")
    against = -contributions if direction == "up" else contributions
    order = np.argsort(against, axis=1, kind="stable")[:, :n]
    return np.where(np.take_along_axis(against, order, axis=1) < 0, order, -1)
