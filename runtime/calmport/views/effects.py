"""One feature's effect: its curves where they have data, and where it switches other curves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import Any

import numpy as np

from calmport.arrays import Bools, Floats, Ints
from calmport.formatting import rounded_reading
from calmport.scoring.ledger import Line
from calmport.spec.additive import Condition, Curve, Path, walk
from calmport.spec.features import Feature
from calmport.spec.inputs import shown
from calmport.spec.model import ModelSpec
from calmport.spec.values import Label
from calmport.views.axis import level_axis, number_axis, rows_of, step_values, whole_span, window_of

BAND_ERRORS = 1.96  # standard errors on each side of a score, for a 95% band
STRIP_BARS = 48  # about as many as can be told apart under a small panel
DENSE_STEPS = 400  # over all regions: about one for each pixel of a panel's width

# The conditions on one input, each with the name of the feature whose curve it helps to choose.
Tests = list[tuple[str, Condition]]


@dataclass(frozen=True, eq=False)
class Region:
    """One curve. Arrays of steps follow the axis: one entry per bin or level.

    With many classes, a region has a curve for each.
    """

    number: int  # of the region, as ledgers count them
    label: int | None  # the place of its class among many
    rule: str
    path: Path
    n: int
    importance: float
    scores: Floats
    margins: Floats  # half the width of each score's band; NaN in a model without errors
    rows: Ints
    drawn: Bools  # the steps that this region has data for
    missing: float
    missing_margin: float
    missing_rows: int
    unseen: float | None  # None for a numeric feature
    x: Floats
    y: Floats  # NaN breaks the line across a stretch without rows
    lower: Floats  # the band's edges, at each x
    upper: Floats


@dataclass(frozen=True, eq=False)
class Strip:
    """Where the training rows are."""

    edges: Floats
    counts: Ints  # (regions, bars)
    heights: Floats  # (regions, bars), at most 1, on one scale for all regions


@dataclass(frozen=True)
class Switch:
    """A place on the axis where other features change curve, so the prediction jumps."""

    x: float
    features: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Effect:
    feature: Feature
    importance: float
    scale: float  # from a contribution in the model's units to one in these
    depends_on: tuple[str, ...]
    slots: Ints  # the curve's slot at each step of the axis
    edges: Floats  # around each step; level i stands at i
    levels: tuple[str, ...] | None  # along the axis
    step_values: range | None  # of a flag or small count, each named in the middle of its step
    whole_span: tuple[float, float] | None  # if the axis is one of whole numbers
    is_flat: bool  # whether all its scores are negligible
    window: tuple[float, float]  # the axis without its far outliers
    regions: tuple[Region, ...]  # by region, and then by class
    strip: Strip
    switches: tuple[Switch, ...]

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def switched(self) -> list[str]:
        return list(dict.fromkeys(name for switch in self.switches for name in switch.features))

    @property
    def n_regions(self) -> int:
        return self.regions[-1].number + 1

    @property
    def importances(self) -> Floats:
        """The part of each region; or with many classes, of each class."""
        parts = [each.number if each.label is None else each.label for each in self.regions]
        return np.asarray(np.bincount(parts, [each.importance for each in self.regions]))

    @property
    def has_bands(self) -> bool:
        return not all(np.isnan(each.margins).all() for each in self.regions)

    @property
    def is_dense(self) -> bool:
        """Whether there are so many steps that a thick line would blot them."""
        return len(self.slots) * len(self.importances) > DENSE_STEPS

    @property
    def cut_off(self) -> str:
        """A note if the window leaves out some of the training range."""
        if self.feature.span is None or self.window == (self.edges[0], self.edges[-1]):
            return ""
        low, high = (
            self.feature.calendar_text(end) or rounded_reading(shown(end, self.feature.display))
            for end in self.feature.span
        )
        return f"the axis leaves out rare values; training had {low} to {high}"

    @property
    def in_window(self) -> Bools:
        """Per step, whether any of it is inside the window."""
        return (self.edges[1:] > self.window[0]) & (self.edges[:-1] < self.window[1])

    @property
    def extent(self) -> tuple[float, float]:
        """The lowest and highest score that is drawn, with zero between them."""
        parts = [each.scores[each.drawn & self.in_window] for each in self.regions]
        scores = np.concatenate([[0, *(each.missing for each in self.regions)], *parts])
        return float(scores.min()), float(scores.max())

    def place(self, line: Line) -> float | None:
        """Where a ledger line's value is on the axis; None if it is missing or unseen."""
        if line.status == "unseen" or line.value is None:
            return None
        if (values := self.step_values) is not None:
            return float(np.floor(np.clip(float(line.value), values[0], values[-1]))) + 0.5
        if self.levels is None:
            return shown(self.feature.column.number(line.value), self.feature.display)
        return float(np.argmax(self.slots == self.feature.level_slot(line.value)))


