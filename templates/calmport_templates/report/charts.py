"""Where a chart's marks go, in percent of its box, so that text keeps its size on any screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from calmport import Model
from calmport.arrays import Floats
from calmport.formatting import level_text, visible
from calmport.views import Effect, Region
from calmport.views.reliability import Bucket, Histogram
from calmport_templates.ticks import (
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


class Panel:
    """One feature's curves."""

    def __init__(self, model: Model, index: int, effect: Effect, least_span: float) -> None:
        """`least_span` keeps a negligible curve from filling its panel."""
        self.index, self.effect = index, effect
        names = [level_text(level, 200) for level in effect.levels or ()]
        stride = ceil(len(names) / MOST_LEVEL_NAMES) or 1
        named = [(float(place), names[place]) for place in range(0, len(names), stride)]
        flat = [(place, folded(name, CHARACTERS_ACROSS // len(named))) for place, name in named]
        self.upright, self.named_all = any(name is None for _, name in flat), stride == 1
        if self.upright:
            named = [(place, visible(name, LONGEST_UPRIGHT)) for place, name in named]
        else:
            named = [(place, name or "") for place, name in flat]
        low, high = effect.extent
        slack = max(0.0, least_span - (high - low)) / 2
        limits = padded(low - slack, high + slack)
        x_ticks = named or value_ticks(effect, effect.window)
        self.frame = Frame(effect.window, limits, x_ticks, score_ticks(model.link, limits))

    def dodge(self, region: int) -> float:
        """Regions' marks stand side by side, so that equal ones don't hide each other."""
        count = len(self.effect.regions)
        return (region - (count - 1) / 2) * min(0.12, 0.6 / count)

    def staircase(self, region: Region) -> str:
        """An SVG path. Steps too small to see are merged."""
        edges, pen = self.effect.edges, None
        commands: list[str] = []
        inside = region.drawn & self.effect.in_window
        for step in np.flatnonzero(inside).tolist():
            left, right = self.frame.x(edges[step]), self.frame.x(edges[step + 1])
            height = self.frame.y(region.scores[step])
            if pen == (left, height):
                commands.pop()
            else:
                joined = pen is not None and inside[step - 1]
                commands.append(f"V{height:g}" if joined else f"M{left:g} {height:g}")
            commands.append(f"H{right:g}")
            pen = right, height
        return "".join(commands)

    def strip(self, region: int) -> str:
        strip = self.effect.strip
        inset = 0.15 if self.effect.levels else 0.05
        return bars(self.frame, strip.edges, strip.heights[region], inset, least=0.1)


def bars(frame: Frame, edges: Floats, heights: Floats, inset: float, least: float) -> str:
    """An SVG path of bars that stand on the floor of the box. Heights are at most 1."""
    commands = []
    for bar in np.flatnonzero(heights).tolist():
        margin = inset * (edges[bar + 1] - edges[bar])
        left, right = frame.x(edges[bar] + margin), frame.x(edges[bar + 1] - margin)
        commands.append(f"M{left:g} 100V{100 - 100 * max(heights[bar], least):.0f}H{right:g}V100")
    return "".join(commands)


def histogram(errors: Histogram) -> tuple[Frame, str]:
    across, up = (0.0, float(errors.edges[-1])), (0.0, 1.05 * float(errors.counts.max()))
    x_ticks = number_ticks(across) if errors.label is None else _percent_ticks(across)
    y_ticks = [tick for tick in number_ticks(up, 4) if tick[0] % 1 == 0]
    frame = Frame(across, up, x_ticks, y_ticks)
    return frame, bars(frame, errors.edges, errors.counts / up[1], inset=0.06, least=0.01)


def square(buckets: Sequence[Bucket], as_percent: bool) -> Frame:
    """Both axes alike, so that a perfect prediction lies on the diagonal."""
    values = [value for each in buckets for value in (each.predicted, each.actual, *each.spread)]
    limits = padded(min(values), max(values), 0.04)
    ticks = _percent_ticks(limits) if as_percent else number_ticks(limits)
    return Frame(limits, limits, ticks, ticks)


def _percent_ticks(limits: Limits) -> Ticks:
    ticks = number_ticks((100 * limits[0], 100 * limits[1]))
    return [(place / 100, f"{text}%") for place, text in ticks]
