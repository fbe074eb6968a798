"""Cross-conformal prediction sets (Vovk, 2015)."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from calmport.arrays import Array, Bools, Floats
from calmport.spec.calibration import Aggregate, gather_residuals
from calmport.spec.classification import Classification
from calmport.spec.order_statistic import check_alpha
from calmport_trainer.conformal.base import CVPlus, Lists
from calmport_trainer.conformal.cross_fitting import FoldFit
from calmport_trainer.conformal.refitting import Refitter
from calmport_trainer.estimators.calm import CALMClassifier


class CVPlusClassifier(ClassifierMixin, CVPlus):  # type: ignore[misc]
    """Prediction sets around any classifier. Outputs follow the sorted `classes_`.

    Each class is calibrated on its own rows. `pooled=True` calibrates on all rows together,
    which gives smaller sets but can miss a rare class nearly always.
    """

    _output: Classification

    def __init__(
        self,
        estimator: Any = None,
        alpha: float = 0.1,
        cv: Any = 5,
        aggregate: Aggregate | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        pooled: bool = False,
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
        self.pooled = pooled
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.time_check = time_check

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return self._output.predict(scores, None)

    def decision_function(self, X: Any) -> Floats:
        """(rows,) log-odds of `classes_[1]`; or with many classes, (rows, classes) scores."""
        scores = self._scores(X)
        return -scores if self._output.positive == self._output.classes[0] else scores

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        return self._output.probabilities(scores)

    def predict_set(self, X: Any, alpha: float | None = None) -> Bools:
        """(rows, classes) whether each is plausible. None is for a row typical of no class."""
        alpha = check_alpha(self.alpha if alpha is None else alpha)
        if self._exported:
            return self._exported.predict_set(X, alpha)
        return self._output.sets(self._residuals, alpha, self._output.leads(self._fold_scores(X)))

    def _scores(self, X: Any) -> Floats:
        return self._exported.decision_function(X) if self._exported else self._point_scores(X)

    def _keep_residuals(
        self, refitter: Refitter, predictions: Floats, fits: list[FoldFit]
    ) -> Lists:
        self.classes_, codes = np.array(self._output.classes), refitter.y.astype(np.intp)
        self.scores_ = -self._output.leads(predictions)[np.arange(len(codes)), codes]
        folds = [(self.scores_[fit.held_out], codes[fit.held_out]) for fit in fits]
        lists: Lists = [
            tuple(np.sort(scores[own == code]) for code in range(len(self.classes_)))
            for scores, own in folds
        ]
        self._residuals = gather_residuals(lists, self.pooled)
        return lists

    def _default_estimator(self) -> CALMClassifier:
        return CALMClassifier()
