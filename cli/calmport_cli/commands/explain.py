"""calmport explain: one row's ledger."""

import json

import click

from calmport import load
from calmport.views import text
from calmport.views.prediction import widening
from calmport_cli.options import (
    alpha_option,
    class_option,
    data_argument,
    json_option,
    layout_options,
    model_argument,
    refuse_overwriting,
)
from calmport_cli.pictures import draw_off_screen, plot_option, save_picture, theme_option
from calmport_cli.tables import Layout


@click.command()
@model_argument
@data_argument
@click.option(
    "--row",
    "number",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="Which row; the first under the header is 1.",
)
@alpha_option
@class_option("to explain.  [default: the predicted one]")
@click.option(
    "--max-features",
    type=click.IntRange(min=1),
    default=20,
    show_default=True,
    help="Lines or bars to show; the rest are summed in one. JSON has them all.",
)
@json_option
@plot_option
@theme_option
@layout_options
def command(
    model_path: str,
    data_path: str,
    number: int,
    alpha: float | None,
    for_class: str | None,
    max_features: int,
    as_json: bool,
    plot_path: str | None,
    theme: str,
    layout: Layout,
) -> None:
    """Print why one row of DATA gets its prediction, line by line."""
    from calmport_cli.tables.for_model import read_row

    refuse_overwriting(plot_path, model_path, data_path)
    model = load(model_path)
    row = read_row(data_path, model, layout, number)
    if plot_path is not None:
        draw_off_screen()
        from calmport_templates.plots import plot_prediction

        drawing = plot_prediction(
            model,
            row,
            alpha=alpha,
            for_class=for_class,
            max_features=max_features,
            theme=theme,
            show_plot=False,
        )
        save_picture(drawing, plot_path)
    if as_json:
        ledger = model.ledger(row, alpha, for_class=for_class).to_dict()
        if widths := widening(model, row):
            ledger["scale_contributions"] = dict(zip(model.feature_names, widths, strict=True))
        click.echo(json.dumps(ledger, indent=2, allow_nan=False))
    else:
        text.show(text.prediction_text(model, row, alpha, max_features, for_class))
