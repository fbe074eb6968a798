import sys
from pathlib import Path
from typing import Any

import click

import calmport
from calmport_cli import options
from calmport_cli.messages import note

_TARGETS = ["python", "javascript", "c", "java", "sql"]
_DIALECTS = ["duckdb", "postgres", "sqlite", "spark"]


@click.command(short_help="Write a standalone scorer in another language.")
@options.model_argument
@click.option(
    "--to",
    "target",
    type=click.Choice(_TARGETS, case_sensitive=False),
    help="The language.  [default: from the name of the output file]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    default="-",
    help="The scorer's file. A C header or TypeScript declarations are written beside it.  "
    "[default: standard output]",
)
@click.option(
    "--name",
    help="C: the prefix. Java: the class.  [default: the file's name]  SQL: a view to create.",
)
@click.option("--package", help="Java: the package.")
@click.option(
    "--dialect", type=click.Choice(_DIALECTS, case_sensitive=False), help="SQL: the engine."
)
@click.option("--table", help="SQL: the table to score, such as shop.orders.  [default: data]")
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="SQL: the share of rows that intervals or sets may miss.  [default: the trained one]",
)
@click.option("--ledger", is_flag=True, help="SQL: add each feature's contribution and rule.")
@options.columns_option("--keep", "SQL: copy this column to the output, in place of the inputs.")
def command(model_path: str, target: str | None, output: str, **settings: Any) -> None:
    """Write source code that needs nothing else and scores exactly as MODEL does.

    It gives predictions, ledgers, and intervals or sets. `calmport verify` proves it.
    """
    from calmport_templates.scorers import export, files_of, generate
    from calmport_templates.scorers.targets import TARGETS

    suffix = Path(output).suffix.lower()
    implied = next((name for name, each in TARGETS.items() if suffix in each.suffixes), None)
    target = target or implied
    if target is None:
        raise click.UsageError(f"say which language with --to: {', '.join(_TARGETS)}")
    if implied not in (None, target):
        raise click.UsageError(f"{output} is a name for {implied}, but --to says {target}")
    if target == "sql" and settings["dialect"] is None:
        raise click.UsageError(f"say which engine with --dialect: {', '.join(_DIALECTS)}")
    settings = {key: value for key, value in settings.items() if value not in (None, False, ())}
    for key in settings:
        if key not in TARGETS[target].options:
            raise click.UsageError(f"--{key} does not apply to {target}")

    for path in files_of(target, output):
        options.refuse_overwriting(str(path), model_path)
    model = calmport.load(model_path)
    if output == "-":
        sys.stdout.buffer.write(generate(model, target, **settings).encode())
    else:
        note(f"Wrote {' and '.join(map(str, export(model, target, output, **settings)))}")
