"""Kinds of data on which penalised fits are known to run away or to memorise."""

import effector
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusRegressor
from calmport_trainer.curves.smooth.fitter import SmoothFitter
from calmport_trainer.data.binning import bin_batch
from tests.trainer.tables import QUICK, noise, pairs, rmse, switching, uniform


@pytest.mark.parametrize(
    ("objective", "n_levels"), [("tweedie", 1000), ("gamma", 3000), ("poisson", 10_000)]
)
def test_a_log_link_does_not_memorise_a_column_of_noise_levels(objective, n_levels):
    rng, n = np.random.default_rng(0), 10_000
    X = pd.DataFrame(
        {"age": rng.uniform(18, 80, 2 * n), "zip": rng.integers(n_levels, size=2 * n).astype(str)}
    )
    rate = 0.05 * np.exp(1 - X.age / 50)
    claims = rng.poisson(rate)
    y = {"tweedie": rng.gamma(claims, 1000), "gamma": rng.gamma(0.5, rate), "poisson": claims}[
        objective
    ]
    model = CALMRegressor(objective=objective).fit(X[:n], y[:n]).model_
    assert model.predict(model.read(X[n:])).mean() == pytest.approx(y[:n].mean(), rel=0.07)


@pytest.mark.parametrize("seed", range(8))
def test_a_small_skewed_gamma_sample_stays_in_range(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, 8))
    y = rng.gamma(0.3, np.exp((X[:, 0] + np.sin(2 * X[:, 1])) / 2) / 0.3)
    assert (
        CALMRegressor(objective="gamma").fit(X[:200], y[:200]).predict(X).max() < 3 * y[:200].max()
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_rare_class_with_a_steep_risk_keeps_sane_log_odds(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8000, 2))
    odds = 2.7 * X[:, 0] - 6
    calm = CALMClassifier().fit(X, rng.random(len(X)) < 1 / (1 + np.exp(-odds)))
    assert rmse(calm.predict_proba(X)[:, 1], 1 / (1 + np.exp(-odds))) < 0.02
    assert abs(calm.decision_function(X)).max() < 30


def test_the_ebm_takes_large_counts():
    X = uniform(600, 2)
    mean = 1000 * np.exp(X.x1)
    calm = CALMRegressor.reference(objective="poisson", **QUICK)
    assert calm.fit(X, np.random.default_rng(0).poisson(mean)).predict(X) == pytest.approx(
        mean, rel=0.2
    )


@pytest.mark.parametrize("seed", range(3))
def test_inverse_variance_weights_help(seed):
    X, truth = switching(2000, seed, size=0)
    counts = np.ceil(np.random.default_rng(seed).lognormal(1, 2, len(X)))
    y = truth + noise(len(X), 2, seed + 9) / np.sqrt(counts)
    weighted, plain = (rmse(CALMRegressor().fit(X, y, w).predict(X), truth) for w in (counts, None))
    assert weighted < plain


def test_straight_lines_in_long_tailed_features():
    X = np.random.default_rng(0).lognormal(0, 1.5, (6000, 3))
    calm = CALMRegressor().fit(X[:5000], X[:5000].sum(axis=1) + noise(5000))
    assert calm.partitions_ == {}
    assert np.median(abs(calm.predict(X[5000:]) - X[5000:].sum(axis=1))) < 0.3


def test_a_teachers_quirks_are_not_taken_for_interactions():
    X = uniform(2000, 4)
    calm = CALMRegressor(teacher_params={"max_depth": 4}).fit(
        X, X.x1 + X.x2**2 + noise(len(X), 0.5)
    )
    assert (calm.chain_.target, pairs(calm)) == ("teacher", set())


def test_the_seed_reaches_a_teacher_given_as_a_class():
    calm = CALMRegressor(teacher=RandomForestRegressor, teacher_params={"n_estimators": 5})
    assert len({calm.fit(*switching(300)).model_.content_hash for _ in range(2)}) == 1


def test_columns_labelled_with_numbers_are_named_by_their_labels():
    X, y = switching(200)
    calm = CALMRegressor(monotone={1: "increasing"}).fit(X.set_axis([1, 2, 0], axis=1), y)
    assert calm.model_.training.monotone == (("1", "increasing"),)


def test_an_effect_with_its_columns_in_another_order_is_refused():
    X, y = switching(200)
    effect = effector.PDP(
        X.to_numpy(), lambda x: x[:, 0], schema={"feature_names": ["x2", "x1", "x3"]}
    )
    with pytest.raises(InputError, match="in the order"):
        CALMRegressor(effect=effect).fit(X, y)


def test_ale_takes_constant_and_nearly_constant_columns():
    X, y = switching(1000)
    X = X.assign(same=0.0, word="a", rare=np.arange(1000) == 0)
    calm = CALMRegressor(effect="ale", effect_params={"nof_instances": 300}, min_r2_gain=0.01)
    assert pairs(calm.fit(X, y)) & {("x3", "x2"), ("x2", "x3")}


def test_two_events_are_enough_for_every_fold():
    X, y = uniform(300, 2), (np.arange(300) < 2) * 1.0
    calm = CALMRegressor(objective="poisson", partitioner_params={"max_rows": 20})
    for seed in range(6):
        assert CVPlusRegressor(calm, random_state=seed).fit(X, y).predict(X).sum() == pytest.approx(
            2
        )


def test_a_change_that_throws_scores_far_off_is_recovered_from():
    X = uniform(2000, 2)
    y = np.random.default_rng(1).poisson(np.exp(1 + np.sin(3 * X.x1) + X.x2))
    sample = CALMRegressor(objective="poisson").read_sample(X, y)
    (fit,) = SmoothFitter().start(sample, bin_batch(sample.batch, 1024)).fits
    before = fit.deviance
    fit.design.components[0].weights += 40
    fit.settle()
    fit.rescore()
    assert fit.deviance == pytest.approx(before, rel=0.002)
