"""Fitting and reading any model that follows scikit-learn's conventions."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from calmport.arrays import Floats
from calmport.errors import InputError


def fit_with_weights(model: Any, X: Any, y: Any, weights: Floats | None) -> None:
    step = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
    last = model[-1] if step else getattr(model, "regressor", model)
    if weights is not None and not has_fit_parameter(last, "sample_weight"):
        raise InputError(
            f"{type(last).__name__} takes no sample_weight, which weights and exposures need"
        )
    model.fit(X, y, **({} if weights is None else {f"{step}sample_weight": weights}))


def gives_log_odds(model: Any) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def log_odds(model: Any, X: Any, least_chance: float, column: int = 1) -> Floats:
    """Of the class in that column of `predict_proba`."""
    if hasattr(model, "predict_proba"):
        return finite_logit(flat(np.asarray(model.predict_proba(X))[:, column]), least_chance)
    scores = flat(model.decision_function(X))
    return scores if column else -scores


def finite_logit(chances: Floats, least: float) -> Floats:
    return flat(logit(np.clip(chances, least, 1 - least)))


def flat(values: Any) -> Floats:
    return np.asarray(values, dtype=np.float64).reshape(len(values))
