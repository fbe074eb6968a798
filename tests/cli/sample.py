"""A small table, a model that takes it, and ways to run the command."""

import csv
import io
import sys

from click.testing import CliRunner

from calmport_cli.group import calmport
from tests.random_models import random_model

COMMAND = [sys.executable, "-m", "calmport_cli"]
NAMES = ["unit price", "city", "count", "grade", "share"]
CITIES = ("007", "Köln", "NA", "New York", "None", "São Paulo")
ROWS = [
    [1234.5, "São Paulo", 12000.0, 0.0, 0.25],
    [-99.25, "Köln", 15.0, 1.0, 0.30000000000000004],
    [2500.75, "New York", None, 2.5, 0.125],
    [1234567.5, "NA", 1500.0, 1.0, 1.5],
    [0.5, "007", 3.0, None, 1.0],
    [7.0, "None", -2.0, 0.0, 2.0],
    [1.0, None, 0.0, 0.0, -1.0],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def sample_model(**settings):
    return random_model(3, names=NAMES, words=CITIES, **settings)


def as_csv(rows=ROWS, names=NAMES, number=repr, missing="", **dialect):
    def cell(value):
        return missing if value is None else number(value) if isinstance(value, float) else value

    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerows([names, *([cell(value) for value in row] for row in rows)])
    return text.getvalue()


def write(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def invoke(*arguments, input=None):
    return CliRunner().invoke(calmport, [*map(str, arguments)], input, catch_exceptions=False)


def succeed(*arguments, input=None):
    result = invoke(*arguments, input=input)
    assert result.exit_code == 0, result.output
    return result


def refusal(*arguments, input=None):
    """The one line that a command fails with."""
    result = invoke(*arguments, input=input)
    assert result.exit_code != 0, result.output
    line = result.stderr.splitlines()[-1]
    assert line.startswith("Error: "), result.stderr
    return line


def records(result):
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline="")))
