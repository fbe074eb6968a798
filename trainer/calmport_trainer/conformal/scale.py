"""The model of a row's likely error that makes intervals adaptive."""

from dataclasses import replace
from typing import Any

import numpy as np

from calmport import InputError, Model
from calmport.arrays import Floats, Ints
from calmport.spec.additive import Additive
from calmport.spec.calibration import Scale
from calmport_trainer.conformal.folds import deal
from calmport_trainer.conformal.refitting import CalmRefitter, Refitter
from calmport_trainer.curves.assembly import assemble, without_counts
from calmport_trainer.curves.smooth.fitter import SmoothFitter
from calmport_trainer.curves.task import CurveTask
from calmport_trainer.data.losses import Loss
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample
from calmport_trainer.estimators.calm import CALMRegressor

_FITTER = SmoothFitter(max_bins=128, rounds=1)  # errors are too noisy to show finer detail
_INTERACTIONS = 3  # around a model that has no regions to lend
_FLOOR = 0.25  # of the mean error; a scale near zero would blow up a row's residual
_WEIGHT_POWER = 1.5  # 2 would be ideal if the first, rough scale were exact
_INNER_FOLDS = 3  # each is one more fit per fold
# From this many rows on, a CALM's errors on its own rows are close to its errors on new ones.
_ROWS_TO_TRUST = 2000


def fit_scale(refitter: Refitter, estimator: Any, train: Ints, groups: Ints | None) -> Scale:
    """From a fold's training rows alone, and the estimator that was fitted on them."""
    around_calm = isinstance(refitter, CalmRefitter)
    if around_calm and len(train) >= _ROWS_TO_TRUST and groups is None:
        predictions = refitter.predict(estimator, train)
    else:
        predictions = _cross_fitted(refitter, train, train if groups is None else groups[train])
    errors, counted = abs(refitter.y[train] - predictions), np.sign(refitter.weights[train])
    errors = errors if (errors * counted).any() else np.ones(len(errors))
    batch = replace(refitter.batch[train], exposure=None)
    sample = Sample(batch, errors, counted, Loss()).informative()
    # Errors tend to follow the prediction, so the regions that suit one suit the other.
    if not around_calm:
        estimator = CALMRegressor(max_conditional_interactions=_INTERACTIONS).fit_sample(sample)
    partitions = [estimator.partitions_.get(j, Partition()) for j in range(len(batch.features))]
    floor = _FLOOR * float(sample.y.mean())
    rough = Model(batch.features, _curves(sample, partitions))
    # Large errors vary the most, and would drown out the rows with small ones.
    weights = np.maximum(rough.predict(sample.batch) / floor, 1) ** -_WEIGHT_POWER
    model = _curves(replace(sample, weights=weights).informative(), partitions)
    return Scale(without_counts(model), floor)


def _curves(sample: Sample, partitions: list[Partition]) -> Additive:
    task = CurveTask.of(sample, partitions, _FITTER.max_bins)
    return assemble(task, _FITTER.fit_curves(task))


def _cross_fitted(refitter: Refitter, rows: Ints, groups: Ints) -> Floats:
    """Predictions of the rows by models that saw only other groups among them."""
    n_folds = min(_INNER_FOLDS, len(np.unique(groups)))
    if n_folds < 2:
        raise InputError("adaptive intervals need at least 2 rows or groups to train each fold on")
    predictions = np.empty(len(rows))
    for inner, unseen in deal(n_folds, len(rows), None, groups, True, 0):
        predictions[unseen] = refitter.predict(refitter.fit(rows[inner]), rows[unseen])
    return predictions
