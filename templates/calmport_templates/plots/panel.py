"""One feature's panel: its legend, curves, scores for missing values, and strip of rows."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from calmport import Ledger, Model
from calmport.formatting import counted, figure, listed, visible
from calmport.scoring.ledger import Line
from calmport.views.prediction import factor_text, value_text
from calmport.views.rule_text import brief_rule
from calmport_templates.charts.curves import CurveChart, Facet, flat_span
from calmport_templates.charts.theme import Theme
from calmport_templates.charts.ticks import (
    Ticks,
    folded,
    padded,
    score_ticks,
    shows_factors,
    typeset,
    value_ticks,
)
from calmport_templates.plots.sheet import LINE, SMALL, Sheet, fitted, inches, mark, wrapped

LEFT, GAP, ASIDE = 0.75, 0.1, 0.5  # inches: the y labels, and the column for missing values
NAME_SIZE, NAME_HEIGHT = 10, 0.26
STRIP_LINE = 0.13
LONGEST_LEVEL, CHARACTER, NARROWEST_LEVEL = 1.2, 0.064, 0.115
MARKERS = "osD^vPX"
DASHES = ("-", "--", ":", "-.")  # for series beyond the theme's colours
FADED = 0.38
_STRESSED_WEIGHT = 2.2  # points, for the line of a class that stands out
BAND, ERROR_BAR = 0.2, 0.6  # opacities


class FigurePanel:
    """Measures its text first, as the figure's size depends on it, and draws later."""

    def __init__(
        self,
        model: Model,
        index: int,
        chart: CurveChart,
        facet: Facet,
        ledger: Ledger | None,
        width: float,
        height: float,
        theme: Theme,
        stressed: Sequence[int] = (),
    ) -> None:
        """`ledger` is that of the row to mark, and `stressed` the classes that stand out."""
        effect, self.facet, self.stressed = chart.effect, facet, stressed
        line = None if ledger is None else ledger.lines[index]
        # The scores to mark, by series: the row's region, or its class and that one's rival.
        self.marked = {} if line is None else _marked(line, facet, stressed, effect.scale)
        self.is_idle = line is not None and not self.marked
        exact = ledger is not None and ledger.exact[index]
        self.output, self.effect, self.line, self.theme = model.output, effect, line, theme
        self.width, self.height = width - LEFT - GAP - ASIDE, height
        self.chart, self.room = chart, width - LEFT
        self.place = None if line is None else effect.place(line)
        self.score = 0.0 if line is None else line.contribution * effect.scale
        self.limits = self.chart.y_limits(self.score, flat_span(model) if effect.is_flat else 0.0)
        self.span = self._span()
        longest = int(2 * self.room / CHARACTER)
        self.labels = [
            self._label(
                brief_rule(region.path, model.features, longest, exact),
                f" ({counted(region.n, 'row')})",
            )
            for region in (each.region for each in facet.strips)
        ]
        if effect.switches:
            switched = listed(visible(name, 30) for name in effect.switched)
            self.labels.append(self._label(f"switches the curve of {switched}"))
        self.ticks, self.upright = self._ticks()
        self.note = effect.cut_off
        if effect.levels and len(self.ticks) < len(effect.levels):
            self.note = f"{len(self.ticks)} of the {len(effect.levels):,} levels are named"
        self.strip = STRIP_LINE * min(max(len(facet.strips), 2), 8)
        legend = sum(label.count("\n") + 1 for label in self.labels) * LINE
        names = max(inches(text, SMALL) for _, text in self.ticks) if self.upright else 1.5 * LINE
        self.head = NAME_HEIGHT + legend + 0.08
        self.body = height + 0.05 + self.strip + names + (LINE if self.note else 0) + 0.35

    def draw(self, sheet: Sheet, left: float, top: float, head: float, shared: Axes | None) -> Axes:
        """`head` is the height of the tallest legend in this row of panels."""
        left, top = left + LEFT, top + head
        axes = sheet.axes(left, top, self.width, self.height, sharey=shared)
        aside = sheet.axes(left + self.width + GAP, top, ASIDE - GAP, self.height, sharey=axes)
        strip = sheet.axes(left, top + self.height + 0.05, self.width, self.strip, sharex=axes)
        handles = self._curves(axes)
        if self.effect.has_bands:
            self._bands(axes, aside)
        self._missing(aside)
        self._strip(strip)
        self._row(axes, aside)
        for each in (axes, aside):
            sheet.grid(each.yaxis)
            each.axhline(0, color=self.theme.muted, linewidth=0.7, zorder=1)
        mark(axes.yaxis, score_ticks(self.output, self.limits))
        mark(axes.xaxis, self.ticks, rotation=90 if self.upright else 0)
        axes.set(xlim=self.span, ylim=self.limits)
        axes.tick_params(axis="x", pad=72 * (self.strip + 0.1))  # the labels go under the strip
        axes.set_xlabel(
            fitted(self.note, self.room, SMALL - 1), size=SMALL - 1, color=self.theme.muted
        )
        strip.tick_params(labelbottom=False)
        aside.tick_params(labelleft=False)
        axes.set_title(
            self._title(),
            y=1 + (head - NAME_HEIGHT + 0.09) / self.height,
            x=0,
            pad=0,
            ha="left",
            size=NAME_SIZE,
            weight="bold",
            color=self.theme.ink,
        )
        self._legend(axes, handles, head)
        return axes

    def _label(self, text: str, ending: str = "") -> str:
        room = self.room - 0.45
        lines = wrapped(text, room, SMALL)
        if inches(lines[-1] + ending, SMALL) > room:
            return "\n".join([*lines, ending.strip()])
        return "\n".join(lines) + ending

    def _span(self) -> tuple[float, float]:
        limits = self.effect.window
        if self.effect.levels:
            return limits
        if self.place is not None and isfinite(self.place):
            limits = self.chart.x_limits(self.place)
        return padded(*limits, 0.015)

    def _ticks(self) -> tuple[Ticks, bool]:
        """The x labels, and whether they must stand upright to fit."""
        if not self.effect.levels:
            return value_ticks(self.effect, self.span, 6 if self.width < 5 else 12), False
        pitch = self.width / len(self.effect.levels)
        named = self.chart.level_ticks(self.width / NARROWEST_LEVEL)
        if flat := folded(named, int(pitch / CHARACTER)):
            lines = [line for _, name in flat for line in name.split("\n")]
            if max(inches(line, SMALL) for line in lines) < pitch - 0.02:
                return flat, False
        return [(place, fitted(name, LONGEST_LEVEL, SMALL)) for place, name in named], True

    def _title(self) -> str:
        if self.line is None or self.is_idle:
            return fitted(self.effect.name, self.room, NAME_SIZE, bold=True)
        amount = typeset(figure(self.score if self.line.lead is None else self.line.lead, sign="+"))
        amount = f"×{factor_text(self.score)}" if shows_factors(self.output) else amount
        ending = f" = {visible(value_text(self.effect.feature, self.line), 20)}:  {amount}"
        room = self.room - 0.1 - inches(ending, NAME_SIZE, bold=True)
        return fitted(self.effect.name, room, NAME_SIZE, bold=True) + ending

    def _alpha(self, number: int) -> float:
        strong = self.stressed if self.line is None else self.marked
        return 1.0 if number in strong or not (strong or self.is_idle) else FADED

    def _curves(self, axes: Axes) -> list[Line2D]:
        handles, weight = [], 1.1 if self.effect.is_dense else 1.6
        for number, series in enumerate(self.facet.series):
            if self.effect.levels is None:
                dashes = dashes_of(number, self.theme)
                width = _STRESSED_WEIGHT if number in self.stressed else weight
                (curve,) = axes.plot(series.x, series.y, linestyle=dashes, linewidth=width)
            else:
                size = float(np.clip(72 * self.width / len(self.effect.levels) * 0.6, 2.5, 5.5))
                marker = MARKERS[number % len(MARKERS)]
                (curve,) = axes.plot(
                    series.x, series.y, linestyle="", marker=marker, markersize=size
                )
            alpha = self._alpha(number)
            curve.set(color=self.theme.colour(number), alpha=alpha, zorder=2 + alpha)
            label, classes = series.region.label, self.output.classes or ()
            curve.set_label(series.region.rule if label is None else str(classes[label]))
            handles.append(curve)
        if self.facet.region is not None:  # the figure has one legend for the classes
            handles = [Line2D([], [], color=self.theme.muted, alpha=0.6, linewidth=5)]
        if switches := self.effect.switches:
            axes.vlines(
                [switch.x for switch in switches],
                1 - self.chart.switch_length,
                1,
                transform=axes.get_xaxis_transform(),
                color=self.theme.muted,
                linewidth=0.7,
                linestyle=(0, (3, 2)),
                zorder=1,
            )
            handles.append(Line2D([], [], color=self.theme.muted, linestyle="", marker="|", ms=9))
        return handles

    def _bands(self, axes: Axes, aside: Axes) -> None:
        for number, series in enumerate(self.facet.series):
            colour, alpha = self.theme.colour(number), self._alpha(number)
            if self.facet.region is not None:  # many bands of full strength would turn to mud
                alpha *= 1.0 if number in self.stressed else 0.0 if self.stressed else 0.5
            band = series.x, series.lower, series.upper
            bar: dict[str, Any] = {"color": colour, "alpha": ERROR_BAR * alpha, "linewidth": 1.1}
            if self.effect.levels is None:
                axes.fill_between(*band, color=colour, alpha=BAND * alpha, linewidth=0, zorder=1.5)
            else:
                axes.vlines(*band, **bar)
            if series.missing_band is not None:
                aside.vlines(series.dodge, *series.missing_band, **bar)

    def _missing(self, aside: Axes) -> None:
        for number, series in enumerate(self.facet.series):
            aside.plot(
                series.dodge,
                series.missing,
                marker=MARKERS[number % len(MARKERS)] if self.effect.levels else "o",
                markersize=4.5,
                fillstyle="none" if series.is_neutral else "full",
                color=self.theme.colour(number),
                alpha=self._alpha(number),
            )
        aside.set_xlim(-0.5, 0.5)
        unseen = self.line is not None and self.line.status == "unseen"
        mark(aside.xaxis, [(0.0, "missing,\nunseen" if unseen else "missing")], size=SMALL - 1)

    def _strip(self, axes: Axes) -> None:
        count = len(self.facet.strips)
        for number, series in enumerate(self.facet.strips):
            base = count - 1 - number
            bars = [
                [(left, base), (left, base + 0.88 * up), (right, base + 0.88 * up), (right, base)]
                for left, right, up in series.bars
            ]
            colour, alpha = self.theme.colour(number), 0.6 * self._alpha(number)
            if self.facet.region is not None:
                colour, alpha = self.theme.muted, 0.6 * (FADED if self.is_idle else 1.0)
            axes.add_collection(PolyCollection(bars, facecolor=colour, alpha=alpha, linewidth=0))
        axes.set(ylim=(0, count))
        mark(axes.yaxis, [(count / 2, "rows")], size=SMALL - 1)

    def _row(self, axes: Axes, aside: Axes) -> None:
        for number, score in self.marked.items():
            dodge = self.facet.series[number].dodge
            if self.place is None:
                axes, x = aside, dodge
            else:
                x = self.place + dodge if self.effect.levels else np.clip(self.place, *self.span)
            colour, edge = self.theme.colour(number), self.theme.ink
            axes.scatter(x, score, s=70, color=colour, edgecolors=edge, zorder=5, clip_on=False)

    def _legend(self, axes: Axes, handles: list[Line2D], head: float) -> None:
        axes.legend(
            handles,
            self.labels,
            loc="upper left",
            bbox_to_anchor=(0, 1 + (head - NAME_HEIGHT) / self.height),
            fontsize=SMALL,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=1.6,
            labelspacing=0.4,
            labelcolor=self.theme.muted,
        )


def dashes_of(number: int, theme: Theme) -> Any:
    return DASHES[number // len(theme.series) % len(DASHES)]


def _marked(line: Line, facet: Facet, contest: Sequence[int], scale: float) -> dict[int, float]:
    if facet.region is None:
        return {line.region: line.contribution * scale}
    if facet.region.number != line.region:
        return {}
    own, rival = contest
    return {rival: line.contribution - (line.lead or 0.0), own: line.contribution}
