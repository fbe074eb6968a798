"""`objective="auto"`, and what the modeller can ask for: cuts, steps, pairs and order."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusRegressor
from calmport_trainer.curves.steps import best_steps, pooled
from tests.trainer.tables import messy, noise, pairs, rmse, switching, uniform


@pytest.mark.parametrize("n", [300, 8000])
def test_auto_finds_whether_effects_add_or_multiply(n):
    X = uniform(n, 3)
    total = X.sum(axis=1)
    for y, objective in ((4 + total, "squared_error"), (np.exp(1 + total), "poisson")):
        calm = CALMRegressor(objective="auto").fit(X, abs(y + noise(n, 0.3)))
        assert calm.objective_ == calm.model_.training.objective == objective
        assert "held-out" in calm.model_.training.method


def test_auto_has_no_choice_with_a_negative_target_or_an_exposure():
    X = uniform(300, 2).assign(years=1.0)
    y = np.exp(2 * X.x1 + X.x2)
    assert CALMRegressor(objective="auto").fit(X, y - 1).objective_ == "squared_error"
    assert (
        CALMRegressor(objective="auto", exposure="years").fit(X, X.x1 + 1).objective_ == "poisson"
    )


def test_the_default_ledger_adds_up_to_the_prediction():
    X = uniform(300, 2)
    calm = CALMRegressor().fit(X, np.exp(2 * X.x1 + X.x2))
    assert calm.baseline_ + calm.contributions(X).sum(axis=1) == pytest.approx(calm.predict(X))


def test_all_folds_share_the_objective():
    X = uniform(400, 2)
    cp = CVPlusRegressor(CALMRegressor(objective="auto"), cv=3, random_state=0)
    cp.fit(X, np.exp(2 * X.x1 + X.x2 + noise(400, 0.1)))
    assert {each.objective_ for each in (*cp.estimators_, cp.full_estimator_)} == {"poisson"}


@pytest.mark.parametrize("fitter", ["smooth", "surrogate"])
def test_given_cuts_and_no_others(fitter):
    X, y = switching()
    cuts = {"x1": [0.5, -0.5, 7], "x2": [-0.3, 0.01], 2: []}
    terms = CALMRegressor(cuts=cuts, curve_fitter=fitter).fit(X, y).model_.full.terms
    assert [term.cuts.tolist() for term in terms] == [[-0.5, 0.5, 7], [-0.3, 0.01], []]


def test_steps_between_given_cuts_are_their_rows_means_and_rules_use_them():
    X, y = switching(4000)
    calm = CALMRegressor(cuts={"x1": [-0.5, 0.5], "x2": [-0.3, 0.01]}).fit(X, y)
    means = (X.x1**2).groupby(np.digitize(X.x1, [-0.5, 0.5])).transform("mean")
    assert calm.contributions(X)[:, 0] == pytest.approx(means - means.mean(), abs=0.02)
    assert calm.partitions_[2].conditions[0].threshold == 0.01


@pytest.mark.parametrize("kind", [CALMRegressor, CALMClassifier])
def test_max_steps_bounds_every_curve(kind):
    X, y = messy(3000)
    X["shop"] = (np.arange(3000) % 12).astype(str)
    y += np.arange(3000) % 12 / 4
    y = y if kind is CALMRegressor else y + noise(3000) > y.median()
    free, coarse = (kind(max_steps=most).fit(X, y) for most in (None, 4))
    for feature, term in zip(coarse.model_.features, coarse.model_.full.terms, strict=True):
        assert len(term.cuts) < 4
        for curve in term.curves:
            assert len(set(curve.scores[: len(feature.levels or ())])) <= 4
    assert coarse.score(X, y) > 0.94 * free.score(X, y)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_the_best_steps_equal_brute_force(seed, n_steps):
    rng = np.random.default_rng(seed)
    table, rows = rng.normal(size=(2, 8)), rng.integers(0, 5, (2, 8)) * 1.0

    def loss(starts):
        return (rows * (pooled(table, rows, np.array(starts)) - table) ** 2).sum()

    least = min(loss([0, *rest]) for rest in combinations(range(1, 8), n_steps - 1))
    assert loss(best_steps(table, rows, np.arange(8), n_steps)) == pytest.approx(least, abs=1e-6)


def test_a_demanded_interaction_is_there_whatever_the_evidence():
    X, y = switching()
    calm = CALMRegressor(interactions=[("x1", "x3")]).fit(X, y)
    assert pairs(calm) == {("x1", "x3"), ("x3", "x2")}
    assert any("interactions" in each.reason for each in calm.chain_.decisions)
    assert rmse(calm.predict(X), y) < 0.11
    alone = CALMRegressor(interactions=[("x1", "x3")], max_conditional_interactions=1)
    assert pairs(alone.fit(X, y)) == {("x1", "x3")}


def test_a_demanded_pair_is_turned_round_to_keep_a_monotone_promise():
    calm = CALMRegressor(interactions=[("x2", "x1")], monotone={"x1": "increasing"})
    assert ("x1", "x2") in pairs(calm.fit(*switching()))


def test_a_small_segment_of_a_large_portfolio_is_usually_found():
    found = 0
    for seed in range(3):
        rng, n = np.random.default_rng(seed), 200_000
        X = pd.DataFrame({"age": rng.integers(18, 80, n), "power": rng.integers(4, 12, n)})
        X = X.assign(density=rng.lognormal(5, 1, n), car_age=rng.integers(20, size=n))
        rate = (
            0.06
            * (1 + np.exp(-(X.age - 18) / 8))
            * np.where((X.age < 26) & (X.power >= 11), 1.5, 1)
        )
        chosen = pairs(CALMRegressor(objective="poisson").fit(X, rng.poisson(rate)))
        found += bool(chosen & {("age", "power"), ("power", "age")})
    assert found >= 2


def graded(n=3000):
    rng = np.random.default_rng(0)
    codes = rng.integers(7, size=n)
    grade = pd.Categorical.from_codes(codes, list("GDJEIFH"), ordered=True)
    return pd.DataFrame({"grade": grade, "x": rng.normal(size=n), "flag": codes % 2 == 0}), codes


def test_rules_on_ordered_levels_are_ranges():
    X, codes = graded()
    y = X.x * np.array([1, 1, 3, 1, -1, -1, -1])[codes] + noise(len(X), 0.3)
    calm = CALMRegressor(partition_features=["x"], conditioning_features=["grade"]).fit(X, y)
    assert len(calm.partitions_[1]) >= 3
    for condition in calm.partitions_[1].conditions:
        assert condition.levels == set(range(min(condition.levels), 7))


def test_ordered_levels_and_booleans_can_be_monotone():
    X, codes = graded()
    y = np.array([0, 2, 1, 3, 3, 5, 4])[codes] - 2 * X.flag + noise(len(X), 0.3)
    calm = CALMRegressor(monotone={"grade": "increasing", "flag": "increasing"}).fit(X, y)
    by_grade = [calm.predict(X.assign(grade=level)) for level in X.grade.cat.categories]
    assert (np.diff(by_grade, axis=0) >= 0).all()
    assert (calm.predict(X.assign(flag=True)) >= calm.predict(X.assign(flag=False))).all()
    assert np.ptp(by_grade) > 3


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"detail": "rough"}, "detail must be one of 'auto', 'smooth', 'fine'"),
        ({"detail": {"nope": "fine"}}, "detail names 'nope'"),
        ({"detail": "fine", "curve_fitter": "ebm"}, "detail cannot be used"),
        ({"cuts": [1, 2]}, "cuts must map feature names"),
        ({"cuts": {"colour": [1]}}, "'colour' is categorical"),
        ({"cuts": {"age": [30, np.nan]}}, "list of finite numbers"),
        ({"cuts": {"age": "30"}}, "list of finite numbers"),
        ({"cuts": {"age": [30, 40, 50]}, "max_steps": 3}, "4 steps, but max_steps is 3"),
        ({"max_steps": 1}, "from 2 up"),
        ({"interactions": ("age", "size")}, "a list of pairs"),
        ({"interactions": [("age", "age")]}, "two different features"),
        ({"interactions": [("age", "nope")]}, "'nope', which is not a feature"),
        (
            {"interactions": [("age", "size")], "max_conditional_interactions": 0},
            "of 1, but it is 0",
        ),
        ({"interactions": [("age", "size")], "max_partition_depth": 0}, "max_partition_depth"),
        ({"interactions": [("age", "size")], "partition_features": ["size"]}, "ruled out"),
        ({"interactions": [("age", "size")], "effect": "pdp"}, "needs the histogram search"),
        ({"interactions": [("age", "same")]}, "20 rows on each side"),
        ({"interactions": [("same", "age")]}, "'same' hardly varies"),
        ({"monotone": {"colour": "increasing"}}, "make it an ordered category"),
    ],
)
def test_what_cannot_be_had_is_refused(params, message):
    X, y = messy(200)
    with pytest.raises(InputError, match=message):
        CALMRegressor(**params).fit(X.assign(same=1.0), y)
