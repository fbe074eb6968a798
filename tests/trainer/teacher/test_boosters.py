import lightgbm
import numpy as np
import pytest
import xgboost

from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor
from tests.trainer.tables import messy, pairs, switching

OBJECTIVES = {"regression": "reg:squarederror", "binary": "binary:logistic"}


@pytest.fixture(params=["xgboost", "lightgbm"])
def train(request):
    """Gives a booster and its own predictions."""

    def train(X, y, objective="regression"):
        if request.param == "lightgbm":
            booster = lightgbm.train(
                {"objective": objective, "verbose": -1}, lightgbm.Dataset(X, y), 40
            )
            return booster, booster.predict(X)
        rows = xgboost.DMatrix(X, y, enable_categorical=True)
        booster = xgboost.train({"objective": OBJECTIVES[objective]}, rows, 20)
        return booster, booster.predict(rows)

    return train


def teachers_predictions(calm, X):
    return calm.rival_means(calm.model_.read(X))["teacher"]


@pytest.mark.parametrize("as_array", [False, True])
def test_a_booster_teaches_a_regressor(train, as_array):
    X, y = switching(800)
    booster, expected = train(X.to_numpy() if as_array else X, y)
    calm = CALMRegressor(teacher=booster).fit(X, y)
    assert calm.teacher_ is booster
    assert teachers_predictions(calm, X) == pytest.approx(expected)
    assert pairs(calm) & {("x3", "x2"), ("x2", "x3")}


@pytest.mark.parametrize("positive", [0, 1])
def test_a_booster_with_categories_teaches_either_class(train, positive):
    X, y = messy()
    X, y = X.astype({"colour": "category"}), (y > y.median()).astype(int)
    booster, chances = train(X, y, "binary")
    calm = CALMClassifier(teacher=booster, positive=positive).fit(X, y)
    expected = chances if positive else 1 - chances
    assert teachers_predictions(calm, X) == pytest.approx(expected, abs=1e-6)


def test_a_booster_that_does_not_suit_the_table_is_refused(train):
    X, y = switching(300)
    booster, _ = train(X, 10 * y)
    with pytest.raises(InputError, match="in the order"):
        CALMRegressor(teacher=booster).fit(X.iloc[:, ::-1], y)
    with pytest.raises(InputError, match="has 3 features, but X has 2"):
        CALMRegressor(teacher=booster).fit(X.iloc[:, :2], y)
    with pytest.raises(InputError, match="must predict probabilities"):
        CALMClassifier(teacher=booster).fit(X, np.asarray(y > 0.5))
