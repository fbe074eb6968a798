"""One cell of a table as a number or as text."""

import numbers
import string
from math import isinf, nan
from typing import Any

import numpy as np

from calmport.errors import InputError

Level = str | float
Label = str | int | float | bool  # of a class

PLAIN_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32}
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def loosen(text: str) -> str:
    """The spelling by which a level matches when it does not match exactly."""
    return text.strip(" ").translate(_ASCII_LOWER)


def is_missing(value: Any) -> bool:
    """True for None, NaN, pandas' NA and NaT, and numpy's masked value."""
    if is_number(value):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def is_number(value: Any) -> bool:
    """True for any real number or boolean, including numpy's and Decimal."""
    if type(value) in PLAIN_NUMBERS:
        return True
    return isinstance(value, numbers.Number | np.bool_) and not isinstance(
        value, complex | np.complexfloating | np.timedelta64
    )


def as_number(value: Any, column: str) -> float:
    """The value as a float, NaN if it is missing."""
    if is_number(value):
        try:
            return float(value)
        except OverflowError:
            raise InputError(f"column {column!r} holds a number beyond float64") from None
    if is_missing(value):
        return nan
    raise InputError(f"column {column!r} is numeric, but holds {value!r:.80}")


def as_text(value: Any, column: str) -> str | None:
    """The value as a text level, None if it is missing. 7 and 7.0 are both "7"."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if is_missing(value):
        return None
    if isinstance(value, numbers.Integral) and is_number(value):
        return str(value)
    if is_number(value):
        return spell_number(float(value))
    raise InputError(f"column {column!r} takes text, but holds {value!r:.80}")


def spell_number(number: float) -> str:
    """The shortest text that reads back as `number`, with no ".0" on a whole one."""
    return repr(float(number) + 0.0).removesuffix(".0")


def json_value(value: Level | None) -> Level | None:
    """A row's value for strict JSON, which has no number for an infinity."""
    if isinstance(value, float) and isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
