"""From a score to the scale of the target."""

from functools import reduce
from typing import Literal

import numpy as np

from calmport.arrays import Floats

Link = Literal["identity", "logit", "log", "softmax"]

# Beyond this, exp overflows or underflows, which some languages raise as an error.
MAX_LOG_ODDS = 700.0


def probability(log_odds: Floats) -> Floats:
    return 1.0 / (1.0 + np.exp(-np.minimum(np.maximum(log_odds, -MAX_LOG_ODDS), MAX_LOG_ODDS)))


def class_probabilities(log_odds: Floats) -> Floats:
    """(rows, 2) of the other class and of the one whose log-odds these are."""
    return np.column_stack([probability(-log_odds), probability(log_odds)])


def softmax(scores: Floats) -> Floats:
    """Each class's probability. The classes are the last axis, and are added up in order."""
    odds = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -MAX_LOG_ODDS))
    return np.asarray(odds / reduce(np.add, np.moveaxis(odds, -1, 0))[..., None])


def expected_value(link: Link, scores: Floats, exposure: Floats | None = None) -> Floats:
    """The target's mean; for a classifier, the probability of the positive class, or of each."""
    if link == "softmax":
        return softmax(scores)
    if link == "identity":
        return scores
    if link == "logit":
        return probability(scores)
    return np.exp(scores) if exposure is None else np.exp(scores) * exposure
