"""CV+ and jackknife+ intervals (Barber, Candès, Ramdas and Tibshirani, 2021)."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from calmport import InputError, Model
from calmport.arrays import Floats, Ints
from calmport.spec.calibration import Aggregate, Support, within
from calmport.spec.order_statistic import Residuals, bounds, check_alpha, rank
from calmport_trainer.conformal.base import CVPlus, Lists
from calmport_trainer.conformal.cross_fitting import FoldFit
from calmport_trainer.conformal.folds import Splits, deal
from calmport_trainer.conformal.refitting import Refitter
from calmport_trainer.estimators.calm import CALMRegressor


class CVPlusRegressor(RegressorMixin, CVPlus):  # type: ignore[misc]
    """Prediction intervals around any regressor. docs/uncertainty.md says what they promise.

    By default they are adaptive around a CALM, and the published CV+ around anything else.
    """

    def __init__(
        self,
        estimator: Any = None,
        alpha: float = 0.1,
        cv: Any = 5,
        aggregate: Aggregate | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        adaptive: bool | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        time_check: bool = True,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.cv = cv
        self.aggregate = aggregate
        self.shuffle = shuffle
        self.random_state = random_state
        self.adaptive = adaptive
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.time_check = time_check

    def predict(self, X: Any) -> Floats:
        """(rows,) according to `aggregate`. A prediction may fall outside its interval."""
        return self._exported.predict(X) if self._exported else self._point_scores(X)

    def predict_interval(self, X: Any, alpha: float | None = None) -> Floats:
        """(rows, 2) lower and upper bounds."""
        alpha = check_alpha(self.alpha if alpha is None else alpha)
        if self._exported:
            return self._exported.predict_interval(X, alpha)
        centres, scales = self._fold_scores(X), None
        if self._scales:
            pairs = zip(self._scales, centres, strict=True)
            scales = np.array([scale.at(model.predict(X), each) for (model, scale), each in pairs])
        return within(self._support, bounds(self._residuals, alpha, centres, centres, scales))

    def scale_contributions(self, X: Any) -> Floats:
        """(rows, features) what each feature adds to the expected error, and so to the width."""
        if self._exported:
            return self._exported.scale_contributions(X)
        if not self._scales:
            raise InputError("these intervals are not adaptive; fit with adaptive=True")
        parts = [
            model.contributions(X) * (scale.growth.at(centres)[:, None] if scale.growth else 1)
            for (model, scale), centres in zip(self._scales, self._fold_scores(X), strict=True)
        ]
        return np.asarray(np.mean(parts, axis=0))

    def _keep_residuals(
        self, refitter: Refitter, predictions: Floats, fits: list[FoldFit]
    ) -> Lists:
        self.scores_ = abs(refitter.y - predictions)
        if not (finite := np.isfinite(self.scores_) | (refitter.originals < 0)).all():
            raise InputError(f"the estimator's prediction for row {finite.argmin()} is not finite")
        lists = [np.sort(self.scores_[fit.held_out] / fit.scales) for fit in fits]
        self._residuals = Residuals(lists)
        scales = [fit.scale for fit in fits if fit.scale]
        self._scales = [(Model(refitter.batch.features, each.model), each) for each in scales]
        rows = np.concatenate([fit.held_out for fit in fits])
        self._support = _support(refitter.y[rows]) if scales else None
        k = rank(check_alpha(self.alpha), len(rows))
        self.quantile_, scaled = (
            float(np.sort(values)[-k]) if k else np.inf
            for values in (self.scores_[rows], np.concatenate(lists))
        )
        reach = np.outer(np.concatenate([fit.scales for fit in fits]), [-scaled, scaled])
        implied = within(self._support, predictions[rows, None] + reach)
        self.typical_width_ = float(np.median(np.diff(implied)))
        return [(each,) for each in lists]

    def _default_estimator(self) -> CALMRegressor:
        return CALMRegressor()


class JackknifePlusRegressor(CVPlusRegressor):
    """CV+ with one fold per row, or per group. It costs as many fits."""

    def __init__(
        self,
        estimator: Any = None,
        alpha: float = 0.1,
        aggregate: Aggregate | None = None,
        adaptive: bool | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        time_check: bool = True,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.aggregate = aggregate
        self.adaptive = adaptive
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.time_check = time_check

    def _splits(self, X: Any, y: Any, refitter: Refitter, rows: Ints, groups: Any) -> Splits:
        units = None if groups is None else groups[rows]
        n_folds = len(rows) if units is None else len(np.unique(units))
        splits = deal(max(2, n_folds), len(rows), None, units, False, None)
        return [(rows[train], rows[held_out]) for train, held_out in splits]


def _support(y: Floats) -> Support | None:
    if y.min() < 0:
        return None
    return "counts" if (y == np.floor(y)).all() else "nonnegative"
