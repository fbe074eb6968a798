"""A figure laid out in inches from its top left corner.

Text is measured and cut to the room it has, so no name can push panels over each other.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import TextToPath

from calmport.formatting import listed, visible
from calmport_templates.charts.theme import Theme
from calmport_templates.charts.ticks import Ticks

type Drawing = tuple[Figure, Any]

TITLE, BODY, SMALL = 12, 9, 8  # points
LINE = 0.17  # inches per line of small text
MARGIN = 0.25
MOST_NAMES = 30  # in one line
# matplotlib's own font has no East Asian characters; these come with the common systems.
FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "Noto Sans",
)


@cache
def font_families() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in FALLBACK_FONTS if name in installed)]


@contextmanager
def styled(theme: Theme) -> Iterator[None]:
    """Defaults for the artists made inside. Users' `$` and backslashes are never markup."""
    settings: Any = {
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": theme.ink,
        "font.family": font_families(),
        "font.size": BODY,
    }
    with plt.rc_context(settings):
        yield


@lru_cache(maxsize=4096)
def inches(text: str, size: float, bold: bool = False) -> float:
    font = FontProperties(family=font_families(), size=size, weight="bold" if bold else "normal")
    points = TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]
    return 1.04 * float(points) / 72  # hinting widens text a little


def fitted(text: str, width: float, size: float, bold: bool = False) -> str:
    """One line, shortened in the middle if need be."""
    most = int(width * 72 / size * 4)
    while (needed := inches(short := visible(text, most), size, bold)) > width and most > 6:
        most = max(6, min(len(short) - 1, int(len(short) * width / needed)))
    return short


def wrapped(text: str, width: float, size: float, most_lines: int = 3) -> list[str]:
    lines, words = [""], visible(text, 150 * most_lines).split(" ")
    for word in words:
        longer = f"{lines[-1]} {word}".lstrip()
        if not lines[-1] or len(lines) == most_lines or inches(longer, size) <= width:
            lines[-1] = longer
        else:
            lines.append(word)
    return [fitted(line, width, size) for line in lines]


class Sheet:
    def __init__(self, width: float, height: float, theme: Theme) -> None:
        self.width, self.height, self.theme = width, height, theme
        self.figure = plt.figure(figsize=(width, height), facecolor=theme.background, layout="none")

    def axes(self, left: float, top: float, width: float, height: float, **shared: Any) -> Axes:
        x, y = self._share(left, top + height)
        axes = self.figure.add_axes((x, y, width / self.width, height / self.height), **shared)
        axes.set_facecolor(self.theme.background)
        axes.spines[:].set_visible(False)
        axes.tick_params(colors=self.theme.muted, labelsize=SMALL, length=0)
        axes.grid(False)
        axes.set_axisbelow(True)
        return axes

    def grid(self, axis: Axis) -> None:
        if self.theme.grid is not None:
            axis.grid(True, color=self.theme.grid, linewidth=0.6)

    def heading(self, title: str, *notes: str) -> None:
        room = self.width - 2 * MARGIN
        title = fitted(title, room, TITLE, bold=True)
        self.figure.text(*self._share(MARGIN, MARGIN), title, size=TITLE, weight="bold", va="top")
        for number, note in enumerate(notes):
            place = self._share(MARGIN, MARGIN + 0.29 + number * LINE * 1.1)
            self.figure.text(*place, fitted(note, room, BODY), color=self.theme.muted, va="top")

    def blank(self) -> Axes:
        """Axes to return when there is nothing to draw."""
        axes = self.axes(0, 0, self.width, self.height)
        axes.set_visible(False)
        return axes

    def finish(self, axes: Any, show_plot: bool) -> Drawing | None:
        if not show_plot:
            return self.figure, axes
        plt.show()
        return None

    def _share(self, left: float, top: float) -> tuple[float, float]:
        return left / self.width, 1 - top / self.height


def heading_height(notes: int) -> float:
    return MARGIN + 0.42 + notes * LINE * 1.1


def no_effect_note(names: Sequence[str], sheet_width: float) -> list[str]:
    """One line, with as many of the names as fit; no line if there are none."""
    short = [visible(name, 30) for name in names]
    notes = [f"No effect: {listed(short, most=most)}." for most in range(MOST_NAMES, 1, -1)]
    fitting = (note for note in notes if inches(note, BODY) <= sheet_width - 2 * MARGIN)
    return [next(fitting, notes[-1])] if names else []


def mark(axis: Axis, ticks: Ticks, **text: Any) -> None:
    axis.set_ticks([place for place, _ in ticks], [label for _, label in ticks], **text)


def beside(axes: Axes, text: str, x: float, y: float, side: int, **style: Any) -> None:
    """Small text next to a point: to its right for a positive `side`, else to its left."""
    axes.annotate(
        text,
        (x, y),
        (4 * side, 0),
        textcoords="offset points",
        ha="left" if side > 0 else "right",
        va="center",
        size=SMALL,
        annotation_clip=False,
        **style,
    )
