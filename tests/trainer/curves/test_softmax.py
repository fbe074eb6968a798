"""The scores of many classes are fitted jointly."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from calmport_trainer import CALMClassifier
from tests.trainer.tables import rmse, uniform

SLOPES = np.array([[3, 0, 0], [-2, 2, 0], [0, -3, 1], [0, 0, -3]])


@pytest.fixture(scope="module")
def table():
    X = uniform(6000, 3)
    chances = softmax(X.to_numpy() @ SLOPES.T + [0, 0.5, -0.5, -1], axis=1)
    return X, (np.random.default_rng(1).random((6000, 1)) > chances.cumsum(1)).sum(1), chances


def test_a_linear_truth_is_found_as_a_multinomial_regression_finds_it(table):
    X, y, chances = table
    ours = CALMClassifier().fit(X, y).predict_proba(X)
    assert rmse(ours, chances) < 1.4 * rmse(
        LogisticRegression().fit(X, y).predict_proba(X), chances
    )
    assert ours.sum(axis=0) == pytest.approx(np.bincount(y), rel=0.01)


def test_the_order_of_the_classes_matters_little(table):
    X, y, _ = table
    forward, backward = (CALMClassifier().fit(X, each).predict_proba(X) for each in (y, -y))
    assert rmse(forward, backward[:, ::-1]) < 0.01
