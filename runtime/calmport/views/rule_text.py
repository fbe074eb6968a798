"""Region rules as sentences, for a reader who doesn't read ">=" and sets."""

import re
from collections.abc import Sequence
from math import inf

import numpy as np

from calmport.formatting import level_text, listed, visible
from calmport.model import Model
from calmport.spec.additive import Condition, Path
from calmport.spec.features import Feature
from calmport.views.axis import whole_numbers
from calmport.views.units import number_text

LONGEST_NAME = 44

Steps = list[tuple[Condition, bool]]


def plain_rule(model: Model, path: Path) -> str:
    """Such as "when hr is at least 7 and season is spring or summer". Long lists are cut short."""
    tested = dict.fromkeys(condition.feature for condition, _ in path)
    clauses = [
        _clause(model, index, [step for step in path if step[0].feature == index])
        for index in tested
    ]
    return f"when {' and '.join(clauses)}" if clauses else "for every row"


def brief_rule(rule: str, features: Sequence[Feature], most: int) -> str:
    """A rule's text made to fit. Lists and names are cut first, so that each test stays whole."""
    for kept, longest in ((4, 40), (2, 28), (1, 18)):
        if len(rule) <= most:
            break
        rule = re.sub(rf"\{{((?:[^{{}},]*, ){{{kept}}})[^{{}}]*\}}", r"{\1...}", rule)
        if len(brief := _with_short_names(rule, features, longest)) <= most or kept == 1:
            return visible(brief, most)
    return visible(rule)


def _with_short_names(rule: str, features: Sequence[Feature], longest: int) -> str:
    names = [each.name for each in features if len(each.name) > longest and each.name in rule]
    for name in sorted(names, key=len, reverse=True):
        rule = rule.replace(name, visible(name, longest))
    return rule


def _clause(model: Model, index: int, steps: Steps) -> str:
    feature = model.features[index]
    whole = whole_numbers(feature, model.full.terms[index])
    values = _levels(feature, steps) if feature.is_categorical else _range(feature, steps, whole)
    takes_missing = all(condition.missing_right == right for condition, right in steps)
    if not values:
        values = "missing" if takes_missing else "a value that training never saw"
    elif takes_missing and feature.had_missing:
        values += " (or missing)"
    return f"{visible(feature.name, LONGEST_NAME)} is {values}"


def _levels(feature: Feature, steps: Steps) -> str:
    names = np.array([level_text(name, LONGEST_NAME) for name in feature.level_names], dtype=object)
    sides = [condition.sides(np.empty(0), len(names))[:-2] == right for condition, right in steps]
    inside = np.all(sides, axis=0)
    if inside.all():
        return "known"
    if inside.sum() > max(3, len(names) / 2):
        return f"anything but {listed(names[~inside], 'or')}"
    return listed(names[inside], "or")


def _range(feature: Feature, steps: Steps, whole: range | None) -> str:
    floors = [each.threshold for each, right in steps if right and each.threshold is not None]
    ceilings = [each.threshold for each, right in steps if not right and each.threshold is not None]
    low, high = max(floors, default=-inf), min(ceilings, default=inf)
    if low >= high:
        return ""
    if len(inside := [value for value in whole or () if low <= value < high]) == 1:
        return str(inside[0])
    above = [f"at least {number_text(feature, low)}"] if floors else []
    below = [f"below {number_text(feature, high)}"] if ceilings else []
    return " but ".join(above + below)
