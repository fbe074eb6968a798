"""A raw date as an input: its trend, its calendar parts, and forecasts past its end."""

import numpy as np
import pandas as pd
import pytest

import calmport
from calmport import InputError
from calmport_trainer import CALMRegressor, CVPlusClassifier, CVPlusRegressor

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")
WEEK = np.array([0, 0.2, 0.1, 0.3, 1, 2, -1.5])


def daily(days=1461, growth=3.0, noise=0.5, seed=0):
    dates = pd.date_range("1967-03-01", periods=days)
    truth = {
        "day (trend)": growth * (np.arange(days) / days) ** 2,
        "day (day of year)": 2 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 20) / 365.25),
        "day (weekday)": WEEK[dates.day_of_week],
    }
    y = sum(truth.values()) + np.random.default_rng(seed).normal(0, noise, days)
    return pd.DataFrame({"day": dates}), y, truth


def test_the_trend_the_week_and_the_year_are_recovered():
    X, y, truth = daily()
    y[700] += 6  # an odd day, which is not to be remembered
    model = CALMRegressor().fit(X, y).to_model()
    assert model.feature_names == list(truth)
    for found, true in zip(model.contributions(X).T, truth.values(), strict=True):
        assert abs(found - (true - true.mean())).max() < 0.2
    [year] = model.curves()["day (day of year)"]
    assert year["y"][0] == pytest.approx(year["y"][-1], abs=0.1)
    assert model.curves()["day (trend)"][0]["x"][-1] == np.datetime64("1971-02-28")

    later = model.read(X + pd.Timedelta(days=1461))
    assert set(model.contributions(later)[:, 0]) == {model.contributions(X)[-1, 0]}
    assert later.unfamiliar() == {("day", "later"): 1461}


def test_hours_join_up_and_rules_name_days():
    times = pd.date_range("2024-01-01", periods=24 * 90, freq="h", tz="UTC")
    peak = np.cos(2 * np.pi * (times.hour.to_numpy() - 1) / 24)
    y = np.where(times.day_of_week >= 5, -peak, peak) + np.random.default_rng(0).normal(
        0, 0.2, len(times)
    )
    calm = CALMRegressor().fit(pd.DataFrame({"at": times}), y)
    model = calm.to_model()
    assert model.feature_names == ["at (trend)", "at (weekday)", "at (hour)"]
    assert "at (weekday) in {Saturday, Sunday}" in model.rules[2]
    assert calm.partitions_[2].conditioning == [1]
    assert np.std(calm.predict({"at": times.tz_convert("Asia/Kolkata")}) - y) < 0.21


def test_monthly_rows_get_the_month():
    months = pd.date_range("2010-01-31", periods=120, freq="ME")
    y = (months.month == 12) + np.random.default_rng(0).normal(0, 0.1, 120)
    model = CALMRegressor().fit({"end": months.strftime("%Y-%m-%d").tolist()}, y).to_model()
    assert model.feature_names == ["end (trend)", "end (month)"]
    assert model.ledger({"end": "2030-12-31"}).reasons(1)[0].value == "December"


def test_parts_with_no_effect_are_dropped_and_no_score_changes():
    X, noise, truth = daily(growth=0)
    y = noise - truth["day (day of year)"]
    calm = CALMRegressor()
    whole = calm.fit_sample(calm.read_sample(X, y)).to_model()
    model = calm.fit(X, y).to_model()
    assert (len(whole.features), model.feature_names) == (3, ["day (trend)", "day (weekday)"])
    assert model.predict(X).tolist() == whole.predict(X).tolist()
    assert calmport.evaluate(model, X, y, by="day").on_training_rows
    calm.print_summary(X, y)


def test_later_dates_get_the_margin_that_the_latest_rows_needed():
    X, y, _ = daily(growth=0)
    y += np.arange(len(y)) / 100
    past, future = slice(1200), slice(1200, 1440)
    with pytest.warns(UserWarning, match="Later dates get the margin that it took to cover 90%"):
        cp = CVPlusRegressor(cv=3, random_state=0).fit(X[past], y[past])
    model = calmport.loads(cp.to_model().to_json())
    assert (model.training.latest.column, model.training.latest.coverage < 0.6) == ("day", True)
    assert 0.8 < calmport.evaluate(model, X[future], y[future]).overall.coverage < 0.98
    assert calmport.evaluate(model, X[past], y[past]).overall.width < 2
    cp.check_latest(X[past], y[past], "day")
    assert cp.to_model().content_hash == model.content_hash


def test_a_missing_date_is_within_the_set_of_any_other():
    X, y, _ = daily(days=800)
    cp = CVPlusClassifier(cv=2, random_state=0, time_check=False).fit(X, y > 1)
    assert (cp.predict_set({"day": [None]}) >= cp.predict_set(X)).all()


def test_the_modeller_names_a_date_for_its_trend():
    X, y, _ = daily(days=800)
    calm = CALMRegressor(
        monotone={"day": "increasing"}, cuts={"day": ["1968-06-01"]}, max_partitions=0
    ).fit(X, y)
    steps = calm.contributions({"day": ["1967-03-01", "1968-05-31", "1968-06-01"]})[:, 0]
    assert steps[0] == steps[1] < steps[2]


def test_bad_dates_are_refused():
    with pytest.raises(InputError, match="column 'day' holds '2023-02-29', which is not a date"):
        CALMRegressor().fit({"day": ["2023-02-28", "2023-02-29"]}, [1, 2])
    X, y, _ = daily(days=30)
    with pytest.raises(InputError, match=r"'day \(weekday\)' has the name of a part"):
        CALMRegressor().fit(X.assign(**{"day (weekday)": 1}), y)
