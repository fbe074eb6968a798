"""Numbers as people write them: either decimal mark, with or without thousands separators."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport.arrays import Bools, Floats
from calmport_cli.tables.cells import NO_TEXT, Column, as_text, flags, present

EXACT_WHOLE_NUMBERS = 2**53  # from here on, float64 skips some
_OTHER_MARK = {".": ",", ",": "."}
_GAPS = " '’\u00a0\u2009\u202f"
_SIGN = "[-+−]?"
_EVIDENCE_ROWS = 4096


def _pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_GAPS}]\d{{3}})+"
    if mark == ".":
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"  # as in India: 12,34,567
    return rf"(?i)^{_SIGN}((({whole})([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"


def written_with(text: pa.Array, mark: str) -> Bools:
    """Which trimmed cells are numbers if `mark` is the decimal mark."""
    return flags(pc.match_substring_regex(text, _pattern(mark)))


def is_numeral(text: pa.Array) -> Bools:
    """Which trimmed cells are numbers under either decimal mark."""
    return written_with(text, ".") | written_with(text, ",")


def rounding_merges(column: Column, values: Floats) -> bool:
    """Whether the column has long whole numbers that are no longer distinct as `values`."""
    long = abs(values) >= EXACT_WHOLE_NUMBERS
    if not long.any():
        return False
    text = pc.utf8_trim_whitespace(as_text(column.cells.filter(pa.array(long)))).unique()
    whole = flags(pc.match_substring_regex(text, rf"^{_SIGN}\d+$")).all()
    return bool(whole) and len(text) > len(np.unique(values[long]))


class NumberReader:
    """Reads the numeric columns of one file, all with one decimal mark."""

    def __init__(self, mark: str | None) -> None:
        self.mark = mark
        self.expects_commas = False  # as files with semicolons usually have

    def settle(self, columns: Sequence[Column]) -> None:
        """Take the decimal mark from cells that only one mark can explain, such as 0.5 or 1,25."""
        texts = [column for column in columns if column.is_text]
        if self.mark is not None or not texts:
            return
        for start in range(0, len(texts[0].cells), _EVIDENCE_ROWS):
            cells = pa.concat_arrays([text.cells[start : start + _EVIDENCE_ROWS] for text in texts])
            cells = pc.utf8_trim_whitespace(cells.unique())
            points, commas = written_with(cells, "."), written_with(cells, ",")
            if not self.expects_commas:
                commas = commas & ~_reads_either_way(cells, ".")
            if points.sum() != commas.sum():
                self.mark = "." if points.sum() > commas.sum() else ","
                return
        for column in texts:
            encoded = column.cells.dictionary_encode()
            unclear = _reads_either_way(pc.utf8_trim_whitespace(encoded.dictionary), ".,")
            if unclear.any():
                raise column.reject(
                    flags(pa.array(unclear).take(encoded.indices)),
                    "is ambiguous, as nothing shows which mark separates decimals; "
                    "give --decimal . or --decimal ,",
                )

    def read(self, column: Column, remedy: str = "") -> Floats:
        """The column's numbers, with NaN where they are missing."""
        cells = column.cells
        if _holds_numbers(cells.type):
            return _floats(cells)
        text = as_text(cells)
        mark = self.mark if self.mark and column.is_text else "."
        if (numbers := _cast_bare(text, mark)) is not None:
            return _floats(numbers)
        encoded = text.dictionary_encode()
        distinct = present(encoded.dictionary)
        parsed = _parse(distinct, mark)
        strays = pc.and_(distinct.is_valid(), parsed.is_null())
        if strays.true_count:
            bad = flags(strays.take(encoded.indices))
            if is_numeral(distinct.filter(strays))[0]:
                remedy = f"; the file's decimal mark is taken as {mark!r} (see --decimal)"
            raise column.reject(bad, f"is not a number{remedy}")
        return _floats(parsed.take(encoded.indices))

    def parse(self, text: pa.Array) -> pa.Array:
        """Trimmed cells as numbers, with null for all others."""
        return _parse(text, self.mark or ".")


def _reads_either_way(text: pa.Array, marks: str) -> Bools:
    return flags(pc.match_substring_regex(text, rf"^{_SIGN}[1-9]\d{{0,2}}[{marks}]\d{{3}}$"))


def _holds_numbers(kind: pa.DataType) -> bool:
    # Not decimals: Arrow rounds them correctly only by way of their text.
    checks = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null
    return any(check(kind) for check in checks)


def _floats(numbers: pa.Array) -> Floats:
    return np.asarray(numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _cast_bare(text: pa.Array, mark: str) -> pa.Array | None:
    """The quick way, if there are only bare numbers and empty cells."""
    if mark == ",":
        if pc.match_substring(text, ".").true_count:
            return None
        text = pc.replace_substring(text, ",", ".")
    empty = pc.equal(text, "")
    filled = pc.if_else(empty, NO_TEXT, text) if empty.true_count else text
    try:
        filled[:64].cast(pa.float64())  # a cast that fails is slow, as it goes on to the end
        return filled.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse(text: pa.Array, mark: str) -> pa.Array:
    if (numbers := _cast_bare(text, mark)) is not None:
        return numbers
    numerals = pc.if_else(pa.array(written_with(text, mark)), text, NO_TEXT)
    bare = pc.replace_substring_regex(numerals, f"[{_OTHER_MARK[mark]}{_GAPS}]", "")
    return pc.replace_substring(pc.replace_substring(bare, "−", "-"), ",", ".").cast(pa.float64())
