import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from mapie.regression import CrossConformalRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import calmport
from calmport_trainer import CALMClassifier, CALMRegressor
from tests.trainer.tables import QUICK, messy, switching

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "weights are relative, not counts of rows: "
    "doubling them all must not make the data look twice as sure",
}


@parametrize_with_checks(
    [CALMRegressor(), CALMClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_a_grid_search_and_mapie():
    X, y = switching(400)
    pipeline = make_pipeline(StandardScaler(), CALMRegressor())
    assert cross_val_score(pipeline, X, y, cv=3).min() > 0.85
    search = GridSearchCV(CALMRegressor(), {"max_partition_depth": [0, 1]}, cv=3).fit(X, y)
    assert search.best_params_ == {"max_partition_depth": 1}
    mapie = CrossConformalRegressor(CALMRegressor(), cv=3).fit_conformalize(X, y)
    bounds = mapie.predict_interval(X)[1][:, :, 0]
    assert ((bounds[:, 0] <= y) & (y <= bounds[:, 1])).mean() > 0.85


@pytest.mark.parametrize(
    "calm", [CALMRegressor(), CALMRegressor.reference(**QUICK)], ids=["default", "reference"]
)
def test_a_refit_and_a_pickle_give_the_same_bytes(calm):
    X, y = messy(300)
    first = calm.fit(X, y).model_.to_json()
    teacher = calm.fit(*switching(200)).teacher_
    assert calm.fit(X, y).model_.to_json() == first
    assert calm.teacher_ is not teacher
    assert pickle.loads(pickle.dumps(calm)).model_.to_json() == first


def test_every_container_trains_the_same_model():
    X, y = messy(700)
    expected = CALMRegressor().fit(X, y).model_.content_hash
    columns = {name: [None if v != v else v for v in X[name].tolist()] for name in X}
    for table in (
        X.astype({"colour": "category", "age": "Int64", "member": "boolean"}),
        X.astype(object),
        pl.DataFrame(columns),
        pl.DataFrame(columns).with_columns(pl.col("colour").cast(pl.Categorical)),
        pa.table(columns),
        columns,
        X.to_dict("records"),
    ):
        assert CALMRegressor().fit(table, y).model_.content_hash == expected


def test_changing_the_inputs_after_a_fit_changes_nothing():
    X, y = (each.to_numpy().copy() for each in switching(300))
    expected = CALMRegressor().fit(X, y).gam_.content_hash
    calm = CALMRegressor().fit(X, y)
    X[:], y[:] = 0, 0
    assert calm.gam_.content_hash == expected


def test_weights_decide_whose_rows_count():
    X, y = switching(600)
    spoiled, weights = y + 100 * (np.arange(600) % 2), 1.0 - np.arange(600) % 2
    expected = CALMRegressor().fit(X[::2], y[::2]).predict(X)
    for factor in (1, 1e-6, 1e6):
        assert CALMRegressor().fit(X, spoiled, weights * factor).predict(X) == pytest.approx(
            expected
        )


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1, 7), (0.5, 2.5)], ids=str)
@pytest.mark.parametrize("positive", [0, 1])
def test_any_two_labels_with_either_as_positive(labels, positive):
    X, y = switching(300)
    target = np.array(labels)[(y > y.median()).astype(int)]
    calm = CALMClassifier(positive=labels[positive]).fit(X, target)
    assert tuple(calm.classes_) == labels
    assert (calm.predict(X) == target).mean() > 0.9
    assert (calm.classes_[calm.predict_proba(X).argmax(axis=1)] == calm.predict(X)).all()
    model = calmport.loads(calm.model_.to_json())
    assert (model.classes, model.positive) == (labels, labels[positive])
    assert (model.predict_proba(X) == calm.predict_proba(X)).all()
    assert (model.predict_mean(X) == calm.predict_proba(X)[:, positive]).all()
    assert ((calm.decision_function(X) > 0) == (calm.predict(X) == labels[1])).all()
