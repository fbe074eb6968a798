"""A region's rule as a sentence, or shortened to fit."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from calmport.formatting import level_text, listed, visible
from calmport.spec.additive import Path
from calmport.spec.features import Feature
from calmport.spec.model import ModelSpec
from calmport.spec.rules import Clause, clauses, in_symbols
from calmport.views.axis import step_values
from calmport.views.units import number_text

LONGEST_NAME = 44
# The levels that a list keeps and the characters that a name keeps, from the mildest cut on.
_CUTS = ((None, None), (4, 40), (2, 28), (1, 18))


def plain_rule(model: ModelSpec, path: Path) -> str:
    """Such as "when hr is at least 7 and season is spring or summer". Long lists are cut short."""
    parts = [_sentence(model, clause) for clause in clauses(model.features, path)]
    return f"when {' and '.join(parts)}" if parts else "for every row"


def brief_rule(path: Path, features: Sequence[Feature], most: int, exact: bool = False) -> str:
    """In symbols, made to fit. Lists and names are cut first, so that each test stays whole."""
    rule = clauses(features, path, exact)
    for most_levels, longest_name in _CUTS:
        renamed = [_with_short_name(clause, longest_name) for clause in rule]
        text = visible(in_symbols(renamed, most_levels=most_levels))
        if len(text) <= most:
            break
    return visible(text, most)


def _with_short_name(clause: Clause, longest: int | None) -> Clause:
    feature = replace(clause.feature, name=visible(clause.feature.name, longest))
    return replace(clause, feature=feature)


def _sentence(model: ModelSpec, clause: Clause) -> str:
    if clause.is_empty:
        values = "missing" if clause.takes_missing else "a value that training never saw"
    else:
        values = _levels(clause) if clause.feature.is_categorical else _range(model, clause)
        values += " (or missing)" if clause.mentions_missing else ""
    return f"{visible(clause.feature.name, LONGEST_NAME)} is {values}"


def _levels(clause: Clause) -> str:
    def any_of(names: Sequence[str]) -> str:
        return listed((level_text(name, LONGEST_NAME) for name in names), "or")

    if not clause.outside:
        return "known"
    if clause.is_run and len(clause.inside) > 1:
        return f"from {any_of(clause.inside[:1])} to {any_of(clause.inside[-1:])}"
    if clause.by_exclusion:
        return f"anything but {any_of(clause.outside)}"
    return any_of(clause.inside)


def _range(model: ModelSpec, clause: Clause) -> str:
    feature, low, high = clause.feature, clause.low, clause.high
    if clause.closed:
        first, last = number_text(feature, low), number_text(feature, high)
        return first if low == high else f"from {first} to {last}"
    values = step_values(feature, model.full.terms[clause.index])
    if len(inside := [value for value in values or () if low <= value < high]) == 1:
        return str(inside[0])
    words = ("on or after", "before") if feature.calendar_text(1) else ("at least", "below")
    above = [f"{words[0]} {number_text(feature, low)}"] if low > -inf else []
    below = [f"{words[1]} {number_text(feature, high)}"] if high < inf else []
    return " but ".join(above + below)
