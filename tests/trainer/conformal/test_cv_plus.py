"""CV+ against brute force, MAPIE and simulations."""

import math
import pickle
from fractions import Fraction

import joblib
import jsonschema
import numpy as np
import pytest
from mapie.classification import CrossConformalClassifier
from mapie.regression import CrossConformalRegressor
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import calmport
from calmport import InputError
from calmport_trainer import (
    CALMClassifier,
    CALMRegressor,
    CVPlusClassifier,
    CVPlusRegressor,
    JackknifePlusRegressor,
)
from tests.trainer.tables import QUICK, messy, noise, rmse, switching, uniform


def brute_force(cp, X, y, X_new, alpha):
    """Refits nothing, but recomputes every residual and sorts all n candidates."""
    centres = np.array([each.predict(X_new) for each in cp.estimators_])[cp.fold_index_]
    held_out = np.array([each.predict(X) for each in cp.estimators_])[
        cp.fold_index_, np.arange(len(y))
    ]
    residuals = abs(np.asarray(y) - held_out)[:, None]
    if cp.adaptive:

        def scales(rows):
            pairs = zip(cp._scales, cp.estimators_, strict=True)
            return np.array(
                [by.at(on.predict(rows), each.predict(rows)) for (on, by), each in pairs]
            )

        residuals = scales(X_new)[cp.fold_index_] * (
            residuals / scales(X)[cp.fold_index_, np.arange(len(y))][:, None]
        )
    k = math.floor(Fraction(str(alpha)) * (len(y) + 1))
    return np.column_stack(
        [np.sort(centres - residuals, 0)[k - 1], np.sort(centres + residuals, 0)[-k]]
    )


