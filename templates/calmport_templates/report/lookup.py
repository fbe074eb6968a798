"""The full-data model's curves as a look-up table, exact and in the model's own units."""

import csv
import io
from collections.abc import Iterator
from math import exp

from calmport import Model
from calmport.spec.additive import Term
from calmport.spec.features import Feature
from calmport.spec.rules import region_rules
from calmport.spec.values import Level
from calmport_templates.charts.ticks import shows_factors
from calmport_templates.spreadsheets import inert

HEADER = ("feature", "region", "rule", "kind", "at_least", "below", "level", "rows", "contribution")
LONGEST_REPEATED_RULE = 300  # a longer one stands only on its region's first line

Cells = tuple[Level, ...]


def lookup_table(model: Model) -> str:
    """CSV with a line per bin or level of each curve. A log link adds each line's factor."""
    rating = shows_factors(model.output)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow((*HEADER, "factor") if rating else HEADER)
    for *cells, score in _lines(model):
        factor = [exp(float(score))] if rating else []
        safe = [inert(cell) if isinstance(cell, str) else cell for cell in cells]
        writer.writerow([*safe, score, *factor])
    return text.getvalue()


def _lines(model: Model) -> Iterator[Cells]:
    yield "", "", "", "baseline", "", "", "", model.training.rows, model.baseline
    for feature, term in zip(model.features, model.full.terms, strict=True):
        slots, rules = _slots(feature, term), region_rules(model.features, term, scaled=False)
        for region, (rule, curve) in enumerate(zip(rules, term.curves, strict=True)):
            rows = [""] * len(slots) if curve.rows is None else curve.rows.tolist()
            for slot, count, score in zip(slots, rows, curve.scores.tolist(), strict=True):
                yield feature.name, region, rule, *slot, count, score
                rule = rule if len(rule) <= LONGEST_REPEATED_RULE else ""


def _slots(feature: Feature, term: Term) -> list[Cells]:
    """Each slot's kind, at_least, below and level."""
    missing, unseen = ("missing", "", "", ""), ("unseen", "", "", "")
    if feature.levels is not None:
        return [*(("level", "", "", level) for level in feature.levels), missing, unseen]
    cuts = term.cuts.tolist()
    ranges = zip(["", *cuts], [*cuts, ""], strict=True)
    return [*(("range", low, high, "") for low, high in ranges), missing]
