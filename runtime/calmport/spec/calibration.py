"""What cross-fitting leaves behind: fold models and their held-out residuals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import inf, sqrt
from typing import Any, Literal

import numpy as np

from calmport.arrays import Floats
from calmport.spec.additive import Additive
from calmport.spec.immutable import Immutable
from calmport.spec.inputs import Mark
from calmport.spec.order_statistic import Residuals

Aggregate = Literal["full", "median", "mean"]
Support = Literal["nonnegative", "counts"]  # what every training target was


@dataclass(frozen=True)
class Growth:
    """How errors grow with the prediction, and so with an exposure.

    It takes no exp or power, which languages round differently.
    """

    constant: float
    root: float
    linear: float

    def at(self, centres: Floats) -> Floats:
        sizes = np.maximum(centres, 0.0)
        return self.constant + self.root * np.sqrt(sizes) + self.linear * sizes

    def at_one(self, centre: float) -> float:
        size = max(centre, 0.0)
        return self.constant + self.root * sqrt(size) + self.linear * size


@dataclass(frozen=True, eq=False)
class Scale:
    """How large a row's error is expected to be: max(floor, the model's score) * growth."""

    model: Additive
    floor: float
    growth: Growth | None = None

    def at(self, scores: Floats, centres: Floats) -> Floats:
        """From the scores of its model, and the predictions of its fold's."""
        floored = np.maximum(scores, self.floor)
        return floored if self.growth is None else floored * self.growth.at(centres)

    def at_one(self, score: float, centre: float) -> float:
        floored = max(score, self.floor)
        return floored if self.growth is None else floored * self.growth.at_one(centre)


@dataclass(frozen=True)
class Margin:
    """How far the folds' scores could move, were a marked value replaced by any other."""

    input: str
    mark: Mark
    down: float
    up: float
    scale: float = 0.0  # up, for the scores of the scale models


@dataclass(frozen=True)
class Stops:
    """The extremes of the folds' scores on the training rows. No margin takes a score past them."""

    low: float
    high: float
    scale: float  # the highest score of the scale models


@dataclass(frozen=True)
class Groups:
    """The groups of rows that were held out together."""

    count: int
    largest: int  # in rows


# A row's margins added up: down, up and scale. For a batch, each is a (rows,) array.
type Doubt[T] = tuple[T, T, T]


@dataclass(frozen=True, eq=False)
class Fold(Immutable):
    """A model fitted without some rows, and its errors on them."""

    model: Additive
    # Ascending. One list of absolute errors (over the scale, if there is one), or for a
    # classifier one list per class of how far that class trailed.
    residuals: tuple[Floats, ...]
    scale: Scale | None = None


@dataclass(frozen=True, eq=False)
class Calibration(Immutable):
    """`alpha` is the default miscoverage."""

    alpha: float
    aggregate: Aggregate
    folds: tuple[Fold, ...]
    pooled: bool = False  # a classifier judges each class against the residuals of all
    support: Support | None = None  # bounds keep to it
    margins: tuple[Margin, ...] = ()  # in the order of the inputs
    stops: Stops | None = None  # of a regressor with margins
    groups: Groups | None = None

    @cached_property
    def scales(self) -> tuple[Scale, ...]:
        """One per fold if the intervals are adaptive, else none."""
        return tuple(fold.scale for fold in self.folds if fold.scale is not None)

    def doubt(self, marked: Mapping[tuple[str, Mark], Any]) -> Doubt[Any] | None:
        """From whether a row has each mark, or which rows do. None if no margin applies."""
        met = [(each, marked[key]) for key, each in self._margins.items() if key in marked]
        if not met:
            return None
        down = up = scale = 0.0
        for margin, rows in met:
            down, up = down + rows * margin.down, up + rows * margin.up
            scale = scale + rows * margin.scale
        return down, up, scale

    @cached_property
    def _margins(self) -> dict[tuple[str, Mark], Margin]:
        return {(margin.input, margin.mark): margin for margin in self.margins}

    @property
    def members(self) -> list[Additive]:
        """The fold models, then their scale models."""
        return [fold.model for fold in self.folds] + [scale.model for scale in self.scales]

    @cached_property
    def residuals(self) -> tuple[Residuals, ...]:
        """What bounds are selected from: one entry, or for a classifier one per class."""
        return gather_residuals([fold.residuals for fold in self.folds], self.pooled)


def gather_residuals(by_fold: Sequence[tuple[Floats, ...]], pooled: bool) -> tuple[Residuals, ...]:
    if pooled:
        together = Residuals([np.sort(np.concatenate(lists)) for lists in by_fold])
        return (together,) * len(by_fold[0])
    return tuple(Residuals(lists) for lists in zip(*by_fold, strict=True))


def within(support: Support | None, bounds: Floats) -> Floats:
    """(rows, 2) bounds, moved to values that the target takes. None that they held is lost."""
    if support is None:
        return bounds
    lower = np.maximum(bounds[:, 0], 0.0)
    moved = np.column_stack([lower, np.maximum(bounds[:, 1], lower)])
    # To the nearest: rounding inward could leave nothing between them.
    return np.floor(moved + 0.5) if support == "counts" else moved


def within_one(support: Support | None, lower: float, upper: float) -> tuple[float, float]:
    if support is None:
        return lower, upper
    lower = max(0.0, lower)
    upper = max(lower, upper)
    if support == "counts":
        return (lower + 0.5) // 1, upper if upper == inf else (upper + 0.5) // 1
    return lower, upper


def aggregate_folds(scores: Floats, how: Aggregate) -> Floats:
    """The median or mean of (folds, ...) scores, in steps that any language can repeat."""
    n_folds = len(scores)
    if n_folds == 1:
        return np.asarray(scores[0])
    if how == "mean":
        total: Floats = reduce(np.add, scores)
        return total / n_folds
    ordered = np.sort(scores, axis=0)
    middle: Floats = (ordered[(n_folds - 1) // 2] + ordered[n_folds // 2]) / 2
    return middle
