"""A date as one number, and the calendar parts that features read from that number.

The number is the whole seconds since 1970. A time with a zone is first converted to UTC, and one
without is taken as it stands.
"""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from math import floor, nan
from typing import Any, Literal

import numpy as np

from calmport.arrays import Array, Floats
from calmport.errors import InputError
from calmport.spec.values import as_number, is_missing, is_number

type EpochUnit = Literal["s", "ms", "us", "ns"]
type PartName = Literal["month", "day_of_year", "weekday", "hour"]

HOUR, DAY = 3_600, 86_400
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799  # of the years 1 to 9999
PER_SECOND: dict[EpochUnit, float] = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
REQUIREMENT = "a date of the years 1 to 9999, such as 2024-01-31 or 2024-01-31T18:30:00Z"
# Spelled so that every scorer's regular expressions read it alike.
ISO_PATTERN = (
    "([0-9]{4})-([0-9]{2})-([0-9]{2})"
    "(?:[T ]([01][0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:[.][0-9]+)?)?"
    "(?:Z|([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?)?)?"
)
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_EPOCH = datetime(1970, 1, 1)
_LEAP_YEAR = 2000
_ISO = re.compile(ISO_PATTERN)

type Step = tuple[int, int, int, int]  # (a, b, m, d) takes x to ((a * x + b) mod m) div d


@dataclass(frozen=True)
class Part:
    """Its steps take the seconds to a number, or to a level's slot.

    They are all the calendar that a scorer needs. No value on the way is negative or near 2**53.
    """

    name: PartName
    steps: tuple[Step, ...]
    first: int
    period: int  # its number of values, after which it comes round again
    levels: tuple[str, ...] | None = None

    def of(self, seconds: Any) -> Any:
        """Of a whole number, or an array of them."""
        for a, b, m, d in self.steps:
            seconds = (a * seconds + b) % m // d
        return seconds

    def encode(self, seconds: Floats) -> Array:
        """A column as a batch holds it."""
        missing = np.isnan(seconds)
        values: Array = self.of(np.where(missing, 0, seconds).astype(np.int64))
        return np.where(missing, nan if self.levels is None else self.period, values)


# Years that start in March have their leap day last. These count from such a year 0, and find the
# day within 400 years, within the century, and within the year.
_SINCE_YEAR_0 = 719_468 * DAY
_DAY_FROM_MARCH = ((1, _SINCE_YEAR_0, 146_097 * DAY, DAY), (4, 3, 146_097, 4), (4, 3, 1_461, 4))

PARTS: dict[PartName, Part] = {
    part.name: part
    for part in (
        Part("month", (*_DAY_FROM_MARCH, (5, 308, 1_836, 153)), 0, 12, MONTHS),
        # As in a leap year, so that a day of the calendar has one number in every year.
        Part("day_of_year", (*_DAY_FROM_MARCH, (1, 60, 366, 1), (1, 1, 367, 1)), 1, 366),
        Part("weekday", ((1, _SINCE_YEAR_0 + 2 * DAY, 7 * DAY, DAY),), 0, 7, WEEKDAYS),
        Part("hour", ((1, _SINCE_YEAR_0, DAY, HOUR),), 0, 24),
    )
}


def looks_iso(text: str) -> bool:
    """Whether it has the form of a date, though the calendar may lack that day."""
    return _ISO.fullmatch(text) is not None


def as_seconds(value: Any, column: str, unit: EpochUnit | None = None) -> float:
    """A date, ISO text, or a count of `unit` since 1970. NaN if it is missing."""
    seconds: float | None = None
    if isinstance(value, str):
        seconds = _text_seconds(value)
    elif is_missing(value) or (isinstance(value, np.datetime64) and np.isnat(value)):
        return nan
    elif isinstance(value, date):
        seconds = _date_seconds(value)
    elif isinstance(value, np.datetime64):
        seconds = int(value.astype("datetime64[s]").astype(np.int64))
    elif is_number(value) and not isinstance(value, bool | np.bool_):
        seconds = as_number(value, column) / PER_SECOND[unit or "s"]
    if seconds is None or not FIRST_SECOND <= seconds < LAST_SECOND + 1:
        raise not_a_date(value, column)
    return float(floor(seconds))


def not_a_date(value: Any, column: str) -> InputError:
    return InputError(f"column {column!r} holds {value!r:.80}, which is not {REQUIREMENT}")


@lru_cache(maxsize=64)  # each part of a row's date asks again
def _text_seconds(text: str) -> int | None:
    try:
        return _date_seconds(datetime.fromisoformat(text)) if looks_iso(text) else None
    except ValueError:
        return None


def _date_seconds(value: date) -> int:
    seconds = (value.toordinal() - _EPOCH.toordinal()) * DAY
    if not isinstance(value, datetime):
        return seconds
    ahead = value.utcoffset() or timedelta()
    clock = value.hour * HOUR + value.minute * 60 + value.second
    return seconds + clock - int(ahead.total_seconds())


def moment(seconds: float) -> datetime:
    """The nearest that there is to a number that may be any."""
    return _EPOCH + timedelta(seconds=floor(min(max(seconds, FIRST_SECOND), LAST_SECOND)))


def iso_text(seconds: float) -> str:
    """With no time at midnight, and never with a zone."""
    return moment(seconds).isoformat().removesuffix("T00:00:00")


def date_text(seconds: float) -> str:
    """As people read it."""
    return iso_text(seconds).replace("T", " ").removesuffix(":00")


def day_text(day_of_year: float) -> str:
    day = date(_LEAP_YEAR, 1, 1) + timedelta(min(max(day_of_year, 1), 366) - 1)
    return f"{day.day} {MONTHS[day.month - 1][:3]}"
