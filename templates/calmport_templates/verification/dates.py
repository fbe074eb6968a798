"""Dates to probe a scorer with."""

from datetime import UTC, timedelta, timezone
from typing import Any

import numpy as np

from calmport.arrays import Floats
from calmport.spec.dates import (
    DAY,
    FIRST_SECOND,
    HOUR,
    LAST_SECOND,
    PER_SECOND,
    as_seconds,
    iso_text,
    moment,
)
from calmport.spec.inputs import Input

# Where calendars go wrong: around 1970, leap days, centuries with and without one, and 32 bits.
_HARD_DAYS = ("1970-01-01", "1900-03-01", "1600-02-29", "1968-02-29", "2000-03-01", "2038-01-20")
_A_LEAP_YEAR = "1964-01-01"
_ZONES = [None, UTC, *(timezone(timedelta(minutes=ahead)) for ahead in (330, -480, 840, -210))]


def probing_dates(column: Input, cuts: Floats) -> list[Any]:
    """Each cut, every day of a year and every hour: as text, or as training counted them."""
    low, high = column.span or (0.0, 0.0)
    hard = [as_seconds(day, column.name) for day in _HARD_DAYS]
    edges = np.ceil([*cuts, *(column.familiar or ()), *column.missing_numbers, *hard])
    year = as_seconds(_A_LEAP_YEAR, column.name) + np.arange(366) * DAY + np.arange(366) % 24 * HOUR
    inside = np.random.default_rng(0).uniform(low, high, 200) // 1
    times = np.concatenate([edges - 1, edges, edges + 1, year, inside, [-np.inf, np.inf]])
    seconds = np.unique(times.clip(FIRST_SECOND, LAST_SECOND)).tolist()
    if column.epoch_unit is not None:
        return [*((each + 0.5) * PER_SECOND[column.epoch_unit] for each in seconds), None]
    return [*map(_spelled, seconds, range(len(seconds)), strict=True), *column.missing_texts, None]


def _spelled(seconds: float, turn: int) -> str:
    zone = _ZONES[turn % len(_ZONES)]
    if zone is None or not FIRST_SECOND + DAY < seconds < LAST_SECOND - DAY:
        return iso_text(seconds)
    time = moment(seconds).replace(microsecond=999_000 * (turn % 5 == 0), tzinfo=UTC)
    text = time.astimezone(zone).isoformat(" " if turn % 7 == 0 else "T")
    return text.replace("+00:00", "Z").replace("-08:00", "-08").replace("-03:30", "-0330")
