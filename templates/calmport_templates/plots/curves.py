"""The curves figure: which features, and where each one's panel goes."""

from collections.abc import Sequence
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np

from calmport import InputError, Ledger, Model, views
from calmport.formatting import figure, visible
from calmport.spec.values import Label
from calmport.views.prediction import check_max_features
from calmport_templates.charts.curves import CurveChart
from calmport_templates.charts.theme import Theme, as_theme
from calmport_templates.charts.ticks import padded
from calmport_templates.plots.class_key import ClassKey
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
_BANDS = "Shading and thin upright lines are 95% error bands of the curves, not of predictions."


def plot_curves(
    model: Model,
    features: str | int | Sequence[str | int] | None = None,
    *,
    at: Any = None,
    for_class: Label | None = None,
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

    With many classes there is a panel per region and a curve per class, and `for_class` stands out.
    A feature with several regions then gives a 2-D array too.
    """
    if ncols < 1:
        raise InputError(f"ncols must be at least 1, not {ncols}")
    single = isinstance(features, str | Integral)
    chosen = _chosen(model, [features] if single else features, max_features)
    effects = views.effects_of(model, chosen)
    ledger = None if at is None else model.ledger(views.one_row(model, at), for_class=for_class)
    labels = [for_class] if ledger is None else [ledger.explained_class, ledger.rival_class]
    stressed = [place for place in map(model.output.find_class, labels) if place is not None]
    charts = zip(chosen, map(CurveChart, effects), strict=True)
    facets = [(index, chart, facet) for index, chart in charts for facet in chart.facets]
    single = single and len(facets) == 1
    ncols = min(ncols, len(facets)) or 1
    width, height = LARGE_PANEL if ncols == 1 else SMALL_PANEL
    if single:
        width = min(WIDEST, max(width, 1.6 + INCHES_PER_LEVEL * len(effects[0].levels or ())))

    colours = as_theme(theme)
    with styled(colours):
        panels = [
            FigurePanel(model, *each, ledger, width, height, colours, stressed) for each in facets
        ]
        if share_y and panels:
            lows, highs = zip(*(panel.chart.extent(panel.score) for panel in panels), strict=True)
            for panel in panels:
                panel.limits = padded(min(lows), max(highs))
        rows = [panels[start : start + ncols] for start in range(0, len(panels), ncols)]
        heads = [max(panel.head for panel in row) for row in rows]
        bodies = [max(panel.body for panel in row) for row in rows]
        notes = _class_notes(ledger) if model.output.score_shape else _notes(model, effects)
        if any(effect.has_bands for effect in effects):
            notes.append(_BANDS)
        if features is None:
            notes += no_effect_note(views.without_effect(model), ncols * width + MARGIN)
        key = ClassKey(model, ncols * width + MARGIN)
        top = heading_height(len(notes)) + key.height
        sheet = Sheet(ncols * width + MARGIN, top + sum(heads) + sum(bodies), colours)
        sheet.heading(model.output.curve_meaning(model.training.target), *notes)
        key.draw(sheet, top - key.height - 0.05)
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


def _class_notes(ledger: Ledger | None) -> list[str]:
    notes = [
        "Where one class's curve is above another's, the feature favours it. A class with no curve "
        "stays at zero.",
        "A feature has a panel for each of its rules. The bars under it show where the training "
        "rows are.",
    ]
    if ledger is not None:
        own, rival = (visible(each, 30) for each in (ledger.explained_class, ledger.rival_class))
        notes.append(
            f"Dots mark the row, and titles say what it adds to the lead of {own} over {rival}."
        )
    return notes


def _notes(model: Model, effects: Sequence[views.Effect]) -> list[str]:
    card = views.card(model)
    if card.base_rate is None:
        offset = "" if card.offset is None else "the offset's plus "
        start, step = (
            f"The score is {offset}the baseline, {figure(card.baseline)}",
            "plus one value",
        )
    else:
        offset = "" if card.offset is None else "the offset times "
        start = f"The rate is {offset}the base rate, {figure(card.base_rate)}"
        step = "times one factor"
    if not effects:
        return [f"{start}, for every row."]
    return [
        f"{start}, {step} from each feature: that of the curve whose rule the row meets.",
        "The bars under a panel show where the training rows are, one line of bars per curve.",
    ]
