"""A region's rule as a clause per feature, and those clauses in symbols."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import ceil, floor, inf, isfinite

import numpy as np

from calmport.spec.additive import Path, Term, walk
from calmport.spec.features import Feature
from calmport.spec.inputs import shown
from calmport.spec.values import spell_number

EVERYWHERE = "everywhere"
_ALWAYS_LISTED = 3  # this many levels read better than "all but" the others, however few


@dataclass(frozen=True)
class Clause:
    """The values of one feature that meet all of a region's conditions on it."""

    index: int  # of the feature
    feature: Feature
    takes_missing: bool
    low: float = -inf  # numbers from `low` up to but not including `high`
    high: float = inf
    closed: bool = False  # whether it includes `high` after all, as a range of whole numbers may
    inside: tuple[str, ...] = ()  # the names of the levels that it takes
    outside: tuple[str, ...] = ()
    is_run: bool = False  # whether `inside` is an unbroken run of ordered levels

    @property
    def is_empty(self) -> bool:
        """Whether it takes no number and no known level."""
        if self.feature.is_categorical:
            return not self.inside
        return self.low >= self.high and not self.closed

    @property
    def mentions_missing(self) -> bool:
        """Missing is named only where training had it."""
        return self.takes_missing and self.feature.had_missing

    @property
    def by_exclusion(self) -> bool:
        """Whether it is better told by the levels that it leaves out."""
        return len(self.inside) > max(_ALWAYS_LISTED, len(self.outside))


@dataclass(frozen=True)
class ExactRules:
    """A term's rules with the thresholds as stored.

    "hr >= 7" stands for "hr >= 6.5", and is false of 6.7. So a row gets these instead if one of
    the `tested` features has a value that `is_off_whole`.
    """

    rules: tuple[str, ...]  # per region
    tested: tuple[int, ...]  # empty if the usual rules are these already


def clauses(features: Sequence[Feature], path: Path, exact: bool = False) -> list[Clause]:
    """One for each feature that the path tests, in the order of their first tests.

    Unless `exact`, an input of whole numbers gets whole limits.
    """
    tested = dict.fromkeys(condition.feature for condition, _ in path)
    found = [_clause(index, features[index], path) for index in tested]
    return found if exact else list(map(_in_whole_numbers, found))


def _clause(index: int, feature: Feature, path: Path) -> Clause:
    steps = [(condition, right) for condition, right in path if condition.feature == index]
    takes_missing = all(condition.missing_right == right for condition, right in steps)
    if feature.is_categorical:
        names = feature.level_names
        sides = [condition.sides(np.empty(0), len(names)) == right for condition, right in steps]
        taken = np.all(sides, axis=0)
        inside, outside = tuple(compress(names, taken)), tuple(compress(names, ~taken))
        is_run = feature.ordered and bool(taken[taken.argmax() :][: len(inside)].all())
        return Clause(index, feature, takes_missing, inside=inside, outside=outside, is_run=is_run)
    limits = [(each.threshold, right) for each, right in steps if each.threshold is not None]
    low = max((threshold for threshold, right in limits if right), default=-inf)
    high = min((threshold for threshold, right in limits if not right), default=inf)
    return Clause(index, feature, takes_missing, low, high)


def _in_whole_numbers(clause: Clause) -> Clause:
    """The clause that takes the same whole numbers of the training range."""
    if (span := clause.feature.column.whole_span) is None:
        return clause
    low, high = float(np.ceil(clause.low)), float(np.ceil(clause.high))
    if low >= high:
        return clause
    first = ceil(max(low, span[0]))
    last = floor(span[1]) if high > span[1] else int(high) - 1
    if first == last:
        return replace(clause, low=float(first), high=float(first), closed=True)
    if low > -inf and high > clause.high:  # a round limit, as in "income < 50000", is left open
        return replace(clause, low=low, high=high - 1, closed=True)
    return replace(clause, low=low, high=high)


def region_rules(
    features: Sequence[Feature], term: Term, scaled: bool = True, exact: bool = False
) -> tuple[str, ...]:
    """One rule per region, in symbols."""
    return tuple(in_symbols(clauses(features, path, exact), scaled) for path, _ in walk(term.root))


def exact_rules(features: Sequence[Feature], term: Term) -> ExactRules:
    rules = region_rules(features, term, exact=True)
    whole = [index for index in term.conditioning_features if features[index].input.whole_span]
    differ = bool(whole) and rules != region_rules(features, term)
    return ExactRules(rules, tuple(whole) if differ else ())


def in_symbols(rule: Sequence[Clause], scaled: bool = True, most_levels: int | None = None) -> str:
    """Such as "hr >= 7 and season in {spring, summer}".

    `scaled` applies display scales, and a list of more than `most_levels` ends in "...".
    """
    return " and ".join(_symbols(clause, scaled, most_levels) for clause in rule) or EVERYWHERE


def _symbols(clause: Clause, scaled: bool, most_levels: int | None) -> str:
    if clause.is_empty:
        return f"{clause.feature.name} is missing"
    test = _levels(clause, most_levels) if clause.feature.is_categorical else _range(clause, scaled)
    return f"({test} or missing)" if clause.mentions_missing else test


def _levels(clause: Clause, most: int | None) -> str:
    name = clause.feature.name
    if not clause.outside:
        return f"{name} is present"
    if len(clause.inside) == 1:
        return f"{name} = {clause.inside[0]}"
    if clause.is_run:
        return f"{name} from {clause.inside[0]} to {clause.inside[-1]}"
    relation, levels = ("not in", clause.outside) if clause.by_exclusion else ("in", clause.inside)
    if most is not None and len(levels) > most:
        levels = (*levels[:most], "...")
    return f"{name} {relation} {{{', '.join(levels)}}}"


def _range(clause: Clause, scaled: bool) -> str:
    name, display = clause.feature.name, clause.feature.display

    def text(limit: float) -> str:
        if isfinite(limit) and (day := clause.feature.calendar_text(limit)):
            return day
        return f"{shown(limit, display):.6g}" if scaled and display else spell_number(limit)

    low, high = text(clause.low), text(clause.high)
    if clause.closed:
        return f"{name} = {low}" if low == high else f"{low} <= {name} <= {high}"
    if clause.high == inf:
        return f"{name} >= {low}"
    return f"{name} < {high}" if clause.low == -inf else f"{low} <= {name} < {high}"
