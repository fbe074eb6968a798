"""One prediction as it is printed and drawn: the ledger's largest lines, then the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, fsum, isinf
from typing import Any

import numpy as np

from calmport.errors import InputError
from calmport.formatting import (
    confidence,
    counted,
    decimals_around,
    decimals_for,
    figure,
    fixed,
    level_text,
    listed,
    percent,
    reading,
    rounded_reading,
    visible,
)
from calmport.model import Model
from calmport.scoring.ledger import Ledger, Line
from calmport.scoring.row_scorer import Row
from calmport.spec.features import Feature
from calmport.spec.links import Link
from calmport.spec.rules import EVERYWHERE
from calmport.views.rule_text import brief_rule
from calmport.views.units import level_name, score_display, score_unit, shown, target_display

MOST_WIDENING = 3
LONGEST_RULE = 100


@dataclass(frozen=True)
class Entry:
    label: str
    contribution: float
    value: str = ""  # empty on a line that is not one feature's
    rule: str = ""  # empty for a feature with one curve


@dataclass(frozen=True)
class Breakdown:
    """baseline + the entries' contributions = score."""

    link: Link
    unit: str
    baseline: float
    entries: tuple[Entry, ...]
    score: float
    decimals: int
    base_rate: float | None
    interval: tuple[float, float] | None  # on the scale of the target
    score_interval: tuple[float, float] | None  # the same bounds on the scale of the score
    outcome: tuple[tuple[str, str], ...]  # (label, text): from the score to what is predicted

    @property
    def headline(self) -> int:
        """Which line of the outcome is the prediction."""
        return next(i for i, (label, _) in enumerate(self.outcome) if label.startswith("predicted"))

    def amount(self, value: float, sign: str = "") -> str:
        return fixed(value, self.decimals, sign)


def explain(model: Model, x: Any, alpha: float | None = None, max_features: int = 10) -> Breakdown:
    """One row's breakdown, with what widens its interval if that is adaptive."""
    row = one_row(model, x)
    return breakdown(model.ledger(row, alpha), max_features, widening(model, row))


def widening(model: Model, row: Row) -> list[float]:
    """What each feature adds to the row's expected error; empty unless intervals are adaptive."""
    if model.calibration is None or not model.calibration.scales:
        return []
    return [float(value) for value in model.scale_contributions(model.read([row]))[0]]


def one_row(model: Model, x: Any) -> Row:
    """A mapping from a mapping, a Series, a flat array, or a table or array of one row."""
    if isinstance(x, Mapping):
        return x
    if isinstance(x, list) and len(x) == 1 and isinstance(x[0], Mapping):
        return x[0]
    if hasattr(x, "column_names"):  # Arrow
        names, cells = x.column_names, [list(row.values()) for row in x.slice(0, 2).to_pylist()]
    elif hasattr(x, "iter_rows"):  # Polars
        names, cells = x.columns, x.head(2).rows()
    else:
        names = getattr(x, "columns", x.index if hasattr(x, "iloc") else ())
        cells = np.atleast_2d(np.asarray(x, dtype=object)).tolist()[:2]
    if len(cells) != 1:
        raise InputError(f"pass exactly one row, not {'none' if len(cells) == 0 else 'several'}")
    if any(isinstance(name, str) for name in names):
        return dict(zip(names, cells[0], strict=True))
    inputs = model.input_names
    if len(cells[0]) != len(inputs):
        raise InputError(
            f"the row has {counted(len(cells[0]), 'value')}, but the model reads {len(inputs)}"
        )
    return dict(zip(inputs, cells[0], strict=True))


def check_max_features(max_features: int) -> None:
    if max_features < 1:
        raise InputError(f"max_features must be at least 1, not {max_features}")


