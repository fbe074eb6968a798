"""What a CALM's error stands beside: a constant's, and that of boosted trees that stop early."""

from typing import Any

import numpy as np

from calmport.analysis.metrics import best_constant, constant_means, multipliers
from calmport.arrays import Array, Bools, Floats, Ints
from calmport.tables.batch import Batch
from calmport_trainer.data.sample import Sample
from calmport_trainer.teacher.fitting import XGB_OBJECTIVES

_SETTINGS = {"learning_rate": 0.2, "colsample_bynode": 0.5, "max_bin": 128, "min_child_weight": 2}
_MOST_ROUNDS = 110
_PATIENCE = 8  # rounds without a better error on the rows set aside
_ASIDE = 8  # one row in this many
_LEAST_WEIGHT = 1e-9  # of a class
_FLOAT32_LIMIT = 1e38


def yardstick_means(
    sample: Sample, batch: Batch, groups: Ints | None = None, n_threads: int | None = None
) -> dict[str, Floats]:
    """What each learns from the sample, and predicts for the batch."""
    counts = sample.weights * _exposure(sample.batch) > 0
    if not counts.all():
        sample, groups = sample[counts], None if groups is None else groups[counts]
    loss, output, aside = sample.loss, sample.target.output, _set_aside(sample.y, groups)
    constant = constant_means(
        output, loss.objective, loss.variance_power, sample.y, sample.weights, sample.batch, batch
    )
    boosted = _boosted(sample, aside, batch, n_threads) if aside.any() else constant
    return {"constant": constant, "booster": boosted}


def _boosted(sample: Sample, aside: Bools, batch: Batch, n_threads: int | None) -> Floats:
    """The trees start from the constant."""
    import xgboost

    loss, matrix = sample.loss, _matrix(sample.batch)
    output, (y, weights) = sample.target.output, sample.beyond_offset()
    constant = best_constant(loss.objective, loss.variance_power, y, weights, None)
    margins = new_margins = None
    objective: dict[str, Any] = {"objective": XGB_OBJECTIVES[loss.objective]}
    if output.score_shape:
        objective = {"objective": "multi:softprob", "num_class": loss.n_classes, "base_score": None}
        starts = np.log(np.bincount(y.astype(np.intp), weights, loss.n_classes) + _LEAST_WEIGHT)
        margins, new_margins = (np.tile(starts, (len(each), 1)) for each in (sample, batch))
    elif loss.link == "logit" and output.offset is not None:
        start = sample.best_shift(np.zeros(len(sample)))
        margins = sample.offset + start
        new_margins = output.with_offset(np.full(len(batch), start), batch.offsets)
    # XGBoost works in float32 with absolute thresholds, which an extreme target would upset.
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
            base_margin=None if margins is None else margins[rows],
            feature_types=kinds,
            enable_categorical=True,
            max_bin=int(_SETTINGS["max_bin"]),
            nthread=n_threads,
            ref=like,
        )

    settings = _SETTINGS | {
        "tweedie_variance_power": loss.variance_power,
        "base_score": (constant - shift) / unit,
        "nthread": n_threads,
        **objective,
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
    means = booster.inplace_predict(_matrix(batch), iteration_range=best, base_margin=new_margins)
    means = np.asarray(means, dtype=np.float64) * unit + shift
    if loss.link == "log" and (factors := multipliers(batch)) is not None:
        return means * factors
    return output.with_offset(means, batch.offsets) if output.predicts_score else means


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
