"""The work of one fold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calmport import InputError, Model
from calmport.additive import Floats, Ints
from calmport.calibration import Scale
from calmport_trainer.assembly import without_counts
from calmport_trainer.conformal.folds import deal
from calmport_trainer.conformal.learners import CalmLearner, Learner
from calmport_trainer.estimators import CALMRegressor
from calmport_trainer.losses import Loss
from calmport_trainer.sample import Sample

_SCALE_MODEL: dict[str, Any] = {
    "max_conditional_interactions": 3,
    "curve_fitter_params": {"max_bins": 32},
}
_SCALE_FLOOR = 0.25  # of the mean error
_INNER_FOLDS = 3
# From this many rows on, a CALM's errors on its own rows are close to its errors on new ones.
_ROWS_TO_TRUST = 2000


@dataclass(frozen=True, eq=False)
class FoldFit:
    estimator: Any
    held_out: Ints
    predictions: Floats  # of the held-out rows; log-odds for a classifier
    scale: Scale | None
    scales: Floats  # of the held-out rows
    rivals: tuple[Floats, ...]  # what a CALM's GAM and teacher predict for them


def fit_fold(
    learner: Learner, train: Ints, held_out: Ints, adaptive: bool, groups: Ints | None
) -> FoldFit:
    estimator = learner.fit(train)
    scale, scales = None, np.ones(len(held_out))
    if adaptive:
        scale = _fit_scale(learner, estimator, train, groups)
        scale_model = Model(learner.batch.features, scale.model)
        scales = np.maximum(scale_model.predict(learner.batch[held_out]), scale.floor)
    rivals = ()
    if isinstance(learner, CalmLearner):
        rivals = estimator.rival_means(learner.batch[held_out])
        estimator.forget_rows()
    return FoldFit(estimator, held_out, learner.predict(estimator, held_out), scale, scales, rivals)


def _fit_scale(learner: Learner, estimator: Any, train: Ints, groups: Ints | None) -> Scale:
    """A small model of the absolute error, from the fold's training rows alone."""
    if isinstance(learner, CalmLearner) and len(train) >= _ROWS_TO_TRUST and groups is None:
        predictions = learner.predict(estimator, train)
    else:
        predictions = _cross_fitted(learner, train, train if groups is None else groups[train])
    errors, counted = abs(learner.y[train] - predictions), np.sign(learner.weights[train])
    errors = errors if errors.any() else np.ones(len(errors))
    sample = Sample(replace(learner.batch[train], exposure=None), errors, counted, Loss())
    model = CALMRegressor(**_SCALE_MODEL).fit_sample(sample).model_
    return Scale(without_counts(model.full), _SCALE_FLOOR * float(errors.mean()))


def _cross_fitted(learner: Learner, rows: Ints, groups: Ints) -> Floats:
    """Predictions of the rows by models that saw only other groups among them."""
    n_folds = min(_INNER_FOLDS, len(np.unique(groups)))
    if n_folds < 2:
        raise InputError("adaptive intervals need at least 2 rows or groups to train each fold on")
    predictions = np.empty(len(rows))
    for inner, unseen in deal(n_folds, len(rows), None, groups, True, 0):
        predictions[unseen] = learner.predict(learner.fit(rows[inner]), rows[unseen])
    return predictions
