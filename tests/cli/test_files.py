"""However a table is saved, it is read as the same values, or refused with the cause."""

import csv
import gzip
import json
import unicodedata
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calmport.spec.values import as_text as cell_as_text
from calmport_cli.tables import Layout, decoding
from calmport_cli.tables.cells import as_text
from calmport_cli.tables.for_model import read_row, read_rows
from calmport_cli.tables.reading import TableReader
from tests.cli.sample import NAMES, RECORDS, ROWS, as_csv, refusal, succeed, write

CLEAN = as_csv()
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def grouped(gap, mark):
    return lambda value: f"{value:,}".translate({ord(","): gap, ord("."): mark})


EUROPEAN = as_csv(delimiter=";", number=grouped("", ","))
FORMS = {
    "clean": CLEAN,
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": as_csv(number=grouped("", ",")),
    "thousands commas": as_csv(number=grouped(",", ".")),
    "thousands points": as_csv(delimiter=";", number=grouped(".", ",")),
    "thousands spaces": as_csv(delimiter=";", number=grouped("\u202f", ",")),
    "thousands apostrophes": as_csv(number=grouped("'", ".")),
    "exponents": as_csv(number="{:.17E}".format),
    "typographic minus": CLEAN.replace("-", "−"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": as_csv(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("0.125\n", "0.125\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "title over semicolons": "Sales, by city, 2024\nMade: 1 May, 10:00\n\n" + EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + HEADER + "\n" + "  \n,,,,\n,,\n".join(LINES) + "\n\n , ,,,\n",
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "upper case": CLEAN.upper(),
    "underscored names": CLEAN.replace("unit price", "Unit_Price"),
    "reordered": as_csv([row[::-1] for row in ROWS], NAMES[::-1]),
    "extra columns": as_csv([['a "b"\nc', *row, 1, 2] for row in ROWS], ["", *NAMES, "x", "x"]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals row": as_csv([*ROWS, [1e6, "Total", 1e4, None, None]]),
    **{word: as_csv(missing=word) for word in ["N/A", "NaN", "null", "?", "-", "#N/A", "\\N"]},
}


def values(model, path, **layout):
    return read_rows(path, model, Layout(**layout)).X.to_pylist()


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(model, form):
    assert values(model, write("form.csv", FORMS[form])) == RECORDS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(EUROPEAN.encode("cp1252"))),
        ("a.TSV", as_csv(delimiter="\t")),
        ("a.txt", as_csv(delimiter="\t")),
        ("a.jsonl", JSON_LINES),
        ("a.ndjson.gz", gzip.compress(JSON_LINES.encode())),
        ("nan.jsonl", JSON_LINES.replace("null", "NaN").replace("\n", "\r\n\r\n")),
        ("sparse.jsonl", JSON_LINES.replace(', "count": null', "").replace("15.0", '"15"')),
    ],
    ids=lambda value: value[:12],
)
def test_formats_by_name(model, name, content):
    assert values(model, write(name, content)) == RECORDS


@pytest.mark.parametrize("text", [pa.large_string(), pa.dictionary(pa.int32(), pa.string())])
def test_parquet_types(model, text):
    table = pa.Table.from_pylist(RECORDS)
    columns = {
        "unit price": pa.array([Decimal(repr(row[0])) for row in ROWS]),
        "city": table["city"].cast(text),
        "count": table["count"].cast(pa.int16()),
        "grade": table["grade"].cast(pa.float32()),
        "share": table["share"].cast(pa.string()),
        "unused": pa.array([[1]] * len(ROWS)),
    }
    pq.write_table(pa.table(columns), "a.parquet", row_group_size=3)
    assert values(model, "a.parquet") == RECORDS


def test_workbook_with_a_title_and_a_second_sheet(model):
    rows = [["Sales"], [], NAMES, *ROWS[2:4], [], [7, 7, "1,500.5", 1, "n/a"]]
    path = workbook("a.xlsx", notes=[["Read me"]], Sales=rows)
    last = dict(zip(NAMES, [7, "7", 1500.5, 1, None], strict=True))
    assert values(model, path, sheet="sales") == [*RECORDS[2:4], last]
    assert values(model, path) == [*RECORDS[2:4], last]
    assert "lacks columns" in refusal("score", "model.json", path, "--sheet", "notes")
    assert "'notes', 'Sales'" in refusal("score", "model.json", path, "--sheet", "x")


@pytest.mark.parametrize("format", ["csv", "jsonl", "csv.gz", "parquet"])
def test_standard_input(model, format):
    pq.write_table(pa.Table.from_pylist(RECORDS), parquet := pa.BufferOutputStream())
    content = {
        "csv": EUROPEAN.encode("utf-16"),
        "jsonl": JSON_LINES,
        "csv.gz": gzip.compress(CLEAN.encode()),
        "parquet": parquet.getvalue().to_pybytes(),
    }
    piped = succeed("score", "model.json", "-", "--format", format, input=content[format])
    assert piped.stdout == succeed("score", "model.json", "data.csv").stdout


def test_named_encoding_and_delimiter(model):
    write("a.csv", as_csv(delimiter="~").encode("cp850"))
    assert values(model, "a.csv", encoding="cp850", delimiter="~") == RECORDS


def test_first_accent_after_many_pieces(model, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 512)
    write("a.csv", (HEADER + LINES[2] * 100 + BODY).encode("cp1252"))
    assert values(model, "a.csv") == RECORDS[2:3] * 100 + RECORDS
    assert read_row("a.csv", model, Layout(), 102) == RECORDS[1]


