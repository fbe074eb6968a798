"""The full-data model's curves as a look-up table, exact and in the model's own units."""

import csv
import io
from collections.abc import Iterator
from math import ceil, exp, inf, isnan, nan

import numpy as np

from calmport import Model
from calmport.spec.additive import Term
from calmport.spec.dates import iso_text
from calmport.spec.features import Feature
from calmport.spec.limits import MAX_LOG_SCORE
from calmport.spec.rules import region_rules
from calmport.spec.values import Level
from calmport.views.effects import by_class, margins_of
from calmport_templates.charts.ticks import shows_factors
from calmport_templates.spreadsheets import inert

HEADER = ("feature", "region", "rule", "kind", "at_least", "below", "level", "rows")
LONGEST_REPEATED_RULE = 300  # a longer one stands only on its region's first line

Cells = tuple[Level, ...]


def lookup_table(model: Model) -> str:
    """CSV with a line per bin or level of each curve. A log link adds each line's factor.

    A model with standard errors adds the ends of each line's 95% band. With many classes, each
    has lines of its own.
    """
    rating = shows_factors(model.output)
    text = io.StringIO()
    writer = csv.writer(text)
    banded = any(curve.errors is not None for term in model.full.terms for curve in term.curves)
    names = ["contribution", *(["factor"] if rating else [])]
    if banded:
        names += ["lower", "upper", *(["factor_lower", "factor_upper"] if rating else [])]
    writer.writerow([*HEADER, *(["class"] if model.output.score_shape else []), *names])
    for cells, score, margin in _lines(model):
        numbers = {"contribution": score, "lower": score - margin, "upper": score + margin}
        if rating:
            factors = map(_factor, numbers.values())
            numbers |= dict(zip(("factor", "factor_lower", "factor_upper"), factors, strict=True))
        safe = [inert(cell) if isinstance(cell, str) else cell for cell in cells]
        writer.writerow([*safe, *("" if isnan(numbers[name]) else numbers[name] for name in names)])
    return text.getvalue()


def _factor(score: float) -> float:
    return inf if score > MAX_LOG_SCORE else exp(score)


def _lines(model: Model) -> Iterator[tuple[Cells, float, float]]:
    """Each line's cells under `HEADER`, its contribution, and the margin of its band."""
    named: list[Cells] = (
        [(each,) for each in model.classes or ()] if model.output.score_shape else [()]
    )
    for label, baseline in zip(named, np.ravel(model.baseline).tolist(), strict=True):
        yield ("", "", "", "baseline", "", "", "", model.training.rows, *label), baseline, nan
    for feature, term in zip(model.features, model.full.terms, strict=True):
        slots, rules = _slots(feature, term), region_rules(model.features, term, scaled=False)
        for region, (rule, shared) in enumerate(zip(rules, term.curves, strict=True)):
            rows = [""] * len(slots) if shared.rows is None else shared.rows.tolist()
            for label, curve in zip(named, by_class(shared).values(), strict=True):
                scores, margins = curve.scores.tolist(), margins_of(curve, feature).tolist()
                for slot, count, score, margin in zip(slots, rows, scores, margins, strict=True):
                    yield (feature.name, region, rule, *slot, count, *label), score, margin
                    rule = rule if len(rule) <= LONGEST_REPEATED_RULE else ""


def _slots(feature: Feature, term: Term) -> list[Cells]:
    """Each slot's kind, at_least, below and level."""
    missing, unseen = ("missing", "", "", ""), ("unseen", "", "", "")
    if feature.levels is not None:
        return [*(("level", "", "", level) for level in feature.levels), missing, unseen]
    cuts = [iso_text(ceil(cut)) if feature.is_trend else cut for cut in term.cuts.tolist()]
    ranges = zip(["", *cuts], [*cuts, ""], strict=True)
    return [*(("range", low, high, "") for low, high in ranges), missing]