def by_importance(model: ModelSpec) -> list[int]:
    """Feature numbers, most important first."""
    return [int(index) for index in np.argsort(-model.importances(), kind="stable")]


def with_effect(model: ModelSpec) -> list[int]:
    """The numbers of the features that have an effect, most important first."""
    return [index for index in by_importance(model) if model.has_effect[index]]


def without_effect(model: ModelSpec) -> list[str]:
    """The names of the others."""
    return [
        name for name, has in zip(model.feature_names, model.has_effect, strict=True) if not has
    ]


def margins_of(curve: Curve, feature: Feature) -> Floats:
    """Per slot, half the width of the 95% band, or NaN where there is none.

    With no training rows behind it, the score of a missing or unseen value is not an estimate.
    """
    if curve.errors is None:
        return np.full(curve.scores.shape, nan)
    margins, extras = BAND_ERRORS * curve.errors, slice(-2 if feature.is_categorical else -1, None)
    margins[extras][rows_of(curve)[extras] == 0] = nan
    return margins


def by_class(curve: Curve) -> dict[int | None, Curve]:
    """With many classes, each one's own curve by its place; otherwise just the one, under None."""
    if curve.scores.ndim == 1:
        return {None: curve}
    sizes = rows_of(curve) @ np.abs(curve.scores)
    parts = (curve.importance * sizes / (sizes.sum() or 1.0)).tolist()
    errors = [None] * len(parts) if curve.errors is None else curve.errors.T
    return {
        label: Curve(curve.scores[:, label], curve.rows, part, errors[label])
        for label, part in enumerate(parts)
    }


def effects_of(model: ModelSpec, indices: Iterable[int]) -> list[Effect]:
    tests: dict[object, Tests] = {feature.source: [] for feature in model.features}
    for feature, term in zip(model.features, model.full.terms, strict=True):
        for condition in term.conditions:
            tests[model.features[condition.feature].source].append((feature.name, condition))
    return [_effect(model, index, tests[model.features[index].source]) for index in indices]


def _effect(model: ModelSpec, index: int, tests: Tests) -> Effect:
    feature, term = model.features[index], model.full.terms[index]
    scale = model.score_display.std
    slots, edges = level_axis(feature, term) if feature.levels else number_axis(feature, term)
    rows = np.array([rows_of(curve)[slots] for curve in term.curves])
    window = window_of(edges, rows.sum(axis=0), feature)
    missing = len(slots)

    def region(number: int, label: int | None, path: Path, curve: Curve) -> Region:
        counts = rows[number]
        scores, margins = curve.scores[slots] * scale, margins_of(curve, feature) * scale
        drawn = counts > 0 if feature.levels else _covered(edges, counts, window)
        trace = _points if feature.levels else partial(_staircase, edges)
        (x, y), (_, half_widths) = trace(scores, drawn), trace(margins[slots], drawn)
        return Region(
            number=number,
            label=label,
            rule=model.rules[index][number],
            path=path,
            n=int(rows_of(curve).sum()),
            importance=curve.importance * scale,
            scores=scores,
            margins=margins[slots],
            rows=counts,
            drawn=drawn,
            missing=float(curve.scores[missing] * scale),
            missing_margin=float(margins[missing]),
            missing_rows=int(rows_of(curve)[missing]),
            unseen=float(curve.scores[-1] * scale) if feature.levels else None,
            x=x,
            y=y,
            lower=y - half_widths,
            upper=y + half_widths,
        )

    regions = (
        region(number, label, path, own)
        for number, (path, curve) in enumerate(walk(term.root))
        for label, own in by_class(curve).items()
    )
    return Effect(
        feature=feature,
        importance=term.importance * scale,
        scale=scale,
        depends_on=tuple(model.features[other].name for other in term.conditioning_features),
        slots=slots,
        edges=edges,
        levels=tuple(feature.level_names[slot] for slot in slots) if feature.levels else None,
        step_values=step_values(feature, term),
        whole_span=whole_span(feature, term),
        is_flat=term.peak <= model.negligible,
        window=window,
        regions=tuple(regions),
        strip=_strip(edges, rows, window, feature),
        switches=_switches(feature, tests, slots),
    )


