"""The default curve is the simplest one that the evidence supports."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline

from calmport_trainer import CALMClassifier, CALMRegressor
from tests.trainer.tables import noise, rmse, uniform


def steps(calm, feature=0):
    """The cuts and scores of a feature that has one region."""
    term = calm.model_.full.terms[feature]
    (curve,) = term.curves
    return term.cuts, curve.scores[:-1]


def turns(scores):
    signs = np.sign(np.diff(scores))
    return np.count_nonzero(np.diff(signs[signs != 0]))


@pytest.mark.parametrize("kind", [CALMRegressor, CALMClassifier])
def test_features_with_no_effect_are_exactly_zero(kind):
    zero = []
    for seed in range(5):
        X = uniform(2000, 8, seed).assign(word=np.arange(2000) % 7).astype({"word": str})
        y = 2 * X.x1 + noise(2000, seed=seed + 9)
        calm = kind().fit(X, y if kind is CALMRegressor else y > 0)
        zero += list(~calm.contributions(X)[:, 1:].any(axis=0))
    assert np.mean(zero) >= 0.85


@pytest.mark.parametrize("draw", ["uniform", "normal", "lognormal"])
def test_a_line_stays_a_line(draw):
    x = getattr(np.random.default_rng(0), draw)(size=3000)
    calm = CALMRegressor().fit({"x": x}, 3 * x / x.std() + noise(3000))
    assert turns(steps(calm)[1]) == 0
    middle = np.quantile(x, np.linspace(0.02, 0.98, 50))
    assert rmse(calm.predict({"x": middle}), 3 * middle / x.std()) < 0.06


def test_a_smooth_truth_is_followed_as_well_as_by_a_smoothing_spline():
    points, ours, theirs = np.linspace(-0.95, 0.95, 200), [], []
    for seed in range(6):
        x = np.sort(uniform(600, 1, seed).x1)
        y = np.sin(4 * x) + noise(600, 0.7, seed + 9)
        calm = CALMRegressor().fit({"x": x}, y)
        assert turns(steps(calm)[1]) <= 3
        ours.append(rmse(calm.predict({"x": points}), np.sin(4 * points)))
        theirs.append(rmse(make_smoothing_spline(x, y)(points), np.sin(4 * points)))
    assert np.mean(ours) < 1.1 * np.mean(theirs)


def test_a_jump_is_sharp_unless_smoothness_is_asked_for():
    X = uniform(3000, 1)
    y = 3 * (X.x1 > 0.3) + noise(3000)
    cuts, scores = steps(CALMRegressor().fit(X, y))
    assert abs(cuts - 0.3).max() < 0.02
    assert np.ptp(scores) == pytest.approx(3, abs=0.15)
    assert abs(np.diff(steps(CALMRegressor(detail="smooth").fit(X, y))[1])).max() < 0.5


def batches(seed=0):
    """300 days of 20 rows. Each has a shock of its own, and a value that identifies it."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 300)
    return x.repeat(20), (2 * x + rng.normal(size=300)).repeat(20) + noise(6000, 0.5)


def test_a_value_that_identifies_a_batch_is_not_remembered():
    x, y = batches()
    calm = CALMRegressor().fit({"x": x}, y)
    assert turns(steps(calm)[1]) <= 2
    assert rmse(calm.predict({"x": x}), 2 * x) < 0.2


def test_fine_detail_can_be_asked_for_by_feature():
    x, y = batches()
    X = pd.DataFrame({"x": x, "z": batches(1)[0][np.random.default_rng(0).permutation(6000)]})
    calm = CALMRegressor(detail={"x": "fine"}, max_conditional_interactions=0).fit(X, y + X.z)
    assert turns(steps(calm, 0)[1]) > 15
    assert turns(steps(calm, 1)[1]) <= 2


def test_batches_lend_no_evidence_to_a_feature_that_they_hold_still():
    found = []
    for seed in range(4):
        x, y = batches(seed)
        pressure = noise(300, seed=seed + 9).repeat(20) + noise(6000, 0.1, seed + 20)
        calm = CALMRegressor().fit({"x": x, "pressure": pressure}, y)
        found.append(calm.n_conditional_interactions_ or calm.importances()[1] > 0.12)
    assert sum(found) <= 1


def test_values_that_thousands_of_rows_share_get_scores_of_their_own():
    codes = np.random.default_rng(0).integers(50, size=40_000)
    truth = codes / 25 + (codes % 7 == 3)
    calm = CALMRegressor().fit({"step": codes}, truth + noise(40_000, seed=5))
    assert rmse(calm.predict({"step": codes}), truth) < 0.05


