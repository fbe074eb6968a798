"""Reading X, y and weights for training. This is where each column's kind is settled."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import compress
from math import nan
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import column_or_1d

from calmport.arrays import Array, Bools, Floats
from calmport.errors import InputError, quoted
from calmport.spec import limits
from calmport.spec.dates import DAY, looks_iso
from calmport.spec.features import Feature
from calmport.spec.inputs import Input
from calmport.spec.links import Link
from calmport.spec.offset import Offset
from calmport.spec.values import Label, Level, as_number, as_text, is_missing, is_number
from calmport.tables.batch import Batch, positions_of, read_batch, select_columns
from calmport.tables.columns import columns_of, distinct_values, has_date_type, numbers_in
from calmport_trainer.data.missing_values import MissingValues, codes_by_column, is_code, with_codes
from calmport_trainer.data.schema import Schema

_FEW_CLASSES = 10  # more need two rows each, on average, to pass for classes
_EXACT_WHOLE = 2**53  # from here on, float64 skips whole numbers
_FAR = 0.5  # of the training range: a number further beyond it is marked
_FAR_FACTOR = 10  # and so is one that is this many times smaller than any, if all were positive
_CATEGORICAL_TYPES = ("categor", "enum", "dictionary", "str", "large_string", "<u", "bool")


def column_names(X: Any, schema: Schema) -> list[str]:
    if issparse(X):
        raise InputError(
            "sparse input is not supported. A CALM takes text and categorical columns as they are, "
            "so it needs no encoder. To keep one, use OneHotEncoder(sparse_output=False) or "
            "ColumnTransformer(sparse_threshold=0); outside a pipeline, pass X.toarray()"
        )
    source = columns_of(X)
    schema.check_width(source.count)
    declared = None if schema.feature_names is None else list(map(str, schema.feature_names))
    names = source.names or declared or [f"x_{index}" for index in range(source.count)]
    if declared not in (None, names):
        raise InputError(f"schema's feature_names are {declared}, but X has the columns {names}")
    positions_of(names, names)  # refuses a repeated name
    return names


def read_table(
    X: Any,
    schema: Schema,
    exposure: str | None = None,
    missing_values: MissingValues = None,
    offset: Offset | None = None,
) -> Batch:
    """A private copy of the rows, with features that describe them."""
    names, source = column_names(X, schema), columns_of(X)
    extras = (exposure, None if offset is None else offset.name)
    inputs = [index for index, name in enumerate(names) if name not in extras]
    if not inputs:
        raise InputError("X has 0 feature(s) (shape=(0, 0)) while a minimum of 1 is required.")
    if len(inputs) > limits.MAX_FEATURES:
        raise InputError(f"X has {len(inputs):,} columns; the limit is {limits.MAX_FEATURES:,}")
    columns = {name: source.get(index) for index, name in enumerate(names)}
    coded, described = codes_by_column(missing_values, names, extras), []
    for index in inputs:
        name = names[index]
        column = _input(name, columns[name], schema, index, coded.get(name, ()))
        described.append(with_codes(schema.labelled(index, column), coded.get(name, ())))
    batch = read_batch(columns, tuple(map(Feature.of, described)), exposure, offset)
    return Batch(
        tuple(map(_with_observations, batch.features, batch.columns, strict=True)),
        tuple(np.array(column) for column in batch.columns),
        *(None if each is None else each.copy() for each in (batch.exposure, batch.offsets)),
    )


def read_offset(X: Any, name: Any, link: Link, weights: Any) -> Offset | None:
    """The `offset` parameter, with the median of its column over the rows that count."""
    if name is None:
        return None
    if not isinstance(name, str):
        raise InputError(f"offset must be the name of a column of X, not {name!r:.60}")
    [cells] = select_columns(X, [name], by_position=False)
    values = Offset(name, link, nan).check(numbers_in(cells, name))
    counted = values[read_weights(weights, len(values)) > 0]
    return Offset(name, link, float(np.median(counted)) if len(counted) else nan)


def described_by(batch: Batch, rows: Bools) -> Batch:
    """The batch with features that know only of some rows, as if the others were new."""
    if rows.all() or not rows.any():
        return batch
    pairs = zip(batch.features, batch.columns, strict=True)
    features, columns = zip(*(_known_from(*pair, rows) for pair in pairs), strict=True)
    return replace(batch, features=features, columns=columns)


def _known_from(feature: Feature, column: Array, rows: Bools) -> tuple[Feature, Array]:
    if (levels := feature.levels) and not feature.ordered:
        is_known = np.bincount(column[rows], minlength=len(levels) + 1)[:-1] > 0
        is_known |= np.bincount(column, minlength=len(levels) + 1)[:-1] == 0
        if n_known := int(is_known.sum()):
            slots = np.append(np.where(is_known, is_known.cumsum() - 1, n_known + 1), n_known)
            labels = feature.labels and tuple(compress(feature.labels, is_known))
            known = replace(feature.input, levels=tuple(compress(levels, is_known)), labels=labels)
            feature, column = Feature.of(known), slots.astype(column.dtype).take(column)
    return _with_observations(feature, column[rows]), column


def _input(name: str, column: Any, schema: Schema, index: int, missing: Sequence[Level]) -> Input:
    categorical, cat_limit = schema.is_categorical(index), schema.cat_limit
    kind = str(_type_of(column)).lower()
    if has_date_type(column):
        return Input(name, is_date=True)
    if categorical is False:
        return Input(name)
    if not (categorical or cat_limit or kind.startswith((*_CATEGORICAL_TYPES, "object"))):
        return Input(name)
    values, codes = distinct_values(column, name)
    met = np.zeros(len(values), dtype=bool)
    met[codes] = True
    present = [x for x in compress(values, met) if not (is_missing(x) or is_code(x, missing))]
    if not present:
        return Input(name)
    is_listed = categorical or kind.startswith(("categor", "enum", "dictionary"))
    if not is_listed and all(map(_is_date, present)):
        return Input(name, is_date=True)
    ordered = schema.is_ordered(index)
    if ordered is None:
        ordered = _has_order(column)
    categories = _categories(column) if ordered or kind == "category" else None
    if categories is not None:
        distinct = set(present)
        # An ordered level that no row has still has its place on the curve.
        listed = (x for x in categories if not (is_missing(x) or is_code(x, missing)))
        present = [value for value in listed if ordered or value in distinct]
    if not all(map(is_number, present)):
        levels = _text_levels(name, present, keep_order=categories is not None)
        return Input(name, levels, ordered=ordered)
    if all(isinstance(value, bool | np.bool_) for value in present):
        return Input(name, (0.0, 1.0), labels=("false", "true"), ordered=True)
    numbers = {as_number(value, name) for value in present}
    few = cat_limit and len(numbers) < cat_limit and all(number.is_integer() for number in numbers)
    if not (categorical or few or kind.startswith(_CATEGORICAL_TYPES)):
        return Input(name)
    levels = _number_levels(name, present, keep_order=ordered and categories is not None)
    return Input(name, levels, ordered=ordered)


def _is_date(value: Any) -> bool:
    return looks_iso(value) if isinstance(value, str) else isinstance(value, date | np.datetime64)


def _type_of(column: Any) -> Any:
    return getattr(column, "dtype", None) or getattr(column, "type", "object")


def _has_order(column: Any) -> bool:
    kind = _type_of(column)
    kind = getattr(kind, "pyarrow_dtype", kind)
    return bool(getattr(kind, "ordered", False)) or type(kind).__name__ == "Enum"


def _categories(column: Any) -> list[Any] | None:
    """The values that the column's type lists, in its order. None if it lists none."""
    kind = _type_of(column)
    if hasattr(kind, "pyarrow_dtype"):
        return _categories(column.array.__arrow_array__())
    if hasattr(kind, "index_type"):
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        return list(whole.dictionary.to_pylist())
    if type(kind).__name__ in ("CategoricalDtype", "Enum"):
        return list(kind.categories.to_list())
    return None


