"""One prediction as it is printed and drawn: the ledger's largest lines, then the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, fsum, inf
from typing import Any

import numpy as np

from calmport.errors import InputError
from calmport.formatting import (
    counted,
    decimals_around,
    decimals_for,
    figure,
    fixed,
    level_text,
    listed,
    reading,
    rounded_reading,
    visible,
)
from calmport.scoring.ledger import LedgerValues, Line
from calmport.scoring.predictor import Predictor
from calmport.scoring.row_scorer import Row
from calmport.spec.features import Feature
from calmport.spec.inputs import shown
from calmport.spec.limits import MAX_LOG_SCORE
from calmport.spec.output import Output
from calmport.spec.values import Label
from calmport.views.rule_text import brief_rule
from calmport.views.units import level_name

MOST_WIDENING = 3  # features named each way, which fit on one line
LONGEST_RULE = 100  # characters: about a terminal's width
_LONGEST_CLASS = 24
LOG_DECIMALS = 3  # a thousandth of a logarithm moves the prediction by 0.1%


@dataclass(frozen=True)
class Entry:
    label: str
    contribution: float
    value: str = ""  # empty on a line that is not one feature's
    rule: str = ""  # empty for a feature with one curve
    lead: float = 0.0  # with many classes, the contribution less that to the rival


@dataclass(frozen=True)
class Breakdown:
    """baseline + the entries' contributions = score."""

    output: Output
    unit: str
    baseline: float
    entries: tuple[Entry, ...]
    score: float
    decimals: int
    base_rate: float | None
    interval: tuple[float, float] | None  # on the scale of the target
    score_interval: tuple[float, float] | None  # the same bounds on the scale of the score
    outcome: tuple[tuple[str, str], ...]  # (label, text): from the score to what is predicted
    # With many classes: the explained class and its rival, and the leads of one over the other.
    contest: tuple[str, str] | None = None
    baseline_lead: float = 0.0
    lead: float = 0.0

    def against_rival(self) -> Breakdown:
        """With many classes, the sum that gives the explained class's lead."""
        if self.contest is None:
            return self
        return replace(
            self,
            unit="log-odds of {} against {}".format(*self.contest),
            baseline=self.baseline_lead,
            entries=tuple(replace(entry, contribution=entry.lead) for entry in self.entries),
            score=self.lead,
        )

    @property
    def headline(self) -> int:
        """Which line of the outcome is the prediction."""
        return next(i for i, (label, _) in enumerate(self.outcome) if label.startswith("predicted"))

    def from_offset(self) -> Breakdown:
        """The same sum, starting from any offset, with the baseline as its first step."""
        if self.output.offset is None:
            return self
        offset, *rest = self.entries
        name = "baseline" if self.base_rate is None else "base rate"
        rate = self.base_rate and self.base_rate * exp(offset.contribution - self.baseline)
        entries = (Entry(name, self.baseline), *rest)
        return replace(self, baseline=offset.contribution, entries=entries, base_rate=rate)

    def amount(self, value: float, sign: str = "") -> str:
        return fixed(value, self.decimals, sign)


def explain(
    model: Predictor,
    x: Any,
    alpha: float | None = None,
    max_features: int = 10,
    for_class: Label | None = None,
) -> Breakdown:
    """One row's breakdown, with what widens its interval if that is adaptive."""
    row = one_row(model, x)
    return breakdown(
        model.ledger(row, alpha, for_class=for_class), max_features, widening(model, row)
    )


def widening(model: Predictor, row: Row) -> list[float]:
    """What each feature adds to the row's expected error; empty unless intervals are adaptive."""
    if model.calibration is None or not model.calibration.scales:
        return []
    return [float(value) for value in model.scale_contributions(model.read([row]))[0]]


def one_row(model: Predictor, x: Any) -> Row:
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
    inputs = model.input_names
    if any(isinstance(name, str) for name in names) or set(inputs) <= set(map(str, names)):
        return dict(zip(names, cells[0], strict=True))
    if len(cells[0]) != len(inputs):
        raise InputError(
            f"the row has {counted(len(cells[0]), 'value')}, but the model reads {len(inputs)}"
        )
    return dict(zip(inputs, cells[0], strict=True))


