"""Cross-conformal prediction sets (Vovk, 2015)."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from calmport.arrays import Array, Bools, Floats
from calmport.spec.calibration import Aggregate, gather_residuals
from calmport.spec.links import class_probabilities
from calmport.spec.order_statistic import check_alpha, plausible_classes
from calmport_trainer.conformal.base import CVPlus, Lists
from calmport_trainer.conformal.cross_fitting import FoldFit
from calmport_trainer.conformal.refitting import Refitter
from calmport_trainer.estimators.calm import CALMClassifier


class CVPlusClassifier(ClassifierMixin, CVPlus):  # type: ignore[misc]
    """Prediction sets around any two-class classifier. Outputs follow the sorted `classes_`.

    Each class is calibrated on its own rows. `pooled=True` calibrates on all rows together,
    which gives smaller sets but can miss a rare class nearly always.
    """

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
        if self._exported:
            return self._exported.predict(X)
        return self.classes_.take(self._point_scores(X) > 0)

    def decision_function(self, X: Any) -> Floats:
        """(rows,) log-odds of `classes_[1]`."""
        scores = self._exported.decision_function(X) if self._exported else self._point_scores(X)
        return -scores if self._exported and self._exported.positive == self.classes_[0] else scores

    def predict_proba(self, X: Any) -> Floats:
        return class_probabilities(self.decision_function(X))

    def predict_set(self, X: Any, alpha: float | None = None) -> Bools:
        """(rows, 2) whether each class is plausible. Neither is for a row typical of no class."""
        alpha = check_alpha(self.alpha if alpha is None else alpha)
        if self._exported:
            return self._exported.predict_set(X, alpha)
        scores = self._fold_scores(X)
        return plausible_classes(self._residuals, alpha, scores, scores)

    def _keep_residuals(
        self, refitter: Refitter, predictions: Floats, fits: list[FoldFit]
    ) -> Lists:
        self.classes_ = np.array(refitter.output.classes)
        self.scores_ = np.where(
            refitter.y == 1, -predictions, predictions
        )  # against the true class
        folds = [(self.scores_[fit.held_out], refitter.y[fit.held_out]) for fit in fits]
        lists: Lists = [(np.sort(scores[y == 0]), np.sort(scores[y == 1])) for scores, y in folds]
        self._residuals = gather_residuals(lists, self.pooled)
        return lists

    def _default_estimator(self) -> CALMClassifier:
        return CALMClassifier()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
