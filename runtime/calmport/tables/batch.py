"""Rows matched to a model's features and checked, ready to be scored any number of times."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.errors import InputError, UnfamiliarValueWarning, lacks_columns
from calmport.spec.features import Feature, inputs_of
from calmport.spec.inputs import Input, Mark
from calmport.spec.limits import MAX_EXPOSURE
from calmport.spec.offset import Offset
from calmport.tables.columns import columns_of, distinct_values, numbers_in, seconds_in

Surprise = Literal["unseen", "missing", "outside", "later"]
Unfamiliar = Mapping[tuple[str, Surprise], int]

# Large enough to spread the cost of a numpy call, and small enough to stay in the cache.
_BLOCK_ROWS = 32768
_BLOCK_CELLS = 2**20
_FEWEST_BLOCK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows as scoring reads them."""

    features: tuple[Feature, ...]
    columns: tuple[Array, ...]  # per feature: numbers (NaN if missing), or its levels' slots
    exposure: Floats | None = None
    offsets: Floats | None = None  # as given, on the scale of the predictions

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice | Array) -> Batch:
        extras = (None if each is None else each[rows] for each in (self.exposure, self.offsets))
        return Batch(self.features, tuple(column[rows] for column in self.columns), *extras)

    def seen_by(self, features: tuple[Feature, ...]) -> Batch:
        """The same rows, for other features of the same inputs."""
        pairs = zip(self.features, self.columns, strict=True)
        read = {feature.input.name: values for feature, values in pairs if feature.part is None}
        return replace(self, features=features, columns=_columns(features, read))

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Batch]]:
        """Consecutive parts, smaller when each row needs `width` working values."""
        size = min(
            _BLOCK_ROWS, max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // (width + len(self.columns)))
        )
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield rows, self if size >= len(self) else self[rows]

    def unfamiliar(self) -> Unfamiliar:
        """Row counts of unseen levels, far-out numbers, and gaps where training had none."""
        counts: Counter[tuple[str, Surprise]] = Counter()
        inputs = {feature.input.name: feature.input for feature in self.features}
        for (name, mark), rows in self.marked().items():
            counts[name, surprise(inputs[name], mark)] += int(np.count_nonzero(rows))
        return dict(counts)

    def unfamiliar_per_row(self) -> Ints:
        """How many such values each row has."""
        counts = np.zeros(len(self), dtype=np.intp)
        for rows in self.marked().values():
            counts += rows
        return counts

    def marked(self) -> dict[tuple[str, Mark], Bools]:
        """The rows that have each mark, for the inputs and marks that some row has."""
        marked = {}
        for feature, values in zip(self.features, self.columns, strict=True):
            column = feature.input
            for mark in feature.marks:
                if mark != "missing" or values.dtype.kind == "f" or column.is_categorical:
                    rows = column.has_mark(values, mark)
                    if np.count_nonzero(rows):
                        marked[column.name, mark] = rows
        return marked


def read_batch(
    table: Any,
    features: tuple[Feature, ...],
    exposure: str | None = None,
    offset: Offset | None = None,
) -> Batch:
    inputs = inputs_of(features)
    extras = [
        name for name in (None if offset is None else offset.name, exposure) if name is not None
    ]
    names = [column.name for column in inputs] + extras
    raw = select_columns(table, names, by_position=not extras)
    read = {column.name: _encode(column, cells) for column, cells in zip(inputs, raw, strict=False)}
    if offset is not None:
        read[offset.name] = offset.check(numbers_in(raw[len(inputs)], offset.name))
    if exposure is not None:
        read[exposure] = check_exposure(numbers_in(raw[-1], exposure), exposure)
    n_rows = len(read[names[0]])
    for name, values in read.items():
        if len(values) != n_rows:
            raise InputError(
                f"column {name!r} has {len(values)} rows, but {names[0]!r} has {n_rows}"
            )
    columns = _columns(features, read)
    offsets = None if offset is None else read[offset.name]
    return Batch(features, columns, None if exposure is None else read[exposure], offsets)


def _columns(features: Sequence[Feature], read: Mapping[str, Array]) -> tuple[Array, ...]:
    return tuple(feature.sees(read[feature.input.name]) for feature in features)


def select_columns(table: Any, names: Sequence[str], by_position: bool = True) -> list[Any]:
    """The named columns of a container, or all columns of an array of just that width."""
    if isinstance(table, list | tuple) and not table:
        return [[] for _ in names]
    source = columns_of(table)
    if source.names is None:
        if not by_position:
            raise InputError(
                f"column {names[-1]!r} is found by name, so pass named columns, not an array"
            )
        if source.count != len(names):
            raise InputError(
                f"the array has {source.count} columns, but the model takes {len(names)}"
            )
        return [source.get(index) for index in range(source.count)]
    return [source.get(position) for position in positions_of(names, source.names)]


def positions_of(names: Sequence[str], header: Sequence[str]) -> list[int]:
    """Where each name is in the header, which has to hold it just once."""
    positions = {name: index for index, name in enumerate(header)}
    if absent := [name for name in names if name not in positions]:
        raise absent_columns(absent)
    if len(positions) < len(header):
        counts = Counter(header)
        for name in names:
            if counts[name] > 1:
                raise InputError(f"column {name!r} appears {counts[name]} times")
    return [positions[name] for name in names]


def _encode(column: Input, cells: Any) -> Array:
    if not column.takes_text:
        numbers = _numbers(column, cells)
        return numbers if column.levels is None else column.number_slots(numbers)
    values, codes = distinct_values(cells, column.name)
    slots = np.array([column.level_slot(value) for value in values], dtype=np.int32)
    return slots.take(codes)


def _numbers(column: Input, cells: Any) -> Array:
    numbers = (
        seconds_in(cells, column)
        if column.is_date
        else numbers_in(cells, column.name, column.missing_texts)
    )
    for code in column.missing_numbers:
        if (coded := numbers == np.float64(code)).any():
            numbers = np.where(coded, np.nan, numbers)
    return numbers


def check_exposure(values: Array, name: str) -> Floats:
    exposure = np.asarray(values, dtype=np.float64)
    valid = (exposure >= 0) & (exposure <= MAX_EXPOSURE)
    if not valid.all():
        raise InputError(
            f"exposure {name!r} must be a number from 0 to {MAX_EXPOSURE:g}, "
            f"but one row has {exposure[~valid][0]}"
        )
    return exposure


def absent_columns(names: Sequence[str]) -> InputError:
    return InputError(lacks_columns("the input", names))


def surprise(column: Input, mark: Mark) -> Surprise:
    if column.is_date and mark == "above":
        return "later"
    return "outside" if mark in ("below", "above") else mark


def describe_unfamiliar(counts: Unfamiliar) -> list[str]:
    """One line per column and kind."""
    what = {
        "unseen": "a level not seen in training; scored as neutral",
        "missing": "a missing value, which training never had; scored as neutral",
        "outside": "a value far outside the training range; scored as the nearest end of it",
        "later": "a date past the last one in training; the trend holds its last value",
    }
    return [
        f"{name!r}: {rows:,} {'row has' if rows == 1 else 'rows have'} {what[kind]}"
        for (name, kind), rows in counts.items()
    ]


def warn_unfamiliar(counts: Unfamiliar) -> None:
    if not counts:
        return
    # Point at the caller's line: Python shows a warning once per line that it points at.
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("calmport"):
        frame, level = frame.f_back, level + 1
    warnings.warn("\n".join(describe_unfamiliar(counts)), UnfamiliarValueWarning, stacklevel=level)
