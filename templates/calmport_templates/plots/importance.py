"""Features by importance, as bars cut by region."""

from matplotlib.axes import Axes

from calmport import Model, views
from calmport.formatting import counted, decimals_for, fixed, listed, visible
from calmport.views.prediction import check_max_features
from calmport_templates.charts.theme import Theme, as_theme
from calmport_templates.charts.ticks import number_ticks
from calmport_templates.plots.class_key import ClassKey
from calmport_templates.plots.sheet import (
    BODY,
    MARGIN,
    SMALL,
    Drawing,
    Sheet,
    beside,
    fitted,
    heading_height,
    inches,
    mark,
    no_effect_note,
    styled,
)

BARS, LONGEST_NAME, LONGEST_CAPTION, ROW = 6.0, 3.0, 4.0, 0.34  # inches


def plot_importance(
    model: Model,
    *,
    max_features: int = 15,
    theme: Theme | str | None = None,
    show_plot: bool = True,
) -> Drawing | None:
    """Each feature's mean |contribution| over the training rows, one segment per region.

    With many classes it is the mean over them too, and has a segment for each.
    """
    check_max_features(max_features)
    order = views.with_effect(model)
    effects = views.effects_of(model, order[:max_features])
    notes = ["How far each feature moves the score from the baseline, on an average training row."]
    if model.output.score_shape:
        notes.append("A bar is the mean over the classes, and has one segment for each.")
    elif any(effect.depends_on for effect in effects):
        notes.append("A bar has one segment per region, in the colour of that region's curve.")
    if hidden := len(order) - len(effects):
        notes.append(f"Not shown: {counted(hidden, 'less important feature')}.")

    colours = as_theme(theme)
    title = f"What matters for {visible(model.training.target)}"
    with styled(colours):
        notes += no_effect_note(views.without_effect(model), BARS + 2 * MARGIN)
        if not effects:
            sheet = Sheet(BARS + 2 * MARGIN, heading_height(1), colours)
            sheet.heading(title, notes[-1])
            return sheet.finish(sheet.blank(), show_plot)
        names = [fitted(effect.name, LONGEST_NAME, BODY) for effect in effects]
        left = MARGIN + max(inches(name, BODY) for name in names) + 0.1
        key = ClassKey(model, left + BARS + MARGIN)
        top, height = heading_height(len(notes)) + key.height, ROW * len(effects)
        reach, decimals = effects[0].importance or 1.0, decimals_for([effects[0].importance], 3)
        captions = [_caption(effect, decimals) for effect in effects]
        ends = [
            BARS * effect.importance / reach + inches(caption, SMALL) + 0.1
            for effect, caption in zip(effects, captions, strict=True)
        ]
        sheet = Sheet(left + max(BARS, *ends) + MARGIN, top + height + 0.65, colours)
        sheet.heading(title, *notes)
        key.draw(sheet, top - key.height - 0.05)
        axes = sheet.axes(left, top, BARS, height)
        for row, (effect, caption) in enumerate(zip(effects, captions, strict=True)):
            _bar(axes, row, effect, colours)
            beside(axes, caption, effect.importance, row, 1, color=colours.muted)
        mark(axes.xaxis, number_ticks((0, reach)))
        mark(axes.yaxis, list(enumerate(names)), size=BODY, color=colours.ink)
        axes.set(xlim=(0, reach), ylim=(len(effects) - 0.5, -0.5))
        unit = fitted(f"mean |contribution|, in {model.score_unit}", BARS, SMALL)
        axes.set_xlabel(unit, size=SMALL, color=colours.muted)
        sheet.grid(axes.xaxis)
    return sheet.finish(axes, show_plot)


def _bar(axes: Axes, row: int, effect: views.Effect, theme: Theme) -> None:
    start = 0.0
    for number, size in enumerate(effect.importances):
        colour = theme.colour(number)
        axes.barh(row, size, 0.7, start, color=colour, edgecolor=theme.background, linewidth=1)
        start += size


def _caption(effect: views.Effect, decimals: int) -> str:
    figure = fixed(effect.importance, decimals)
    causes = listed(visible(name, 24) for name in effect.depends_on)
    return fitted(f"{figure}   by {causes}" if causes else figure, LONGEST_CAPTION, SMALL)
