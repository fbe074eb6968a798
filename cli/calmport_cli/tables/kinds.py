"""What a training column holds, judged from its name and cells."""

import re
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport.arrays import Floats
from calmport_cli.tables.cells import Column, among, flags, present
from calmport_cli.tables.numerals import is_numeral

_SAMPLE_CELLS = 20_000
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^((1[6-9]|2\d)\d\d[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-(0[1-9]|1[0-2])"
    r"|\d\d?[-/.]\d\d?[-/.](\d\d|(1[6-9]|2\d)\d\d)"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d\d(\d\d)?|{_MONTH}[- ](\d\d?,? )?\d{{4}})([T, ]+\d.*)?$"
)
_AMOUNT = r"[-+−]?\d[\d.,' ]*"
_NUMBER_WITH_UNIT = rf"^([-+−(]?\p{{Sc}} ?{_AMOUNT}\)?|{_AMOUNT} ?(\p{{Sc}}|%|[\pL°/²³]{{1,5}}))$"
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_])|[a-z]I[dD]$")
_PANDAS_INDEX_NAME = re.compile(r"Unnamed: 0|__index_level_\d+__")
_FEW_LEVELS = 20
AN_IDENTIFIER = "it looks like an identifier"


class Kind(Enum):
    EMPTY = "empty"
    NUMBER = "number"  # most cells are numbers, so the others are faults
    CODE = "code"  # digits with leading zeros
    WITH_UNIT = "with unit"
    BOOLEAN = "boolean"
    DATE = "date"
    TEXT = "text"
    OTHER = "other"


def kind_of(column: Column) -> Kind:
    if column.cells.null_count == len(column.cells):
        return Kind.EMPTY
    if not column.is_text:
        return _kind_of_type(column.cells.type)
    sample = present(_sample(column.cells)).drop_null()
    if len(sample) < _SAMPLE_CELLS / 10:  # too sparse to judge by the rows that were picked
        sample = _sample(present(column.cells).drop_null())
    if not len(sample):
        return Kind.EMPTY
    if is_numeral(sample).mean() > 0.5:
        return Kind.CODE if _are_codes(sample) else Kind.NUMBER
    words = pc.ascii_lower(present(column.cells.unique()).drop_null())
    if flags(among(words, frozenset(["true", "false"]))).all():
        return Kind.BOOLEAN
    if _share(sample, _DATE) > 0.5:
        return Kind.DATE
    if _share(sample, _NUMBER_WITH_UNIT) > 0.9 and _are_amounts(sample):
        return Kind.WITH_UNIT
    return Kind.TEXT


def is_named_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def is_identifier(name: str, distinct: int, rows: int) -> bool:
    """Whether text levels recur too seldom to learn from."""
    if is_named_identifier(name) and distinct > max(_FEW_LEVELS, rows / 4):
        return True
    return rows >= 5 and distinct > 0.9 * rows


def reason_to_skip(name: str, values: Floats, table_rows: int) -> str | None:
    """Why a numeric column is no measurement, if it is none. `values` holds no NaN."""
    if not len(values) or not np.isfinite(values).all() or (values != np.round(values)).any():
        return None
    distinct = len(np.unique(values))
    if _PANDAS_INDEX_NAME.fullmatch(name):
        return "it counts the rows"
    if distinct == len(values) >= 5 and np.ptp(values) < table_rows < 2 * distinct:
        counts_up = values[0] in (0, 1) and bool((np.diff(values) > 0).all())
        if counts_up or distinct >= 50:
            return "it counts the rows"
    if is_named_identifier(name) and is_identifier(name, distinct, len(values)):
        return AN_IDENTIFIER
    return None


def _kind_of_type(kind: pa.DataType) -> Kind:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Kind.NUMBER
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return Kind.DATE
    return Kind.BOOLEAN if kind == pa.bool_() else Kind.OTHER


def _sample(cells: pa.Array) -> pa.Array:
    if len(cells) <= _SAMPLE_CELLS:
        return cells
    # Seeded positions, since an even stride could fall in step with a pattern in the rows.
    return cells.take(np.random.default_rng(0).integers(len(cells), size=_SAMPLE_CELLS))


def _share(cells: pa.Array, pattern: str) -> float:
    return float(flags(pc.match_substring_regex(cells, pattern)).mean())


def _are_codes(cells: pa.Array) -> bool:
    """Whether leading zeros are the column's way, and not a slip or the padding of 007.50."""
    digits = cells.filter(pc.ascii_is_decimal(cells))
    widths = pc.binary_length(digits)
    padded = pc.and_(pc.starts_with(digits, "0"), pc.greater(widths, 1)).true_count
    if not padded or _share(cells, r"\d[.,]\d"):
        return False
    return bool(len(widths.unique()) == 1 or padded > max(1, 0.01 * len(digits)))


def _are_amounts(sample: pa.Array) -> bool:
    """False for levels such as "36 months" and "60 months", or seats such as 12A and 14C."""
    units = pc.replace_substring_regex(sample, r"[-+−()\d.,' ]", "").unique()
    distinct = len(sample.unique())
    return len(units) <= 2 and distinct > min(_FEW_LEVELS, len(sample) / 2)
