"""The search finds the regions that are there, and no others."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from calmport_trainer import CALMClassifier, CALMRegressor
from tests.trainer.tables import QUICK, messy, noise, pairs, rmse, switching, uniform

ROUTES = {"default": CALMRegressor, "reference": lambda **p: CALMRegressor.reference(**QUICK | p)}


@pytest.mark.parametrize("route", ROUTES)
def test_a_switching_curve_is_split_at_its_switch(route):
    calm = ROUTES[route]().fit(*switching())
    first = calm.partitions_[2].conditions[0]
    assert first.feature == 1
    assert abs(first.threshold) < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_the_switching_curve_is_the_only_partition_and_is_accurate(seed):
    calm = CALMRegressor().fit(*switching(seed=seed))
    assert pairs(calm) == {("x3", "x2")}
    X, truth = switching(seed=99, size=0)
    assert np.median(abs(calm.predict(X) - truth)) < 0.02


@pytest.mark.parametrize("size", [0, 0.05, 1])
@pytest.mark.parametrize("n", [200, 4000])
def test_an_additive_target_gets_no_split(n, size):
    X = uniform(n, 5, seed=n)
    y = (
        X.x1**2
        + np.sin(3 * X.x2)
        + X.x4
        + (np.abs(X.x3) if size == 0 else X.x3 > 0.2)
        + noise(n, size)
    )
    assert CALMRegressor().fit(X, y).partitions_ == {}


def test_unequal_noise_is_not_taken_for_an_interaction():
    found = 0
    for seed in range(10):
        X = uniform(2000, 5, seed)
        errors = np.random.default_rng(seed + 50).standard_t(4, len(X)) * np.exp(1.5 * X.x1)
        found += bool(CALMRegressor().fit(X, X.x1 + X.x2 + errors).partitions_)
    assert found <= 1


def test_an_effect_that_needs_two_conditions_at_once_is_found():
    X = uniform(3000, 6)
    truth = np.sin(2 * X.x1) * np.sign(X.x2 - 0.1) * np.sign(X.x3 + 0.1)
    calm = CALMRegressor().fit(X[:2000], truth[:2000] + noise(2000, 0.2))
    assert rmse(calm.predict(X[2000:]), truth[2000:]) < 0.25 * truth.std()


def test_the_pair_is_found_among_many_columns():
    X = uniform(1500, 120)
    y = np.where(X.x77 > 0, X.x13, -X.x13) + X.x1 + noise(len(X), 0.3)
    assert pairs(CALMRegressor().fit(X, y)) == {("x13", "x77")}


def test_levels_are_grouped_by_their_curves():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2000), "shop": rng.choice(list("abcdefgh"), 2000)})
    y = X.x * np.where(X.shop.isin(list("adg")), 1, -1) + noise(len(X), 0.5)
    rules = CALMRegressor(partition_features=["x"]).fit(X, y).interactions_info_["x"]["regions"]
    assert "shop in {a, d, g}" in rules


@pytest.mark.parametrize("like", [-1, 1])
def test_a_missing_conditioner_takes_the_side_it_behaves_like(like):
    X = uniform(2000, 2)
    gaps = np.arange(len(X)) % 5 == 0
    y = X.x1 * np.where(gaps, like, np.sign(X.x2)) + noise(len(X), 0.2)
    X.loc[gaps, "x2"] = np.nan
    first = CALMRegressor().fit(X, y).partitions_[0].conditions[0]
    assert first.missing_right == (like == 1)


def test_a_value_that_training_never_met_takes_the_larger_side():
    X = uniform(2000, 2)
    for threshold in (-0.5, 0.5):
        y = X.x1 * np.sign(X.x2 - threshold) + noise(len(X), 0.2)
        assert CALMRegressor().fit(X, y).partitions_[0].conditions[0].missing_right == (
            threshold < 0
        )


@pytest.mark.parametrize("route", ROUTES)
def test_the_targets_scale_and_an_outlier_change_no_interaction(route):
    X, y = switching(1000)
    make = partial(ROUTES[route], max_partition_depth=1)
    plain = make().fit(X, y)
    for factor in (1e-4, 1e6):
        assert make().fit(X, y * factor).partitions_ == plain.partitions_
    for column in X:
        spoiled = X.copy()
        spoiled.loc[0, column] = 1e12
        assert pairs(make().fit(spoiled, y)) == pairs(plain)


def test_a_step_in_the_conditioner_is_credited_to_the_conditioner():
    X = uniform(3000, 2)
    y = 10 * (X.x2 >= 0) + X.x1 * np.sign(X.x2) + noise(len(X), 0.1)
    assert CALMRegressor().fit(X, y).importances() == pytest.approx([0.5, 5], abs=0.05)


def test_a_classifier_recovers_the_log_odds():
    X = uniform(8000, 3)
    odds = 2 * X.x1 * np.sign(X.x2) + X.x3
    y = np.random.default_rng(1).random(len(X)) < 1 / (1 + np.exp(-odds))
    calm = CALMClassifier().fit(X, y)
    assert ("x1", "x2") in pairs(calm)
    assert rmse(calm.decision_function(X), odds) < 0.25


def test_one_wild_row_leaves_no_spike():
    X = uniform(2000, 2)
    y = X.x1 + noise(len(X), 0.3)
    y[7] += 10
    calm = CALMRegressor().fit(X, y)
    assert abs(calm.predict(X[7:8])[0] - X.x1[7]) < 0.2


def test_contributions_are_centred_and_unfamiliar_values_neutral():
    X, y = messy()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    calm = CALMRegressor().fit(X, y, sample_weight=weights)
    contributions = calm.contributions(X)
    assert np.average(contributions, axis=0, weights=weights) == pytest.approx(0, abs=1e-12)
    assert calm.baseline_ == pytest.approx(np.average(y, weights=weights))
    assert calm.importances() == pytest.approx(np.average(abs(contributions), 0, weights))
    regions = calm.model_.regions(X)
    for column, name, strange in ((0, "size", np.nan), (1, "colour", "mauve")):
        line = calm.model_.ledger({**X.iloc[0].to_dict(), name: strange}).lines[column]
        inside = regions[:, column] == line.region
        mean = np.average(contributions[inside, column], weights=weights[inside])
        assert line.contribution == pytest.approx(mean, abs=1e-12)
