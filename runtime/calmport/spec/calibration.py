"""What cross-fitting leaves behind: fold models and their held-out residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np

from calmport.arrays import Floats
from calmport.spec.additive import Additive
from calmport.spec.immutable import Immutable
from calmport.spec.order_statistic import Residuals

Aggregate = Literal["full", "median", "mean"]


@dataclass(frozen=True, eq=False)
class Scale:
    """How large a row's error is expected to be: max(floor, the model's score)."""

    model: Additive
    floor: float


@dataclass(frozen=True, eq=False)
class Fold(Immutable):
    """A model fitted without some rows, and its errors on them."""

    model: Additive
    # Ascending. One list of absolute errors (over the scale, if there is one), or for a
    # classifier one list per class of the log-odds against that class.
    residuals: tuple[Floats, ...]
    scale: Scale | None = None


@dataclass(frozen=True, eq=False)
class Calibration(Immutable):
    """`alpha` is the default miscoverage."""

    alpha: float
    aggregate: Aggregate
    folds: tuple[Fold, ...]
    pooled: bool = False  # a classifier judges each class against the residuals of both

    @property
    def scales(self) -> list[Scale]:
        """One per fold if the intervals are adaptive, else none."""
        return [fold.scale for fold in self.folds if fold.scale is not None]

    @cached_property
    def floors(self) -> tuple[float, ...]:
        return tuple(scale.floor for scale in self.scales)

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
        both = Residuals([np.sort(np.concatenate(lists)) for lists in by_fold])
        return both, both
    return tuple(Residuals(lists) for lists in zip(*by_fold, strict=True))


def aggregate_folds(scores: Floats, how: Aggregate) -> Floats:
    """The median or mean of (folds, rows) scores, in steps that any language can repeat."""
    n_folds = len(scores)
    if n_folds == 1:
        return np.asarray(scores[0])
    if how == "mean":
        total: Floats = reduce(np.add, scores)
        return total / n_folds
    ordered = np.sort(scores, axis=0)
    middle: Floats = (ordered[(n_folds - 1) // 2] + ordered[n_folds // 2]) / 2
    return middle
