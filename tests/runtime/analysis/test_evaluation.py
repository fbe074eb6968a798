"""evaluate against scikit-learn's metrics, scipy's interval and pandas' grouping."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest
from sklearn import metrics

import calmport
from calmport.analysis.metrics import wilson_interval
from calmport.spec.classification import TwoClasses
from calmport.spec.regression import Rate
from calmport.views.reliability import predicted_against_actual
from tests.random_models import plain_feature, random_model, random_rows
from tests.shop import ROW, scaled_shop, single

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

N = 500


def labelled(model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(random_rows(model, N))
    y = rng.choice(model.classes, N) if model.classes else rng.gamma(2, size=N)
    return frame.assign(y=y, w=rng.random(N), shop=rng.choice(["north", "south"], N))


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (1, 1), (0, 9), (9, 10), (8765, 10_000)])
def test_wilson_interval(hits, trials):
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson_interval(hits, trials) == pytest.approx(tuple(expected), abs=1e-12)


def test_regressor_by_column():
    model = random_model(1, residuals=50)
    frame = labelled(model)
    result = calmport.evaluate(model, frame, "y", alpha=0.2, by="shop", weights="w")
    parts = [frame, *(part for _, part in frame.groupby("shop"))]
    groups = [result.overall, *result.by_column["shop"]]
    assert [group.label for group in groups] == ["all rows", "north", "south"]
    for group, part in zip(groups, parts, strict=True):
        lower, upper = model.predict_interval(part, 0.2).T
        error = metrics.root_mean_squared_error(part.y, model.predict(part), sample_weight=part.w)
        assert group.rows == len(part)
        assert group.error == pytest.approx(error)
        assert group.coverage == part.y.between(lower, upper).mean()
        assert group.width == pytest.approx((upper - lower).mean())


def test_fifths_follow_the_prediction():
    model = random_model(1)
    frame = labelled(model)
    fifths = calmport.evaluate(model, frame, frame.y).by_fifth
    expected = np.sort(model.predict(frame)).reshape(5, -1).mean(axis=1)
    assert [group.mean_predicted for group in fifths] == pytest.approx(expected, abs=0.01)
    assert sum(group.rows for group in fifths) == N
    assert len(calmport.evaluate(model, frame.iloc[[0] * 9], np.arange(9)).by_fifth) == 1


def test_classifier():
    model = random_model(2, "logit", residuals=50)
    frame = labelled(model)
    result = calmport.evaluate(model, frame, frame.y.str.upper())
    sets = model.predict_set(frame)
    assert result.overall.error == pytest.approx(
        metrics.log_loss(frame.y, model.predict_proba(frame))
    )
    assert result.overall.accuracy == metrics.accuracy_score(frame.y, model.predict(frame))
    assert result.overall.set_size == sets.sum(axis=1).mean()
    assert [(group.label, group.coverage) for group in result.by_class] == [
        (label, sets[frame.y == label, index].mean()) for index, label in enumerate(model.classes)
    ]
    assert "shares of class yes" in str(result)


@pytest.mark.parametrize("classes", [(False, True), (0, 1), (-1.0, 1.0)])
def test_labels_that_are_not_text(classes):
    model = random_model(2, "logit")
    frame = labelled(model)
    y = np.array(classes)[(frame.y == "yes").to_numpy(dtype=int)]
    result = calmport.evaluate(replace(model, output=TwoClasses(classes)), frame, y)
    assert result.overall == calmport.evaluate(model, frame, "y").overall


@pytest.mark.parametrize(("objective", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.3)])
def test_deviance_includes_the_exposure(objective, power):
    model = random_model(3, "log", exposure="years")
    training = replace(model.training, objective=objective, variance_power=power)
    frame = labelled(model).query("years > 0")
    expected = metrics.mean_tweedie_deviance(frame.y, model.predict(frame), power=power)
    result = calmport.evaluate(replace(model, training=training), frame, "y")
    assert result.overall.error == pytest.approx(expected)


def test_drift_is_reported():
    model = random_model(1, residuals=50)
    frame = labelled(model)
    inside = model.predict_interval(frame).mean(axis=1)
    assert not calmport.evaluate(model, frame, inside).to_dict()["falls_short"]
    drifted = calmport.evaluate(model, frame, inside + 50 * (np.arange(N) % 5 == 0))
    assert drifted.to_dict()["falls_short"]
    assert "Coverage is 80.0%, below the target of 90%" in str(drifted)


def test_grouping():
    model = random_model(1)
    frame = labelled(model)
    by = {
        "f1": ["spring", " SPRING", "new", None] * (N // 4),
        "hour": np.arange(N) % 12,
        "amount": np.arange(N),
        "day": pd.Series(pd.to_datetime(["2024-01-01"] * N)).dt.date,
        "id": [f"row\n{index}" for index in range(N)],
    }
    result = calmport.evaluate(model, frame, "y", by=by)
    labels = {name: [group.label for group in groups] for name, groups in result.by_column.items()}
    assert labels["f1"] == ["new", "spring", "(missing)"]
    assert labels["hour"] == [str(hour) for hour in range(12)]
    assert labels["amount"] == [f"{start} to {start + 99}" for start in range(0, N, 100)]
    assert labels["day"] == ["2024-01-01"]
    assert len(labels["id"]) == N
    assert "row\\n0 " in str(result)
    assert "and 460 smaller groups" in str(result)


def test_unlabelled_rows_are_left_out():
    model = random_model(1)
    frame = labelled(model)
    result = calmport.evaluate(model, frame, frame.y.where(frame.index >= 7), by="shop")
    assert result.unlabelled == 7
    assert replace(result, unlabelled=0) == calmport.evaluate(model, frame[7:], "y", by="shop")


@pytest.mark.parametrize("folds", [0, 2])
def test_strict_json_with_no_intervals_or_infinite_ones(folds):
    model = random_model(1, folds=folds, residuals=2)
    result = calmport.evaluate(model, labelled(model), "y", by=["shop"])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    assert result.to_dict()["overall"].get("width", "absent") == (None if folds else "absent")
    assert ("infinity" in str(result)) == bool(folds)


@pytest.mark.parametrize(
    ("link", "arguments", "message"),
    [
        ("identity", {"y": [1.0]}, "y has 1 values, but X has 500 rows"),
        ("identity", {"y": [None] * N}, "no labelled rows"),
        ("identity", {"y": [np.inf] * N}, "must be finite, but row 0 has inf"),
        ("identity", {"y": "shop"}, "numeric, but holds"),
        ("identity", {"by": "town"}, "lacks column 'town'"),
        ("identity", {"by": np.arange(N)}, "by takes column names"),
        ("identity", {"weights": [-1] * N}, "weights must be"),
        ("identity", {"alpha": 90}, "between 0 and 1"),
        ("log", {"y": [-1] * N}, "0 or more"),
        ("logit", {"y": ["maybe"] * N}, "holds 'maybe', but the model's classes are 'no' and"),
    ],
)
def test_bad_input(link, arguments, message):
    model = random_model(1, link)
    with pytest.raises(calmport.InputError, match=message):
        calmport.evaluate(model, labelled(model), **{"y": "y"} | arguments)


def policies(rows=20_000):
    """Claims whose rate is 1 or 3, on exposures from 1 to 100 that have nothing to do with it."""
    rng = np.random.default_rng(0)
    model = single(plain_feature("x", span=(0.0, 1.0)), [0.5], [0, np.log(3), 0], [5, 5, 0])
    training = replace(model.training, objective="poisson")
    model = replace(model, output=Rate.per("years"), training=training)
    frame = pd.DataFrame({"x": rng.random(rows), "years": 100 ** rng.random(rows)})
    return model, frame.assign(y=rng.poisson(model.predict(frame)))


def test_with_an_exposure_fifths_go_by_the_rate():
    model, frame = policies()
    result = calmport.evaluate(model, frame, "y")
    low, high = result.by_fifth
    assert (low.predicted_rate, high.predicted_rate) == pytest.approx((1, 3))
    assert high.actual_rate / low.actual_rate == pytest.approx(3, rel=0.02)
    assert low.exposure == pytest.approx(frame.years[frame.x < 0.5].sum())
    assert "per unit of years" in str(result)
    assert re.search(r"By fifth of the predicted rate\n +1 .* 1\.000\n +3 .* 3\.000\n", str(result))
    buckets = predicted_against_actual(model, frame, frame.y)
    assert [each.predicted for each in buckets] == pytest.approx([1, 3])
    assert all(each.spread[0] < each.predicted < 1.03 * each.spread[1] for each in buckets)


@pytest.mark.parametrize(
    ("objective", "power"), [("squared_error", 0), ("poisson", 1), ("tweedie", 1.4), ("gamma", 2)]
)
def test_the_constant_is_the_best_single_rate(objective, power):
    model, frame = policies(300)
    training = replace(model.training, objective=objective, variance_power=power)
    y, weights = frame.y + 0.5, frame.x

    def deviance(rate):
        means = rate * frame.years
        return metrics.mean_tweedie_deviance(y, means, power=power, sample_weight=weights)

    least = minimize_scalar(deviance, bounds=(0.1, 10)).fun
    result = calmport.evaluate(replace(model, training=training), frame, y, weights=weights)
    assert result.overall.constant_error == pytest.approx(least if power else least**0.5)


def test_accuracy_stands_beside_that_of_the_commoner_class():
    model = random_model(2, "logit")
    frame = labelled(model)
    y = np.array(model.classes).take(np.arange(N) % 20 == 0)
    result = calmport.evaluate(model, frame, y)
    expected = metrics.log_loss(np.arange(N) % 20 == 0, np.full(N, 0.05))
    assert result.overall.constant_error == pytest.approx(expected)
    assert "Always naming the commoner class has an accuracy of 95.0%" in str(result)


def test_the_figures_do_not_depend_on_where_the_positive_class_stands():
    model = random_model(2, "logit", residuals=40)
    frame = labelled(model)
    turned = replace(model, output=TwoClasses(model.classes[::-1], positive_first=True))
    first, second = (calmport.evaluate(each, frame, "y") for each in (model, turned))
    assert second == replace(first, by_class=first.by_class[::-1])


def test_the_text_is_in_display_units():
    frame = pd.DataFrame([ROW] * 2).assign(y=[74.0, 84.0])  # predicted 77
    line = str(calmport.evaluate(scaled_shop(), frame, "y")).splitlines()[3]
    assert line.split()[3:7] == ["53.85", "50.00", "795.0", "775.0"]
