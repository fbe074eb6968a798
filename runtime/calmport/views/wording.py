"""Region rules as sentences, for a reader who doesn't read ">=" and sets."""

from collections.abc import Sequence

import numpy as np

from calmport.additive import Condition, Path
from calmport.features import Feature
from calmport.views.spelling import listed, visible
from calmport.views.units import number_text

LONGEST_NAME = 60

Steps = list[tuple[Condition, bool]]


def plain_rule(features: Sequence[Feature], path: Path) -> str:
    """Such as "when hr is at least 7 and season is spring or summer". Long lists are cut short."""
    tested = dict.fromkeys(condition.feature for condition, _ in path)
    clauses = [
        _clause(features[index], [step for step in path if step[0].feature == index])
        for index in tested
    ]
    return f"when {' and '.join(clauses)}" if clauses else "for every row"


def _clause(feature: Feature, steps: Steps) -> str:
    values = _levels(feature, steps) if feature.is_categorical else _range(feature, steps)
    takes_missing = all(condition.missing_right == right for condition, right in steps)
    if not values:
        values = "missing" if takes_missing else "a value that training never saw"
    elif takes_missing and feature.had_missing:
        values += " (or missing)"
    return f"{visible(feature.name, LONGEST_NAME)} is {values}"


def _levels(feature: Feature, steps: Steps) -> str:
    names = np.array([visible(name, LONGEST_NAME) for name in feature.level_names], dtype=object)
    sides = [condition.sides(np.empty(0), len(names))[:-2] == right for condition, right in steps]
    inside = np.all(sides, axis=0)
    if inside.all():
        return "known"
    if inside.sum() > max(3, len(names) / 2):
        return f"anything but {listed(names[~inside], 'or')}"
    return listed(names[inside], "or")


def _range(feature: Feature, steps: Steps) -> str:
    floors = [each.threshold for each, right in steps if right and each.threshold is not None]
    ceilings = [each.threshold for each, right in steps if not right and each.threshold is not None]
    if floors and ceilings and max(floors) >= min(ceilings):
        return ""
    above = [f"at least {number_text(feature, max(floors))}"] if floors else []
    below = [f"below {number_text(feature, min(ceilings))}"] if ceilings else []
    return " but ".join(above + below)
