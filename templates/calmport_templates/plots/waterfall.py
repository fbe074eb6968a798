"""One prediction as a waterfall: from the baseline, a bar per feature, to the score."""

from itertools import accumulate
from math import exp, isfinite, log
from typing import Any

from matplotlib.axes import Axes

from calmport import Model, views
from calmport.formatting import figure, visible
from calmport.spec.values import Label
from calmport.views import Breakdown
from calmport.views.prediction import factor_text
from calmport_templates.charts.theme import Theme, as_theme
from calmport_templates.charts.ticks import (
    Limits,
    Ticks,
    exponent_ticks,
    number_ticks,
    padded,
    shows_factors,
    typeset,
)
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
    styled,
)

BARS, LONGEST_LABEL, LONGEST_RULE, ROW = 6.0, 4.2, 6.0, 0.42  # inches
LONGEST_VALUE = 28  # characters


def plot_prediction(
    model: Model,
    row: Any,
    *,
    alpha: float | None = None,
    for_class: Label | None = None,
    max_features: int = 10,
    theme: Theme | str | None = None,
    show_plot: bool = True,
) -> Drawing | None:
    """The figure of a row's ledger, with its interval or its set.

    With many classes it adds up the lead of the predicted class, or `for_class`, over its rival.
    """
    view = views.explain(model, row, alpha, max_features, for_class).against_rival().from_offset()
    moves = [entry.contribution for entry in view.entries]
    stops = list(accumulate(moves, initial=view.baseline))
    bounds = [bound for bound in view.score_interval or () if isfinite(bound)]
    limits = padded(min([*stops, *bounds]), max([*stops, *bounds]), 0.16)
    notes = [f"{label}: {text}" for label, text in view.outcome]
    title = notes.pop(view.headline)

    colours = as_theme(theme)
    with styled(colours):
        labels = _labels(view)
        widest = max(max(inches(name, BODY), inches(rule, SMALL - 1)) for name, rule in labels)
        left, top, height = MARGIN + widest + 0.1, heading_height(len(notes)), ROW * len(labels)
        sheet = Sheet(left + BARS + MARGIN, top + height + 0.65, colours)
        sheet.heading(title[0].upper() + title[1:], *notes)
        axes = sheet.axes(left, top, BARS, height)
        _bars(axes, view, stops, colours)
        _ends(axes, view, limits, colours)
        _name_rows(axes, labels, colours)
        ticks, unit = _scale(model, view, limits)
        mark(axes.xaxis, ticks)
        axes.set_xlabel(fitted(unit, BARS, SMALL), size=SMALL, color=colours.muted)
        axes.set(xlim=limits, ylim=(len(labels) - 0.5, -0.5))
        sheet.grid(axes.xaxis)
    return sheet.finish(axes, show_plot)


def _labels(view: Breakdown) -> list[tuple[str, str]]:
    """Each row's name, and the rule under it."""
    first, last = "baseline", "prediction" if view.output.predicts_score else view.output.score_name
    if view.contest is not None:
        last = "lead of {} over {}".format(*view.contest)
    if shows_factors(view.output):
        first, last = "base rate", "rate"
    if view.output.offset is not None:
        first = f"{fitted(visible(view.output.offset.name), LONGEST_LABEL - 1, BODY)} (offset)"
    labels = [(first, "")]
    for entry in view.entries:
        value = f" = {visible(entry.value, LONGEST_VALUE)}" if entry.value else ""
        name = fitted(entry.label, LONGEST_LABEL - inches(value, BODY), BODY) + value
        labels.append((name, entry.rule and fitted(f"if {entry.rule}", LONGEST_RULE, SMALL - 1)))
    return [*labels, (last, "")]


def _name_rows(axes: Axes, labels: list[tuple[str, str]], theme: Theme) -> None:
    names = [(row - (0.16 if rule else 0), name) for row, (name, rule) in enumerate(labels)]
    mark(axes.yaxis, names, size=BODY, color=theme.ink)
    for row, (_, rule) in enumerate(labels):
        axes.annotate(
            rule,
            (0, row + 0.22),
            (-3.5, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            ha="right",
            va="center",
            size=SMALL - 1,
            color=theme.muted,
        )


def _bars(axes: Axes, view: Breakdown, stops: list[float], theme: Theme) -> None:
    for row, (entry, start) in enumerate(zip(view.entries, stops, strict=False), start=1):
        move = entry.contribution
        axes.barh(row, move, 0.56, start, color=theme.down if move < 0 else theme.up, zorder=3)
        amount = f"×{factor_text(move)}" if shows_factors(view.output) else view.amount(move, "+")
        beside(axes, typeset(amount), start + move, row, -1 if move < 0 else 1, color=theme.ink)
    rows = range(len(stops))
    axes.vlines(stops, rows, [row + 1 for row in rows], color=theme.muted, linewidth=0.7)


def _ends(axes: Axes, view: Breakdown, limits: Limits, theme: Theme) -> None:
    last = len(view.entries) + 1
    first_text, last_text = view.amount(view.baseline), view.amount(view.score)
    if view.base_rate is not None:
        first_text = figure(view.base_rate)
        last_text = figure(view.base_rate * exp(view.score - view.baseline))
    axes.plot([view.baseline, view.score], [0, last], "o", color=theme.ink, ms=7, zorder=4)
    beside(axes, typeset(first_text), view.baseline, 0, 2, weight="bold")
    lift = 0 if view.score_interval is None else 0.28
    beside(axes, typeset(last_text), view.score, last - lift, 2, weight="bold")
    if view.score_interval is not None:
        lower, upper = view.score_interval
        reach = [max(lower, limits[0]), min(upper, limits[1])]
        axes.plot(reach, [last, last], color=theme.muted, lw=6, alpha=0.4, solid_capstyle="butt")
        for bound, end, arrow in zip(view.score_interval, reach, "<>", strict=True):
            marker = "|" if isfinite(bound) else arrow
            axes.plot(end, last, marker=marker, color=theme.muted, ms=9, clip_on=False)


def _scale(model: Model, view: Breakdown, limits: Limits) -> tuple[Ticks, str]:
    if view.base_rate is None:
        return number_ticks(limits, 8), view.unit
    shift = log(view.base_rate) - view.baseline  # a display scale
    ticks = exponent_ticks((limits[0] + shift, limits[1] + shift))
    per = "" if model.exposure is None else f" per unit of {model.exposure}"
    unit = f"{model.training.target}{per}, on a logarithmic scale"
    return [(place - shift, text) for place, text in ticks], unit
