import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import KFold

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor

N = 500
RNG = np.random.default_rng(0)
STEP = RNG.permutation(N)
DATES = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(STEP, "h"), name="when")
X = pd.DataFrame({"x": RNG.normal(size=N), "a": 1.7e9 + 3600 * STEP})
STEADY = X.x + RNG.normal(0, 0.3, N)
RISING = STEADY + STEP / 25
LATEST = STEP >= 400


def cv_plus(**parameters):
    return CVPlusRegressor(**{"cv": 3, "random_state": 0} | parameters)


def test_a_feature_that_is_time_gets_the_check_and_a_warning():
    with pytest.warns(UserWarning, match=r"latest fifth by 'a' \(100 rows\)") as caught:
        cp = cv_plus().fit(X, RISING)
    assert [each.filename for each in caught] == [__file__]
    stored = calmport.loads(cp.to_model().to_json()).training
    earlier = cv_plus(time_check=False).fit(X[~LATEST], RISING[~LATEST]).to_model()
    assert earlier.training.latest is None
    batch, truth = earlier.read(X[LATEST]), RISING[LATEST]
    lower, upper = earlier.predict_interval(batch).T
    assert stored.latest.coverage == np.mean((lower <= truth) & (truth <= upper)) < 0.7
    errors = stored.latest.errors
    assert errors.calm == pytest.approx(np.mean((earlier.predict(batch) - truth) ** 2) ** 0.5)
    assert errors.constant == pytest.approx(np.mean((RISING[~LATEST].mean() - truth) ** 2) ** 0.5)
    assert min(errors.calm, errors.booster) > 3 * stored.out_of_fold.calm


@pytest.mark.filterwarnings("error")
def test_steady_rows_pass_in_silence_with_any_folds():
    folds = list(KFold(3).split(X))
    assert cv_plus(cv=folds).fit(X, STEADY).to_model().training.latest.coverage > 0.8


@pytest.mark.parametrize(
    ("table", "times", "name"),
    [
        (X, "a", "a"),
        (X.to_dict("list"), DATES, "when"),
        (pl.from_pandas(X), DATES.dt.tz_localize("Asia/Tokyo"), "when"),
        (X.to_numpy(), DATES.to_numpy(), "time"),
    ],
    ids=["by name", "mapping", "polars", "array"],
)
def test_the_time_can_be_given(table, times, name):
    calm = CALMRegressor().fit(table, STEADY)
    check = calm.check_latest(table, STEADY, times)
    assert (check.column, check.rows, check.coverage) == (name, 100, None)
    assert check.errors.constant == pytest.approx(
        np.mean((STEADY[~LATEST].mean() - STEADY[LATEST]) ** 2) ** 0.5
    )
    assert calm.to_model().training.latest == check


def test_a_classifier_is_checked_on_the_rows_that_count():
    y, weights = np.where(STEADY > 0, "good", "bad"), STEP >= 100
    cp = CVPlusClassifier(CALMClassifier(positive="bad"), cv=2, random_state=0)
    check = cp.fit(X.assign(a=X.a * weights), y, sample_weight=weights).to_model().training.latest
    assert (check.rows, check.errors.metric) == (80, "log loss")
    assert check.errors.calm < 0.6 * check.errors.constant
    assert check.coverage > 0.75


def test_times_that_cannot_order_the_rows_are_refused():
    calm = CALMRegressor().fit(X, STEADY)
    for times, message in [([1] * N, "two different times"), (["soon"] * N, "not a date")]:
        with pytest.raises(InputError, match=message):
            calm.check_latest(X, STEADY, times)
