"""From the `teacher` parameter to a fitted teacher."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from calmport.errors import InputError
from calmport_trainer.data.sample import Sample
from calmport_trainer.teacher.black_box import fit_with_weights
from calmport_trainer.teacher.boosters import Booster
from calmport_trainer.teacher.matrix import matrix_of
from calmport_trainer.teacher.model import Teacher

# A third of the time of the published method's, for 1 to 2% more error.
_XGB_SETTINGS = {"n_estimators": 100, "learning_rate": 0.2, "max_bin": 128}
XGB_OBJECTIVES = {
    "squared_error": "reg:squarederror",
    "log_loss": "binary:logistic",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
}
# effector finds better regions in the smoother scores of the published method's teacher.
XGB_FOR_EFFECTS = {"n_estimators": 300, "learning_rate": 0.1, "max_bin": 256}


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
    if sample.target.output.score_shape:
        raise InputError(
            f"{sample.target.name!r} has more than two classes, so there is no teacher"
        )
    link = sample.loss.link
    if sample.target.output.offset is not None and (link == "logit" or is_ready(teacher)):
        whose = "a classifier's teacher" if link == "logit" else "a teacher that is fitted already"
        raise InputError(f"{whose} cannot take an offset; use the default search, on the labels")
    y, weights = sample.beyond_offset()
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


def _xgboost(sample: Sample, params: Mapping[str, Any]) -> Any:
    from xgboost.sklearn import XGBClassifier, XGBRegressor

    loss = sample.loss
    settings: dict[str, Any] = {"objective": XGB_OBJECTIVES[loss.objective], **_XGB_SETTINGS}
    if loss.variance_power is not None:
        settings["tweedie_variance_power"] = loss.variance_power
    if any(feature.takes_text for feature in sample.features):
        kinds = ["c" if feature.takes_text else "q" for feature in sample.features]
        settings |= {"enable_categorical": True, "feature_types": kinds}
    if loss.link == "logit":
        return XGBClassifier(**settings | dict(params))
    model, spread = XGBRegressor(**settings | dict(params)), sample.y.std()
    if 1e-2 + abs(sample.y.mean()) / 1e3 < spread < 1e9:
        return model
    # XGBoost works in float32 with absolute thresholds, which an extreme target would upset.
    scaler = StandardScaler() if loss.link == "identity" else MaxAbsScaler()
    return TransformedTargetRegressor(model, transformer=scaler, check_inverse=False)


def _positive_column(model: Any, sample: Sample) -> int:
    classes, positive = sample.target.output.classes, sample.target.output.positive
    if classes is None or not (hasattr(model, "classes_") or Booster.of(model)):
        return 1
    known = list(getattr(model, "classes_", ()))
    # A teacher that learned from 0 and 1 follows the labels' sorted order.
    return (known if positive in known else list(classes)).index(positive)