def breakdown(ledger: Ledger, max_features: int = 10, widening: Sequence[float] = ()) -> Breakdown:
    check_max_features(max_features)
    display = score_display(ledger.link, ledger.training)
    entries = [
        Entry(
            visible(line.feature),
            line.contribution * display.std,
            value_text(feature, line),
            "" if line.rule == EVERYWHERE else brief_rule(line.rule, ledger.features, LONGEST_RULE),
        )
        for feature, line in zip(ledger.features, ledger.lines, strict=True)
    ]
    entries.sort(key=lambda entry: -abs(entry.contribution))
    if rest := entries[max_features:]:
        total = fsum(entry.contribution for entry in rest)
        entries[max_features:] = [Entry(counted(len(rest), "other feature"), total)]
    if ledger.adjustment is not None:
        entries.append(Entry("adjustment to the folds", ledger.adjustment * display.std))

    baseline, score = shown(ledger.baseline, display), shown(ledger.score, display)
    moves = [entry.contribution for entry in entries]
    decimals = decimals_around(baseline, moves) if ledger.link == "identity" else 3
    target = target_display(ledger.link, ledger.training)
    interval = None
    if ledger.interval is not None:
        interval = shown(ledger.interval[0], target), shown(ledger.interval[1], target)
    outcome = _classes(ledger) if ledger.link == "logit" else _amounts(ledger, interval, decimals)
    return Breakdown(
        link=ledger.link,
        unit=score_unit(ledger.link, ledger.training.target, ledger.positive_class),
        baseline=baseline,
        entries=tuple(entries),
        score=score,
        decimals=decimals,
        base_rate=None if ledger.base_rate is None else ledger.base_rate * target.std,
        interval=interval,
        score_interval=_log_rates(ledger) if ledger.link == "log" else interval,
        outcome=(*outcome, *_widened(ledger, widening)),
    )


def value_text(feature: Feature, line: Line) -> str:
    if line.value is None:
        return "(missing)"
    if line.status == "unseen":
        given = line.value if isinstance(line.value, str) else reading(line.value)
        return f"{level_text(given)} (unseen)"
    if feature.is_categorical:
        return level_name(feature, line.value)
    return rounded_reading(shown(float(line.value), feature.display))


def factor_text(contribution: float) -> str:
    return figure(exp(contribution))


def _amounts(
    ledger: Ledger, interval: tuple[float, float] | None, decimals: int
) -> list[tuple[str, str]]:
    display = target_display(ledger.link, ledger.training)
    prediction = shown(float(ledger.prediction), display)
    lines = []
    if ledger.link == "log":
        decimals = decimals_for([prediction or max(interval or [0.0])])
        if ledger.exposure is not None:
            lines.append(("exposure", f"x {rounded_reading(ledger.exposure)}"))
        if display.mean:
            lines.append(("display offset", fixed(display.mean, decimals, "+")))
    lines.append((f"predicted {visible(ledger.training.target)}", fixed(prediction, decimals)))
    if interval is not None and ledger.alpha is not None:
        bounds = " to ".join(fixed(bound, decimals) for bound in interval)
        why = " (too few training rows for this level)" if isinf(interval[1]) else ""
        lines.append((f"{confidence(ledger.alpha)} interval", bounds + why))
    return lines


def _classes(ledger: Ledger) -> list[tuple[str, str]]:
    target = visible(ledger.training.target)
    lines = [
        (f"probability of {visible(ledger.positive_class)}", percent(ledger.probability or 0.0)),
        (f"predicted {target}", visible(ledger.prediction)),
    ]
    if ledger.prediction_set is not None and ledger.alpha is not None:
        members = ", ".join(map(visible, ledger.prediction_set))
        meaning = (" (neither class is plausible)", "", " (both are plausible)")
        text = f"{{{members}}}{meaning[len(ledger.prediction_set)]}"
        lines.append((f"{confidence(ledger.alpha)} prediction set", text))
    return lines


def _log_rates(ledger: Ledger) -> tuple[float, float] | None:
    if ledger.interval is None or ledger.exposure == 0:
        return None
    with np.errstate(divide="ignore"):
        lower, upper = np.log(np.array(ledger.interval) / (ledger.exposure or 1.0))
    return float(lower), float(upper)


def _widened(ledger: Ledger, widening: Sequence[float]) -> list[tuple[str, str]]:
    """The features that move the expected error most, each way."""
    scale = target_display(ledger.link, ledger.training).std
    decimals = decimals_for([value * scale for value in widening], 3)
    lines = []
    for label, sign in (("interval widened by", 1), ("interval narrowed by", -1)):
        ranked = sorted(zip(widening, ledger.lines, strict=False), key=lambda pair: -sign * pair[0])
        causes = [
            f"{visible(line.feature, 30)} ({fixed(value * scale, decimals, '+')})"
            for value, line in ranked[:MOST_WIDENING]
            if round(sign * value * scale, decimals) > 0
        ]
        if causes:
            lines.append((label, listed(causes)))
    return lines