def _number_levels(name: str, values: list[Any], keep_order: bool) -> tuple[Level, ...]:
    """Long whole numbers become text, where float64 would take neighbours for one level."""
    distinct = list(dict.fromkeys(values)) if keep_order else sorted(set(values))
    levels: list[Level] = [as_number(value, name) for value in distinct]
    if not np.isfinite(np.array(levels)).all():
        raise InputError(f"column {name!r} is categorical, so it cannot hold an infinity")
    if any(isinstance(value, Integral) and abs(int(value)) >= _EXACT_WHOLE for value in distinct):
        levels = [str(as_text(value, name)) for value in distinct]
    if len(set(levels)) < len(distinct):
        raise InputError(
            f"column {name!r} has levels that float64 cannot tell apart; "
            "convert it to text, as with astype(str)"
        )
    return _within_limit(name, levels)


def _text_levels(name: str, values: list[Any], keep_order: bool) -> tuple[Level, ...]:
    if odd := [value for value in values if not isinstance(value, str) and not is_number(value)]:
        raise InputError(
            f"column {name!r} holds {odd[0]!r:.60}, which is neither a number nor text; "
            "convert it, as with astype(str)"
        )
    if not keep_order and any(map(is_number, values)):
        word = next(value for value in values if isinstance(value, str))
        raise InputError(
            f"column {name!r} mixes numbers with text such as {word!r:.60}; "
            "mend those cells, or make the whole column text"
        )
    texts = list(dict.fromkeys(str(as_text(value, name)) for value in values))
    return _within_limit(name, texts if keep_order else sorted(texts))


def _within_limit(name: str, levels: Sequence[Level]) -> tuple[Level, ...]:
    if len(levels) > limits.MAX_LEVELS:
        raise InputError(
            f"column {name!r} has {len(levels):,} levels; the limit is {limits.MAX_LEVELS:,}"
        )
    return tuple(levels)


