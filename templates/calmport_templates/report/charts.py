"""Where a chart's marks go, in percent of its box, so that text keeps its size on any screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from calmport import Model
from calmport.arrays import Floats
from calmport.formatting import visible
from calmport.views import Effect
from calmport.views.reliability import Bucket, Histogram
from calmport_templates.charts.curves import Bar, CurveChart, bars_between
from calmport_templates.charts.ticks import (
    Limits,
    Ticks,
    folded,
    number_ticks,
    padded,
    score_ticks,
    value_ticks,
)

MOST_LEVEL_NAMES = 24
LONGEST_UPRIGHT = 20
CHARACTERS_ACROSS = 42  # of a panel on a phone


@dataclass(frozen=True)
class Frame:
    x_limits: Limits
    y_limits: Limits
    x_ticks: Ticks
    y_ticks: Ticks

    def x(self, value: float) -> float:
        return _percent(value, self.x_limits)

    def y(self, value: float) -> float:
        """From the top."""
        return round(100 - _percent(value, self.y_limits), 1)


def _percent(value: float, limits: Limits) -> float:
    share = (float(value) - limits[0]) / ((limits[1] - limits[0]) or 1)
    return round(100 * min(max(share, 0.0), 1.0), 1)


class PagePanel:
    """One feature's curves."""

    def __init__(self, model: Model, index: int, effect: Effect, least_span: float) -> None:
        self.index, self.effect, self.chart = index, effect, CurveChart(effect)
        named = self.chart.level_ticks(MOST_LEVEL_NAMES)
        self.named_all = len(named) == len(effect.levels or ())
        self.upright = False
        if not named:
            x_ticks = value_ticks(effect, effect.window)
        elif flat := folded(named, CHARACTERS_ACROSS // len(named)):
            x_ticks = flat
        else:
            self.upright = True
            x_ticks = [(place, visible(name, LONGEST_UPRIGHT)) for place, name in named]
        limits = self.chart.y_limits(least_span=least_span)
        self.frame = Frame(effect.window, limits, x_ticks, score_ticks(model.output, limits))


def staircase(frame: Frame, x: Floats, y: Floats) -> str:
    """An SVG path through both ends of each step. Steps too small to see are merged."""
    drawn = ~np.isnan(y)
    commands: list[str] = []
    pen = last_end = None
    for (start, end), score in zip(x[drawn].reshape(-1, 2), y[drawn][::2], strict=True):
        if end <= frame.x_limits[0] or start >= frame.x_limits[1]:
            continue
        left, right, height = frame.x(start), frame.x(end), frame.y(score)
        if pen == (left, height):
            commands.pop()
        else:
            commands.append(f"V{height:g}" if start == last_end else f"M{left:g} {height:g}")
        commands.append(f"H{right:g}")
        pen, last_end = (right, height), end
    return "".join(commands)


def band_path(frame: Frame, x: Floats, lower: Floats, upper: Floats) -> str:
    """An SVG path around each unbroken stretch of a band: along its top, and back underneath."""
    commands = []
    for stretch in np.split(np.arange(len(x)), np.flatnonzero(np.isnan(lower))):
        ends = stretch[~np.isnan(lower[stretch])]
        corners = [(frame.x(x[end]), frame.y(upper[end])) for end in ends]
        corners += [(frame.x(x[end]), frame.y(lower[end])) for end in ends[::-1]]
        commands += [f"M{left:g} {top:g}" for left, top in corners[:1]]
        for (old_left, old_top), (left, top) in pairwise(corners):
            if left != old_left:
                commands.append(f"H{left:g}")
            elif top != old_top:
                commands.append(f"V{top:g}")
    return "".join(commands)


def error_bars(frame: Frame, x: Floats, lower: Floats, upper: Floats) -> str:
    """An SVG path of an upright line through each level's mark."""
    return "".join(
        f"M{frame.x(place):g} {frame.y(low):g}V{frame.y(high):g}"
        for place, low, high in zip(x, lower, upper, strict=True)
        if not np.isnan(low)
    )


def bar_path(frame: Frame, bars: Sequence[Bar]) -> str:
    """An SVG path of bars that stand on the floor of the box."""
    return "".join(
        f"M{frame.x(left):g} 100V{100 - 100 * height:.0f}H{frame.x(right):g}V100"
        for left, right, height in bars
    )


def histogram(errors: Histogram) -> tuple[Frame, str]:
    across, up = (0.0, float(errors.edges[-1])), (0.0, 1.05 * float(errors.counts.max()))
    x_ticks = number_ticks(across) if errors.label is None else _percent_ticks(across)
    y_ticks = [tick for tick in number_ticks(up, 4) if tick[0] % 1 == 0]
    frame = Frame(across, up, x_ticks, y_ticks)
    bars = bars_between(errors.edges, errors.counts / up[1], inset=0.06, lowest=0.01)
    return frame, bar_path(frame, bars)


def square(buckets: Sequence[Bucket], as_percent: bool) -> Frame:
    """Both axes alike, so that a perfect prediction lies on the diagonal."""
    values = [value for each in buckets for value in (each.predicted, each.actual, *each.spread)]
    limits = padded(min(values), max(values), 0.04)
    ticks = _percent_ticks(limits) if as_percent else number_ticks(limits)
    return Frame(limits, limits, ticks, ticks)


def _percent_ticks(limits: Limits) -> Ticks:
    ticks = number_ticks((100 * limits[0], 100 * limits[1]))
    return [(place / 100, f"{text}%") for place, text in ticks]
