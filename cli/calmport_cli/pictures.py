"""The options that ask a command for a plot, and writing that plot to a file."""

import os
from typing import TYPE_CHECKING

import click

from calmport.atomic import replacing
from calmport_cli.options import OUTPUT_FILE
from calmport_templates.charts.theme import THEMES

if TYPE_CHECKING:
    from calmport_templates.plots import Drawing

FORMATS = ("png", "svg", "pdf")
DOTS_PER_INCH = 150


def _format_of(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _check_format(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    if path is not None and _format_of(path) not in FORMATS:
        raise click.BadParameter(f"{path} must end in .png, .svg or .pdf")
    return path


plot_option = click.option(
    "--plot",
    "plot_path",
    type=OUTPUT_FILE,
    callback=_check_format,
    help="Also draw it, to a .png, .svg or .pdf file.",
)
theme_option = click.option(
    "--theme",
    type=click.Choice(list(THEMES)),
    default="light",
    show_default=True,
    help="The colours of the plot.",
)


def draw_off_screen() -> None:
    """Call before plotting, so that no window system is looked for."""
    import matplotlib

    matplotlib.use("agg")


def save_picture(drawing: Drawing | None, path: str) -> None:
    import matplotlib.pyplot as plt

    if drawing is not None:
        with replacing(path) as file:
            drawing[0].savefig(file, format=_format_of(path), dpi=DOTS_PER_INCH, facecolor="auto")
        plt.close(drawing[0])
