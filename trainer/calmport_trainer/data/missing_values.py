"""The `missing_values` parameter: numbers and texts that stand for a missing value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isinf
from typing import Any

from calmport.errors import InputError, quoted
from calmport.spec.inputs import Input
from calmport.spec.limits import MAX_MISSING_VALUES
from calmport.spec.values import Level, as_number, as_text, is_missing, is_number

# For all features, or by a column's name or position.
type MissingValues = Level | Sequence[Level] | Mapping[Any, Level | Sequence[Level]] | None


def codes_by_column(
    given: MissingValues, names: Sequence[str], non_features: Sequence[str | None]
) -> dict[str, tuple[Level, ...]]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, _codes(given))
    codes = {}
    for key, values in given.items():
        by_position = isinstance(key, int) and str(key) not in names and 0 <= key < len(names)
        name = names[key] if by_position else str(key)
        if name not in names or name in non_features:
            features = quoted([each for each in names if each not in non_features])
            raise InputError(f"missing_values names {key!r}, but the features are {features}")
        codes[name] = _codes(values)
    return codes


def is_code(value: Any, codes: Sequence[Level]) -> bool:
    """A number is also the code for its own text."""
    if not codes or not (isinstance(value, str) or is_number(value)):
        return False
    return value in codes or (isinstance(value, str) and value in _as_texts(codes))


def with_codes(column: Input, codes: Sequence[Level]) -> Input:
    """True and false are always levels, so 0 and 1 are no codes beside them."""
    if column.takes_text:
        codes = _as_texts(codes)
    elif column.is_date:  # among dates that are text, a number is text too
        codes = _codes([*codes, *_as_texts(codes)])
    return replace(column, missing_values=tuple(x for x in codes if x not in column.exact_slots))


def _as_texts(codes: Sequence[Level]) -> list[str]:
    return list(dict.fromkeys(str(as_text(code, "missing_values")) for code in codes))


def _codes(given: Any) -> tuple[Level, ...]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    codes: list[Level] = []
    for value in given if is_list else [given]:
        if isinstance(value, str):
            codes.append(str(value))
        elif not is_missing(value):
            if not is_number(value) or isinf(number := as_number(value, "missing_values")):
                raise InputError(f"missing_values takes finite numbers and text, not {value!r:.60}")
            codes.append(number + 0.0)
    if len(distinct := tuple(dict.fromkeys(codes))) > MAX_MISSING_VALUES:
        raise InputError(f"a column can have {MAX_MISSING_VALUES} missing_values at most")
    return distinct
