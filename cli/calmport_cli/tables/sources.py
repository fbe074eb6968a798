"""Each supported format as Arrow tables of bounded size, with the cells as the file has them."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport import InputError
from calmport.arrays import Bools
from calmport.errors import quoted
from calmport.formatting import counted
from calmport_cli.messages import note
from calmport_cli.tables import Layout, format_of
from calmport_cli.tables.cells import flags, from_values, plain, spell
from calmport_cli.tables.decoding import whole_lines
from calmport_cli.tables.delimited import DelimitedText
from calmport_cli.tables.names import (
    HEADER_WITHIN_ROWS,
    candidates,
    count_named,
    header_row,
    locate,
    locate_typed,
)

_BLOCK_ROWS = 2**16
_BLOCK_CELLS = 2**21


class Source:
    """Iterate over it for tables; there is at least one.

    The header is the row that names `wanted`. Tables also hold the columns that `others` names,
    or all columns if it is None.
    """

    def __init__(
        self, path: str, layout: Layout, wanted: Sequence[str], others: Sequence[str] | None
    ) -> None:
        self.path, self.layout, self.others = path, layout, others
        self.wanted = list(dict.fromkeys(wanted))
        self.name = "standard input" if path == "-" else path
        self.format = layout.format or format_of(path)
        self.has_semicolons = False  # known once the first table is read
        if layout.sheet is not None and self.format != "xlsx":
            raise InputError(f"--sheet is for workbooks, but {self.name} is {self.format}")

    def __iter__(self) -> Iterator[pa.Table]:
        for table in self._tables():
            size = _rows_per_block(table.num_columns)
            for start in range(0, max(len(table), 1), size):
                yield table.slice(start, size)

    def _tables(self) -> Iterator[pa.Table]:
        readers = {"parquet": self._parquet, "xlsx": self._workbook, "jsonl": self._json_lines}
        kind = self.format.removesuffix(".gz")
        with ExitStack() as stack:
            stream = (
                sys.stdin.buffer if self.path == "-" else stack.enter_context(open(self.path, "rb"))
            )
            if kind != self.format:
                stream = cast(BinaryIO, stack.enter_context(gzip.open(stream)))
            try:
                yield from readers.get(kind, self._delimited)(stream)
            except (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError) as error:
                raise self._unreadable(error) from None

    def _delimited(self, stream: BinaryIO) -> Iterator[pa.Table]:
        pieces = whole_lines(stream, self.layout.encoding, self.name)
        usual = "\t" if self.format.startswith("tsv") else ","
        text = DelimitedText(pieces, self.wanted, self.name, self.layout.delimiter, usual)
        self.has_semicolons = text.delimiter == ";"
        # One piece of a wide table has too few rows to be worth the work done per column.
        tables, together = self._without_empty_rows(text), min(4, 1 + len(text.names) // 100)
        while parts := list(islice(tables, together)):
            yield pa.concat_tables(parts)

    def _parquet(self, stream: BinaryIO) -> Iterator[pa.Table]:
        from pyarrow.parquet import ParquetFile

        whole = stream if stream.seekable() else pa.py_buffer(stream.read())
        file = ParquetFile(whole, buffer_size=2**16, pre_buffer=False)
        names = file.schema_arrow.names
        if self.others is not None:
            positions = {
                *locate(names, self.wanted, self.name).values(),
                *locate_typed(names, self.others, self.name).values(),
            }
            names = [names[index] for index in sorted(positions)]
        if file.metadata.num_rows == 0:
            yield file.read(names)
        for batch in file.iter_batches(_rows_per_block(len(names)), None, names, use_threads=False):
            yield pa.Table.from_batches([batch])

    def _json_lines(self, stream: BinaryIO) -> Iterator[pa.Table]:
        keys: dict[str, None] = {}
        rows_read = 0
        for piece in whole_lines(stream, self.layout.encoding, self.name):
            lines = list(filter(str.strip, piece.replace("\r", "\n").split("\n")))
            rows = self._json_rows(lines, rows_read)
            rows_read += len(rows)
            keys.update(dict.fromkeys(chain.from_iterable(rows)))
            if rows:
                yield self._typed(list(keys), ([row.get(key) for row in rows] for key in keys))
        if not rows_read:
            raise InputError(f"{self.name} is empty")

    def _json_rows(self, lines: list[str], rows_before: int) -> list[dict[str, Any]]:
        if (rows := _json_objects(lines)) is not None:
            return rows
        index = next(i for i, line in enumerate(lines) if _json_objects([line]) is None)
        raise InputError(
            f"row {rows_before + index + 1} of {self.name} is not a JSON object on one line: "
            f"{lines[index]!r:.80}"
        )

    def _workbook(self, stream: BinaryIO) -> Iterator[pa.Table]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
            rows = self._sheet(book)
        except CalamineError as error:
            raise self._unreadable(error) from None
        top = _top(rows)
        index = header_row(top, self.wanted, self.name)
        columns = (
            [None if row[position] == "" else row[position] for row in rows[index + 1 :]]
            for position in range(len(top[index]))
        )
        yield from self._without_empty_rows([self._typed(top[index], columns)])

    def _sheet(self, book: Any) -> list[list[Any]]:
        """The rows of the named sheet, or of the first that has the most wanted columns."""
        sheets, asked = book.sheet_names, self.layout.sheet
        choices = (
            sheets if asked is None else [sheets[i] for i in candidates(sheets, [asked])[asked]]
        )
        if not choices:
            raise InputError(f"{self.name} lacks the sheet; its sheets are [{quoted(sheets)}]")
        best, most = [], -1
        for sheet in choices:
            rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
            named = max((count_named(row, self.wanted) for row in _top(rows)), default=0)
            if named > most:
                best, most, chosen = rows, named, sheet
            if most == len(self.wanted):
                break
        if len(choices) > 1:
            note(f"Reading sheet {chosen!r}; --sheet picks one of {quoted(sheets)}.")
        return best

    def _typed(self, names: list[str], columns: Iterable[list[Any]]) -> pa.Table:
        return pa.table([from_values(values, self.layout.decimal) for values in columns], names)

    def _without_empty_rows(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        skipped = 0
        for table in tables:
            empty = _empty_rows(table)
            skipped += int(empty.sum())
            yield table.filter(pa.array(~empty)) if empty.any() else table
        if skipped:
            note(f"Skipped {counted(skipped, 'empty row')} in {self.name}.")

    def _unreadable(self, error: Exception) -> InputError:
        reason = " ".join(str(error).split())
        return InputError(f"cannot read {self.name} as {self.format}: {reason}")


def _top(rows: list[list[Any]]) -> list[list[str]]:
    """The rows of a sheet that may be its header, as text."""
    return [[spell(cell) or "" for cell in row] for row in rows[:HEADER_WITHIN_ROWS]]


def _json_objects(lines: list[str]) -> list[dict[str, Any]] | None:
    """One object per line, if that is what they hold. One call for all is twice as quick."""
    try:
        rows = json.loads(f"[{','.join(lines)}]")
    except ValueError, RecursionError:
        return None
    return list(rows) if len(rows) == len(lines) and set(map(type, rows)) <= {dict} else None


def _rows_per_block(width: int) -> int:
    return max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // max(width, 1)))


def _empty_rows(table: pa.Table) -> Bools:
    # In a table of one column, an empty cell is how a missing value is written.
    empty = np.full(len(table), table.num_columns > 1)
    for column in table.columns:
        if not empty.any():
            break
        cells = plain(column)
        is_text = cells.type == pa.string()
        empty &= ~flags(
            pc.not_equal(pc.utf8_trim_whitespace(cells), "") if is_text else cells.is_valid()
        )
    return empty
