"""What the modeller asks of particular features, checked and put in terms of their positions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, get_args

import numpy as np

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.dates import as_seconds
from calmport.spec.features import Feature
from calmport.spec.limits import MAX_CUTS
from calmport.spec.training import Direction
from calmport.spec.values import is_number
from calmport_trainer.curves.smooth.shapes import Detail
from calmport_trainer.regions.limits import Limits


def read_monotone(given: Any, features: Sequence[Feature]) -> dict[int, Direction]:
    directions = _by_position("monotone", given, features, "'increasing' or 'decreasing'")
    for index, way in directions.items():
        feature = features[index]
        choose(f"monotone[{feature.name!r}]", way, get_args(Direction))
        if feature.is_categorical and not feature.ordered:
            raise InputError(
                f"{feature.name!r} is categorical, so it has no order to be monotone in; "
                "make it an ordered category"
            )
    return directions


def read_detail(given: Any, features: Sequence[Feature]) -> dict[int, Detail]:
    details = dict.fromkeys(range(len(features)), given)
    if isinstance(given, Mapping):
        details = _by_position("detail", given, features, "a level of detail")
    for detail in details.values():
        choose("detail", detail, get_args(Detail), " or a dict of those by feature")
    return details


def read_cuts(given: Any, features: Sequence[Feature]) -> dict[int, Floats]:
    cuts = _by_position("cuts", given, features, "lists of numbers")
    for index, values in cuts.items():
        name = features[index].name
        if features[index].is_categorical:
            raise InputError(f"{name!r} is categorical, so it takes no cuts")
        listed = list(values) if _is_list(values) else [None]
        if features[index].is_trend:
            if numbers := [each for each in listed if is_number(each)]:  # 2024 would be seconds
                raise InputError(
                    f"the cuts of {name!r} must be dates, such as 2024-01-31, not {numbers[0]:g}"
                )
            listed = [as_seconds(each, f"cuts[{name!r}]") for each in listed]
        if not (all(map(is_number, listed)) and np.isfinite(np.array(listed, float)).all()):
            raise InputError(f"cuts[{name!r}] must be a list of finite numbers, not {values!r:.60}")
        if len(listed) > MAX_CUTS:
            raise InputError(f"cuts[{name!r}] has {len(listed):,} cuts; the limit is {MAX_CUTS:,}")
        cuts[index] = np.unique(np.array(listed, dtype=np.float64))
    return cuts


def read_max_steps(
    given: Any, cuts: Mapping[int, Floats], features: Sequence[Feature]
) -> int | None:
    if given is None:
        return None
    if not (isinstance(given, Integral) and int(given) >= 2):
        raise InputError(f"max_steps must be a whole number from 2 up, not {given!r}")
    for index, values in cuts.items():
        if len(values) >= int(given):
            raise InputError(
                f"the cuts of {features[index].name!r} make {len(values) + 1} steps, "
                f"but max_steps is {given}"
            )
    return int(given)


def read_interactions(
    given: Any, features: Sequence[Feature], limits: Limits, monotone: Collection[int]
) -> list[tuple[int, int]]:
    """(feature, conditioner) pairs. One whose second is monotone is turned round."""
    listed = [] if given is None else list(given) if _is_list(given) else [given]
    if not all(_is_list(pair) and len(pair) == 2 for pair in listed):
        raise InputError(f"interactions must be a list of pairs of features, not {given!r:.60}")
    pairs: dict[tuple[int, int], None] = {}
    for pair in listed:
        first, second = (position("interactions", key, features) for key in pair)
        name = f"the interaction ({features[first].name!r}, {features[second].name!r})"
        if first == second:
            raise InputError(f"{name} needs two different features")
        if first in monotone and second in monotone:
            raise InputError(f"{name} is of two monotone features, and no rule may test either")
        feature, conditioner = (second, first) if second in monotone else (first, second)
        if feature not in limits.partitioned or conditioner not in limits.conditioning:
            raise InputError(f"{name} is ruled out by partition_features or conditioning_features")
        pairs[feature, conditioner] = None
    for parameter, needed, most in (
        ("max_conditional_interactions", len(pairs), limits.max_interactions),
        ("max_partitions", len({feature for feature, _ in pairs}), limits.max_partitions),
    ):
        if needed > most:
            raise InputError(f"interactions needs a {parameter} of {needed}, but it is {most}")
    return list(pairs)


def position(parameter: str, key: Any, features: Sequence[Feature]) -> int:
    names = [feature.name for feature in features]
    if str(key) in names:  # a frame's columns may be labelled with numbers
        return names.index(str(key))
    if str(key) in (inputs := [feature.input.name for feature in features]):
        return inputs.index(str(key))  # a date stands for its trend
    if isinstance(key, Integral) and 0 <= int(key) < len(names):
        return int(key)
    raise InputError(f"{parameter} names {key!r}, which is not a feature")


def choose(name: str, value: Any, options: Collection[str], otherwise: str = "") -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(
            f"{name} must be one of {', '.join(map(repr, options))}{otherwise}, not {value!r}"
        )
    return value


def _by_position(
    parameter: str, given: Any, features: Sequence[Feature], values: str
) -> dict[int, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{parameter} must map feature names to {values}")
    found = {position(parameter, key, features): value for key, value in (given or {}).items()}
    return dict(sorted(found.items()))


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)
