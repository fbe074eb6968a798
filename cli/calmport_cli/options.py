"""Arguments and options that several commands share."""

import functools
import json
import os
import stat
import sys
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TextIO

import click

from calmport import InputError
from calmport_cli.tables import INPUT_FORMATS, Layout

INPUT_FILE = click.Path(exists=True, dir_okay=False)
DATA_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
OUTPUT_FILE = click.Path(dir_okay=False, readable=False)
ALPHA = click.FloatRange(0, 1, min_open=True, max_open=True)

model_argument = click.argument("model_path", metavar="MODEL", type=INPUT_FILE)
data_argument = click.argument("data_path", metavar="DATA", type=DATA_FILE)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
alpha_option = click.option(
    "--alpha",
    type=ALPHA,
    help="The share of rows that intervals or sets may miss.  [default: the trained one]",
)


def columns_option(name: str, help: str) -> Callable[[Any], Any]:
    """An option that names columns, one at a time or with commas between them."""
    return click.option(name, multiple=True, metavar="COL,...", help=help)


def _delimiter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n'):
        raise click.BadParameter("give one ASCII character other than a quote, or 'tab'")
    return value


def _encoding(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    try:
        "a".encode(value or "ascii")
    except LookupError:
        raise click.BadParameter(f"{value!r} is not a known text encoding") from None
    return value


_LAYOUT_OPTIONS = [
    click.option(
        "--format",
        type=click.Choice(INPUT_FORMATS, case_sensitive=False),
        metavar="FORMAT",
        help=f"The data's format, if its name does not say: {', '.join(INPUT_FORMATS)}.",
    ),
    click.option(
        "--delimiter", callback=_delimiter, metavar="CHAR", help="What separates cells, or 'tab'."
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark of numbers in text."
    ),
    click.option("--encoding", callback=_encoding, help="The data's encoding, such as shift_jis."),
    click.option("--sheet", help="The workbook's sheet.  [default: the first with the columns]"),
    click.option(
        "--missing", multiple=True, help="One more spelling of a missing value, such as -999."
    ),
]


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how DATA is written; the command gets them as one `layout`."""

    @functools.wraps(command)
    def with_layout(**arguments: Any) -> None:
        layout = Layout(**{field.name: arguments.pop(field.name) for field in fields(Layout)})
        command(layout=layout, **arguments)

    decorated: Callable[..., None] = with_layout
    for option in reversed(_LAYOUT_OPTIONS):
        decorated = option(decorated)
    return decorated


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    """Stop if `output` is one of `inputs` under any name. None is no file, and "-" a stream."""
    written = _identity(output, sys.stdout)
    if written is not None and any(_identity(path, sys.stdin) == written for path in inputs):
        name = "standard output" if output == "-" else output
        raise InputError(f"{name} is also an input; write the output to another file")


def _identity(path: str | None, stream: TextIO) -> tuple[int, int] | None:
    """What tells a regular file from all others."""
    try:
        status = os.fstat(stream.fileno()) if path == "-" else os.stat(path or "")
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def print_result(result: Any, as_json: bool) -> None:
    """Print something that has `to_dict` and `__str__`."""
    from calmport.views.text import show

    show(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result))


def class_option[F: Callable[..., Any]](purpose: str) -> Callable[[F], F]:
    return click.option("--for-class", metavar="LABEL", help=f"Of many classes, the one {purpose}")
