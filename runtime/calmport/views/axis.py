"""How a feature's bins or levels are laid along an axis."""

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.spec.additive import Curve, Term
from calmport.spec.dates import MONTHS, WEEKDAYS
from calmport.spec.features import Feature
from calmport.spec.inputs import shown

# Past this many, levels are placed by their effect: few of their names fit on an axis.
MOST_LEVELS_IN_ORDER = 31
MOST_WHOLE_NUMBERS = 12  # so that each can have its own label, as the months do
FEWEST_BINS_TO_CROP = 8  # with fewer, an end bin is too large a part of the curve to leave out
TAIL_SHARE = 0.005  # of the rows, at each end, that may fall outside the window


def rows_of(curve: Curve) -> Ints:
    """A curve that has no counts is drawn everywhere."""
    return np.ones(len(curve.scores), dtype=np.intp) if curve.rows is None else curve.rows


def step_values(feature: Feature, term: Term) -> range | None:
    """The values of a flag or a small count that is cut at each of them, as in format 1.

    Each value then stands at the left end of its step, and is better named in the middle.
    """
    if feature.span is None or feature.display is not None:
        return None
    values = [feature.span[0], *term.cuts.tolist()]
    if not 2 <= len(values) <= MOST_WHOLE_NUMBERS or values[-1] != feature.span[1]:
        return None
    whole = range(int(values[0]), int(values[0]) + len(values))
    return whole if list(whole) == values else None


def whole_span(feature: Feature, term: Term) -> tuple[float, float] | None:
    """The range of whole numbers that each stand at their own place on the axis."""
    return None if step_values(feature, term) else feature.column.whole_span


def _calendar_order(names: tuple[str, ...]) -> Ints | None:
    """Months and weekdays, which may be abbreviated, make no sense in alphabetical order."""
    for calendar in (MONTHS, WEEKDAYS):
        places = {
            word[:length].lower(): place
            for place, word in enumerate(calendar)
            for length in range(3, len(word) + 1)
        }
        if all(name.lower() in places for name in names):
            return np.argsort([places[name.lower()] for name in names], kind="stable")
    return None


def level_axis(feature: Feature, term: Term) -> tuple[Ints, Floats]:
    """Each step's slot, and the edges around the steps."""
    slots = np.arange(len(feature.level_names))
    edges = np.arange(-0.5, len(slots), dtype=np.float64)
    if feature.ordered:
        return slots, edges
    if (in_time := _calendar_order(feature.level_names)) is not None:
        slots = in_time
    elif len(slots) > MOST_LEVELS_IN_ORDER and feature.takes_text:
        totals = sum(np.atleast_2d(curve.scores.T) * rows_of(curve) for curve in term.curves)
        means = totals / np.maximum(sum(rows_of(curve) for curve in term.curves), 1)
        means = means[means.std(axis=1).argmax()]  # of many classes, the one that differs most
        slots = np.argsort(means[slots], kind="stable")
    return slots, edges


def number_axis(feature: Feature, term: Term) -> tuple[Ints, Floats]:
    """The end bins are open, so they are drawn out to the ends of the training range."""
    span = feature.span
    if (whole := whole_span(feature, term)) is not None:
        span = whole[0] - 0.5, whole[1] + 0.5  # so that the ends have as much room as the rest
    known = [*term.cuts[:1], *term.cuts[-1:], *(span or ())] or [0.0]
    edges = np.concatenate([[min(known)], term.cuts, [max(known)]])
    widths = np.diff(edges)
    usual = np.median(widths[widths > 0]) if widths.any() else max(1.0, abs(edges[0]) / 100)
    edges[0] -= usual if widths[0] == 0 else 0
    edges[-1] += usual if widths[-1] == 0 else 0
    return np.arange(len(widths)), shown(edges, feature.display)


def window_of(edges: Floats, rows: Ints, feature: Feature) -> tuple[float, float]:
    """One far outlier would squeeze the whole curve into a corner."""
    low, high = float(edges[0]), float(edges[-1])
    if feature.levels or not rows.any():
        return low, high
    shares = np.cumsum(rows) / rows.sum()
    first, last = np.searchsorted(shares, [TAIL_SHARE, 1 - TAIL_SHARE]).tolist()
    # An end bin may hold both ordinary rows and the outlier, so only its inner edge counts.
    inner_low, inner_high = edges[max(first, 1)], edges[min(last + 1, len(rows) - 1)]
    core = float(inner_high - inner_low)
    if len(rows) < FEWEST_BINS_TO_CROP or core <= 0:
        return low, high
    return (
        low if inner_low - low <= core else float(inner_low - core / 10),
        high if high - inner_high <= core else float(inner_high + core / 10),
    )
