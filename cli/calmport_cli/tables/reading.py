"""The one reader: any supported file as blocks of rows, in order and in bounded memory."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport import InputError
from calmport.additive import Bools, Floats
from calmport.limits import MAX_EXPOSURE
from calmport_cli.messages import counted, listed, note
from calmport_cli.tables import Layout, format_of
from calmport_cli.tables.cells import Column, among, as_text, flags, from_values, join, plain, spell
from calmport_cli.tables.decoding import whole_lines
from calmport_cli.tables.delimited import DelimitedText
from calmport_cli.tables.names import (
    HEADER_WITHIN_ROWS,
    candidates,
    header_row,
    locate,
    locate_typed,
)
from calmport_cli.tables.numerals import NumberReader

_BLOCK_ROWS = 2**16
_BLOCK_CELLS = 2**21
_TOTALS = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    source: str
    header: list[str]
    columns: list[Column]
    named: dict[str, Column]  # the wanted ones, by the name that was asked for

    def pick(self, typed: Sequence[str]) -> dict[str, Column]:
        """The columns that an option names."""
        positions = locate_typed(self.header, typed, self.source) if typed else {}
        return {name: self.columns[index] for name, index in positions.items()}

    def __len__(self) -> int:
        return len(self.columns[0].cells)


class TableReader:
    """Iterate over it for blocks; there is at least one. Row 1 is the first under the header.

    The header is the row that names `wanted`. Blocks also hold the columns that `others` names,
    or all columns if it is None.
    """

    def __init__(
        self, path: str, layout: Layout, wanted: Sequence[str], others: Sequence[str] | None
    ) -> None:
        self.path, self.layout, self.others = path, layout, others
        self.wanted = list(dict.fromkeys(wanted))
        self.source = "standard input" if path == "-" else path
        self.format = layout.format or format_of(path)
        self.numbers = NumberReader(layout.decimal)
        if layout.sheet is not None and self.format != "xlsx":
            raise InputError(f"--sheet is for workbooks, but {self.source} is {self.format}")

    def __iter__(self) -> Iterator[Block]:
        first_row = 1
        for table in self._tables():
            size = _rows_per_block(table.num_columns)
            for start in range(0, max(len(table), 1), size):
                rows = table.slice(start, size)
                yield self._block(rows.column_names, map(plain, rows.columns), first_row)
                first_row += len(rows)

    def whole(self) -> Block:
        """All rows at once, but for a last one that only totals the others."""
        blocks = list(self)
        names = blocks[-1].header
        # JSON Lines may bring new keys in any block; they come after the earlier ones.
        cells = [
            join([b.columns[i].cells if i < len(b.columns) else pa.nulls(len(b)) for b in blocks])
            for i in range(len(names))
        ]
        if any(map(_ends_in_total, cells)):
            note(f"Left out row {len(cells[0])} of {self.source}, which holds totals.")
            cells = [column[:-1] for column in cells]
        return self._block(names, cells, 1)

    def without_missing(self, column: Column) -> Column:
        """The column with null for the cells that the user said are missing."""
        if not self.layout.missing:
            return column
        text = pc.utf8_trim_whitespace(as_text(column.cells))
        spellings = frozenset(spelling.strip() for spelling in self.layout.missing)
        missing = flags(among(text, spellings))
        numbers = self.numbers.parse(text)
        named = self.numbers.parse(pa.array(sorted(spellings))).drop_null()
        missing = missing | flags(pc.is_in(numbers, named))  # -999 also stands for -999.0
        return column.blanked(missing)

    def amounts(self, column: Column, role: str, needed: Bools | bool = True) -> Floats:
        """A column of weights or exposures, which the `needed` rows must have."""
        values = self.numbers.read(self.without_missing(column))
        bad = needed & ~((values >= 0) & (values <= MAX_EXPOSURE))
        if bad.any():
            raise column.reject(bad, f"cannot be the {role}, which is a number of 0 or more")
        return values

    def _block(self, names: list[str], cells: Iterable[pa.Array], first_row: int) -> Block:
        positions = locate(names, self.wanted, self.source)
        columns = [
            Column(name.strip(), each, first_row) for name, each in zip(names, cells, strict=True)
        ]
        named = {name: columns[index] for name, index in positions.items()}
        return Block(self.source, names, columns, named)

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
            except (pa.ArrowException, gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as e:
                raise self._unreadable(e) from None

    def _delimited(self, stream: BinaryIO) -> Iterator[pa.Table]:
        pieces = whole_lines(stream, self.layout.encoding, self.source)
        usual = "\t" if self.format.startswith("tsv") else ","
        text = DelimitedText(pieces, self.wanted, self.source, self.layout.delimiter, usual)
        self.numbers.expects_commas = text.delimiter == ";"
        yield from self._without_empty_rows(text)

    def _parquet(self, stream: BinaryIO) -> Iterator[pa.Table]:
        from pyarrow.parquet import ParquetFile

        whole = stream if stream.seekable() else pa.py_buffer(stream.read())
        file = ParquetFile(whole, buffer_size=2**16, pre_buffer=False)
        names = file.schema_arrow.names
        if self.others is not None:
            positions = {
                *locate(names, self.wanted, self.source).values(),
                *locate_typed(names, self.others, self.source).values(),
            }
            names = [names[index] for index in sorted(positions)]
        if file.metadata.num_rows == 0:
            yield file.read(names)
        for batch in file.iter_batches(_rows_per_block(len(names)), None, names, use_threads=False):
            yield pa.Table.from_batches([batch])

    def _json_lines(self, stream: BinaryIO) -> Iterator[pa.Table]:
        keys: dict[str, None] = {}
        rows_read = 0
        for piece in whole_lines(stream, self.layout.encoding, self.source):
            lines = filter(str.strip, piece.replace("\r", "\n").split("\n"))
            rows = [self._json_row(line, rows_read + n) for n, line in enumerate(lines, 1)]
            rows_read += len(rows)
            keys.update(dict.fromkeys(chain.from_iterable(rows)))
            if rows:
                yield self._typed(list(keys), ([row.get(key) for row in rows] for key in keys))
        if not rows_read:
            raise InputError(f"{self.source} is empty")

    def _json_row(self, line: str, number: int) -> dict[str, Any]:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InputError(
                f"row {number} of {self.source} is not a JSON object on one line: {line!r:.80}"
            )
        return row

    def _workbook(self, stream: BinaryIO) -> Iterator[pa.Table]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
            sheet = self._sheet_among(book.sheet_names)
            rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
        except CalamineError as error:
            raise self._unreadable(error) from None
        top = [[spell(cell) or "" for cell in row] for row in rows[:HEADER_WITHIN_ROWS]]
        index = header_row(top, self.wanted, self.source)
        columns = (
            [None if row[position] == "" else row[position] for row in rows[index + 1 :]]
            for position in range(len(top[index]))
        )
        yield from self._without_empty_rows([self._typed(top[index], columns)])

    def _sheet_among(self, sheets: list[str]) -> str:
        sheet = self.layout.sheet
        if sheet is None:
            if len(sheets) > 1:
                note(f"Reading sheet {sheets[0]!r}; --sheet picks one of {listed(sheets)}.")
            return sheets[0]
        if not (found := candidates(sheets, [sheet])[sheet]):
            raise InputError(f"{self.source} has no sheet {sheet!r}; it has {listed(sheets)}")
        return sheets[found[0]]

    def _typed(self, names: list[str], columns: Iterable[list[Any]]) -> pa.Table:
        return pa.table([from_values(values, self.layout.decimal) for values in columns], names)

    def _without_empty_rows(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        skipped = 0
        for table in tables:
            empty = _empty_rows(table)
            skipped += int(empty.sum())
            yield table.filter(pa.array(~empty)) if empty.any() else table
        if skipped:
            note(f"Skipped {counted(skipped, 'empty row')} in {self.source}.")

    def _unreadable(self, error: Exception) -> InputError:
        reason = " ".join(str(error).split())
        return InputError(f"cannot read {self.source} as {self.format}: {reason}")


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


def _ends_in_total(cells: pa.Array) -> bool:
    last = cells[-1].as_py() if cells.type == pa.string() and len(cells) > 2 else None
    return bool(
        last and _TOTALS.fullmatch(last.strip()) and not flags(pc.equal(cells[:-1], last)).any()
    )