def check_max_features(max_features: int) -> None:
    if max_features < 1:
        raise InputError(f"max_features must be at least 1, not {max_features}")


def breakdown(
    ledger: LedgerValues, max_features: int = 10, widening: Sequence[float] = ()
) -> Breakdown:
    check_max_features(max_features)
    output, training = ledger.output, ledger.training
    display, target = output.score_display(training), output.target_display(training)
    entries = []
    for index, (feature, line) in enumerate(zip(ledger.features, ledger.lines, strict=True)):
        path = ledger.paths[index][line.region]
        rule = brief_rule(path, ledger.features, LONGEST_RULE, ledger.exact[index]) if path else ""
        contribution = line.contribution * display.std
        value = value_text(feature, line)
        entries.append(Entry(visible(line.feature), contribution, value, rule, line.lead or 0.0))
    entries.sort(key=lambda entry: (-abs(entry.lead), -abs(entry.contribution)))
    if rest := entries[max_features:]:
        total, lead = fsum(each.contribution for each in rest), fsum(each.lead for each in rest)
        entries[max_features:] = [Entry(counted(len(rest), "other feature"), total, lead=lead)]
    if output.offset is not None and ledger.offset is not None:
        value = f"{rounded_reading(ledger.offset * target.std)} (offset)"
        contribution = (ledger.offset_contribution or 0.0) * display.std
        entries.insert(0, Entry(visible(output.offset.name), contribution, value))
    baseline_lead, whole_lead = ledger.baseline_lead or 0.0, ledger.lead or 0.0
    if ledger.adjustment is not None:
        lead = whole_lead - baseline_lead - fsum(each.lead for each in entries)
        entries.append(Entry("adjustment to the folds", ledger.adjustment * display.std, lead=lead))

    baseline, score = shown(ledger.baseline, display), shown(ledger.score, display)
    moves = [entry.contribution for entry in entries]
    decimals = decimals_around(baseline, moves) if output.predicts_score else LOG_DECIMALS
    interval = contest = None
    if ledger.rival_class is not None:
        contest = (
            visible(ledger.explained_class, _LONGEST_CLASS),
            visible(ledger.rival_class, _LONGEST_CLASS),
        )
    if ledger.interval is not None:
        interval = shown(ledger.interval[0], target), shown(ledger.interval[1], target)
    return Breakdown(
        output=output,
        unit=output.score_unit(training.target),
        baseline=baseline,
        entries=tuple(entries),
        score=score,
        decimals=decimals,
        base_rate=None if ledger.base_rate is None else ledger.base_rate * target.std,
        interval=interval,
        score_interval=interval if output.predicts_score else output.score_interval(ledger),
        outcome=(*output.last_lines(ledger, training, decimals), *_widened(ledger, widening)),
        contest=contest,
        baseline_lead=baseline_lead,
        lead=whole_lead,
    )


def value_text(feature: Feature, line: Line) -> str:
    if line.value is None:
        return "(missing, as never in training)" if line.unfamiliar else "(missing)"
    if line.status == "unseen":
        given = line.value if isinstance(line.value, str) else reading(line.value)
        return f"{level_text(given)} (unseen)"
    if feature.is_categorical:
        return level_name(feature, line.value)
    value = feature.column.number(line.value)
    number = feature.calendar_text(value) or rounded_reading(shown(value, feature.display))
    if feature.is_trend and value > feature.input.familiar_range[1]:
        return f"{number} (after training)"
    return f"{number} (far out of range)" if line.status == "outside" else number


def factor_text(contribution: float) -> str:
    return figure(
        inf if contribution > MAX_LOG_SCORE else exp(contribution)
    )  # a band may reach so far


def _widened(ledger: LedgerValues, widening: Sequence[float]) -> list[tuple[str, str]]:
    """The features that move the expected error most, each way."""
    scale = ledger.output.target_display(ledger.training).std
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
