"""The curves figure: which features, and where each one's panel goes."""

from collections.abc import Sequence
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np

from calmport import InputError, Model, views
from calmport.formatting import figure, visible
from calmport.views.prediction import check_max_features
from calmport_templates.charts.theme import Theme, as_theme
from calmport_templates.charts.ticks import padded
from calmport_templates.plots.panel import FigurePanel
from calmport_templates.plots.sheet import (
    MARGIN,
    Drawing,
    Sheet,
    heading_height,
    no_effect_note,
    styled,
)

SMALL_PANEL, LARGE_PANEL = (4.6, 1.9), (9.5, 3.6)  # whole width, and height of the curves
INCHES_PER_LEVEL, WIDEST = 0.125, 34.0


def plot_curves(
    model: Model,
    features: str | int | Sequence[str | int] | None = None,
    *,
    at: Any = None,
    ncols: int = 3,
    share_y: bool = False,
    max_features: int = 12,
    theme: Theme | str | None = None,
    show_plot: bool = True,
) -> Drawing | None:
    """A panel per feature and a curve per region, with the row `at` marked on them.

    `features` is a name or index (one large panel), a list of them, or None for the most
    important that have an effect. The axes returned are one `Axes` for a single feature, else a
    2-D array.
    """
    if ncols < 1:
        raise InputError(f"ncols must be at least 1, not {ncols}")
    single = isinstance(features, str | Integral)
    chosen = _chosen(model, [features] if single else features, max_features)
    effects = views.effects_of(model, chosen)
    ledger = None if at is None else model.ledger(views.one_row(model, at))
    ncols = min(ncols, len(chosen)) or 1
    width, height = LARGE_PANEL if ncols == 1 else SMALL_PANEL
    if single:
        width = min(WIDEST, max(width, 1.6 + INCHES_PER_LEVEL * len(effects[0].levels or ())))

    colours = as_theme(theme)
    with styled(colours):
        panels = [
            FigurePanel(model, index, effect, ledger, width, height, colours)
            for index, effect in zip(chosen, effects, strict=True)
        ]
        if share_y and panels:
            lows, highs = zip(*(panel.chart.extent(panel.score) for panel in panels), strict=True)
            for panel in panels:
                panel.limits = padded(min(lows), max(highs))
        rows = [panels[start : start + ncols] for start in range(0, len(panels), ncols)]
        heads = [max(panel.head for panel in row) for row in rows]
        bodies = [max(panel.body for panel in row) for row in rows]
        notes = _notes(model, effects)
        if features is None:
            notes += no_effect_note(views.without_effect(model), ncols * width + MARGIN)
        top = heading_height(len(notes))
        sheet = Sheet(ncols * width + MARGIN, top + sum(heads) + sum(bodies), colours)
        sheet.heading(model.output.curve_meaning(model.training.target), *notes)
        if not panels:
            return sheet.finish(np.array([[sheet.blank()]]), show_plot)

        grid = np.empty((ceil(len(panels) / ncols), ncols), dtype=object)
        for row, (own, head, body) in enumerate(zip(rows, heads, bodies, strict=True)):
            for column, panel in enumerate(own):
                shared = grid[0, 0] if share_y else None
                grid[row, column] = panel.draw(sheet, column * width, top, head, shared)
            for column in range(len(own), ncols):
                grid[row, column] = sheet.axes(column * width, top, width, height)
                grid[row, column].set_visible(False)
            top += head + body
    return sheet.finish(grid[0, 0] if single else grid, show_plot)


def _chosen(model: Model, features: Any, max_features: int) -> list[int]:
    check_max_features(max_features)
    if features is None:
        return views.with_effect(model)[:max_features]
    names, chosen = model.feature_names, []
    for feature in features:
        if isinstance(feature, Integral) and 0 <= int(feature) < len(names):
            chosen.append(int(feature))
        elif feature in names:
            chosen.append(names.index(feature))
        else:
            known = visible(", ".join(names), 200)
            raise InputError(f"the model has no feature {feature!r}; it has {known}")
    if not chosen:
        raise InputError("features is empty; name at least one, or pass None")
    return chosen


def _notes(model: Model, effects: Sequence[views.Effect]) -> list[str]:
    card = views.card(model)
    if not effects:
        if card.base_rate is None:
            return [f"The score is the baseline, {figure(card.baseline)}, for every row."]
        return [f"The rate is the base rate, {figure(card.base_rate)}, for every row."]
    if card.base_rate is None:
        sum_of_parts = f"The score is the baseline, {figure(card.baseline)}, plus one value"
    else:
        sum_of_parts = f"The rate is the base rate, {figure(card.base_rate)}, times one factor"
    bands = "Shading and thin upright lines are 95% error bands of the curves, not of predictions."
    return [
        f"{sum_of_parts} from each feature: that of the curve whose rule the row meets.",
        "The bars under a panel show where the training rows are, one line of bars per curve.",
        *([bands] if any(effect.has_bands for effect in effects) else []),
    ]
