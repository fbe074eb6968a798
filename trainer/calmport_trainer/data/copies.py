"""Telling copies of a row from rows that are equal by chance.

Equal rows are copies if the features are too detailed to repeat by chance, and yet rows that share
them nearly always share the target too; this is judged for each common target value by itself,
since only one class may have been repeated. They are also copies if every row of the table comes
a multiple of some number of times.
"""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints

_BEYOND_CHANCE = 4  # times as many repeated rows as chance explains
_COMMON = 0.05  # the share of distinct rows from which a target value is judged by itself
# A few rows that come very often are a population, or a default such as "all zeros".
_DISTINCT_PER_COPY = 10
_MOST_ABOVE_USUAL = 10  # times the usual number of copies
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def find_originals(columns: Sequence[Array], y: Floats, takes_part: Bools) -> Ints:
    """For each row, the earlier one that it is a copy of, or itself; -1 if it takes no part."""
    if len(y) and takes_part.all():
        return _originals(columns, y)
    rows, originals = np.flatnonzero(takes_part), np.full(len(y), -1)
    if len(rows):
        originals[rows] = rows[_originals([column[rows] for column in columns], y[rows])]
    return originals


def _originals(columns: Sequence[Array], y: Floats) -> Ints:
    cells = np.zeros(len(y), dtype=np.uint64)
    for column in columns:
        cells = _mixed(cells, column)
    keys = _mixed(cells, y)
    ascending = np.sort(keys)
    is_first = np.concatenate([[True], ascending[1:] != ascending[:-1]])
    if is_first.all():
        return np.arange(len(y))
    order, starts = np.argsort(keys, kind="stable"), np.flatnonzero(is_first)
    counts, firsts = np.diff(starts, append=len(y)), order[starts]
    times = int(np.gcd.reduce(counts))
    times = times if _DISTINCT_PER_COPY * times <= len(counts) else 1
    copied = _are_copies(columns, firsts, cells[firsts], y[firsts], counts // times)
    places = np.arange(len(y)) - starts.repeat(counts)  # among equal rows
    leaders = np.where(copied.repeat(counts), 0, places // times * times)
    originals = np.empty(len(y), dtype=np.intp)
    originals[order] = order[starts.repeat(counts) + leaders]
    return originals


def _mixed(keys: Array, column: Array) -> Array:
    """A 64-bit hash of each row so far, and of one more of its values."""
    values = np.where(column == column, column.astype(np.float64) + 0.0, np.nan)
    mixed: Array = keys ^ values.view(np.uint64)
    for _ in range(2):
        mixed ^= mixed >> np.uint64(32)
        mixed *= _MULTIPLIER
    return mixed


def _are_copies(
    columns: Sequence[Array], rows: Ints, cells: Array, y: Floats, counts: Ints
) -> Bools:
    """For each distinct row, whether its repeats are copies. `cells` stand for the features."""
    shares = _frequencies(y) / len(y)
    contradicted = np.where(shares >= _COMMON, _frequencies(cells) > 1, _nearly_tied(cells, y))
    kinds = [y == value for value in np.unique(y[shares >= _COMMON])]
    copied = np.zeros(len(y), dtype=bool)
    for kind in [*kinds, shares < _COMMON]:
        repeated = kind & (counts > 1)
        if not repeated.any():
            continue
        usual, share = np.median(counts[repeated]), float(shares[repeated].mean())
        # Rows that share their features by chance contradict each other, unless one value rules.
        by_chance = ((kind & contradicted).sum() + 1) * max(1, share / max(1 - share, 1e-9))
        if (
            _DISTINCT_PER_COPY * usual <= len(y)
            and (repeated & ~contradicted).sum() > _BEYOND_CHANCE * by_chance
            and _are_too_detailed(columns, rows, kind, int(repeated.sum()), int(counts.sum()))
        ):
            copied |= repeated & (counts <= _MOST_ABOVE_USUAL * usual)
    return copied


def _nearly_tied(cells: Array, y: Floats) -> Bools:
    """Whether a row with the same features has the next target value, as likely as the same one."""
    ranks = np.unique(y, return_inverse=True)[1].astype(np.uint64)
    places = cells + ranks
    return np.isin(places + np.uint64(1), places) | np.isin(places - np.uint64(1), places)


def _are_too_detailed(
    columns: Sequence[Array], rows: Ints, kind: Bools, n_repeated: int, n_rows: int
) -> bool:
    """Whether far fewer of the `kind` would repeat if each column were drawn by itself."""
    matches = np.full(kind.sum(), float(n_rows))
    for column in columns:
        matches *= (_frequencies(column[rows])[kind] - 1) / (len(rows) - 1)
        if _BEYOND_CHANCE * -np.expm1(-matches).sum() < n_repeated:
            return True
    return False


def _frequencies(values: Array) -> Ints:
    """How many of the values equal each one."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[codes]