def test_json_key_that_first_appears_late(model, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 32)
    write("a.jsonl", '{"a": 1}\n' * 9 + '{"a": 1.5, "b": "x"}\n')
    a, b = TableReader("a.jsonl", Layout(), ["a"], None).whole().columns
    assert (a.cells.to_pylist(), b.cells.to_pylist()) == ([1] * 9 + [1.5], [None] * 9 + ["x"])


@given(
    rows=st.lists(st.lists(st.text('ab é年",\n\r', max_size=6), min_size=2, max_size=2)),
    size=st.integers(16, 64),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_pieces_may_end_anywhere(model, monkeypatch, rows, size, encoding):
    monkeypatch.setattr(decoding, "PIECE_BYTES", size)
    rows = [[first, "1", last] for first, last in rows]
    write("a.csv", as_csv(rows, ["a", "b", "c"], lineterminator="\r\n").encode(encoding))
    columns = TableReader("a.csv", Layout(encoding=encoding), ["a"], None).whole().columns
    assert [*map(list, zip(*(c.cells.to_pylist() for c in columns), strict=True))] == rows


def test_inch_mark_is_not_a_quote(model):
    write("a.csv", HEADER + '1,5" pipe,1,1,1\n2,Köln,1,1,1\n')
    assert [row["city"] for row in values(model, "a.csv")] == ['5" pipe', "Köln"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "\n,,\n", "a.csv is empty"),
        ("a.csv", BODY, "lacks columns 'unit price'"),
        ("a.csv", CLEAN.replace("city", "town"), "lacks column 'city'; its header has"),
        ("a.csv", as_csv([], [*NAMES, "city"]), "'city' appears 2 times"),
        ("a.csv", as_csv([], [*NAMES, "CITY"]).replace("city", "City"), "'City', 'CITY'"),
        ("a.csv", CLEAN + "\n  \n1,Köln,2\n", "row 8 of a.csv has 3 cells, but the header has 5"),
        ("a.csv", CLEAN + "1,a,1,1,1,1\n", "row 8 of a.csv has 6 cells"),
        ("a.csv", CLEAN + '1,"Köln,1,1,1\n' + BODY, "row 8 of a.csv opens a quote"),
        ("a.csv", CLEAN + '1,Köln,1,1,"1\n' + BODY, "row 8 of a.csv opens a quote"),
        ("a.csv", CLEAN + "1,a,many,1,1\n", "row 8, column 'count': 'many' is not a number"),
        ("a.csv", CLEAN + '1,a,"2,5",1,1\n', "taken as '.' (see --decimal)"),
        ("a.csv", HEADER + '"1,234",a,1,1,1\n', "'1,234' is ambiguous"),
        ("a.csv", HEADER.replace(",", ";") + "1.234;a;1;1;1\n", "give --decimal"),
        ("a.csv", bytes(range(256)) * 9, "a.csv"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot read a.csv.gz as csv.gz"),
        ("a.csv.gz", CLEAN, "cannot read a.csv.gz"),
        ("a.parquet", CLEAN, "cannot read a.parquet as parquet"),
        ("a.xlsx", CLEAN, "cannot read a.xlsx as xlsx"),
        ("a.jsonl", "\n", "a.jsonl is empty"),
        ("a.jsonl", JSON_LINES + '{"city": ', "row 8 of a.jsonl is not a JSON object"),
        ("a.json", json.dumps(RECORDS), "row 1 of a.json is not a JSON object"),
        ("a.jsonl", JSON_LINES.replace("15.0", "[1]"), "row 2, column 'count'"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(model, name, content, message):
    assert message in refusal("score", "model.json", write(name, content))


def test_mixed_encodings_are_refused(model, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 512)
    write("a.csv", (CLEAN + BODY * 3).encode() + BODY.encode("cp1252"))
    assert "--encoding" in refusal("score", "model.json", "a.csv")


@pytest.mark.parametrize("start", ["", '"\n'])
def test_endless_row_is_refused(model, start):
    filler = ("x" * 1023 + ("\n" if start else "x")) * 22_000
    assert "16 MB" in refusal("score", "model.json", write("a.csv", CLEAN + start + filler))


@pytest.mark.parametrize(("mark", "value"), [(".", 1234), (",", 1.234)])
def test_decimal_option_settles_it(model, mark, value):
    write("a.csv", HEADER + '"1,234",a,1,1,1\n')
    assert values(model, "a.csv", decimal=mark)[0]["unit price"] == value


@given(numbers=st.lists(st.floats(allow_nan=False), min_size=1), mark=st.sampled_from(".,"))
def test_every_double_is_read_exactly(model, numbers, mark):
    spelling = grouped("," if mark == "." else ".", mark)
    write("a.csv", as_csv([[x, "a", 0.5, 0.0, 0.25] for x in numbers], number=spelling))
    assert [row["unit price"] for row in values(model, "a.csv")] == numbers


def test_kinds_come_from_the_model(model):
    write("a.csv", HEADER + ",007,NA,TRUE,None\n,7,,false,\n")
    assert [list(row.values()) for row in values(model, "a.csv")] == [
        [None, "007", None, 1, None],
        [None, "7", None, 0, None],
    ]


def test_a_spelling_of_missing_that_the_user_names(model):
    write("a.csv", HEADER + "-999.0,NA,-999,1,-9990\n")
    row = values(model, "a.csv", missing=("-999", "NA"))[0]
    assert list(row.values()) == [None, None, None, 1, -9990]


@given(st.lists(st.none() | st.floats() | st.floats(-2e9, 2e9) | st.floats(0, 2e-3)))
def test_typed_numbers_are_spelled_as_the_runtime_spells_levels(numbers):
    expected = [cell_as_text(number, "x") for number in numbers]
    assert as_text(pa.array(numbers, pa.float64())).to_pylist() == expected
