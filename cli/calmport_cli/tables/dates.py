"""A date column as a way to put rows in order. No model ever takes a date as a number."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from calmport import InputError
from calmport.arrays import Floats
from calmport_cli.tables.cells import Column, as_text, flags, present

_DAY_AND_MONTH = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]\d"


def read_times(column: Column, day_first: bool | None) -> Floats:
    """Each row's seconds since 1970, and NaN where it has no date."""
    encoded = present(as_text(column.cells)).dictionary_encode()
    spellings = encoded.dictionary
    if day_first is None:
        day_first = _shows_day_first(spellings, column.name)
    times = _parse(pd.Series(spellings.to_pylist(), dtype=object), day_first)
    if (unread := times.isna().to_numpy()).any():
        raise column.reject(flags(pa.array(unread).take(encoded.indices)), "is not a date")
    since = times - pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")
    seconds = np.append(since.dt.total_seconds().to_numpy(), np.nan)
    return np.asarray(seconds[encoded.indices.fill_null(-1).to_numpy()])


def _shows_day_first(spellings: pa.Array, name: str) -> bool:
    parts = pc.extract_regex(spellings, _DAY_AND_MONTH).drop_null()
    if not len(parts):
        return False
    first, second = (pc.max(part.cast(pa.int8())).as_py() > 12 for part in parts.flatten())
    if first == second:
        raise InputError(
            f"the dates in {name!r}, such as {spellings[0].as_py()!r}, do not show whether the "
            "day or the month comes first; give --day-first or --month-first"
        )
    return bool(first)


def _parse(spellings: pd.Series, day_first: bool) -> pd.Series:
    if spellings.str.match(r"\d{4}").all():
        day_first = False  # pandas would read 2024-01-05 as the first of May
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # One format for all cells is a hundred times quicker than reading each on its own.
        usual = guess_datetime_format(spellings.iloc[0], day_first) if len(spellings) else None
        times = pd.to_datetime(spellings, format=usual or "ISO8601", utc=True, errors="coerce")
        if times.notna().all():
            return times
        return pd.to_datetime(
            spellings, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
