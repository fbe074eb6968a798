"""The black box that a CALM is compared with, and may read its regions from."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.features import Feature
from calmport.tables.batch import Batch
from calmport_trainer.sample import Sample

_XGB_SETTINGS = {"n_estimators": 100, "learning_rate": 0.2, "max_bin": 128}
_XGB_OBJECTIVES = {
    "squared_error": "reg:squarederror",
    "log_loss": "binary:logistic",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
}
_FLOAT32_LIMIT = 1e38
# effector finds better regions in the smoother scores of the published method's teacher.
XGB_FOR_EFFECTS = {"n_estimators": 300, "learning_rate": 0.1, "max_bin": 256}


def matrix_of(batch: Batch) -> Floats:
    """Numbers as they are, and text levels by their place among the levels. NaN if missing."""
    matrix = np.empty((len(batch), len(batch.features)))
    for index, (feature, column) in enumerate(zip(batch.features, batch.columns, strict=True)):
        matrix[:, index] = column if feature.levels is None else level_values(feature).take(column)
    return matrix


def level_values(feature: Feature) -> Floats:
    """What each slot of a categorical feature is in the matrix."""
    levels = feature.levels or ()
    return np.array([*(range(len(levels)) if feature.takes_text else levels), np.nan, np.nan])


@dataclass(frozen=True, eq=False)
class Teacher:
    """Called on a matrix, gives scores on the scale of the link."""

    model: Any
    features: tuple[Feature, ...]
    link: str
    least_mean: float  # under a log link, which a model might predict at or below zero
    positive_column: int = 1  # of predict_proba

    def __call__(self, matrix: Floats) -> Floats:
        scores = self._scores(matrix)
        if not np.isfinite(scores).all():
            raise InputError("the teacher gives scores that are not finite")
        return scores

    def _scores(self, matrix: Floats) -> Floats:
        model, X = self.model, self.input_for(matrix)
        if self.link == "logit" and hasattr(model, "predict_proba"):
            chance = _flat(np.asarray(model.predict_proba(X))[:, self.positive_column])
            return _flat(logit(np.clip(chance, 1e-7, 1 - 1e-7)))
        if self.link == "logit" and hasattr(model, "decision_function"):
            return _flat(model.decision_function(X)) * (1 if self.positive_column else -1)
        if not hasattr(model, "predict"):
            return _flat(model(X))
        if self.link == "logit":
            raise InputError("a classifier's teacher needs predict_proba or decision_function")
        mean = _flat(model.predict(X))
        return mean if self.link == "identity" else np.log(np.maximum(mean, self.least_mean))

    def input_for(self, matrix: Floats) -> Any:
        """A pipeline, or a model that was fitted on a frame, gets a frame; others the matrix."""
        if not (isinstance(self.model, Pipeline) or hasattr(self.model, "feature_names_in_")):
            return np.clip(matrix, -_FLOAT32_LIMIT, _FLOAT32_LIMIT)
        import pandas as pd

        columns = dict(zip((each.name for each in self.features), matrix.T, strict=True))
        for feature in self.features:
            if feature.levels is not None and feature.labels is None:
                codes = pd.Index(level_values(feature)[:-2]).get_indexer(columns[feature.name])
                levels = [x if isinstance(x, str) or x % 1 else int(x) for x in feature.levels]
                columns[feature.name] = pd.Categorical.from_codes(codes, levels)
        return pd.DataFrame(columns)


def check_teacher(teacher: Any, params: Mapping[str, Any] | None) -> None:
    if isinstance(teacher, str):
        if teacher != "xgb":
            raise InputError(f"teacher {teacher!r} is unknown; the one named teacher is 'xgb'")
    elif not (callable(teacher) or hasattr(teacher, "predict")):
        raise InputError("teacher must be 'xgb', a model, a model class or a callable")
    elif params and not inspect.isclass(teacher):
        raise InputError("teacher_params needs a teacher given by name or as a class")


def is_ready(teacher: Any) -> bool:
    """Whether the teacher is used as it is, having learned from rows that calmport can't know."""
    if isinstance(teacher, str) or inspect.isclass(teacher):
        return False
    if not hasattr(teacher, "fit"):
        return True
    if not hasattr(teacher, "__sklearn_tags__"):
        return any(name.endswith("_") and not name.startswith("__") for name in vars(teacher))
    try:
        check_is_fitted(teacher)
    except NotFittedError:
        return False
    return True


def fit_teacher(
    teacher: Any, params: Mapping[str, Any], sample: Sample, seed: int, n_threads: int | None
) -> Teacher:
    link = sample.loss.link
    y, weights = sample.loss.per_unit_exposure(sample.y, sample.weights, sample.batch.exposure)
    known = sample.features, link, 1e-6 * float(y.mean())
    if is_ready(teacher):
        return Teacher(teacher, *known, _positive_column(teacher, sample))
    if isinstance(teacher, str):
        model = _xgboost(sample, {"random_state": seed, "n_jobs": n_threads, **params})
    else:
        model = teacher(**params) if inspect.isclass(teacher) else clone(teacher, safe=False)
        if isinstance(model, BaseEstimator):
            unseeded = [name for name, value in model.get_params().items() if value is None]
            model.set_params(**{name: seed for name in unseeded if name.endswith("random_state")})
    fitted = Teacher(model, *known)
    X, targets = fitted.input_for(matrix_of(sample.batch)), y.astype(int) if link == "logit" else y
    fit_with_weights(model, X, targets, weights if np.ptp(weights) else None)
    return fitted


def fit_with_weights(model: Any, X: Any, y: Any, weights: Floats | None) -> None:
    step = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
    last = model[-1] if step else getattr(model, "regressor", model)
    if weights is not None and not has_fit_parameter(last, "sample_weight"):
        raise InputError(
            f"{type(last).__name__} takes no sample_weight, which weights and exposures need"
        )
    model.fit(X, y, **({} if weights is None else {f"{step}sample_weight": weights}))


def _xgboost(sample: Sample, params: Mapping[str, Any]) -> Any:
    import xgboost

    loss = sample.loss
    settings: dict[str, Any] = {"objective": _XGB_OBJECTIVES[loss.objective], **_XGB_SETTINGS}
    if loss.variance_power is not None:
        settings["tweedie_variance_power"] = loss.variance_power
    if any(feature.takes_text for feature in sample.features):
        kinds = ["c" if feature.takes_text else "q" for feature in sample.features]
        settings |= {"enable_categorical": True, "feature_types": kinds}
    if loss.link == "logit":
        return xgboost.XGBClassifier(**settings | dict(params))
    model, spread = xgboost.XGBRegressor(**settings | dict(params)), sample.y.std()
    if 1e-2 + abs(sample.y.mean()) / 1e3 < spread < 1e9:
        return model
    # XGBoost works in float32 with absolute thresholds, which an extreme target would upset.
    scaler = StandardScaler() if loss.link == "identity" else MaxAbsScaler()
    return TransformedTargetRegressor(model, transformer=scaler, check_inverse=False)


def _positive_column(model: Any, sample: Sample) -> int:
    if sample.target.classes is None or not hasattr(model, "classes_"):
        return 1
    other, positive = sample.target.classes
    known = list(model.classes_)
    # A teacher that learned from 0 and 1 follows the labels' sorted order.
    return known.index(positive) if positive in known else int(bool(np.argmax([other, positive])))


def _flat(values: Any) -> Floats:
    return np.asarray(values, dtype=np.float64).reshape(len(values))
