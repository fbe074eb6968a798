"""How far off a model was on rows it had not seen, and what each level of confidence costs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calmport.analysis.evaluate import evaluate
from calmport.analysis.example_rows import typical_row
from calmport.analysis.metrics import rate_interval, wilson_interval
from calmport.arrays import Floats, Ints
from calmport.scoring.predictor import Predictor
from calmport.spec.calibration import Calibration
from calmport.spec.classification import TwoClasses
from calmport.spec.inputs import shown
from calmport.spec.links import MAX_LOG_ODDS, probability
from calmport.spec.order_statistic import rank
from calmport.spec.values import Label
from calmport.tables.columns import numbers_in

USUAL_ALPHAS = (0.5, 0.2, 0.1, 0.05, 0.01)
BARS = 30
MOST_GROUPS = 20
FEWEST_IN_GROUP = 10  # so that no group's figures give away a row


@dataclass(frozen=True, eq=False)
class Histogram:
    """Held-out errors. The last bar also holds everything beyond it."""

    label: str | None  # for a classifier, the true class of these rows
    edges: Floats
    counts: Ints
    median: float
    ninth_decile: float


@dataclass(frozen=True)
class AlphaCost:
    """What one level of confidence costs."""

    alpha: float
    width: float | None  # of the typical row's interval
    # The probability that the other class, then the positive one, needs to enter the set, if all
    # folds agreed on a row's score.
    needed: tuple[float, ...] = ()


@dataclass(frozen=True)
class ClassRecord:
    """How one of many classes did on its held-out rows."""

    label: Label
    rows: int
    recall: float | None  # the share in which it was the most probable class
    # The probability that it needs to enter the set, as a multiple of the best other class's.
    needed: float


@dataclass(frozen=True)
class Bucket:
    """Rows with similar predictions. With an exposure, all figures are rates."""

    rows: int
    predicted: float
    actual: float
    # The middle 80% of the actual values; for a share or a rate, a 95% interval for it.
    spread: tuple[float, float]


def alphas(calibration: Calibration) -> list[float]:
    return sorted({*USUAL_ALPHAS, calibration.alpha}, reverse=True)


def residual_histograms(model: Predictor, calibration: Calibration) -> list[Histogram]:
    """Absolute errors (over the expected error, if adaptive), or per class the probability that
    its own rows were given."""
    by_class = zip(*(fold.residuals for fold in calibration.folds), strict=True)
    residuals = [np.concatenate(lists) for lists in by_class]
    if isinstance(model.output, TwoClasses):
        return [
            _histogram(str(label), probability(-against), 1.0)
            for label, against in zip(model.output.by_code, residuals, strict=True)
            if len(against)
        ]
    scale = 1.0 if calibration.scales else model.target_display.std
    errors = residuals[0] * scale
    return [_histogram(None, errors, float(np.quantile(errors, 0.99) or errors.max() or 1))]


def class_records(model: Predictor, calibration: Calibration) -> list[ClassRecord]:
    by_class = map(
        np.concatenate, zip(*(fold.residuals for fold in calibration.folds), strict=True)
    )
    needed = np.exp(np.minimum(_least_leads(calibration, calibration.alpha), MAX_LOG_ODDS)).tolist()
    return [
        ClassRecord(label, len(own), float(np.mean(own < 0)) if len(own) else None, multiple)
        for label, own, multiple in zip(model.classes or (), by_class, needed, strict=True)
    ]


def levels(model: Predictor, calibration: Calibration) -> list[AlphaCost]:
    if model.output.score_shape:
        return [AlphaCost(alpha, None) for alpha in alphas(calibration)]
    if model.classes is not None:
        return [
            AlphaCost(alpha, None, _needed(calibration, alpha)) for alpha in alphas(calibration)
        ]
    row, scale = typical_row(model), model.target_display.std
    bounds = {alpha: model.interval_one(row, alpha) for alpha in alphas(calibration)}
    return [AlphaCost(alpha, (upper - lower) * scale) for alpha, (lower, upper) in bounds.items()]


def predicted_against_actual(model: Predictor, X: Any, y: Any) -> list[Bucket]:
    """Equal groups of rows, from the lowest predictions to the highest."""
    batch = model.read(X)
    predicted = model.output.headline(model.decision_function(batch))  # per unit of any exposure
    n_groups = int(np.clip(len(batch) // (3 * FEWEST_IN_GROUP), 1, MOST_GROUPS))
    cuts = np.quantile(predicted, np.arange(1, n_groups) / n_groups)
    codes = np.searchsorted(cuts, predicted, side="right")
    display = model.target_display
    actual = None if model.classes else numbers_in(y, "y").astype(np.float64)
    buckets = []
    for group in evaluate(model, batch, y, by={"": codes}).by_column[""]:
        if group.rows < FEWEST_IN_GROUP or group.exposure == 0:
            continue
        rows = codes == int(group.label)
        means = [group.mean_predicted, group.mean_actual]
        if actual is None:
            low, high = wilson_interval(round((group.mean_actual or 0) * group.rows), group.rows)
        elif batch.exposure is None:
            low, high = np.nanquantile(actual[rows], [0.1, 0.9])
        else:
            means = [group.predicted_rate, group.actual_rate]
            low, high = rate_interval(actual[rows], batch.exposure[rows])
        expected, found, low, high = shown(np.array([*means, low, high]), display).tolist()
        buckets.append(Bucket(group.rows, expected, found, (low, high)))
    return buckets


def _histogram(label: str | None, values: Floats, reach: float) -> Histogram:
    counts, edges = np.histogram(np.minimum(values, reach), BARS, (0, reach))
    return Histogram(label, edges, counts, *np.quantile(values, [0.5, 0.9]).tolist())


def _needed(calibration: Calibration, alpha: float) -> tuple[float, ...]:
    leads = _least_leads(calibration, alpha)
    return tuple(np.where(np.isinf(leads), 0.0, probability(leads)).tolist())


def _least_leads(calibration: Calibration, alpha: float) -> Floats:
    """With which each class is in the set, if all folds agree."""
    no_shift = np.zeros((len(calibration.folds), 1))
    limits = [each.kth_largest(rank(alpha, each.n), no_shift)[0] for each in calibration.residuals]
    return -np.array(limits)
