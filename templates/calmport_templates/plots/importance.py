"""Features by importance, as bars cut by region."""

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from calmport import Model, views
from calmport.views.prediction import check_max_features
from calmport.views.spelling import counted, decimals_for, fixed, listed, visible
from calmport.views.units import unit_of
from calmport_templates.plots.sheet import (
    BODY,
    MARGIN,
    SMALL,
    Drawing,
    Sheet,
    fitted,
    heading_height,
    inches,
    mark,
    styled,
)
from calmport_templates.theme import Theme, as_theme
from calmport_templates.ticks import number_ticks

BARS, LONGEST_NAME, ROW = 7.0, 3.0, 0.36  # inches
HEADROOM = 1.13  # for the figure after the longest bar


def plot_importance(
    model: Model,
    *,
    max_features: int = 15,
    theme: Theme | str | None = None,
    show_plot: bool = True,
) -> Drawing | None:
    """Each feature's mean |contribution| over the training rows, one segment per region."""
    check_max_features(max_features)
    order = views.by_importance(model)
    effects = [views.effect(model, index) for index in order[:max_features]]
    notes = ["How far each feature moves the score from the baseline, on an average training row."]
    if any(effect.depends_on for effect in effects):
        notes.append("A bar has one segment per region, in the colour of that region's curve.")
    if hidden := len(order) - len(effects):
        notes.append(f"Not shown: {counted(hidden, 'less important feature')}.")

    colours = as_theme(theme)
    with styled(colours):
        names = [fitted(effect.name, LONGEST_NAME, BODY) for effect in effects]
        left = MARGIN + max(inches(name, BODY) for name in names) + 0.1
        top, height = heading_height(len(notes)), ROW * len(effects)
        sheet = Sheet(left + BARS + MARGIN, top + height + 0.65, colours)
        sheet.heading(f"What matters for {visible(model.training.target)}", *notes)
        axes = sheet.axes(left, top, BARS, height)
        reach = HEADROOM * effects[0].importance or 1.0
        decimals = decimals_for([effects[0].importance], 3)
        for row, effect in enumerate(effects):
            _bar(axes, row, effect, BARS / reach, colours)
            _caption(axes, row, effect, decimals, BARS * (1 - effect.importance / reach), colours)
        mark(axes.xaxis, number_ticks((0, reach)))
        mark(axes.yaxis, list(enumerate(names)), size=BODY, color=colours.ink)
        axes.set(xlim=(0, reach), ylim=(len(effects) - 0.5, -0.5))
        unit = fitted(f"mean |contribution|, in {unit_of(model)}", BARS, SMALL)
        axes.set_xlabel(unit, size=SMALL, color=colours.muted)
        sheet.grid(axes.xaxis)
    return sheet.finish(axes, show_plot)


def _bar(axes: Axes, row: int, effect: views.Effect, inches_per_unit: float, theme: Theme) -> None:
    start = 0.0
    for number, region in enumerate(effect.regions):
        colour, size = theme.colour(number), region.importance
        axes.barh(row, size, 0.7, start, color=colour, edgecolor=theme.background, linewidth=1)
        rule = visible(region.rule, 120)
        if effect.depends_on and inches(rule, SMALL - 1) < size * inches_per_unit - 0.08:
            red, green, blue = to_rgb(colour)
            ink = "black" if 0.3 * red + 0.59 * green + 0.11 * blue > 0.5 else "white"
            centre = start + size / 2
            axes.text(centre, row, rule, size=SMALL - 1, color=ink, ha="center", va="center")
        start += size


def _caption(
    axes: Axes, row: int, effect: views.Effect, decimals: int, room: float, theme: Theme
) -> None:
    caption = fixed(effect.importance, decimals)
    spare = room - inches(caption, SMALL) - 0.2
    if effect.depends_on and spare > 1.2:
        causes = listed(visible(name, 30) for name in effect.depends_on)
        caption += "   " + fitted(f"regions by {causes}", spare, SMALL)
    axes.annotate(
        caption,
        (effect.importance, row),
        (4, 0),
        textcoords="offset points",
        va="center",
        size=SMALL,
        color=theme.muted,
    )
