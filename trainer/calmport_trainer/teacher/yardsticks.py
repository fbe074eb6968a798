"""What a CALM's error stands beside: a constant's, and that of boosted trees that stop early."""

from typing import Any

import numpy as np

from calmport.analysis.metrics import best_constant
from calmport.arrays import Array, Bools, Floats, Ints
from calmport.tables.batch import Batch
from calmport_trainer.data.sample import Sample
from calmport_trainer.teacher.fitting import XGB_OBJECTIVES

_SETTINGS = {"learning_rate": 0.2, "colsample_bynode": 0.5, "max_bin": 128, "min_child_weight": 2}
_MOST_ROUNDS = 110
_PATIENCE = 8  # rounds without a better error on the rows set aside
_ASIDE = 8  # one row in this many
_FLOAT32_LIMIT = 1e38


def yardstick_means(
    sample: Sample, batch: Batch, groups: Ints | None = None, n_threads: int | None = None
) -> dict[str, Floats]:
    """What each learns from the sample, and predicts for the batch."""
    counts = sample.weights * _exposure(sample.batch) > 0
    if not counts.all():
        sample, groups = sample[counts], None if groups is None else groups[counts]
    loss, exposure = sample.loss, sample.batch.exposure
    constant = best_constant(
        loss.objective, loss.variance_power, sample.y, sample.weights, exposure
    )
    boosted = _boosted(sample, constant, _set_aside(sample.y, groups), batch, n_threads)
    return {"constant": constant * _exposure(batch), "booster": boosted * _exposure(batch)}


def _boosted(
    sample: Sample, constant: float, aside: Bools, batch: Batch, n_threads: int | None
) -> Floats:
    """Per unit of exposure. The trees start from the constant."""
    import xgboost

    if not aside.any():
        return np.full(len(batch), constant)
    loss, matrix = sample.loss, _matrix(sample.batch)
    # XGBoost works in float32 with absolute thresholds, which an extreme target would upset.
    y, weights = loss.per_unit_exposure(sample.y, sample.weights, sample.batch.exposure)
    shift, unit = {"identity": (constant, y.std() or 1.0), "log": (0.0, constant)}.get(
        loss.link, (0.0, 1.0)
    )
    y = (y - shift) / unit
    kinds = ["c" if each.is_categorical and not each.ordered else "q" for each in batch.features]

    def part(rows: Bools, like: Any = None) -> Any:
        return xgboost.QuantileDMatrix(
            matrix[rows],
            y[rows],
            weight=weights[rows] / weights.mean() if np.ptp(weights) else None,
            feature_types=kinds,
            enable_categorical=True,
            max_bin=int(_SETTINGS["max_bin"]),
            nthread=n_threads,
            ref=like,
        )

    settings = _SETTINGS | {
        "objective": XGB_OBJECTIVES[loss.objective],
        "tweedie_variance_power": loss.variance_power,
        "base_score": (constant - shift) / unit,
        "nthread": n_threads,
    }
    learning = part(~aside)
    booster = xgboost.train(
        settings,
        learning,
        _MOST_ROUNDS,
        evals=[(part(aside, learning), "aside")],
        early_stopping_rounds=_PATIENCE,
        verbose_eval=False,
    )
    best = (0, booster.best_iteration + 1)
    means = booster.inplace_predict(_matrix(batch), iteration_range=best).astype(np.float64)
    return np.asarray(means * unit + shift)


def _exposure(batch: Batch) -> Floats:
    return np.ones(len(batch)) if batch.exposure is None else batch.exposure


def _matrix(batch: Batch) -> Array:
    """Levels by their place, and numbers from their least, so that float32 keeps them apart."""
    matrix = np.empty((len(batch), len(batch.features)), dtype=np.float32)
    for index, (feature, column) in enumerate(zip(batch.features, batch.columns, strict=True)):
        if feature.levels is not None:
            matrix[:, index] = np.where(column < len(feature.levels), column, np.nan)
        else:
            low, high = feature.span or (0.0, 0.0)
            origin = low if low > high / 2 > 0 else 0.0
            matrix[:, index] = np.clip(column - origin, -_FLOAT32_LIMIT, _FLOAT32_LIMIT)
    return matrix


def _set_aside(y: Floats, groups: Ints | None) -> Bools:
    """The rows that tell when to stop. Whole groups go, or memorising would look like learning."""
    units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(units.max() + 1)
    # Taken evenly along the target, they have their share of any rare event.
    means = np.bincount(units, y) / np.bincount(units)
    order = order[np.argsort(means[order], kind="stable")]
    return np.asarray((np.argsort(order) % _ASIDE == _ASIDE // 2)[units])
