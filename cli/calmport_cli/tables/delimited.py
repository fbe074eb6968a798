"""CSV and TSV text as tables of text cells. Arrow parses it, and CleverCSV finds the delimiter."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.csv

from calmport import InputError
from calmport.formatting import counted
from calmport_cli.tables.decoding import MAX_ROW_CHARACTERS, ROW_LIMIT
from calmport_cli.tables.names import HEADER_WITHIN_ROWS, count_named, header_row

_SNIFFED_CHARACTERS = 20_000
# Arrow takes an open quote to run to the end of its input. A row put after each piece shows
# whether that happened: if this text is not read as a cell, the piece ended inside quotes.
_END_MARK = "\x1e"


class DelimitedText:
    """An iterable of tables, at least one, that hold the rows under the header."""

    def __init__(
        self,
        pieces: Iterator[str],
        wanted: Sequence[str],
        source: str,
        given: str | None,
        usual: str,
    ) -> None:
        self.source = source
        self.rows_read = 0
        start = next(pieces, "")
        lines = list(islice(io.StringIO(start, newline=""), HEADER_WITHIN_ROWS + len(wanted)))
        self.delimiter = given or usual
        rows, ends = self._records(lines)
        if given is None and not (rows and count_named(rows[0], wanted) == len(set(wanted))):
            self.delimiter = _sniff("".join(lines)) or usual
            rows, ends = self._records(lines)
        index = header_row(rows, wanted, source)
        self.names = rows[index]
        self.pieces = chain([start[sum(map(len, lines[: ends[index]])) :]], pieces)

    def __iter__(self) -> Iterator[pa.Table]:
        text = ""
        for piece in self.pieces:
            text += piece
            table, closed = self._parse(text)
            if closed:
                self.rows_read += len(table)
                text = ""
                yield table
            elif len(text) > MAX_ROW_CHARACTERS:
                break
        if text:
            raise InputError(
                f"row {self.rows_read + len(table) + 1} of {self.source} opens a quote that is "
                f"not closed ({ROW_LIMIT})"
            )

    def _records(self, lines: list[str]) -> tuple[list[list[str]], list[int]]:
        """The rows in `lines`, and how many lines have been read at the end of each."""
        csv.field_size_limit(MAX_ROW_CHARACTERS)
        reader = csv.reader((line.replace("\0", " ") for line in lines), delimiter=self.delimiter)
        try:
            records = [(row, reader.line_num) for row in islice(reader, HEADER_WITHIN_ROWS)]
        except csv.Error as error:
            raise InputError(f"the first rows of {self.source} are not CSV: {error}") from None
        return [row for row, _ in records], [end for _, end in records]

    def _parse(self, text: str) -> tuple[pa.Table, bool]:
        """The complete rows in `text`, and whether it ends outside quotes."""
        blank: list[pyarrow.csv.InvalidRow] = []
        ragged: list[pyarrow.csv.InvalidRow] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            if not row.text.replace(self.delimiter, "").strip():
                blank.append(row)
            elif not ragged:
                ragged.append(row._replace(number=row.number - len(blank)))
            return "skip"

        data = (text + _END_MARK + self.delimiter * (len(self.names) - 1)).encode()
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=self.names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(self.names, pa.string())
            ),
        )
        if ragged and _END_MARK in ragged[0].text:
            return table, False
        if ragged:
            row = ragged[0]
            cells = counted(row.actual_columns, "cell")
            raise InputError(
                f"row {self.rows_read + row.number} of {self.source} has {cells}, but the header "
                f"has {row.expected_columns}: {row.text!r:.80}. Mend the row or, if "
                f"{self.delimiter!r} is not what separates cells, give --delimiter"
            )
        return table.slice(0, len(table) - 1), table.column(0)[-1].as_py() == _END_MARK


def _sniff(text: str) -> str | None:
    import clevercsv

    sample = text[:_SNIFFED_CHARACTERS].replace("\0", " ")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|")
    return dialect.delimiter if dialect else None
