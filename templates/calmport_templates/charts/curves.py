"""One feature's chart, in the units of its axes. Plots and the report only draw it."""

from dataclasses import dataclass
from itertools import batched
from math import ceil, isnan

import numpy as np

from calmport import Model
from calmport.arrays import Floats
from calmport.formatting import level_text
from calmport.views import Effect, Region
from calmport_templates.charts.ticks import Limits, Ticks, padded

_DODGE, _WIDEST_DODGE = 0.12, 0.6  # of a level's width: between two regions' marks, and in all
_LEVEL_INSET, _BIN_INSET = 0.15, 0.05  # of a bar's width, left empty on each side
_LOWEST_BAR = 0.1  # so that a single row shows
_MOST_TALL_SWITCHES = 12  # more would hide the curves, so they shrink to ticks
_SHORT_SWITCH = 0.05
_LONGEST_LEVEL = 200
# How far bands may stretch the y axis beyond the curves, on each side; the larger of the two.
_ROOM_BY_CURVE = 0.25  # of the curves' own height
_ROOM_BY_BAND = 1.5  # times the margin of the median training row

type Bar = tuple[float, float, float]  # left, right, and a height of at most 1


@dataclass(frozen=True, eq=False)
class Series:
    """Every mark of one region, or of one of many classes in it."""

    region: Region
    x: Floats  # each level's place, or both ends of each step
    y: Floats  # NaN breaks the line across a stretch without rows
    lower: Floats  # the band at each x; NaN where there is none
    upper: Floats
    dodge: float  # regions' marks stand side by side, so that equal ones don't hide each other
    missing: float  # the score of a missing value, which is marked beside the axis
    missing_band: Limits | None
    is_neutral: bool  # training had no missing value here, so that mark is hollow
    bars: list[Bar]  # where the training rows are


@dataclass(frozen=True, eq=False)
class Facet:
    """What one panel draws, each series in the colour of its place."""

    series: list[Series]
    region: Region | None = None  # that they share, if they are classes

    @property
    def strips(self) -> list[Series]:
        """Those whose training rows differ."""
        return self.series if self.region is None else self.series[:1]


class CurveChart:
    def __init__(self, effect: Effect) -> None:
        self.effect = effect
        self.series = [_series(effect, region) for region in effect.regions]
        self.facets = [Facet(self.series)]
        if effect.regions[0].label is not None:  # a panel per region, in which the classes compete
            by_region = batched(self.series, len(effect.importances), strict=True)
            self.facets = [Facet(list(each), each[0].region) for each in by_region]
        # The part of the height, from the top, that marks where another feature changes curve.
        self.switch_length = 1.0 if len(effect.switches) <= _MOST_TALL_SWITCHES else _SHORT_SWITCH

    def y_limits(self, marked: float = 0.0, least_span: float = 0.0) -> Limits:
        """With room for a `marked` score. `least_span` keeps a negligible curve flat."""
        low, high = self.extent(marked)
        slack = max(0.0, least_span - (high - low)) / 2
        return padded(low - slack, high + slack)

    def extent(self, marked: float = 0.0) -> Limits:
        """With the bands, but for very wide ones, which would squash the curves."""
        effect = self.effect
        low, high = (0.0, 0.0) if effect.is_flat else effect.extent
        if effect.has_bands:
            scores, margins, rows = _estimates(effect)
            usual = np.quantile(margins, 0.5, weights=rows + 1e-9, method="inverted_cdf")
            room = max(_ROOM_BY_CURVE * (high - low), _ROOM_BY_BAND * usual)
            low = float(np.clip((scores - margins).min(), low - room, low))
            high = float(np.clip((scores + margins).max(), high, high + room))
        return min(low, marked), max(high, marked)

    def x_limits(self, marked: float) -> Limits:
        """The window, widened toward a `marked` value by at most its own width."""
        low, high = self.effect.window
        reach = high - low
        return max(min(low, marked), low - reach), min(max(high, marked), high + reach)

    def level_ticks(self, most: float) -> Ticks:
        """The names of at most so many levels, evenly spaced."""
        levels = self.effect.levels or ()
        if self.effect.feature.part is not None:
            levels = tuple(name[:3] for name in levels)  # as in Mon and Jan
        places = range(0, len(levels), ceil(len(levels) / most) or 1)
        return [(place, level_text(levels[place], _LONGEST_LEVEL)) for place in places]


def bars_between(edges: Floats, heights: Floats, inset: float, lowest: float) -> list[Bar]:
    margins = np.diff(edges) * inset
    bars = np.column_stack([edges[:-1] + margins, edges[1:] - margins, np.maximum(heights, lowest)])
    return [(left, right, height) for left, right, height in bars[heights > 0].tolist()]


def flat_span(model: Model) -> float:
    """A height of axis on which a curve of no account looks flat; 0 if nothing has an effect."""
    largest = float(model.importances().max())
    return largest * model.score_display.std / 10 if largest > model.negligible else 0.0


def _estimates(effect: Effect) -> Floats:
    """(3, marks) the score, margin and training rows of each mark with a band, and of zero."""
    marks = [np.zeros((3, 1))]
    for each in effect.regions:
        steps = np.array([each.scores, each.margins, each.rows])[:, each.drawn & effect.in_window]
        marks += [steps, np.array([[each.missing], [each.missing_margin], [each.missing_rows]])]
    table = np.hstack(marks)
    return table[:, ~np.isnan(table[1])]


def _series(effect: Effect, region: Region) -> Series:
    place = region.number if region.label is None else region.label
    count, strip = len(effect.importances), effect.strip
    # A class that the feature leaves alone would only hide the others that lie on zero.
    shown = slice(None if region.label is None or region.scores.any() else 0)
    dodge = (place - (count - 1) / 2) * min(_DODGE, _WIDEST_DODGE / count)
    inset = _LEVEL_INSET if effect.levels else _BIN_INSET
    missing, margin = region.missing, region.missing_margin
    return Series(
        region=region,
        x=(region.x + dodge if effect.levels else region.x)[shown],
        y=region.y[shown],
        lower=region.lower[shown],
        upper=region.upper[shown],
        dodge=dodge,
        missing=missing,
        missing_band=None if isnan(margin) else (missing - margin, missing + margin),
        is_neutral=not region.missing_rows,
        bars=bars_between(strip.edges, strip.heights[region.number], inset, _LOWEST_BAR),
    )
