import sys

import click

import calmport
from calmport import InputError
from calmport_cli import options
from calmport_cli.tables import OUTPUT_FORMATS, Layout, format_of


@click.command(short_help="Predict for every row of a table.")
@options.model_argument
@options.data_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    default="-",
    help="A .csv, .tsv, .parquet or .jsonl file.  [default: CSV on standard output]",
)
@click.option(
    "--output-format",
    type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
    metavar="FORMAT",
    help=f"The output's format, if its name does not say: {', '.join(OUTPUT_FORMATS)}.",
)
@options.alpha_option
@options.columns_option("--keep", "Copy these columns of DATA to the output.")
@click.option("--ledger", is_flag=True, help="Add the baseline and each feature's contribution.")
@click.option(
    "--reasons",
    type=click.IntRange(min=1),
    metavar="N",
    help="Add the N features that pushed each row furthest, with their values and rules.",
)
@click.option(
    "--direction",
    type=click.Choice(["up", "down"]),
    help="Which way the reasons push; up is toward the positive class, or toward the predicted "
    "one of many and away from its rival.  [default: up]",
)
@options.class_option("that the ledger and the reasons are about.  [default: the predicted one]")
@click.option("--native", is_flag=True, help="Compile the model with the system's C compiler.")
@options.layout_options
def command(
    model_path: str,
    data_path: str,
    output: str,
    output_format: str | None,
    alpha: float | None,
    keep: tuple[str, ...],
    ledger: bool,
    reasons: int | None,
    direction: str | None,
    for_class: str | None,
    native: bool,
    layout: Layout,
) -> None:
    """Predict for every row of DATA, with intervals or sets if MODEL has them.

    DATA is a CSV, TSV, Parquet, JSON Lines or Excel file, or - for standard input.
    """
    from calmport_cli.results import Results
    from calmport_cli.scoring import ScoredTables, with_progress
    from calmport_cli.tables.for_model import ModelReader
    from calmport_cli.tables.writing import write_tables

    if direction and not reasons:
        raise click.UsageError("--direction needs --reasons")
    if for_class is not None and not (ledger or reasons):
        raise click.UsageError("--for-class needs --ledger or --reasons")
    output_format = output_format or format_of(output)
    if output_format not in OUTPUT_FORMATS:
        raise InputError(f"cannot write {output_format}; write CSV, Parquet or JSON Lines")
    options.refuse_overwriting(output, model_path, data_path)
    model = calmport.load(model_path)
    if alpha is not None and model.calibration is None:
        raise InputError("--alpha needs a model with intervals or sets, and this one has none")
    model.output.find_class(for_class)
    if native:
        from calmport_templates import compile_native

        model = compile_native(model)
    results = Results(model, alpha, ledger, reasons or 0, direction or "up", for_class)
    tables = ScoredTables(ModelReader(data_path, model, layout, others=keep), results, keep)
    rows_on_screen = output == "-" and sys.stdout.isatty()
    write_tables(with_progress(tables, not rows_on_screen), output, output_format)
    tables.print_notes()
