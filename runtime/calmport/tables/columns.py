"""Columns out of any container, by duck typing, so that numpy stays the only dependency."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.errors import InputError
from calmport.spec.dates import FIRST_SECOND, LAST_SECOND, PER_SECOND, not_a_date
from calmport.spec.inputs import Input
from calmport.spec.values import PLAIN_NUMBERS, as_number

_ARROW_NUMBERS = ("int", "uint", "float", "double", "halffloat", "bool")
_ARROW_LEVELS = ("string", "large_string", "int", "uint", "double", "bool")
_POLARS_TEXT = ("String", "Categorical", "Enum")
# Below these, a library's own hashing costs more to start than it saves.
_FEW_ROWS = 200
_FEW_POLARS_ROWS = 2000


def library_of(container: Any) -> str:
    """The name of pandas, polars or pyarrow for their objects and subclasses; else empty."""
    container_type: type = type(container)
    return _library_of_type(container_type)


@lru_cache(maxsize=64)
def _library_of_type(container_type: type) -> str:
    for kind in container_type.__mro__:
        name = kind.__module__.partition(".")[0]
        if name in _ENCODERS:
            return name
    return ""


@dataclass(frozen=True)
class Columns:
    """A container's columns, each fetched by position."""

    names: list[str] | None  # None for an array, whose columns go by position
    count: int
    get: Callable[[int], Any]


def columns_of(table: Any) -> Columns:
    if hasattr(type(table), "toarray"):
        raise InputError("sparse matrices are not supported; pass X.toarray()")
    if isinstance(table, Mapping):
        return _named(list(table), list(table.values()).__getitem__)
    if isinstance(table, list | tuple) and table:
        # Rows that know their names are never taken by position.
        if hasattr(table[0], "keys"):
            keys = list(table[0].keys())
            return _named(keys, lambda index: _pick(table, keys[index]))
        if hasattr(table[0], "asDict"):  # Spark's rows
            return columns_of([row.asDict() for row in table])
        if hasattr(table[0], "_asdict"):
            return columns_of([row._asdict() for row in table])
    if isinstance(table, np.ndarray) and table.dtype.names:
        return columns_of({name: table[name] for name in table.dtype.names})
    library = library_of(table)
    if library == "pyarrow" and hasattr(table, "column_names"):
        return _named(table.schema.names, table.column)
    if library == "polars" and hasattr(table, "to_series"):
        return _named(table.columns, table.to_series)
    if hasattr(type(table), "__array__") and hasattr(table, "columns"):
        labels = list(table.columns)
        return _named(labels, lambda index: table[labels[index]])
    return _positional(table)


def _named(names: Sequence[Any], get: Callable[[int], Any]) -> Columns:
    return Columns([str(name) for name in names], len(names), get)


def _pick(rows: Sequence[Any], key: Any) -> list[Any]:
    cells: list[Any] = []
    try:
        cells.extend(map(itemgetter(key), rows))
    except LookupError, TypeError:
        raise InputError(f"row {len(cells)} lacks column {key!r}") from None
    return cells


def _positional(table: Any) -> Columns:
    # As objects, so that a list of text and numbers does not become all text.
    matrix = np.array(table, dtype=object) if isinstance(table, list | tuple) else _unmasked(table)
    if matrix.ndim != 2:
        raise InputError(
            f"expected a table or a 2-D array, got {type(table).__name__} of shape {matrix.shape}."
            " Reshape your data so that it has one row per case"
        )
    return Columns(None, matrix.shape[1], lambda index: matrix[:, index])


def _unmasked(values: Any) -> Array:
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return np.array(values.tolist(), dtype=object)  # masked cells become None
    return np.asarray(values)


def _cells(column: Any, name: str) -> Array | list[Any]:
    """One column as a numeric array where it is one, else as a list of Python values."""
    if isinstance(column, list | tuple | range):
        return column if isinstance(column, list) else list(column)
    library = library_of(column)
    if library == "pandas":
        column = getattr(column, "values", column)
        if not isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
            return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    if library == "pyarrow" and not str(getattr(column, "type", "")).startswith(_ARROW_NUMBERS):
        return list(column.to_pylist())
    if library == "polars" and hasattr(column, "to_list"):
        if type(column.dtype).__name__.endswith("Int128"):
            return list(column.to_list())  # numpy has no such type
        column = column.to_numpy()
    values = _unmasked(column)
    if values.ndim != 1:
        raise InputError(
            f"column {name!r} must be a sequence with one value per row; "
            "to score a single row, use predict_one or pass [row]"
        )
    if values.dtype.kind in "mMc":
        what = {"c": "Complex data", "m": "Durations are", "M": "In this column, dates are"}
        raise InputError(
            f"column {name!r} has type {values.dtype}. {what[values.dtype.kind]} not supported"
        )
    return values if values.dtype.kind in "biuf" else values.tolist()


