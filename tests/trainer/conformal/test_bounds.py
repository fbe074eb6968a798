"""What the default intervals add to the published CV+."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import calmport
from calmport.spec.guarantee import guarantee, guaranteed_coverage
from calmport.views.text import model_card
from calmport_trainer import (
    CALMClassifier,
    CALMRegressor,
    CVPlusClassifier,
    CVPlusRegressor,
    JackknifePlusRegressor,
)
from tests.trainer.conformal.test_cv_plus import brute_force, covered
from tests.trainer.tables import messy, noise, rmse, switching, uniform

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")


def fitted(X, y, estimator=None, groups=None, sample_weight=None, **settings):
    cp = CVPlusRegressor(estimator, **{"cv": 3, "random_state": 0} | settings)
    return cp.fit(X, y, groups, sample_weight)


def prices(n):
    X = uniform(n, 2)
    return X, np.exp(2.5 * X.x1 + noise(n, 0.4))


def claims(n, years, rate):
    X = uniform(n, 2).assign(years=years)
    return X, np.random.default_rng(2).poisson(rate * np.exp(0.7 * X.x1) * X.years)


def test_widths_follow_the_prediction_and_stop_at_zero():
    X, y = prices(8000)
    cp = fitted(X[:3000], y[:3000])
    bounds = cp.predict_interval(X[3000:])
    fifths = pd.qcut(cp.predict(X[3000:]), 5)
    assert covered(bounds, y[3000:]).groupby(fifths).mean().min() > 0.87
    assert cp.predict_interval(X, 0.001).min() == 0
    assert (bounds % 1).any()


def test_the_published_bounds_are_left_as_they_are():
    X, y = prices(300)
    counts, far = y.round(), X.assign(x1=99.0)
    for cp in (fitted(X, counts, adaptive=False), fitted(X, counts, LinearRegression())):
        for rows in (X, far):
            assert (cp.predict_interval(rows) == brute_force(cp, X, counts, rows, 0.1)).all()
        assert cp.predict_interval(X).min() < 0


@pytest.mark.parametrize("estimator", [None, LinearRegression()], ids=["calm", "linear"])
def test_a_negative_target_has_no_stop(estimator):
    X, y = prices(300)
    assert fitted(X, y - 1, estimator, adaptive=True).predict_interval(X).min() < 0
    assert fitted(X, y, estimator, adaptive=True).predict_interval(X, 0.01).min() == 0


@pytest.mark.parametrize(
    "rate",
    [0.05, 2, np.random.default_rng(4).gamma(4, 0.25, 23_000)],
    ids=["rare", "common", "overdispersed"],
)
def test_widths_follow_the_exposure(rate):
    X, y = claims(23_000, 1000 ** np.random.default_rng(3).random(23_000), rate)
    cp = fitted(X[:3000], y[:3000], CALMRegressor(objective="poisson", exposure="years"))
    hits = pd.Series(covered(cp.predict_interval(X[3000:]), y[3000:]))
    assert hits.groupby(pd.qcut(X.years[3000:].to_numpy(), 10)).mean().min() > 0.87


def test_rare_counts_get_whole_bounds_that_are_nested_and_never_empty():
    X, y = claims(4000, 1.0, 0.07)
    cp = fitted(X, y, CALMRegressor(objective="poisson", exposure="years"))
    lower, upper = np.array([cp.predict_interval(X, a) for a in (0.01, 0.05, 0.1, 0.5)]).T
    assert not (np.array([lower, upper]) % 1).any()
    assert (lower[:, 1].max(), upper[:, 1].max()) == (0, 1)
    assert (lower <= upper).all()
    assert str(cp.to_model().ledger(X.iloc[0].to_dict(), 0.1)).endswith(" 0 to 0")
    assert cp.typical_width_ == np.median(np.diff(cp.predict_interval(X)))
    assert (np.diff(lower) >= 0).all()
    assert (np.diff(upper) <= 0).all()


def test_rows_of_weight_zero_take_no_part():
    X, y = messy(300)
    y -= y.min()
    spoiled = X[:60].assign(size=np.nan, age=500.0, colour="pink")
    X_all, y_all = pd.concat([spoiled, X]), pd.concat([y[:60] * 0 - 9999, y])
    calm = CALMRegressor(objective="poisson")
    cp, clean = fitted(X_all, y_all, calm, sample_weight=y_all >= 0), fitted(X, y, calm)
    assert cp.to_model().inputs == clean.to_model().inputs
    assert (cp.predict_interval(X_all) == clean.predict_interval(X_all)).all()
    assert cp.to_model().training.out_of_fold == clean.to_model().training.out_of_fold
    assert cp.fold_index_.tolist() == [-1] * 60 + clean.fold_index_.tolist()
    assert np.isnan(cp.scores_[:60]).all()


@pytest.mark.parametrize("estimator", [None, KNeighborsRegressor(1)], ids=["calm", "memoriser"])
@pytest.mark.parametrize("times", [2, np.arange(300) % 3 + 1], ids=["twice", "some"])
def test_copies_stay_in_one_fold_and_count_once(estimator, times):
    X, y = switching(300, size=0.5)
    rows = np.random.default_rng(0).permutation(np.arange(300).repeat(times))
    cp = fitted(X.iloc[rows], y.iloc[rows], estimator)
    X_new, y_new = switching(3000, seed=5, size=0.5)
    assert len(set(zip(rows, cp.fold_index_, strict=True))) == 300
    assert covered(cp.predict_interval(X_new), y_new).mean() > 0.85  # 300 rows vary by 0.017
    if estimator is None:
        model = cp.to_model()
        assert model.calibration.residuals[0].n == model.training.rows == 300
        real = rmse(cp.predict(X_new), y_new)
        assert model.training.out_of_fold.calm == pytest.approx(real, rel=0.15)


def odd_rows(X):
    """Rows with marks, each with the columns that have them."""
    changes = [{"size": 4000.0}, {"size": -np.inf}, {"size": np.nan}, {"colour": "pink"}]
    changes += [{"member": None}, {"age": 0.04, "colour": "pink", "size": np.nan}]
    return [(X.assign(**change), list(change)) for change in changes]


@pytest.mark.parametrize("objective", ["squared_error", "poisson"])
def test_a_marked_row_holds_the_interval_of_its_true_values(objective):
    X, y = messy(900)
    y = np.exp(y / 5) * (1 + noise(900, 0.1, 7) * X["size"]).clip(0)
    model = calmport.loads(fitted(X, y, CALMRegressor(objective=objective)).to_model().to_json())
    assert model.full.n_interactions
    for rows, marked in odd_rows(X):
        lower, upper = model.predict_interval(rows).T
        low, high = model.predict_interval(X).T
        assert (lower <= low).all()
        assert (high <= upper).all()
        ledger = model.ledger(rows.iloc[1].to_dict())
        assert {line.feature for line in ledger.lines if line.unfamiliar} == set(marked)
        assert model.read(rows).unfamiliar_per_row().tolist() == [len(marked)] * len(X)
    assert not model.read(X.assign(size=X["size"] * 1.2)).unfamiliar()


def test_marks_widen_an_interval_no_further_than_real_rows_reach():
    X = uniform(1000, 2).assign(x2=lambda X: X.x1 + 0.2 * X.x2)
    y = np.exp(8 * (X.x2 - X.x1) + noise(1000, 0.1))  # two large effects that offset each other
    cp = fitted(X, y, CALMRegressor(objective="gamma"))
    [[lower, upper]] = cp.predict_interval([{"x1": None, "x2": None}])
    assert lower < y.quantile(0.01)
    assert y.quantile(0.99) < upper < 10 * y.max()


def test_a_margin_is_no_larger_than_the_feature_can_move():
    X = uniform(600, 2)
    cp = fitted(X, 10 * X.x1 + X.x2 + noise(600, 0.1))
    [[lower, upper]] = cp.predict_interval([{"x1": 0.0, "x2": None}])
    assert (lower, upper) == pytest.approx((-1.2, 1.2), abs=0.3)


@pytest.mark.parametrize("positive", [False, True])
def test_a_marked_row_holds_the_set_of_any_values_in_their_place(positive):
    X, y = messy(600)
    cp = CVPlusClassifier(CALMClassifier(positive=positive), cv=3, random_state=0).fit(X, y > 2)
    for rows, _ in odd_rows(X):
        assert (cp.predict_set(rows) >= cp.predict_set(X)).all()


def test_folds_depend_on_the_target_only_if_each_class_is_judged_by_itself():
    X, y = claims(200, 1.0, 0.3)
    for cp in (
        CVPlusClassifier(pooled=True, cv=2, random_state=0),
        CVPlusRegressor(CALMRegressor(objective="poisson"), cv=2, random_state=0),
    ):
        first, second = (cp.fit(X, each > 0).fold_index_ for each in (y, y[::-1]))
        assert (first == second).all()
    grouped = CVPlusClassifier(cv=2, random_state=0)
    first, second = (
        grouped.fit(X, each > 0, np.arange(200) // 2).fold_index_ for each in (y, y[::-1])
    )
    assert (first == second).all()


def test_two_events_are_never_held_out_together():
    X, y = uniform(40, 1), np.arange(40) < 2
    for seed in range(6):
        cp = fitted(X, y, CALMRegressor(objective="poisson"), cv=2, random_state=seed)
        assert cp.fold_index_[0] != cp.fold_index_[1]


def test_the_guarantee_counts_folds_and_groups():
    X, y = switching(900)

    def model(**settings):
        return fitted(X, y, alpha=0.05, **settings).to_model()

    assert guaranteed_coverage(model().calibration) == pytest.approx(0.9 - 2 * 0.95 * 2 / 903)
    assert guarantee(model(groups=np.arange(900) % 3)).startswith("No coverage is proven for 3")
    many = model(groups=np.arange(900) % 90)
    assert guaranteed_coverage(many.calibration) == pytest.approx(1 - 2 * 74.05 / 901 * 91 / 93)
    assert (
        guarantee(many) == "At least 83% coverage is proven for new groups like the 90 in training."
    )
    jackknife = JackknifePlusRegressor().fit(X[:12], abs(y[:12])).to_model().calibration
    assert guaranteed_coverage(jackknife) == pytest.approx(0.8 - 1 / 13)


def test_the_guarantee_names_classes_and_an_automatic_objective():
    X, y = prices(300)
    auto = fitted(X, y, CALMRegressor(objective="auto")).to_model()
    assert guarantee(auto).endswith("leaving aside the automatic choice of objective.")
    for pooled in (False, True):
        model = CVPlusClassifier(cv=2, pooled=pooled, random_state=0).fit(X, y > 1).to_model()
        assert ("in each class" in guarantee(model)) is not pooled
        assert guarantee(model) in str(calmport.evaluate(model, X, y > 1))


def test_a_deviance_has_the_rmse_beside_it():
    X, y = prices(300)
    cp = fitted(X, y, CALMRegressor(objective="gamma"))
    model = calmport.loads(cp.to_model().to_json())
    stored = model.training.out_of_fold.rmse
    assert stored.calm == pytest.approx(np.sqrt(np.mean(cp.scores_**2)))
    assert stored.constant == pytest.approx(y.std(), rel=0.02)
    assert f"{stored.calm:.3f}" in model_card(model)
    found = calmport.evaluate(model, X, y).overall
    assert (found.rmse, found.constant_rmse) == pytest.approx((rmse(cp.predict(X), y), np.std(y)))


def test_sets_for_a_rare_class_are_judged_by_class_and_not_by_fifth():
    X = uniform(6000, 2)
    y = np.random.default_rng(1).random(6000) < 0.04 * np.exp(X.x1)
    model = CVPlusClassifier(cv=2, random_state=0).fit(X[:3000], y[:3000]).to_model()
    found = calmport.evaluate(model, X[3000:], y[3000:])
    assert found.by_fifth[-1].coverage < 0.7
    assert not found.is_flagged(found.by_fifth[-1])
    assert "Judge the sets by class" in str(found)
