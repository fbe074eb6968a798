"""An ensemble's tables as Python objects, for one row at a time without numpy's call overhead."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import ceil, floor, inf
from typing import Any

import numpy as np

from calmport.arrays import Score
from calmport.errors import InputError
from calmport.scoring.ensemble import Ensemble
from calmport.scoring.lookup import Route
from calmport.spec.features import Feature
from calmport.spec.inputs import Input, Mark
from calmport.tables.batch import absent_columns

Row = Mapping[str, Any]
type Marked = dict[tuple[str, Mark], bool]  # a row's marks, by input

# A dict of whole numbers' slots saves a search, if it stays small beside the cuts.
_NUMBERS_PER_CUT = 8
_MARGIN = 8  # the whole numbers that it holds beyond each end cut
_LARGEST_CUT = 1e9  # far below where doubles skip whole numbers


class RowScorer:
    def __init__(self, ensemble: Ensemble) -> None:
        self._inputs: list[
            tuple[str, list[float] | None, dict[Any, int], float, float, Feature]
        ] = []
        for feature, grid in zip(ensemble.features, ensemble.grids, strict=True):
            cuts = None if feature.is_categorical else grid.cuts.tolist()
            column = feature.input
            known = dict(column.exact_slots) if cuts is None else _whole_number_slots(column, cuts)
            if column.is_date:  # no cell is its own value
                self._inputs.append((column.name, cuts, {}, inf, -inf, feature))
            else:
                self._inputs.append((column.name, cuts, known, *_plain_range(column), feature))
        self._lookups = ensemble.lookups[0]
        # A list is quicker to index, but many folds' tables would take too much memory as lists.
        indexable: Any = np.ndarray.tolist if len(ensemble.members) == 1 else memoryview
        self._has_classes = bool(ensemble.members[0].shape)
        self._members = []
        for member, lookups in zip(ensemble.members, ensemble.lookups, strict=True):
            shifts, routes, tables = [], [], []
            for term, lookup in enumerate(lookups):
                selectors, table = lookup.flattened or ([], lookup.scores)
                shifts += [(term, other, indexable(offsets)) for other, offsets in selectors]
                routes += [] if lookup.flattened else [(term, lookup.route)]
                tables.append((term, table if self._has_classes else indexable(table)))
            baseline = member.baseline if self._has_classes else float(member.baseline)
            self._members.append((baseline, shifts, routes, tables))

    def slots(self, row: Row, marked: Marked) -> list[int]:
        """The row's marks are put in `marked`."""
        slots: list[int] = []
        for name, cuts, known, low, high, feature in self._inputs:
            try:
                value = row[name]
            except KeyError:
                names = [name for name, *_ in self._inputs]
                return self.slots(dict(zip(names, cells_of(row, names), strict=True)), marked)
            except TypeError, IndexError:
                raise InputError("a row must be a mapping from feature names to values") from None
            kind = type(value)
            if kind is int and value in known:
                slots.append(known[value])
            elif kind is float and cuts and low <= value <= high:
                slots.append(bisect_right(cuts, value))
            elif (kind is str or kind is float) and value in known:
                slots.append(known[value])
            else:
                slots.append(_any_slot(feature, cuts, value, marked))
        return slots

    def scores(self, slots: list[int]) -> list[Score]:
        """One per member."""
        totals = []
        for total, shifts, routes, tables in self._members:
            positions = slots.copy()
            for term, other, offsets in shifts:
                positions[term] += offsets[slots[other]]
            for term, route in routes:
                positions[term] += _follow(route, slots)
            for term, table in tables:
                total = total + table[positions[term]]
            totals.append(total)
        return totals

    def entries(self, slots: list[int]) -> list[tuple[int, Score]]:
        """The first member's region number and contribution, per feature."""
        entries = []
        for lookup, slot in zip(self._lookups, slots, strict=True):
            offset = _follow(lookup.route, slots)
            score = lookup.scores[offset + slot]
            entries.append((offset // lookup.n_slots, score if self._has_classes else float(score)))
        return entries


def cells_of(row: Row, names: Sequence[str]) -> list[Any]:
    """A key may be a frame's own label, such as 0, of which the model has the text."""
    with suppress(LookupError):
        return [row[name] for name in names]
    keys = {str(key): key for key in row.keys()}  # noqa: SIM118, as a Series iterates its values
    for name in names:
        if name not in keys:
            raise absent_columns([name])
    return [row[keys[name]] for name in names]


def _plain_range(column: Input) -> tuple[float, float]:
    """Numbers that are sure to be neither marked nor a code for a missing value."""
    low, high = column.familiar_range
    has_code = any(low <= code <= high for code in column.missing_numbers)
    return (inf, -inf) if has_code else (low, high)


def _whole_number_slots(column: Input, cuts: list[float]) -> dict[Any, int]:
    """For a count, an hour or a flag: the slots of its values, which then need no search."""
    if not cuts or max(-cuts[0], cuts[-1]) > _LARGEST_CUT:
        return {}
    if cuts[-1] - cuts[0] > _NUMBERS_PER_CUT * len(cuts):
        return {}
    numbers = range(floor(cuts[0]) - _MARGIN, ceil(cuts[-1]) + _MARGIN)
    low, high = column.familiar_range
    plain = (each for each in numbers if low <= each <= high and each not in column.missing_numbers)
    return {number: bisect_right(cuts, number) for number in plain}


def _any_slot(feature: Feature, cuts: list[float] | None, given: Any, marked: Marked) -> int:
    column, value = feature.column, feature.cell(given)
    encoded: float
    if cuts is None:
        encoded = slot = column.level_slot(value)
        if slot < len(column.exact_slots):
            return slot
    else:
        encoded, (low, high) = column.number(value), column.familiar_range
        if low <= encoded <= high:
            return bisect_right(cuts, encoded)
        slot = bisect_right(cuts, encoded) if encoded == encoded else len(cuts) + 1
    if feature.part is None and (mark := column.mark(encoded)):
        marked[column.name, mark] = True
    return slot


def _follow(route: Route, slots: list[int]) -> int:
    while not isinstance(route, int):
        route = route.right if route.goes_right[slots[route.feature]] else route.left
    return route
