"""Fitting and reading any model that follows scikit-learn's conventions."""

import inspect
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from calmport.arrays import Floats
from calmport.errors import InputError


def fit_with_weights(model: Any, X: Any, y: Any, weights: Floats | None) -> None:
    model.fit(X, y, **({} if weights is None else {_weight_parameter(model): weights}))


def _weight_parameter(model: Any) -> str:
    """The name under which `fit` hands weights to the model that predicts."""
    routing = get_config()["enable_metadata_routing"]
    if has_fit_parameter(model, "sample_weight") or (
        routing and isinstance(get_routing_for_object(model), MetadataRouter)
    ):
        return "sample_weight"
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    # A search, or a wrapper that transforms the target, passes its keywords on.
    inner = getattr(model, "estimator", getattr(model, "regressor", None))
    if inner is not None and inspect.getfullargspec(inspect.unwrap(model.fit)).varkw:
        return _weight_parameter(inner)
    raise InputError(
        f"{type(model).__name__} takes no sample_weight, which weights and exposures need"
    )


def gives_log_odds(model: Any) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def log_odds(model: Any, X: Any, least_chance: float, column: int = 1) -> Floats:
    """Of the class in that column of `predict_proba`."""
    if hasattr(model, "predict_proba"):
        return finite_logit(flat(np.asarray(model.predict_proba(X))[:, column]), least_chance)
    scores = flat(model.decision_function(X))
    return scores if column else -scores


def class_scores(model: Any, X: Any, least_chance: float) -> Floats:
    """(rows, classes), whose softmax is the probabilities."""
    if hasattr(model, "predict_proba"):
        chances = np.asarray(model.predict_proba(X), dtype=np.float64)
        return np.asarray(np.log(np.maximum(chances, least_chance)))
    scores = np.asarray(model.decision_function(X), dtype=np.float64)
    if scores.shape[1:] != (len(model.classes_),):
        raise InputError(f"{type(model).__name__}.decision_function must give a score per class")
    return scores


def finite_logit(chances: Floats, least: float) -> Floats:
    return flat(logit(np.clip(chances, least, 1 - least)))


def flat(values: Any) -> Floats:
    return np.asarray(values, dtype=np.float64).reshape(len(values))
