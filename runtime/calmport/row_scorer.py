"""An ensemble's tables as Python lists, for one row at a time without numpy's call overhead."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from calmport.batch import absent_columns, warn_unfamiliar
from calmport.ensemble import Ensemble, Route
from calmport.errors import InputError
from calmport.features import as_number

Row = Mapping[str, Any]


def _listed(route: Route) -> Any:
    if isinstance(route, int):
        return route
    return route.feature, route.goes_right.tolist(), (_listed(route.left), _listed(route.right))


def _follow(route: Any, slots: list[int]) -> Any:
    while type(route) is tuple:
        feature, goes_right, children = route
        route = children[goes_right[slots[feature]]]
    return route


class RowScorer:
    def __init__(self, ensemble: Ensemble) -> None:
        self._inputs = [
            (feature.name, None if feature.is_categorical else grid.cuts.tolist(), feature)
            for feature, grid in zip(ensemble.features, ensemble.grids, strict=True)
        ]
        self._n_slots = [lookup.n_slots for lookup in ensemble.lookups[0]]
        self._members = [
            (
                float(member.baseline),
                [(_listed(each.route), each.scores.tolist()) for each in lookups],
            )
            for member, lookups in zip(ensemble.members, ensemble.lookups, strict=True)
        ]

    def slots(self, row: Row, warn: bool = True) -> list[int]:
        slots = []
        for name, cuts, feature in self._inputs:
            try:
                value = row[name]
            except KeyError:
                raise absent_columns([name]) from None
            except (TypeError, IndexError):
                raise InputError("a row must be a mapping from feature names to values") from None
            if cuts is None:
                slot = feature.exact_slots.get(value) if type(value) is str else None
                if slot is None:
                    slot = feature.level_slot(value)
                    beyond = slot - len(feature.exact_slots)
                    if warn and beyond >= feature.had_missing:
                        warn_unfamiliar({(name, "unseen" if beyond else "missing"): 1})
            else:
                # An int compares exactly, where a batch would round it to float64 first.
                if type(value) is not float and not (
                    type(value) is int and -(2**53) < value < 2**53
                ):
                    value = float(value) if isinstance(value, float) else as_number(value, name)
                if value == value:
                    slot = bisect_right(cuts, value)
                else:
                    slot = len(cuts) + 1
                    if warn and not feature.had_missing:
                        warn_unfamiliar({(name, "missing"): 1})
            slots.append(slot)
        return slots

    def scores(self, slots: list[int]) -> list[float]:
        """One per member."""
        totals = []
        for total, terms in self._members:
            for (route, scores), slot in zip(terms, slots):  # noqa: B905
                total += scores[slot + _follow(route, slots) if route else slot]
            totals.append(total)
        return totals

    def entries(self, slots: list[int]) -> list[tuple[int, float]]:
        """The first member's region number and contribution, per feature."""
        terms = self._members[0][1]
        offsets = [_follow(route, slots) for route, _ in terms]
        return [
            (offset // n_slots, scores[offset + slot])
            for offset, n_slots, (_, scores), slot in zip(
                offsets, self._n_slots, terms, slots, strict=True
            )
        ]
