"""Region rules in words."""

from collections.abc import Sequence
from math import inf

import numpy as np

from calmport.spec.additive import Condition, Path, Term, walk
from calmport.spec.features import Feature
from calmport.spec.values import spell_number

EVERYWHERE = "everywhere"


def region_rules(features: Sequence[Feature], term: Term) -> list[str]:
    """One rule per region, such as "hr >= 7 and season in {spring, summer}"."""
    return [describe_path(features, path) for path, _ in walk(term.root)]


def describe_path(features: Sequence[Feature], path: Path) -> str:
    """Conditions on the same feature are merged. Missing is named only where training had it."""
    by_feature: dict[int, list[tuple[Condition, bool]]] = {}
    for condition, right in path:
        by_feature.setdefault(condition.feature, []).append((condition, right))
    clauses = [_clause(features[index], steps) for index, steps in by_feature.items()]
    return " and ".join(clauses) or EVERYWHERE


def _clause(feature: Feature, steps: list[tuple[Condition, bool]]) -> str:
    values = _levels(feature, steps) if feature.is_categorical else _interval(feature, steps)
    if not values:
        return f"{feature.name} is missing"
    takes_missing = all(condition.missing_right == right for condition, right in steps)
    return f"({values} or missing)" if takes_missing and feature.had_missing else values


def _levels(feature: Feature, steps: list[tuple[Condition, bool]]) -> str:
    names = feature.level_names
    kept = np.all([each.sides(np.empty(0), len(names)) == right for each, right in steps], axis=0)
    inside = [name for name, keep in zip(names, kept, strict=False) if keep]
    outside = [name for name, keep in zip(names, kept, strict=False) if not keep]
    if not outside:
        return f"{feature.name} is present"
    if len(inside) <= 1:
        return f"{feature.name} = {inside[0]}" if inside else ""
    if len(inside) > 3 and len(outside) < len(inside):
        return f"{feature.name} not in {{{', '.join(outside)}}}"
    return f"{feature.name} in {{{', '.join(inside)}}}"


def _interval(feature: Feature, steps: list[tuple[Condition, bool]]) -> str:
    limits = [(each.threshold, right) for each, right in steps if each.threshold is not None]
    low = max((threshold for threshold, right in limits if right), default=-inf)
    high = min((threshold for threshold, right in limits if not right), default=inf)
    if low >= high:
        return ""
    if high == inf:
        return f"{feature.name} >= {_shown(feature, low)}"
    if low == -inf:
        return f"{feature.name} < {_shown(feature, high)}"
    return f"{_shown(feature, low)} <= {feature.name} < {_shown(feature, high)}"


def _shown(feature: Feature, threshold: float) -> str:
    if feature.display is None:
        return spell_number(threshold)
    return f"{threshold * feature.display.std + feature.display.mean:.6g}"