def curves(model: ModelSpec) -> dict[str, list[dict[str, Any]]]:
    """Per feature and region, its rule and rows, and its curve and band as arrays.

    With many classes, a region has an entry for each, which names it under "class".
    """
    effects = effects_of(model, range(len(model.features)))
    return {
        each.name: [_trace(each, region, model.classes or ()) for region in each.regions]
        for each in effects
    }


def _trace(effect: Effect, region: Region, classes: Sequence[Label]) -> dict[str, Any]:
    trace = {"region": region.rule, "x": region.x, "y": region.y, "n": region.n}
    if region.label is not None:
        trace["class"] = classes[region.label]
    if effect.levels is not None:
        trace["levels"] = [effect.levels[int(place)] for place in region.x]
    elif (span := effect.feature.span) is not None:
        # An end bin that holds a single value was widened only so that it can be seen.
        trace["x"] = region.x.clip(*shown(np.array(span), effect.feature.display))
    if effect.feature.is_trend:
        trace["x"] = np.ceil(np.asarray(trace["x"])).astype(np.int64).astype("datetime64[s]")
    return trace | {
        "lower": region.lower,
        "upper": region.upper,
        "missing": region.missing,
        "missing_lower": region.missing - region.missing_margin,
        "missing_upper": region.missing + region.missing_margin,
    }


def _covered(edges: Floats, rows: Ints, window: tuple[float, float]) -> Bools:
    """Bins with rows, and gaps between them too narrow to show in the strip.

    Fine bins are often empty by chance in a small region, which would shred its curve.
    """
    covered = rows > 0
    filled = np.flatnonzero(covered)
    starts, stops = filled[:-1] + 1, filled[1:]
    narrow = (stops > starts) & (edges[stops] - edges[starts] < np.ptp(window) / STRIP_BARS)
    for start, stop in zip(starts[narrow], stops[narrow], strict=True):
        covered[start:stop] = True
    return covered


def _points(scores: Floats, drawn: Bools) -> tuple[Floats, Floats]:
    return np.flatnonzero(drawn).astype(float), scores[drawn]


def _staircase(edges: Floats, scores: Floats, drawn: Bools) -> tuple[Floats, Floats]:
    bins = np.flatnonzero(drawn)
    x = np.column_stack([edges[bins], edges[bins + 1]]).ravel()
    gaps = 2 * (np.flatnonzero(np.diff(bins) > 1) + 1)
    return np.insert(x, gaps, x[gaps - 1]), np.insert(scores[bins].repeat(2), gaps, nan)


def _strip(edges: Floats, rows: Ints, window: tuple[float, float], feature: Feature) -> Strip:
    """A bar per step, or for fine bins a histogram whose bars are runs of whole bins."""
    heights = rows.astype(float)
    if not feature.levels and rows.shape[1] > STRIP_BARS:
        wanted = np.linspace(*window, STRIP_BARS + 1)[1:-1]
        nearest = np.searchsorted((edges[:-1] + edges[1:]) / 2, wanted)
        starts = np.array(sorted({0, *nearest.tolist()} - {rows.shape[1]}))
        edges, rows = np.append(edges[starts], edges[-1]), np.add.reduceat(rows, starts, axis=1)
        heights = rows / np.maximum(np.diff(edges), np.ptp(window) / STRIP_BARS / 2)
    return Strip(edges, rows, heights / (heights.max() or 1))


def _switches(feature: Feature, tests: Tests, slots: Ints) -> tuple[Switch, ...]:
    found: dict[float, dict[str, None]] = {}
    for other, condition in tests:
        if condition.threshold is not None:
            places = [shown(condition.threshold, feature.display)]
        else:
            sides = condition.sides(np.empty(0), len(slots))[slots]
            places = (np.flatnonzero(sides[1:] != sides[:-1]) + 0.5).tolist()
        for place in places:
            found.setdefault(place, {})[other] = None
    return tuple(Switch(place, tuple(found[place])) for place in sorted(found))