def numbers_in(column: Any, name: str, missing_texts: Sequence[str] = ()) -> Array:
    """The column in a numeric dtype, NaN where missing; not copied if it has one already."""
    if _is_categorical(column):
        values, codes = distinct_values(column, name)
        return numbers_in(values, name, missing_texts).take(codes)
    cells = _cells(column, name)
    if isinstance(cells, np.ndarray):
        return cells
    if missing_texts:
        cells = [None if isinstance(x, str) and x in missing_texts else x for x in cells]
    if set(map(type, cells)) <= {*PLAIN_NUMBERS, type(None)}:
        try:
            return np.array(cells, dtype=np.float64)
        except OverflowError:
            pass  # as_number names the column
    return np.array([as_number(cell, name) for cell in cells], dtype=np.float64)


def has_date_type(column: Any) -> bool:
    kind = getattr(column, "dtype", None) or getattr(column, "type", "")
    return str(kind).lower().startswith(("date", "timestamp"))


def seconds_in(cells: Any, column: Input) -> Floats:
    """A date input's column as seconds since 1970, NaN where missing."""
    if has_date_type(cells):
        # Polars and Arrow hand numpy their zoned times in UTC, and pandas must be asked to.
        is_zoned = getattr(getattr(cells, "dtype", None), "tz", None) is not None
        times = np.asarray(getattr(cells, "array", cells).tz_convert(None) if is_zoned else cells)
        if times.dtype.kind == "M" and times.ndim == 1:
            seconds = times.astype("datetime64[s]").astype(np.int64)
            return _checked(np.where(np.isnat(times), np.nan, seconds), times, column)
        cells = times
    elif getattr(getattr(cells, "dtype", None), "kind", "O") in "iuf":
        counts = numbers_in(cells, column.name).astype(np.float64)
        return _checked(np.floor(counts / PER_SECOND[column.epoch_unit or "s"]), counts, column)
    values, codes = distinct_values(cells, column.name)
    return np.array(list(map(column.number, values)), dtype=np.float64).take(codes)


def _checked(seconds: Floats, given: Array, column: Input) -> Floats:
    if (beyond := (seconds < FIRST_SECOND) | (seconds > LAST_SECOND)).any():
        raise not_a_date(str(given[beyond.argmax()]), column.name)
    return seconds


def distinct_values(column: Any, name: str) -> tuple[list[Any], Ints]:
    """`values` and `codes` such that row i holds `values[codes[i]]`. A code may be -1."""
    encode = _ENCODERS.get(library_of(column))
    if encode and (encoded := encode(column)):
        return encoded
    cells = _cells(column, name)
    if isinstance(cells, np.ndarray):
        numbers, codes = np.unique(cells, return_inverse=True)
        return numbers.tolist(), codes
    return _python_codes(cells)


def _is_categorical(column: Any) -> bool:
    kind = getattr(column, "dtype", None) or getattr(column, "type", None)
    return hasattr(kind, "ordered")


def _python_codes(cells: list[Any]) -> tuple[list[Any], Ints]:
    try:
        index = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    except TypeError:
        return cells, np.arange(len(cells))  # whoever reads the values names the faulty one
    # True equals 1, but as text they differ.
    if (0 in index or 1 in index) and not {bool, np.bool_}.isdisjoint(map(type, cells)):
        return cells, np.arange(len(cells))
    return list(index), np.fromiter(map(index.__getitem__, cells), np.intp, len(cells))


def _pandas_codes(column: Any) -> tuple[list[Any], Ints] | None:
    array = getattr(column, "values", column)
    if isinstance(array, np.ndarray):
        return None
    if hasattr(array, "categories") and len(array.categories) < max(len(array), _FEW_ROWS):
        return [*array.categories.tolist(), None], array.codes
    if len(array) < _FEW_ROWS:
        if hasattr(array, "categories") and array.categories.dtype.kind in "iu":
            return _python_codes(array.tolist())  # numpy would round them beside a missing value
        return _python_codes(np.asarray(array, dtype=object).tolist())
    codes, values = array.factorize()
    return [*values.tolist(), None], codes


def _polars_codes(column: Any) -> tuple[list[Any], Ints] | None:
    if not hasattr(column, "to_list"):
        return None
    if len(column) < _FEW_POLARS_ROWS or not str(column.dtype).startswith(_POLARS_TEXT):
        return _python_codes(column.to_list())
    values = [value for value in column.unique().to_list() if value is not None]
    codes = column.cast(sys.modules["polars"].Enum(values)).to_physical().to_numpy()
    return [*values, None], _null_as_last(codes)


def _arrow_codes(column: Any) -> tuple[list[Any], Ints] | None:
    if not _is_categorical(column):
        if len(column) < _FEW_ROWS or not str(getattr(column, "type", "")).startswith(
            _ARROW_LEVELS
        ):
            return _python_codes(column.to_pylist())
        column = column.dictionary_encode()
    whole = column.combine_chunks() if hasattr(column, "chunks") else column
    if len(whole.dictionary) > max(len(whole), _FEW_ROWS):
        return _arrow_codes(whole.dictionary_decode())
    codes = whole.indices.to_numpy(zero_copy_only=False)
    return [*whole.dictionary.to_pylist(), None], _null_as_last(codes)


def _null_as_last(codes: Array) -> Ints:
    """Integers with a null among them reach numpy as floats."""
    return (np.fmax(codes, -1) if codes.dtype.kind == "f" else codes).astype(np.intp)


_ENCODERS = {"pandas": _pandas_codes, "polars": _polars_codes, "pyarrow": _arrow_codes}
