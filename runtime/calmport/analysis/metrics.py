"""The error that goes with each objective (lower is better), and how sure a share is."""

from math import sqrt

import numpy as np

from calmport.arrays import Floats
from calmport.spec.inputs import Display
from calmport.spec.links import probability
from calmport.spec.output import Output
from calmport.spec.training import Objective
from calmport.tables.batch import Batch

_Z_95 = 1.959963984540054  # the normal distribution's 97.5% point
_WIDEST_SHIFT, _HALVINGS = 128.0, 60  # of the search for a shift of log-odds

METRIC_NAMES: dict[Objective, str] = {
    "squared_error": "RMSE",
    "log_loss": "log loss",
    "poisson": "Poisson deviance",
    "gamma": "gamma deviance",
    "tweedie": "Tweedie deviance",
}


def deviances(objective: Objective, power: float | None, y: Floats, mean: Floats) -> Floats:
    """Each row's deviance from its predicted mean (a probability, for log loss).

    With many classes, `mean` is (rows, classes) and `y` holds their codes.
    """
    if mean.ndim == 2:
        return -2 * np.log(np.maximum(mean[np.arange(len(y)), y.astype(np.intp)], 1e-15))
    if objective == "squared_error":
        return (y - mean) ** 2
    if objective == "log_loss":
        mean = np.clip(mean, 1e-15, 1 - 1e-15)
        return np.asarray(-2 * (y * np.log(mean) + (1 - y) * np.log1p(-mean)))
    mean = np.maximum(mean, 1e-150)
    if objective == "poisson":
        return np.asarray(2 * (y * np.log(np.where(y > 0, y, mean) / mean) - y + mean))
    if objective == "gamma":
        return 2 * (np.log(mean / y) + y / mean - 1)
    if power is None or not 1 < power < 2:
        raise ValueError(
            f"the tweedie objective needs a variance power between 1 and 2, not {power}"
        )
    low, high = 1 - power, 2 - power
    return 2 * (y**high / (low * high) - y * mean**low / low + mean**high / high)


def error(
    objective: Objective,
    power: float | None,
    y: Floats,
    mean: Floats,
    weights: Floats | None = None,
) -> float:
    """The figure that METRIC_NAMES names."""
    deviance = float(np.average(deviances(objective, power, y, mean), weights=weights))
    if objective == "squared_error":
        return float(np.sqrt(deviance))
    return deviance / 2 if objective == "log_loss" else deviance


def error_scale(metric: str, display: Display) -> float:
    """RMSE is in the target's units and follows its display scale; deviances don't."""
    return display.std if metric == METRIC_NAMES["squared_error"] else 1.0


def best_constant(
    objective: Objective, power: float | None, y: Floats, weights: Floats, exposure: Floats | None
) -> float:
    """The one prediction, or one rate per unit of exposure, that has the least error."""
    if exposure is None:
        return float(np.average(y, weights=weights))
    power = {"squared_error": 0.0, "poisson": 1.0, "gamma": 2.0}.get(objective, power or 1.0)
    weights = weights * np.where(exposure > 0, exposure, np.inf if power >= 1 else 0) ** (1 - power)
    total = float(
        np.sum(weights * exposure)
    )  # not through BLAS, whose last bits depend on the cores
    return float(np.sum(weights * y)) / total if total else 0.0


def constant_means(
    output: Output,
    objective: Objective,
    power: float | None,
    y: Floats,
    weights: Floats,
    learned: Batch,
    batch: Batch,
) -> Floats:
    """What the best model with no features, fitted to the rows `learned`, predicts for a batch."""
    if output.score_shape:
        shares = np.bincount(y.astype(np.intp), weights, *output.score_shape) / weights.sum()
        return np.tile(shares, (len(batch), 1))
    if output.offset is None or output.link == "log":
        constant = best_constant(objective, power, y, weights, multipliers(learned))
        factors = multipliers(batch)
        return np.full(len(batch), constant) if factors is None else constant * factors
    starts = output.with_offset(np.zeros(len(y)), learned.offsets)
    is_linear = output.predicts_score
    shift = (
        np.average(y - starts, weights=weights) if is_linear else log_odds_shift(y, starts, weights)
    )
    return output.mean(output.with_offset(np.full(len(batch), shift), batch.offsets))


def multipliers(batch: Batch) -> Floats | None:
    """What a log link multiplies each row's rate by: its exposure and its offset."""
    if batch.exposure is None or batch.offsets is None:
        return batch.offsets if batch.exposure is None else batch.exposure
    return batch.exposure * batch.offsets


def log_odds_shift(y: Floats, log_odds: Floats, weights: Floats) -> float:
    """The constant to add so that the probabilities have the observed mean."""
    shift, step = 0.0, _WIDEST_SHIFT / 2
    for _ in range(_HALVINGS):
        shift += step * float(np.sign(np.sum(weights * (y - probability(log_odds + shift)))))
        step /= 2
    return shift


def below_target(coverage: float, rows: int, alpha: float) -> bool:
    """Whether a coverage is below 1 - alpha by more than chance explains."""
    return wilson_interval(round(coverage * rows), rows)[1] < 1 - alpha


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """A 95% confidence interval for a share, which stays sound near 0 and 1."""
    centre = hits + _Z_95**2 / 2
    spread = _Z_95 * sqrt(hits * (trials - hits) / trials + _Z_95**2 / 4)
    total = trials + _Z_95**2
    low = (centre - spread) / total if hits else 0.0
    return low, (centre + spread) / total if hits < trials else 1.0


def rate_interval(y: Floats, exposure: Floats) -> tuple[float, float]:
    """A 95% confidence interval for sum(y) / sum(exposure), over the rows that have a y."""
    y, exposure = y[~np.isnan(y)], exposure[~np.isnan(y)]
    rate = float(y.sum() / exposure.sum())
    spread = _Z_95 * float(np.linalg.norm(y - rate * exposure) / exposure.sum())
    return max(0.0, rate - spread), rate + spread
