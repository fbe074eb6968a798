"""Rows matched to a model's features and checked, ready to be scored any number of times."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.errors import InputError, UnfamiliarValueWarning, lacks_columns
from calmport.spec.features import Feature
from calmport.spec.limits import MAX_EXPOSURE
from calmport.tables.columns import columns_of, distinct_values, numbers_in

Surprise = Literal["unseen", "missing"]
Unfamiliar = Mapping[tuple[str, Surprise], int]

# Large enough to spread the cost of a numpy call, and small enough to stay in the cache.
_BLOCK_ROWS = 32768
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Batch:
    features: tuple[Feature, ...]
    columns: tuple[Array, ...]  # numbers (NaN if missing), or a categorical feature's slots
    exposure: Floats | None = None

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice | Array) -> Batch:
        exposure = None if self.exposure is None else self.exposure[rows]
        return Batch(self.features, tuple(column[rows] for column in self.columns), exposure)

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Batch]]:
        """Consecutive parts, smaller when each row needs `width` working values."""
        size = min(_BLOCK_ROWS, max(256, _BLOCK_CELLS // (width + len(self.columns))))
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            yield rows, self if size >= len(self) else self[rows]

    def unfamiliar(self) -> Unfamiliar:
        """Row counts of unseen levels, and of missing values where training had none."""
        counts = {key: int(np.count_nonzero(rows)) for key, rows in self._unfamiliar_rows()}
        return {key: count for key, count in counts.items() if count}

    def unfamiliar_per_row(self) -> Ints:
        """How many such values each row has."""
        counts = np.zeros(len(self), dtype=np.intp)
        for _, rows in self._unfamiliar_rows():
            counts += rows
        return counts

    def _unfamiliar_rows(self) -> Iterator[tuple[tuple[str, Surprise], Bools]]:
        for feature, column in zip(self.features, self.columns, strict=True):
            if feature.levels is not None:
                yield (feature.name, "unseen"), column > len(feature.levels)
                if not feature.had_missing:
                    yield (feature.name, "missing"), column == len(feature.levels)
            elif column.dtype.kind == "f" and not feature.had_missing:
                yield (feature.name, "missing"), np.isnan(column)


def read_batch(table: Any, features: tuple[Feature, ...], exposure: str | None = None) -> Batch:
    names = [feature.name for feature in features] + ([] if exposure is None else [exposure])
    raw = select_columns(table, names, by_position=exposure is None)
    columns = [_encode(feature, column) for feature, column in zip(features, raw, strict=False)]
    if exposure is not None:
        columns.append(check_exposure(numbers_in(raw[-1], exposure), exposure))
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise InputError(
                f"column {name!r} has {len(column)} rows, but {names[0]!r} has {len(columns[0])}"
            )
    return Batch(
        features, tuple(columns[: len(features)]), None if exposure is None else columns[-1]
    )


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


def _encode(feature: Feature, column: Any) -> Array:
    if feature.levels is None:
        return numbers_in(column, feature.name)
    if not feature.takes_text:
        return feature.number_slots(numbers_in(column, feature.name))
    values, codes = distinct_values(column, feature.name)
    slots = np.array([feature.level_slot(value) for value in values], dtype=np.int32)
    return slots.take(codes)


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


def describe_unfamiliar(counts: Unfamiliar) -> list[str]:
    """One line per column and kind."""
    what = {
        "unseen": "a level not seen in training",
        "missing": "a missing value, which training never had",
    }
    return [
        f"{name!r}: {rows:,} {'row has' if rows == 1 else 'rows have'} {what[kind]}; "
        "scored as neutral"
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
