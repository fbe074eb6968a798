import click

import calmport
from calmport.tables.batch import describe_unfamiliar
from calmport_cli import options
from calmport_cli.messages import note
from calmport_cli.tables import Layout


@click.command(short_help="Measure error and coverage on labelled rows.")
@options.model_argument
@options.data_argument
@options.columns_option("--by", "Also give the figures for each group of these columns.")
@click.option("--target", metavar="COL", help="The true values.  [default: as in training]")
@click.option("--weight", metavar="COL", help="How much each row counts toward the error.")
@options.alpha_option
@options.json_option
@options.layout_options
def command(
    model_path: str,
    data_path: str,
    by: tuple[str, ...],
    target: str | None,
    weight: str | None,
    alpha: float | None,
    as_json: bool,
    layout: Layout,
) -> None:
    """Measure the error, coverage and width of MODEL on the labelled rows of DATA.

    The figures are given overall, by fifth of the prediction, by class and by any --by column.
    """
    from calmport_cli.tables.for_model import read_rows

    model = calmport.load(model_path)
    rows = read_rows(data_path, model, layout, labelled=True, target=target, by=by, weight=weight)
    batch = model.read(rows.X)
    evaluation = calmport.evaluate(
        model, batch, rows.y, alpha=alpha, by=rows.by, weights=rows.weights
    )
    for line in describe_unfamiliar(batch.unfamiliar()):
        note(line)
    options.print_result(evaluation, as_json)
