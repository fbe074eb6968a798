"""The wrappers among scikit-learn's other tools."""

import joblib
import numpy as np
import pytest
import sklearn
from scipy.sparse import coo_array
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from calmport import InputError
from calmport_trainer import CALMRegressor, CVPlusClassifier, CVPlusRegressor
from tests.trainer.tables import uniform

X = uniform(120, 2)
# Every other row is spoiled, and has next to no weight.
WEIGHTS = np.where(np.arange(120) % 2, 1e-12, 1.0)
Y = 3 * X.x1 + 100 * (1 - WEIGHTS)


def search(estimator, prefix=""):
    return GridSearchCV(estimator, {f"{prefix}fit_intercept": [True]}, cv=2)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def assert_weights_count(estimator, n_jobs=None):
    fitted = CVPlusRegressor(estimator, cv=3, n_jobs=n_jobs, random_state=0)
    fitted.fit(X, Y, sample_weight=WEIGHTS)
    assert fitted.predict(X) == pytest.approx(3 * X.x1.to_numpy(), abs=1e-6)


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize(
    "estimator",
    [
        scaled(scaled(LinearRegression())),
        search(LinearRegression()),
        scaled(search(LinearRegression())),
        search(scaled(LinearRegression()), "linearregression__"),
        TransformedTargetRegressor(scaled(LinearRegression())),
    ],
)
def test_weights_reach_the_model_inside(estimator):
    assert_weights_count(estimator)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_weights_follow_metadata_routing(n_jobs):
    with sklearn.config_context(enable_metadata_routing=True), joblib.parallel_config("threading"):
        line = LinearRegression().set_fit_request(sample_weight=True)
        line.set_score_request(sample_weight=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        assert_weights_count(make_pipeline(scaler, line), n_jobs)
        assert_weights_count(search(line), n_jobs)


def test_a_model_that_takes_no_weights_is_named():
    estimator = GridSearchCV(scaled(KNeighborsRegressor()), {})
    with pytest.raises(InputError, match="KNeighborsRegressor takes no sample_weight"):
        CVPlusRegressor(estimator).fit(X, Y, sample_weight=WEIGHTS)


def test_features_are_selected_among_missing_values():
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    wrapper = CVPlusRegressor(CALMRegressor(teacher_params={"n_estimators": 5}), cv=2)
    selector = SequentialFeatureSelector(wrapper, n_features_to_select=1, cv=2).fit(gappy, X.x2)
    assert selector.get_feature_names_out().tolist() == ["x2"]


def test_tags_and_names_are_the_estimators():
    assert get_tags(CVPlusRegressor()).input_tags.allow_nan
    assert get_tags(CVPlusClassifier()).input_tags.allow_nan
    assert get_tags(CVPlusClassifier()).classifier_tags.multi_class
    around_ridge = CVPlusRegressor(Ridge(), random_state=0)
    assert not get_tags(around_ridge).input_tags.allow_nan
    assert not hasattr(around_ridge, "feature_names_in_")
    assert around_ridge.fit(X, Y).feature_names_in_.tolist() == ["x1", "x2"]
    dense = around_ridge.predict(X)
    assert get_tags(around_ridge).input_tags.sparse
    assert around_ridge.fit(coo_array(X), Y).predict(X.to_numpy()) == pytest.approx(dense, rel=1e-3)
    assert not hasattr(around_ridge, "feature_names_in_")
