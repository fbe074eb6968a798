"""Columns out of any container, by duck typing, so that numpy stays the only dependency."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from calmport.additive import Array, Ints
from calmport.errors import InputError
from calmport.features import as_number

_PLAIN_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32, type(None)}


def library_of(container: Any) -> str:
    """ "pandas", "polars" or "pyarrow" for their objects and subclasses, else ""."""
    for kind in type(container).__mro__:
        name = kind.__module__.partition(".")[0]
        if name in ("pandas", "polars", "pyarrow"):
            return name
    return ""


@dataclass(frozen=True)
class Columns:
    names: list[str] | None  # None for an array, whose columns go by position
    count: int
    get: Callable[[int], Any]


def columns_of(table: Any) -> Columns:
    library = library_of(table)
    if library == "pyarrow" and hasattr(table, "column_names"):
        return _named(table.column_names, table.column)
    if library == "polars" and hasattr(table, "to_series"):
        return _named(table.columns, table.to_series)
    if library == "pandas" and hasattr(table, "columns"):
        labels = table.columns.tolist()
        return _named(labels, lambda index: table[labels[index]])
    if isinstance(table, Mapping):
        return _named(list(table), list(table.values()).__getitem__)
    if isinstance(table, np.ndarray) and table.dtype.names:
        fields = table.dtype.names
        return _named(fields, lambda index: table[fields[index]])
    if isinstance(table, list | tuple) and table and isinstance(table[0], Mapping):
        keys = list(table[0])
        return _named(keys, lambda index: _pick(table, keys[index]))
    return _positional(table)


def _named(names: Sequence[Any], get: Callable[[int], Any]) -> Columns:
    return Columns([str(name) for name in names], len(names), get)


def _pick(rows: Sequence[Mapping[Any, Any]], key: Any) -> list[Any]:
    try:
        return list(map(itemgetter(key), rows))
    except (KeyError, TypeError):
        bad = next(
            i for i, row in enumerate(rows) if not isinstance(row, Mapping) or key not in row
        )
        raise InputError(f"row {bad} lacks column {key!r}") from None


def _positional(table: Any) -> Columns:
    if hasattr(table, "toarray"):
        raise InputError("sparse matrices are not supported; pass X.toarray()")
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
    library = library_of(column)
    if isinstance(column, list | tuple | range):
        return list(column)
    if library == "pandas" and column.dtype.kind in "biuf":
        if isinstance(column.dtype, np.dtype):
            return np.asarray(column.values)
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    if library == "pyarrow" and hasattr(column.type, "index_type"):
        return list(column.to_pylist())
    values = _unmasked(column)
    if values.ndim != 1:
        raise InputError(
            f"column {name!r} must be a sequence with one value per row; "
            "to score a single row, use predict_one or pass [row]"
        )
    if values.dtype.kind in "mMc":
        what = "Complex data" if values.dtype.kind == "c" else "Dates and durations are"
        raise InputError(f"column {name!r} has type {values.dtype}. {what} not supported")
    return values if values.dtype.kind in "biuf" else list(values.tolist())


def numbers_in(column: Any, name: str) -> Array:
    """The column in a numeric dtype, NaN where missing; not copied if it has one already."""
    cells = _cells(column, name)
    if isinstance(cells, np.ndarray):
        return cells
    if set(map(type, cells)) <= _PLAIN_NUMBERS:
        try:
            return np.array(cells, dtype=np.float64)
        except OverflowError:
            pass  # as_number names the column
    return np.array([as_number(cell, name) for cell in cells], dtype=np.float64)


def distinct_values(column: Any, name: str) -> tuple[list[Any], Ints]:
    """`values` and `codes` such that row i holds `values[codes[i]]`."""
    library = library_of(column)
    if library == "pandas" and hasattr(column, "cat"):
        return [*column.array.categories.tolist(), None], column.array.codes
    if library == "pandas" and str(column.dtype).startswith(("str", "large_string")):
        codes, values = column.array.factorize()
        return [*values.tolist(), None], codes
    if library == "polars" and str(column.dtype).startswith(("String", "Categorical", "Enum")):
        text = column.cast(str)
        values = text.drop_nulls().unique()
        codes = text.replace_strict(values, np.arange(len(values)), default=-1)
        return [*values.to_list(), None], codes.to_numpy().astype(np.intp)
    if library == "pyarrow" and "string" in str(column.type):
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        encoded = whole.dictionary_encode()
        codes = encoded.indices.cast("int64").fill_null(-1).to_numpy()
        return [*encoded.dictionary.to_pylist(), None], codes
    cells = _cells(column, name)
    if isinstance(cells, np.ndarray):
        numbers, codes = np.unique(cells, return_inverse=True)
        return numbers.tolist(), codes
    if not set(map(type, cells)) <= {str, float, type(None)}:
        return cells, np.arange(len(cells))  # 1 and True hash alike, and a list not at all
    index = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    return list(index), np.fromiter(map(index.__getitem__, cells), np.intp, len(cells))