def test_detail_that_neighbours_share_is_kept():
    x = uniform(20_000, 1).x1
    truth = np.interp(x, np.linspace(-1, 1, 40), noise(40, seed=3))
    auto, smooth = (
        rmse(
            CALMRegressor(detail=detail).fit({"x": x}, truth + noise(len(x))).predict({"x": x}),
            truth,
        )
        for detail in ("auto", "smooth")
    )
    assert auto < min(0.15, smooth)


@pytest.mark.parametrize("code", [999_999_999, -999_999, np.inf, 0])
def test_a_code_has_its_own_bin_and_pulls_no_neighbour(code):
    rng = np.random.default_rng(0)
    debt, coded = rng.lognormal(8, 1, 20_000), rng.random(20_000) < 0.05
    X = {"debt": np.where(coded, code, debt)}
    risk = CALMClassifier().fit(X, rng.random(20_000) < np.where(coded, 0.5, 0.05)).predict_proba(X)
    assert risk[coded, 1] == pytest.approx(0.5, abs=0.04)
    assert risk[~coded, 1] == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_two_odd_rows_at_the_end_make_no_cliff(seed):
    area = np.append(np.random.default_rng(seed).lognormal(7.3, 0.3, 2000), [5095, 5642])
    price = np.append(120 * area[:-2] + noise(2000, 25_000, seed), [180_000, 160_000])
    _, scores = steps(CALMRegressor().fit({"area": area}, price))
    assert np.diff(scores).min() > -10_000


@pytest.mark.parametrize("far", [1e12, -np.inf])
def test_a_stray_row_goes_with_its_neighbour_and_bends_nothing(far):
    x = np.append(uniform(500, 1).x1, far)
    calm = CALMRegressor().fit({"x": x}, np.append(x[:-1] + noise(500, 0.1), 50))
    assert calm.predict({"x": x})[-1] == pytest.approx(np.sign(far), abs=0.2)
    assert np.std(calm.predict({"x": x[:-1]}) - x[:-1]) < 0.02


def test_near_twins_get_no_huge_opposite_waves():
    rng = np.random.default_rng(0)
    length = rng.uniform(-1, 1, 20_000)
    X = pd.DataFrame({"length": length, "width": length + rng.normal(0, 0.004, 20_000)})
    y = length + 20 * (np.sin(3 * X.length) - np.sin(3 * X.width)) + noise(20_000, 0.3)
    calm = CALMRegressor().fit(X, y)
    assert calm.importances().max() < 3
    assert min(turns(steps(calm, feature)[1]) for feature in (0, 1)) == 0


def test_a_difference_of_near_twins_is_still_learned():
    start = uniform(3000, 1).x1 * 1000
    X = pd.DataFrame({"start": start, "end": start + 100 * np.random.default_rng(1).random(3000)})
    y = X.end - X.start
    assert rmse(CALMRegressor().fit(X, y + noise(3000, 5)).predict(X), y) < 0.2 * y.std()


@pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")
def test_uneven_weights_cost_no_more_than_their_effective_rows():
    errors = []
    for seed in range(6):
        X = uniform(3000, 3, seed)
        truth = np.sin(2 * X.x1) + X.x2
        y, weights = truth + noise(3000, 0.5, seed + 9), np.exp(noise(3000, 3, seed + 20))
        few = max(10, round(weights.sum() ** 2 / (weights @ weights)))
        fits = CALMRegressor().fit(X, y, weights), CALMRegressor().fit(X[:few], y[:few])
        errors.append([rmse(each.predict(X), truth) for each in fits])
    weighted, on_few = np.mean(errors, axis=0)
    assert weighted < on_few


@pytest.mark.parametrize("depth", [1, 2])
def test_a_features_own_curve_carries_its_average_effect(depth):
    rng, n = np.random.default_rng(0), 6000
    grade = rng.integers(5, size=n)
    X = pd.DataFrame({"size": rng.gamma(2 + grade), "grade": grade.astype(str)})
    X["clear"] = rng.normal(size=n) + X["size"] / 4
    y = X["size"] * (5 - grade) * (1 + (X.clear > 1)) + noise(n)
    calm = CALMRegressor(max_partition_depth=depth).fit(X, y)
    assert calm.partitions_
    for column, values in (("grade", list("01234")), ("clear", [0, 0.5, 1.5, 2])):
        tables = [X.assign(**{column: value}) for value in values]
        moved = np.array([calm.predict(each).mean() for each in tables])
        own = np.array(
            [calm.contributions(each)[:, list(X).index(column)].mean() for each in tables]
        )
        assert np.ptp(moved - own) < 0.01 * np.ptp(moved)
