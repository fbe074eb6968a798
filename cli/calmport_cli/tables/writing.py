"""Blocks of rows written as CSV, Parquet or JSON Lines. A file is replaced whole or not at all."""

import gzip
import json
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from calmport import InputError
from calmport.atomic import replacing
from calmport.formatting import counted
from calmport_cli.messages import note
from calmport_cli.tables.cells import as_text, flags, plain
from calmport_cli.tables.numerals import is_numeral
from calmport_templates.spreadsheets import FORMULA, TEXT_MARK

# A spreadsheet may split an unquoted cell at any of these, and so start a new cell with "=".
_NEEDS_QUOTES = '[,;\t"\r\n]'


def write_tables(tables: Iterable[pa.Table], path: str, format: str) -> None:
    """Write at least one table, all with the same columns, to a file or to "-"."""
    kind = format.removesuffix(".gz")
    try:
        with ExitStack() as stack:
            stream = sys.stdout.buffer if path == "-" else stack.enter_context(replacing(path))
            if kind != format:
                packed = gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0)
                stream = cast(BinaryIO, stack.enter_context(packed))
            if kind == "parquet":
                _write_parquet(tables, stream)
            elif kind == "jsonl":
                _write_json_lines(tables, stream)
            else:
                _write_delimited(tables, stream, "\t" if kind == "tsv" else ",")
    except OSError as error:
        if error.filename is None and error.errno and path != "-":
            error.filename = path
        raise


def _write_delimited(tables: Iterable[pa.Table], stream: BinaryIO, delimiter: str) -> None:
    altered = 0
    for number, table in enumerate(tables):
        if number == 0:
            header = pa.table([[name] for name in table.column_names], table.column_names)
            altered += _write_rows(header, stream, delimiter)
        altered += _write_rows(table, stream, delimiter)
        stream.flush()
    if altered:
        note(
            f"Put ' before {counted(altered, 'cell')} that a spreadsheet would run as a formula. "
            "Parquet and JSON Lines keep text exact."
        )


def _write_rows(table: pa.Table, stream: BinaryIO, delimiter: str) -> int:
    """Returns how many cells had to be altered."""
    columns, altered, quoted = [], 0, False
    for cells in map(plain, table.columns):
        if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
            encoded = as_text(cells).dictionary_encode()
            text = encoded.dictionary
            risky = flags(pc.match_substring_regex(text, FORMULA))
            if risky.any():
                formulas = pa.array(risky & ~is_numeral(pc.utf8_trim(text, " ")))
                altered += formulas.take(encoded.indices).true_count
                text = pc.if_else(formulas, pc.binary_join_element_wise(TEXT_MARK, text, ""), text)
            quoted = quoted or pc.match_substring_regex(text, _NEEDS_QUOTES).true_count > 0
            cells = text.take(encoded.indices)
        columns.append(cells)
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
    )
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, table.column_names), text, options)
    _write_all(stream, text.getvalue())
    return altered


def _write_all(stream: BinaryIO, data: Any) -> None:
    # Unbuffered standard output takes only part of a write when the disk fills up.
    rest = memoryview(data)
    while rest:
        rest = rest[stream.write(rest) :]


def _write_json_lines(tables: Iterable[pa.Table], stream: BinaryIO) -> None:
    for table in tables:
        parts: list[Any] = []
        for name, cells in zip(table.column_names, table.columns, strict=True):
            parts += [f"{', ' if parts else '{'}{_json(name)}: ", _json_values(plain(cells))]
        lines = pc.binary_join_element_wise(*parts, "}\n", "")
        _write_all(stream, "".join(lines.to_pylist()).encode())
        stream.flush()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _json_values(cells: pa.Array) -> pa.Array:
    """Each cell as JSON text. JSON has no infinity, so an infinite bound is null."""
    if pa.types.is_floating(cells.type):
        text = pc.if_else(pc.is_finite(cells), cells.cast(pa.float64()).cast(pa.string()), "null")
    elif pa.types.is_nested(cells.type):
        text = as_text(cells)
    elif cells.type == pa.bool_() or pa.types.is_integer(cells.type):
        text = cells.cast(pa.string())
    else:
        encoded = as_text(cells).dictionary_encode()
        text = pa.array(map(_json, encoded.dictionary.to_pylist()), pa.string())
        text = text.take(encoded.indices)
    return text.fill_null("null")


def _write_parquet(tables: Iterable[pa.Table], stream: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    rest = iter(tables)
    first = next(rest)
    schema = pa.schema(
        field.with_type(pa.string()) if field.type == pa.null() else field for field in first.schema
    )
    text = [field.name for field in schema if field.type == pa.string()]
    writer = ParquetWriter(stream, schema, use_dictionary=text)
    try:
        writer.write_table(first.cast(schema))
        for table in rest:
            writer.write_table(_conformed(table, schema))
    except BaseException:
        with suppress(OSError):
            writer.close()
        raise
    writer.close()


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """JSON Lines may change a kept column's type halfway, which Parquet cannot."""
    for cells, field in zip(table.columns, schema, strict=True):
        widened = cells.type in (pa.null(), field.type) or field.type == pa.string()
        if not widened and (cells.type, field.type) != (pa.int64(), pa.float64()):
            raise InputError(
                f"column {field.name!r} changes from {field.type} to {cells.type}, which Parquet "
                "cannot hold; write CSV or JSON Lines"
            )
    return table.cast(schema)
