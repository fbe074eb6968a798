"""Rows divided into a few labelled groups, by a column's values."""

from typing import Any

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.spec.dates import date_text
from calmport.spec.inputs import Input
from calmport.spec.values import as_text, is_missing, is_number
from calmport.tables.columns import distinct_values, seconds_in

# The groups' labels, and each row's position among them. A group may have no rows.
type Grouping = tuple[list[str], Ints]

MISSING = "(missing)"
_MOST_NUMBERS = 31  # hours and days of the month still get a group each


def by_fifth(values: Floats, are_dates: bool = False) -> Grouping:
    """Five ranges with as equal a number of rows as ties allow, then the missing values."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return [MISSING], np.zeros(len(values), dtype=np.intp)
    cuts = ordered[len(ordered) * np.arange(1, 5) // 5]
    parts = np.split(ordered, ordered.searchsorted(cuts))
    codes = np.where(np.isnan(values), 5, cuts.searchsorted(values, side="right"))
    return [*(map(_period_label, parts) if are_dates else _range_labels(parts)), MISSING], codes


def by_column(column: Any, known: Input) -> Grouping:
    """A group per value, in order; by fifth if they are dates, or many numbers.

    Spellings that match one of the input's levels are one group.
    """
    if known.is_date:
        seconds = seconds_in(column, known)
        return by_fifth(np.where(np.isin(seconds, known.missing_numbers), np.nan, seconds), True)
    values, codes = distinct_values(column, known.name)
    if not known.is_categorical and all(is_number(value) or is_missing(value) for value in values):
        numbers = np.array([np.nan if is_missing(v) else v for v in values], dtype=np.float64)
        if len(np.unique(numbers[~np.isnan(numbers)])) > _MOST_NUMBERS:
            return by_fifth(numbers[codes])
    texts = [_label(value, known) for value in values]
    keys = {
        text: (0, float(value)) if is_number(value) else (1, text)
        for value, text in zip(values, texts, strict=True)
        if text is not None
    }
    if known.ordered:
        keys |= {name: (-1, slot) for slot, name in enumerate(known.level_names) if name in keys}
    labels = sorted(keys, key=keys.__getitem__)
    positions = {label: index for index, label in enumerate([*labels, None])}
    return [*labels, MISSING], np.array([positions[text] for text in texts], dtype=np.intp)[codes]


def _label(value: Any, known: Input) -> str | None:
    if known.levels and (slot := known.level_slot(value)) < len(known.levels):
        return known.level_names[slot]
    return as_text(value, known.name) if is_number(value) or is_missing(value) else str(value)


def _period_label(part: Floats) -> str:
    return " to ".join(dict.fromkeys(date_text(part[end]) for end in (0, -1) if len(part)))


def _range_labels(parts: list[Floats]) -> list[str]:
    """The first and last value of each sorted part, with enough digits to tell the parts apart."""
    ends = {float(part[end]) for part in parts if len(part) for end in (0, -1)}
    starts = {float(part[0]) for part in parts if len(part)}
    whole_digits = len(f"{max(map(abs, ends)):.0f}")
    digits = next(
        digits
        for digits in range(min(max(4, whole_digits), 17), 18)
        if len({f"{start:.{digits}g}" for start in starts}) == len(starts)
    )
    return [
        " to ".join(dict.fromkeys(f"{part[end]:.{digits}g}" for end in (0, -1) if len(part)))
        for part in parts
    ]
