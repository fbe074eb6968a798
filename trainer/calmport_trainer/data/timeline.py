"""Numbers that are really time. Only a column's values decide, never its name."""

from collections.abc import Mapping, Sequence
from math import sqrt

import numpy as np
from scipy.special import fdtrc

from calmport.arrays import Array, Floats
from calmport.spec.dates import PER_SECOND, EpochUnit

_EPOCH_SECONDS = (631_152_000, 2**31)  # 1990 to 2038
LONGEST_HISTORY = 25 * 365.25 * 86_400  # seconds; birthdays, or amounts in billions, spread wider
_SPREADSHEET_DAYS = (36_526, 51_136)  # 2000 to 2040
_YEARS = (1990, 2040)
_FEWEST_SERIALS = 50
_DEVIATIONS = 4  # by which a serial number is spread more evenly than draws of any quantity are
_BLOCKS = 20
_DRIFT_CHANCE = 1e-4


def counts_from_1970(values: Floats) -> EpochUnit | None:
    """The unit of epoch times. Digits such as 2024013123 are in their range, but are none."""
    unit = _epoch_unit(values)
    return None if unit is None or _spells_dates(np.unique(values[~np.isnan(values)])) else unit


def holds_dates(values: Floats) -> bool:
    """Whether these are epoch times, digits such as 20240131, or a spreadsheet's run of days."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) < 2 or not np.isfinite(distinct).all():
        return False
    is_run = _are_most_days(distinct) and runs_one_way(known)
    return is_run or _epoch_unit(distinct) is not None or _spells_dates(distinct)


def numbers_the_rows(values: Floats) -> bool:
    """Whether this is a serial number that runs down the table, and so measures nothing.

    Even steps of more than 1 don't count: an experiment sets a quantity that way.
    """
    known = values[~np.isnan(values)]
    if not (_is_serial(known) and runs_one_way(known)):
        return False
    steps = np.unique(abs(np.diff(known)))
    is_grid = len(steps) == 1 and steps[0] > 1
    return not is_grid and len(np.unique(known)) > 0.9 * len(known)


def find_time(columns: Mapping[str, Floats], y: Floats, others: Sequence[Array]) -> str | None:
    """The first column of dates, or else the first that counts time in some other way.

    `others` are the table's other columns, with codes for levels.
    """
    for name, values in columns.items():
        if holds_dates(values):
            return name
    for name, values in columns.items():
        rows = np.flatnonzero(~np.isnan(values))
        known = values[rows]
        in_order = runs_one_way(known)
        is_calendar = _are_most_days(known) or (in_order and _could_be_calendar(known))
        if not (is_calendar or _is_serial(known)):
            continue
        rows = rows[np.argsort(known, kind="stable")]
        if _is_sorted(y[rows]):
            continue
        # Saving a table numbers its rows, whatever they were sorted by; a filter leaves gaps.
        is_counter = not is_calendar and len(np.unique(known)) == len(known) > np.ptp(known) / 2
        rest = [each for each in (*columns.values(), *others) if each is not values]
        if is_counter and any(_is_sorted(each[rows]) for each in rest if not _is_serial(each)):
            continue
        if (in_order and not is_counter) or _drifts(y[rows]):
            return name
    return None


def likeness_to_a_clock(times: Floats) -> tuple[bool, bool, bool]:
    """When a row arose is known for nearly all, orders the table, and spans less than birthdays."""
    known = times[np.isfinite(times)]
    is_brief = len(known) > 0 and bool(np.ptp(known) < LONGEST_HISTORY)
    return len(known) > 0.9 * len(times), runs_one_way(known), is_brief or holds_dates(known)


def _epoch_unit(values: Floats) -> EpochUnit | None:
    """The unit in which these count the time since 1970, if they seem to."""
    distinct = np.unique(values[~np.isnan(values)])
    for unit, per_second in PER_SECOND.items() if len(distinct) >= 10 else ():
        ends = distinct[[0, -1]] / per_second
        if _within(ends, _EPOCH_SECONDS) and np.ptp(ends) < LONGEST_HISTORY:
            return unit
    return None


def _spells_dates(distinct: Floats) -> bool:
    """A year and a month, then perhaps a day, an hour, a minute and a second."""
    for pairs in range(5):
        if _within(distinct[[0, -1]] // 100.0**pairs, (190_001, 210_012)) and _whole(distinct):
            months, rest = np.divmod(distinct, 100.0**pairs)
            has_days = not pairs or _within(rest // 100.0 ** (pairs - 1), (1, 31))
            return has_days and _within(months % 100, (1, 12)) and len(distinct) >= 4
    return False


def _are_most_days(known: Floats) -> bool:
    """Whether these are a spreadsheet's dates with few days left out. Postcodes are sparser."""
    if len(known) < _FEWEST_SERIALS or not _within(known, _SPREADSHEET_DAYS):
        return False
    days = np.unique(known // 1)
    span = float(np.ptp(days))
    return len(days) >= max(60, 0.6 * span) and span * 86_400 < LONGEST_HISTORY


def _could_be_calendar(known: Floats) -> bool:
    """A spreadsheet's days or years with fractions, which only their order tells from amounts."""
    if len(known) < _FEWEST_SERIALS:
        return False
    limits = _SPREADSHEET_DAYS if _whole(known) else _YEARS
    return _within(known, limits) and len(np.unique(known)) >= _FEWEST_SERIALS


def _is_serial(values: Floats) -> bool:
    """Whether whole numbers were dealt out in turn.

    Draws of a quantity, however it is distributed, repeat some values and leave uneven gaps.
    """
    known = values[np.isfinite(values)]
    if len(known) < _FEWEST_SERIALS or not _whole(known) or abs(known).max() > 2**53:
        return False
    distinct, counts = np.unique(known, return_counts=True)
    gaps = np.diff(distinct)
    # Several rows may share an order's number; but so do they an age, or a day of the year.
    repeats = len(distinct) < 0.9 * len(known)
    if len(distinct) < _FEWEST_SERIALS or (repeats and distinct[0] < 1000):
        return False
    gaps /= np.gcd.reduce(gaps.astype(np.int64))
    pairs, by_chance = (
        counts @ (counts - 1) / 2,
        len(known) * (len(known) - 1) / 2 / (gaps.sum() + 1),
    )
    if pairs < by_chance - _DEVIATIONS * sqrt(by_chance):
        return True
    spread_by_chance = sqrt(gaps.mean() * (gaps.mean() - 1))  # that of geometric gaps
    return bool(gaps.std() < spread_by_chance * (1 - _DEVIATIONS / sqrt(len(gaps))))


def runs_one_way(known: Floats) -> bool:
    """Up or down the table, but for a few rows that were written late."""
    rises, falls = (np.count_nonzero(test(known[1:], known[:-1])) for test in (np.greater, np.less))
    return bool(min(rises, falls) < 0.05 * max(rises, falls))


def _is_sorted(values: Floats) -> bool:
    """Whether a few values have one run each, as sorted classes do, or many follow in order."""
    known = values[~np.isnan(values)]
    runs = known[np.append(True, known[1:] != known[:-1])] if len(known) else known
    if len(runs) < 2:
        return False
    few = len(runs) <= len(known) / 10
    return len(np.unique(runs)) == len(runs) if few else runs_one_way(runs)


def _drifts(y: Floats) -> bool:
    """Whether the means of consecutive blocks differ by more than chance explains."""
    blocks = np.array_split(y, _BLOCKS)
    within = sum(block.var() * len(block) for block in blocks)
    between, degrees = y.var() * len(y) - within, (_BLOCKS - 1, len(y) - _BLOCKS)
    if within <= 0:
        return bool(between > 0)
    return bool(fdtrc(*degrees, between / degrees[0] / (within / degrees[1])) < _DRIFT_CHANCE)


def _whole(values: Floats) -> bool:
    return bool((values == np.floor(values)).all())


def _within(values: Floats, limits: tuple[float, float]) -> bool:
    return bool(limits[0] <= values.min() and values.max() <= limits[1])
