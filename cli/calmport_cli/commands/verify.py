from collections.abc import Iterable, Mapping
from typing import Any

import click

import calmport
from calmport_cli import options
from calmport_cli.tables import Layout


@click.command(short_help="Prove that an exported scorer equals the model.")
@options.model_argument
@click.argument("scorer_path", metavar="[SCORER]", type=click.Path(exists=True), required=False)
@click.option("--data", "data_path", type=options.DATA_FILE, help="Also try this table's rows.")
@options.layout_options
def command(
    model_path: str, scorer_path: str | None, data_path: str | None, layout: Layout
) -> None:
    """Run SCORER with its real toolchain, and compare each answer with MODEL's.

    The rows are derived from the model: every cut and threshold with its neighbouring doubles,
    every region, and missing and unseen values. Any difference gives exit status 1. SCORER is
    run as code, so verify only a file that you would run. With no SCORER, MODEL is checked alone.
    """
    from calmport.views.text import show
    from calmport_templates import verify

    model = calmport.load(model_path)
    rows: Iterable[Mapping[str, Any]] = ()
    if data_path is not None:
        from calmport_cli.tables.for_model import read_rows

        parts = read_rows(data_path, model, layout).X.to_batches(10_000)
        rows = (row for part in parts for row in part.to_pylist())
    verdict = verify(model, scorer_path, rows)
    show(f"model {model.content_hash}\n{verdict}")
    if not verdict.ok:
        raise SystemExit(1)
