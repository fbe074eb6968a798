"""Log links, exposures and monotone effects."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusRegressor
from tests.trainer.tables import QUICK, noise, rmse, uniform

FACTORS = {"city": 1.6, "town": 1.0, "farm": 0.7}


def portfolio(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "area": rng.choice(list(FACTORS), n),
            "years": rng.uniform(0.1, 2, n),
        }
    )
    rates = 0.2 * X.area.map(FACTORS) * (1 + np.exp(-(X.age - 18) / 10))
    return X, pd.Series(rng.poisson(rates * X.years), name="claims"), rates


def test_a_portfolios_factors_and_total_are_recovered():
    X, claims, rates = portfolio(40_000)
    calm = CALMRegressor(objective="poisson", exposure="years").fit(X, claims)
    assert calm.predict(X).sum() == pytest.approx(claims.sum(), rel=1e-9)
    assert calm.predict(X.assign(years=1)) == pytest.approx(rates, rel=0.12)
    ledgers = {area: calm.model_.ledger({"age": 40, "area": area, "years": 1}) for area in FACTORS}
    for area, factor in FACTORS.items():
        assert ledgers[area].lines[1].factor / ledgers["town"].lines[1].factor == pytest.approx(
            factor, rel=0.05
        )


@pytest.mark.parametrize("route", ["default", "reference"])
@pytest.mark.parametrize("objective", ["poisson", "gamma", "tweedie"])
def test_each_objective_finds_the_mean(objective, route):
    X, _, rates = portfolio(4000)
    rng = np.random.default_rng(1)
    y = {
        "poisson": rng.poisson(20 * rates * X.years),
        "gamma": rng.gamma(3, 20 * rates * X.years / 3),
        "tweedie": rng.gamma(2 * rng.poisson(10 * rates * X.years), 1.0),
    }[objective]
    make = (
        CALMRegressor if route == "default" else lambda **p: CALMRegressor.reference(**QUICK, **p)
    )
    calm = make(objective=objective, exposure="years").fit(X, y)
    truth = 20 * rates * X.years
    assert np.median(abs(calm.predict(X) / truth - 1)) < 0.06
    assert np.median(abs(calm._stages.teacher_means(calm.model_.read(X)) / truth - 1)) < 0.15


def test_bounds_stop_at_zero_and_no_exposure_means_no_claims():
    X, claims, _ = portfolio(1000)
    X.loc[claims == 0, "years"] *= np.arange((claims == 0).sum()) % 10 > 0
    cp = CVPlusRegressor(CALMRegressor(objective="poisson", exposure="years"), random_state=0)
    model = calmport.loads(cp.fit(X, claims).to_model().to_json())
    assert model.predict_interval(X).min() == 0
    assert (model.predict(X)[X.years == 0] == 0).all()


@pytest.mark.parametrize(
    ("objective", "y", "message"),
    [
        ("poisson", [1, -1, 2], "0 or more for the poisson objective, but row 1 has -1"),
        ("gamma", [1, 2, 0], "above 0 for the gamma objective"),
        ("tweedie", [0, 0, 0], "is 0 in all rows"),
    ],
)
def test_a_target_that_the_objective_cannot_take(objective, y, message):
    with pytest.raises(InputError, match=message):
        CALMRegressor(objective=objective).fit({"x": [1, 2, 3]}, y)


def assert_monotone(predict, X, column, sign, seed):
    rng = np.random.default_rng(seed)
    rows = X.apply(
        lambda values: rng.permutation(values.to_numpy())
    )  # also where training never was
    low, high = np.sort(rng.uniform(-1.2, 1.2, (2, len(rows))), axis=0)
    assert (
        sign * (predict(rows.assign(**{column: high})) - predict(rows.assign(**{column: low}))) >= 0
    ).all()


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["smooth", "smooth", "ebm", "surrogate"]))
def test_no_pair_of_rows_breaks_a_constraint(seed, fitter):
    X = uniform(400, 4, seed)
    y = (
        np.sin(5 * X.x1) * np.sign(X.x3)
        + X.x4 * np.sign(X.x1)
        + X.x2**2
        + X.x1
        + noise(400, 0.2, seed)
    )
    X.loc[::9, "x1"] = np.nan
    params = {"curve_fitter": fitter, "monotone": {"x1": "increasing", "x2": "decreasing"}}
    params |= {"curve_fitter_params": QUICK["curve_fitter_params"]} if fitter == "ebm" else {}
    for score in (
        CALMRegressor(**params).fit(X, y).predict,
        CALMClassifier(**params).fit(X, y > 0).decision_function,
    ):
        assert_monotone(score, X, "x1", 1, seed)
        assert_monotone(score, X, "x2", -1, seed)


def test_fold_models_obey_the_constraint():
    X = uniform(500, 3)
    y = np.sin(5 * X.x1) + X.x2 * np.sign(X.x1) + noise(500, 0.2)
    cp = CVPlusRegressor(CALMRegressor(monotone={"x1": "increasing"}), random_state=0).fit(X, y)
    for fold in cp.estimators_:
        assert_monotone(fold.predict, X, "x1", 1, 0)
    assert calmport.audit(cp.to_model())["x1"].verdict == "never falls"


def test_a_constraint_that_the_truth_obeys_costs_nothing():
    X = uniform(6000, 4)
    X["x2"] = 0.8 * X.x1 + 0.2 * X.x2
    y = np.tanh(3 * X.x1) * (1.5 + np.sign(X.x3)) - X.x2 + X.x4**2 + noise(len(X), 0.5)
    free, bound = (
        rmse(CALMRegressor(monotone=way).fit(X[:3000], y[:3000]).predict(X[3000:]), y[3000:])
        for way in (None, {"x1": "increasing"})
    )
    assert bound < 1.01 * free


def test_other_curves_take_over_what_a_constraint_forbids():
    X = uniform(2000, 2)
    X["x2"] = X.x1 + 0.1 * X.x2
    y = -X.x1 + noise(len(X), 0.1)
    calm = CALMRegressor(monotone={"x1": "increasing"}).fit(X, y)
    assert rmse(calm.predict(X), y) < 0.125  # x2 alone leaves 0.115
