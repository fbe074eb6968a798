"""Tiny and odd tables give a sound model, or a message that says what is needed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor
from tests.trainer.tables import noise, rmse, uniform

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EXTREMES = [0.0, 1.0, -1.0, 0.1, 5e-324, 1e-300, 1e300, -1.7e308, 1.7e308, np.inf, -np.inf, np.nan]


def test_ten_rows_of_one_feature():
    X, y = np.arange(10.0)[:, None], 2 * np.arange(10.0)
    cp = CVPlusRegressor(random_state=0).fit(X, y)
    assert cp.predict(X) == pytest.approx(y, abs=0.5)


def test_more_columns_than_rows():
    X = uniform(600, 300)
    y = 3 * X.x5 + noise(len(X), 0.3)
    calm = CALMRegressor().fit(X[:100], y[:100])
    assert calm.importances().argmax() == 4
    assert rmse(calm.predict(X[100:]), y[100:]) < 0.6


def test_empty_and_constant_columns_add_nothing():
    X = uniform(300, 1).assign(empty=np.nan, blank=None, same=3.0, word="a")
    calm = CALMRegressor().fit(X, X.x1 + noise(300, 0.1))
    assert calm.importances()[1:] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("value", [0.0, 0.1, -1e9])
def test_a_constant_target(value):
    X = uniform(200, 3)
    cp = CVPlusRegressor(adaptive=True, cv=2, random_state=0).fit(X, np.full(200, value))
    assert cp.to_model().full.n_interactions == 0
    assert calmport.loads(cp.to_model().to_json()).predict_interval(X) == pytest.approx(value)


def test_a_target_far_from_zero():
    X = uniform(500, 2)
    calm = CALMRegressor().fit(X, 1e10 + X.x1 + noise(500, 0.1))
    assert rmse(calm.predict(X) - 1e10, X.x1) < 0.05


def test_five_thousand_levels_are_shrunk_by_what_their_rows_can_tell():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(5000, size=15_000), rng.normal(size=5000)
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    y = effects[codes] + noise(len(X))
    best = (np.bincount(codes, y) / (np.bincount(codes) + 1))[codes]  # the posterior means
    assert rmse(CALMRegressor().fit(X, y).predict(X), effects[codes]) < 1.05 * rmse(
        best, effects[codes]
    )


def test_separable_classes_get_finite_log_odds():
    X = uniform(400, 2)
    calm = CALMClassifier().fit(X, X.x1 > 0)
    assert calm.score(X, X.x1 > 0) > 0.99
    assert abs(calm.decision_function(X)).max() < 100


def test_a_rare_class():
    X = uniform(300, 2)
    cp = CVPlusClassifier(random_state=0).fit(X, np.arange(300) < 3)
    assert cp.predict_proba(X)[:, 1].mean() == pytest.approx(0.01, abs=0.002)
    assert cp.predict_set(X)[:, 1].all()  # three rows can never rule their class out
    with pytest.raises(InputError, match="at least 2 rows of each class"):
        CVPlusClassifier().fit(X, np.arange(300) < 1)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ({"a": [1.0]}, [1.0], "at least 2 rows"),
        ({"a": [1, 2, "oops"]}, [1, 2, 3], "'a' mixes numbers with text such as 'oops'"),
        ({"a": np.array([1, 2], "timedelta64[D]")}, [1, 2], "'a' has type timedelta64"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), [1, 2], "'a' appears 2 times"),
        ({"a": [1, 2, 3]}, [1, np.nan, 3], "row 1 has NaN"),
        ({"a": [1, 2, 3]}, [1, 2], "2 values, but X has 3 rows"),
        ({"a": [1, 2, 3]}, ["x", "y", "x"], "is numeric, but holds 'x'"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(X, y, message):
    with pytest.raises(InputError, match=message):
        CALMRegressor().fit(X, y)


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.integers(2, 80),
    st.sampled_from(["squared_error", "poisson", "gamma"]),
)
def test_extreme_values_still_give_a_model_that_loads(seed, n, objective):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.choice(rng.choice(EXTREMES, rng.integers(1, 12)), n) for _ in range(3)]
    )
    y = np.exp(rng.normal(size=n) * rng.choice([0.01, 1, 5])) * 10.0 ** rng.integers(-20, 20)
    calm = CALMRegressor(objective=objective).fit(X, y)
    predictions = calmport.loads(calm.model_.to_json()).predict(X)
    assert (predictions == calm.predict(X)).all()
    assert np.isfinite(predictions).all()
