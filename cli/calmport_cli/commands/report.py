"""calmport report: the one-file HTML report."""

import click

from calmport import load
from calmport.atomic import write_text
from calmport_cli.options import (
    DATA_FILE,
    OUTPUT_FILE,
    layout_options,
    model_argument,
    refuse_overwriting,
)
from calmport_cli.tables import Layout


@click.command()
@model_argument
@click.option(
    "--data",
    "data_path",
    type=DATA_FILE,
    help="Labelled rows to check the model on. The report holds summaries of them, never a row.",
)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The HTML file to write.")
@layout_options
def command(model_path: str, data_path: str | None, output: str, layout: Layout) -> None:
    """Write one HTML page that shows a model, works offline and can be mailed."""
    from calmport_templates.report import render_report

    refuse_overwriting(output, model_path, data_path)
    model = load(model_path)
    if data_path is None:
        page = render_report(model)
    else:
        from calmport_cli.tables.for_model import read_rows

        rows = read_rows(data_path, model, layout, labelled=True)
        page = render_report(model, rows.X, rows.y)
    write_text(output, page)
    click.echo(f"Wrote {click.format_filename(output)}", err=True)
