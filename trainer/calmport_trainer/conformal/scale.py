"""The model of a row's likely error that makes intervals adaptive.

It has two factors: one grows with the prediction, and small curves explain what that leaves.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from calmport import InputError, Model
from calmport.arrays import Floats, Ints
from calmport.spec.calibration import Growth, Scale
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
_FLOOR = 0.4  # of the mean error; a scale near zero would blow up a row's residual
_CEILING = 8  # times the mean error, so that no single row shapes a curve
_LEAST_CONSTANT = 0.05  # of the median error, which is left where the prediction is 0
_WIDEST_RATIO = 1e8  # between a coefficient of the growth and the typical error
_INNER_FOLDS = 3  # each is one more fit per fold


def fit_scale(refitter: Refitter, estimator: Any, train: Ints, groups: Ints | None) -> Scale:
    """From a fold's training rows alone, and the estimator that was fitted on them."""
    around_calm = isinstance(refitter, CalmRefitter)
    if around_calm:  # it does not memorise, so its errors on its own rows have the right shape
        predictions = refitter.predict(estimator, train)
    else:
        predictions = _cross_fitted(refitter, train, train if groups is None else groups[train])
    errors = abs(refitter.y[train] - predictions)
    if not np.isfinite(errors).all():
        raise InputError("the estimator made a prediction that is not finite")
    errors = errors if errors.any() else np.ones(len(errors))
    left = errors / _fit_growth(predictions, errors).at(predictions)
    left = np.minimum(left, _CEILING * left.mean())
    batch = replace(refitter.batch[train], exposure=None, offsets=None)
    sample = Sample(batch, left, np.ones(len(left)), Loss(), has_no_copies=True)
    if not around_calm:
        estimator = CALMRegressor(max_conditional_interactions=_INTERACTIONS).fit_sample(sample)
    # Where the prediction needs regions, its error tends to need the same ones.
    partitions = [estimator.partitions_.get(j, Partition()) for j in range(len(batch.features))]
    task = CurveTask.of(sample, partitions, _FITTER.max_bins)
    model = without_counts(assemble(task, _FITTER.fit_curves(task)))
    floor = _FLOOR * float(left.mean())
    # Again, since the first growth also stood in for the features that now have curves.
    factors = np.maximum(Model(batch.features, model).predict(batch), floor)
    return Scale(model, floor, _fit_growth(predictions, errors / factors))


def _fit_growth(predictions: Floats, errors: Floats) -> Growth:
    """The standard deviation, in units of the typical error, that makes normal errors likeliest."""
    sizes = np.maximum(predictions, 0.0)
    usual = float(sizes.mean())
    if not usual > 1e-12 * errors.mean():
        return Growth(1.0, 0.0, 0.0)
    shapes = np.array([np.ones(len(sizes)), np.sqrt(sizes / usual), sizes / usual])
    squares = (errors / errors.max()) ** 2
    squares /= squares.mean()

    def loss_and_gradient(logs: Floats) -> tuple[float, Floats]:
        spreads = np.exp(logs) @ shapes
        ratios = squares / spreads**2
        gradient = np.exp(logs) * (shapes @ ((1 - ratios) / spreads)) / len(sizes)
        return np.mean(np.log(spreads) + ratios / 2), gradient

    # In logarithms, since with an exposure the three can be orders of magnitude apart.
    least = max(_LEAST_CONSTANT * np.sqrt(np.median(squares)), _WIDEST_RATIO**-1)
    limits = np.log([[least, _WIDEST_RATIO], *[[_WIDEST_RATIO**-1, _WIDEST_RATIO]] * 2])
    best = minimize(loss_and_gradient, np.full(3, -1.0), jac=True, bounds=limits)
    constant, root, linear = np.exp(best.x)
    return Growth(float(constant), float(root / np.sqrt(usual)), float(linear / usual))


def _cross_fitted(refitter: Refitter, rows: Ints, groups: Ints) -> Floats:
    """Predictions of the rows by models that saw only other groups among them."""
    n_folds = min(_INNER_FOLDS, len(np.unique(groups)))
    if n_folds < 2:
        raise InputError("adaptive intervals need at least 2 rows or groups to train each fold on")
    predictions = np.empty(len(rows))
    for inner, unseen in deal(n_folds, len(rows), None, groups, True, 0):
        predictions[unseen] = refitter.predict(refitter.fit(rows[inner]), rows[unseen])
    return predictions
