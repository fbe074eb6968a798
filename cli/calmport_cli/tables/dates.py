"""A column of dates as seconds since 1970, however the file spells them."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport import InputError
from calmport.arrays import Floats
from calmport.spec.dates import as_seconds
from calmport.spec.inputs import Input
from calmport.tables.columns import has_date_type, seconds_in
from calmport_cli.tables.cells import Column, as_text, flags, present

_DAY_AND_MONTH = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]\d"
_SEPARATORS = re.compile(r"[-/., ]+")
_DAYS = (
    "%Y %m %d",
    "%Y %m",
    "%d %b %Y",
    "%d %B %Y",
    "%d %b %y",
    "%b %d %Y",
    "%B %d %Y",
    "%b %Y",
    "%B %Y",
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")


def day_comes_first(column: Column, given: bool | None) -> bool | None:
    """In dates such as 01/02/2024: as `given`, or as the cells show. None if there are none."""
    if not column.is_text:
        return None
    spellings = present(column.cells.unique()).drop_null()
    parts = pc.extract_regex(spellings, _DAY_AND_MONTH).drop_null()
    if not len(parts):
        return None
    first, second = (pc.max(part.cast(pa.int8())).as_py() > 12 for part in parts.flatten())
    if given is None and first == second:
        raise InputError(
            f"the dates in {column.name!r}, such as {spellings[0].as_py()!r}, do not show whether "
            "the day or the month comes first; write them as 2024-01-31, or train with "
            "--day-first or --month-first"
        )
    return bool(first) if given is None else given


def read_dates(column: Column, day_first: bool | None) -> Floats:
    """NaN where a row has no date."""
    if has_date_type(column.cells):
        return seconds_in(column.cells, Input(column.name, is_date=True))
    encoded = present(as_text(column.cells)).dictionary_encode()
    formats = list(_formats(day_comes_first(column, day_first)))
    seconds = np.array([_seconds(text, formats) for text in encoded.dictionary.to_pylist()])
    if (unread := np.isnan(seconds)).any():
        raise column.reject(
            flags(pa.array(unread).take(encoded.indices)),
            "is not a date; mend it, write it as 2024-01-31 18:30, or train with --drop",
        )
    return np.asarray(np.append(seconds, np.nan)[encoded.indices.fill_null(-1).to_numpy()])


def as_times(seconds: Floats) -> np.ndarray:
    missing = np.isnan(seconds)
    times = np.where(missing, 0, seconds).astype(np.int64).astype("datetime64[s]")
    return np.where(missing, np.datetime64("NaT", "s"), times)


@cache
def _formats(day_first: bool | None) -> tuple[str, ...]:
    order = {None: (), True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}[day_first]
    return tuple(day + clock for day, clock in product((*order, *_DAYS), _CLOCKS))


def _seconds(text: str, formats: list[str]) -> float:
    """NaN for text that is no date. The format that fits is moved to the front, for the next."""
    text = text.removesuffix(" UTC")
    with suppress(ValueError):
        return as_seconds(datetime.fromisoformat(text), "")
    words = _SEPARATORS.sub(" ", text)
    for place, spelling in enumerate(formats):
        with suppress(ValueError):
            seconds = as_seconds(datetime.strptime(words, spelling), "")
            formats.insert(0, formats.pop(place))
            return seconds
    return np.nan
