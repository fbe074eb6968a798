"""An ensemble's tables as Python objects, for one row at a time without numpy's call overhead."""

from bisect import bisect_right
from collections.abc import Mapping
from math import ceil, floor
from typing import Any

import numpy as np

from calmport.batch import absent_columns, warn_unfamiliar
from calmport.ensemble import Ensemble
from calmport.errors import InputError
from calmport.features import Feature, as_number
from calmport.lookup import Route

Row = Mapping[str, Any]


class RowScorer:
    def __init__(self, ensemble: Ensemble) -> None:
        self._inputs = []
        for feature, grid in zip(ensemble.features, ensemble.grids, strict=True):
            cuts = None if feature.is_categorical else grid.cuts.tolist()
            known = feature.exact_slots if cuts is None else _whole_number_slots(cuts)
            self._inputs.append((feature.name, cuts, known, feature))
        self._n_slots = [lookup.n_slots for lookup in ensemble.lookups[0]]
        # A list is quicker to index, but many folds' tables would take too much memory as lists.
        indexable: Any = np.ndarray.tolist if len(ensemble.members) == 1 else memoryview
        self._members = [
            (
                float(member.baseline),
                [
                    (i, _listed(each.route), indexable(each.scores))
                    for i, each in enumerate(lookups)
                ],
            )
            for member, lookups in zip(ensemble.members, ensemble.lookups, strict=True)
        ]

    def slots(self, row: Row, warn: bool = True) -> list[int]:
        slots = []
        for name, cuts, known, feature in self._inputs:
            try:
                value = row[name]
            except KeyError:
                raise absent_columns([name]) from None
            except (TypeError, IndexError):
                raise InputError("a row must be a mapping from feature names to values") from None
            kind = type(value)
            if kind is float and cuts and value == value:
                slots.append(bisect_right(cuts, value))
            elif (kind is int or kind is str or kind is float) and value in known:
                slots.append(known[value])
            else:
                slots.append(_any_slot(feature, cuts, value, warn))
        return slots

    def scores(self, slots: list[int]) -> list[float]:
        """One per member."""
        totals = []
        for total, terms in self._members:
            for index, route, scores in terms:
                if route:
                    total += scores[slots[index] + _follow(route, slots)]
                else:
                    total += scores[slots[index]]
            totals.append(total)
        return totals

    def entries(self, slots: list[int]) -> list[tuple[int, float]]:
        """The first member's region number and contribution, per feature."""
        entries = []
        for index, route, scores in self._members[0][1]:
            offset = _follow(route, slots)
            entries.append((offset // self._n_slots[index], scores[offset + slots[index]]))
        return entries


def _whole_number_slots(cuts: list[float]) -> dict[Any, int]:
    """For a count, an hour or a flag: the slots of its values, which then need no search."""
    if not cuts or max(-cuts[0], cuts[-1]) > 1e9 or cuts[-1] - cuts[0] > 8 * len(cuts):
        return {}
    return {n: bisect_right(cuts, n) for n in range(floor(cuts[0]), ceil(cuts[-1]) + 1)}


def _any_slot(feature: Feature, cuts: list[float] | None, value: Any, warn: bool) -> int:
    if cuts is None:
        slot, missing = feature.level_slot(value), len(feature.exact_slots)
    else:
        number, missing = as_number(value, feature.name), len(cuts) + 1
        slot = bisect_right(cuts, number) if number == number else missing
    if warn and slot >= missing + feature.had_missing:
        warn_unfamiliar({(feature.name, "unseen" if slot > missing else "missing"): 1})
    return slot


def _listed(route: Route) -> Any:
    if isinstance(route, int):
        return route
    goes_right = route.goes_right.astype(np.uint8).tobytes()
    return route.feature, goes_right, (_listed(route.left), _listed(route.right))


def _follow(route: Any, slots: list[int]) -> Any:
    while type(route) is tuple:
        feature, goes_right, children = route
        route = children[goes_right[slots[feature]]]
    return route
