"""calmport show: the model card."""

import json

import click

from calmport import load, views
from calmport.views import text
from calmport_cli.options import class_option, json_option, model_argument, refuse_overwriting
from calmport_cli.pictures import draw_off_screen, plot_option, save_picture, theme_option


@click.command()
@model_argument
@click.option(
    "--max-features",
    type=click.IntRange(min=1),
    help="Features to list or draw.  [default: 20 lines, 12 panels, 15 bars]",
)
@json_option
@plot_option
@click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="NAME",
    help="Plot this feature's curves; may be repeated.  [default: the most important]",
)
@click.option("--importance", is_flag=True, help="Plot the importances instead of the curves.")
@class_option("whose curves stand out in the plot.")
@theme_option
def command(
    model_path: str,
    max_features: int | None,
    as_json: bool,
    plot_path: str | None,
    features: tuple[str, ...],
    importance: bool,
    for_class: str | None,
    theme: str,
) -> None:
    """Print a model's card: its size, its features, its rules and how well it predicts."""
    if (features or importance) and plot_path is None:
        raise click.UsageError("--feature and --importance choose a plot; add --plot FILE")
    if features and importance:
        raise click.UsageError("--feature chooses curves, so it can't go with --importance")
    if for_class is not None and (importance or plot_path is None):
        raise click.UsageError("--for-class needs --plot FILE, without --importance")
    refuse_overwriting(plot_path, model_path)
    model = load(model_path)
    if plot_path is not None:
        draw_off_screen()
        from calmport_templates.plots import plot_curves, plot_importance

        if importance:
            drawing = plot_importance(
                model, max_features=max_features or 15, theme=theme, show_plot=False
            )
        else:
            chosen = features[0] if len(features) == 1 else features or None
            drawing = plot_curves(
                model,
                chosen,
                for_class=for_class,
                max_features=max_features or 12,
                theme=theme,
                show_plot=False,
            )
        save_picture(drawing, plot_path)
    if as_json:
        card = views.card(model).to_dict() | {"content_hash": model.content_hash}
        click.echo(json.dumps(card, indent=2, allow_nan=False))
    else:
        text.show(text.model_card(model, max_features=max_features or 20))
