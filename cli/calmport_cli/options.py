"""Arguments and options that several commands share."""

import functools
import os
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from calmport import InputError
from calmport_cli.tables import Layout

INPUT_FILE = click.Path(exists=True, dir_okay=False)
DATA_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
OUTPUT_FILE = click.Path(dir_okay=False, readable=False)

model_argument = click.argument("model_path", metavar="MODEL", type=INPUT_FILE)
data_argument = click.argument("data_path", metavar="DATA", type=DATA_FILE)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
alpha_option = click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of rows that intervals or sets may miss.  [default: the trained one]",
)

_LAYOUT_OPTIONS = [
    click.option("--decimal", type=click.Choice([".", ","]), help="DATA's decimal mark."),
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
    """Stop if `output` is one of `inputs` under any name. None stands for no file."""
    for path in inputs:
        if output and path and os.path.isfile(output) and os.path.isfile(path):
            if os.path.samefile(output, path):
                raise InputError(f"{output} is also an input; write the output to another file")