def _with_observations(feature: Feature, column: Array) -> Feature:
    if feature.levels is not None:
        had_missing = bool((column == len(feature.levels)).any())
        return Feature.of(replace(feature.input, had_missing=had_missing))
    finite = column[np.isfinite(column)]
    span = (float(finite.min()), float(finite.max())) if len(finite) else None
    whole = span is not None and bool((finite == np.floor(finite)).all())
    had_missing = bool(np.isnan(column).any())
    familiar = None if span is None or np.isinf(column).any() else _familiar(*span)
    if feature.is_trend:
        if span is None:
            raise InputError(f"column {feature.input.name!r} has a date type, but no date")
        whole, familiar = (
            False,
            (span[0] - _FAR * (span[1] - span[0]), span[1] // DAY * DAY + DAY - 1),
        )
    return Feature.of(
        replace(feature.input, had_missing=had_missing, span=span, whole=whole, familiar=familiar)
    )


def _familiar(low: float, high: float) -> tuple[float, float]:
    room, largest = _FAR * high - _FAR * low, sys.float_info.max
    return max(low - room, low / _FAR_FACTOR if low > 0 else -largest), min(high + room, largest)


def target_name(y: Any, schema: Schema) -> str:
    name = getattr(y, "name", None)
    return schema.target_name or (name if isinstance(name, str) and name else "y")


def one_per_row(values: Any, n_rows: int, name: str) -> Array:
    if values is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    array = np.asarray(values)
    if isinstance(values, list):
        # numpy makes text of numbers and NaNs among text, and rounds long whole numbers.
        kinds = set(map(type, values))
        if len(kinds) > 1 or (kinds == {int} and array.dtype.kind == "f"):
            array = np.asarray(values, dtype=object)
    if array.ndim != 1:
        array = column_or_1d(array, warn=True)
    if len(array) != n_rows:
        raise InputError(f"{name} has {len(array):,} values, but X has {n_rows:,} rows")
    return array


def read_numbers(values: Any, n_rows: int, name: str) -> Floats:
    return np.array(numbers_in(one_per_row(values, n_rows, name), name), dtype=np.float64)


def read_weights(weights: Any, n_rows: int) -> Floats:
    if weights is None or np.isscalar(weights):
        weights = np.full(n_rows, 1.0 if weights is None else weights)
    numbers = read_numbers(weights, n_rows, "sample_weight")
    if (bad := ~(np.isfinite(numbers) & (numbers >= 0))).any():
        row = int(bad.argmax())
        raise InputError(f"weights must be finite and 0 or more, but row {row} has {numbers[row]}")
    if n_rows and not numbers.any():
        raise InputError("all weights are zero; at least one must be a non-zero number")
    return numbers


def read_labels(y: Any, n_rows: int, name: str, positive: Any) -> tuple[Floats, tuple[Label, ...]]:
    """Each row's code, and the labels by code: sorted, but that a positive one is last."""
    values, codes = distinct_values(one_per_row(y, n_rows, name), name)
    if any(map(is_missing, values)):
        row = int(np.array(list(map(is_missing, values)))[codes].argmax())
        raise InputError(f"target {name!r} has no label (NaN) in row {row}")
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not (all(isinstance(value, str) for value in plain) or all(map(is_number, plain))):
        raise InputError(f"Unknown label type: target {name!r} must be all text or all numbers")
    labels = sorted(set(plain))
    if len(labels) > 2 and any(is_number(label) and label % 1 for label in labels):
        raise InputError(
            f"Unknown label type: target {name!r} looks continuous, with values such as "
            f"{quoted(labels, 3)}; use regression, or make its classes text"
        )
    if len(labels) > limits.MAX_CLASSES:
        advice = "merge the rare ones" + (
            "" if isinstance(labels[0], str) else ", or use regression"
        )
        raise InputError(
            f"target {name!r} has {len(labels):,} classes, and the limit is "
            f"{limits.MAX_CLASSES}: {quoted(labels, 5)}; {advice}"
        )
    if len(labels) > max(_FEW_CLASSES, n_rows / 2):
        raise InputError(
            f"target {name!r} has {len(labels)} classes in {n_rows} rows, which look like amounts "
            f"or identifiers: {quoted(labels, 5)}"
        )
    if len(labels) > 2 and positive is not None:
        raise InputError(
            f"only a target of two classes has a positive one, and {name!r} has {len(labels)}"
        )
    if len(labels) < 2:
        raise InputError(f"target {name!r} has only one class, and a classifier needs two")
    if positive is not None and positive not in labels:
        raise InputError(
            f"the positive class {positive!r} is not one of {labels[0]!r} and {labels[1]!r}"
        )
    by_code = labels[::-1] if positive == labels[0] else labels
    return np.array([float(by_code.index(value)) for value in plain])[codes], tuple(by_code)