def covered(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(
    "estimator", [CALMRegressor(), DecisionTreeRegressor(max_depth=4)], ids=["calm", "tree"]
)
def test_bounds_equal_brute_force(estimator, adaptive):
    (X, y), (X_new, _) = switching(301), switching(50, seed=5)
    cp = CVPlusRegressor(estimator, cv=4, adaptive=adaptive).fit(X, y)
    for alpha in (0.01, 0.1, 0.5):
        assert (cp.predict_interval(X_new, alpha) == brute_force(cp, X, y, X_new, alpha)).all()
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize("estimator", [CALMRegressor(), LinearRegression()], ids=["calm", "linear"])
def test_bounds_equal_mapies_on_the_same_folds(estimator):
    (X, y), (X_new, _) = switching(303), switching(50, seed=5)
    folds = KFold(5, shuffle=True, random_state=0)
    mapie = CrossConformalRegressor(estimator, 0.9, method="plus", cv=folds).fit_conformalize(X, y)
    points, bounds = mapie.predict_interval(X_new)
    cp = CVPlusRegressor(estimator, cv=folds, aggregate="mean", adaptive=False).fit(X, y)
    assert cp.predict_interval(X_new) == pytest.approx(bounds[:, :, 0], abs=1e-12)
    assert cp.predict(X_new) == pytest.approx(points, abs=0.01)


def test_jackknife_plus_leaves_each_row_out():
    X, y = switching(40)
    cp = JackknifePlusRegressor(LinearRegression()).fit(X, y)
    design = np.column_stack([np.ones(40), X])
    hat = design @ np.linalg.pinv(design)
    assert cp.scores_ == pytest.approx(abs(y - hat @ y) / (1 - np.diag(hat)))
    assert (cp.predict_interval(X) == brute_force(cp, X, y, X, 0.1)).all()
    assert repr(cp) == "JackknifePlusRegressor(estimator=LinearRegression(), alpha=0.1)"


@pytest.mark.parametrize("aggregate", [None, "median", "mean"])
def test_the_file_scores_as_the_estimator_did(aggregate, tmp_path):
    X, y = messy(300)
    cp = CVPlusRegressor(aggregate=aggregate, cv=3, adaptive=aggregate is None, random_state=0).fit(
        X, y
    )
    cp.export(tmp_path / "model.json")
    model = calmport.load(tmp_path / "model.json")
    by_fold = [each.predict(X) for each in cp.estimators_]
    expected = {
        None: CALMRegressor().fit(X, y).predict(X),
        "median": np.median(by_fold, 0),
        "mean": np.mean(by_fold, 0),
    }
    assert (model.predict(X) == cp.predict(X)).all()
    assert model.predict(X) == pytest.approx(expected[aggregate], abs=1e-12)
    assert (model.predict_interval(X) == pickle.loads(pickle.dumps(cp)).predict_interval(X)).all()
    assert model.training.out_of_fold.calm == pytest.approx(rmse(cp.scores_, 0))
    assert model.training.out_of_fold.calm < model.training.out_of_fold.gam


def test_the_documented_attributes():
    X, y = switching(99)
    cp = CVPlusRegressor(LinearRegression(), cv=3, shuffle=False)
    assert not cp.fitted_
    assert cp.fit(X, y).fitted_
    assert cp.fold_index_.tolist() == [0] * 33 + [1] * 33 + [2] * 33
    assert cp.quantile_ == np.sort(cp.scores_)[89]
    assert (cp.predict(X) == np.median([each.predict(X) for each in cp.estimators_], axis=0)).all()
    assert (
        repr(cp) == "CVPlusRegressor(estimator=LinearRegression(), alpha=0.1, cv=3, shuffle=False)"
    )
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cv": 1}, cp.get_parameter_schema())
    with pytest.raises(InputError, match="only a CALM can be exported"):
        cp.to_model()


@pytest.mark.parametrize(
    "estimator",
    [CALMRegressor(), CALMRegressor.reference(**QUICK), KNeighborsRegressor(1)],
    ids=["default", "reference", "memoriser"],
)
def test_pure_noise_cannot_be_predicted_out_of_fold(estimator):
    X, y = uniform(400, 3), noise(400)
    assert rmse(CVPlusRegressor(estimator, cv=3).fit(X, y).scores_, 0) >= 0.995 * y.std()


def test_a_held_out_label_does_not_reach_its_fold():
    X, y = messy(300)
    first = CVPlusRegressor(cv=3, adaptive=True, random_state=0).fit(X, y)
    second = CVPlusRegressor(cv=3, adaptive=True, random_state=0).fit(
        X, y.mask(first.fold_index_ == 0, 1e3)
    )
    assert (first.estimators_[0].predict(X) == second.estimators_[0].predict(X)).all()
    assert (first._scales[0][0].predict(X) == second._scales[0][0].predict(X)).all()


def test_a_fitted_teacher_is_refitted_and_other_prior_knowledge_refused():
    X, y = switching(200)
    seen_all = DecisionTreeRegressor(random_state=0).fit(X, y)
    fresh, fitted = (
        CVPlusRegressor(CALMRegressor(teacher=teacher), cv=2, random_state=0).fit(X, y)
        for teacher in (DecisionTreeRegressor(random_state=0), seen_all)
    )
    assert fresh.to_model().content_hash == fitted.to_model().content_hash
    for estimator in (CALMRegressor(teacher=seen_all.predict), FrozenEstimator(seen_all)):
        with pytest.raises(InputError, match="CV\\+"):
            CVPlusRegressor(estimator).fit(X, y)


def test_groups_stay_on_one_side_and_weights_reach_the_folds():
    X, y = switching(200)
    groups, weights = [f"g{row % 23}" for row in range(200)], np.arange(1.0, 201)
    cp = CVPlusRegressor(DummyRegressor(), random_state=0).fit(X, y, groups, weights)
    assert len(set(zip(groups, cp.fold_index_, strict=True))) == 23
    train = cp.fold_index_ != 2
    assert cp.estimators_[2].constant_.item() == pytest.approx(
        np.average(y[train], weights=weights[train])
    )
    with pytest.raises(InputError, match="group on both sides"):
        CVPlusRegressor(DummyRegressor(), cv=list(KFold().split(X))).fit(X, y, groups)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(), ShuffleSplit(random_state=0)], ids=str)
def test_a_splitter_must_hold_each_row_out_once(cv):
    with pytest.raises(InputError, match="exactly once"):
        CVPlusRegressor(LinearRegression(), cv=cv).fit(*switching(60))


@pytest.mark.parametrize(
    "estimator",
    [CALMRegressor(), KNeighborsRegressor(10, weights="distance")],
    ids=["calm", "memoriser"],
)
def test_adaptive_intervals_follow_the_noise(estimator):
    X = uniform(6000, 2)
    y = X.x1 + noise(len(X)) * np.exp(1.5 * X.x2)
    cp = CVPlusRegressor(estimator, cv=3, adaptive=True, random_state=0).fit(X[:1500], y[:1500])
    hits = covered(cp.predict_interval(X[1500:]), y[1500:])
    for part in (X.x2[1500:] < -0.5, X.x2[1500:] > 0.5):
        assert hits[part].mean() > 0.86
    assert abs(cp.scale_contributions(X)).mean(axis=0).argmax() == 1


@pytest.mark.parametrize("adaptive", [False, True])
def test_coverage_over_many_draws_with_heavy_tails(adaptive):
    rates = []
    for seed in range(15 if adaptive else 100):
        X = uniform(230, 1, seed).to_numpy()
        y = X[:, 0] + np.random.default_rng(seed + 999).standard_t(2, 230) * (1.2 + X[:, 0])
        cp = CVPlusRegressor(LinearRegression(), cv=3, adaptive=adaptive, random_state=0).fit(
            X[:30], y[:30]
        )
        rates.append(covered(cp.predict_interval(X[30:]), y[30:]).mean())
    assert 0.87 < np.mean(rates) < 0.95


def rare_class(n, seed):
    X = uniform(n, 3, seed)
    risk = 1 / (1 + np.exp(3.3 - 1.5 * X.x1))
    return X, np.where(np.random.default_rng(seed + 99).random(n) < risk, "default", "repaid")


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [CALMClassifier(positive="default"), LogisticRegression()],
    ids=["calm", "logistic"],
)
def test_sets_equal_brute_force(estimator, pooled):
    (X, y), (X_new, _) = rare_class(400, 0), rare_class(80, 1)
    cp = CVPlusClassifier(estimator, alpha=0.2, pooled=pooled, random_state=0).fit(X, y)

    def against(rows, label):
        odds = np.array([each.decision_function(rows) for each in cp.estimators_])
        return np.where(label == cp.classes_[1], -odds, odds)[cp.fold_index_]

    residuals = np.diag(against(X, y))
    for column, label in enumerate(cp.classes_):
        peers = pooled | (y == label)
        as_strange = (residuals[:, None] >= against(X_new, label))[peers].sum(axis=0)
        assert (cp.predict_set(X_new)[:, column] == (5 * (1 + as_strange) > 1 + peers.sum())).all()


def test_pooled_sets_agree_with_mapies_up_to_one_rank():
    (X, y), (X_new, _) = switching(300, size=0.5), switching(400, seed=5)
    y, folds = (y > y.median()).astype(int), KFold(5, shuffle=True, random_state=0)
    mapie = CrossConformalClassifier(LogisticRegression(), 0.9, cv=folds).fit_conformalize(X, y)
    theirs = mapie.predict_set(X_new, agg_scores="crossval")[1][:, :, 0]
    cp = CVPlusClassifier(LogisticRegression(), cv=folds, pooled=True).fit(X, y)
    assert (cp.predict_set(X_new, 0.1 + 1 / 301) <= theirs).all()
    assert (theirs <= cp.predict_set(X_new, 0.1 - 1 / 301)).all()


def test_each_class_is_covered_when_one_is_rare():
    X_new, y_new = rare_class(20_000, 50)
    rates = []
    for seed in range(4):
        sets = (
            CVPlusClassifier(cv=3, random_state=0).fit(*rare_class(3000, seed)).predict_set(X_new)
        )
        rates.append(
            [
                sets[y_new == label, column].mean()
                for column, label in enumerate(("default", "repaid"))
            ]
        )
    assert np.mean(rates, axis=0) == pytest.approx(0.9, abs=0.025)


def test_threads_and_a_dask_cluster_give_the_model_of_a_single_worker():
    from dask.distributed import Client, LocalCluster

    X, y = messy(400)

    def content_hash(n_jobs):
        return CVPlusRegressor(n_jobs=n_jobs, random_state=0).fit(X, y).to_model().content_hash

    expected = content_hash(1)
    assert content_hash(3) == expected
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        assert content_hash(None) == expected
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
