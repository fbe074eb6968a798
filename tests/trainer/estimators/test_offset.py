"""A model that builds on a column of existing predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import calmport
from calmport import InputError
from calmport.scoring.results import ledger_columns
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor


def book(kind, n=3000, seed=0):
    """The tariff knows a cause that no feature has, and misses that young drivers cost more."""
    rng = np.random.default_rng(seed)
    hidden, young = rng.normal(size=n), rng.integers(2, size=n)
    tariff, y = {
        "amount": lambda: (10 * hidden, 10 * hidden + 0.7 * young + rng.normal(size=n) / 4),
        "count": lambda: (np.exp(1 + hidden), rng.poisson(np.exp(1 + hidden + 0.7 * young))),
        "class": lambda: (expit(2 * hidden), rng.random(n) < expit(2 * hidden + 0.7 * young)),
    }[kind]()
    return pd.DataFrame({"tariff": tariff, "young": young, "noise": rng.random(n).round(1)}), y


def estimator(kind, **settings):
    if kind == "class":
        return CALMClassifier(offset="tariff", **settings)
    return CALMRegressor(offset="tariff", objective="auto", **settings)


@pytest.mark.parametrize(
    ("kind", "link", "to_score"),
    [("amount", "identity", float), ("count", "log", np.log), ("class", "logit", logit)],
)
def test_the_curves_hold_what_the_offset_missed(kind, link, to_score):
    X, y = book(kind)
    wrapper = CVPlusClassifier if kind == "class" else CVPlusRegressor
    fitted = wrapper(estimator(kind), cv=3, random_state=0, aggregate="mean").fit(X, y)
    model = calmport.loads(fitted.to_model().to_json())
    assert (model.link, model.offset, model.feature_names) == (link, "tariff", ["young", "noise"])
    assert np.ptp(model.contributions(X)[:, 0]) == pytest.approx(0.7, abs=0.15)

    row = X.iloc[5].to_dict()
    ledger = model.ledger(row)
    assert ledger.offset_contribution == pytest.approx(to_score(row["tariff"]))
    assert ledger.score == model.decision_function(X)[5]
    assert ledger.prediction == model.predict_one(row) == model.predict(X)[5]
    assert "(offset)" in str(ledger)
    columns = ledger_columns(model, model.read(X))
    terms = [values for name, values in columns.items() if name != "score"]
    assert np.sum(terms, axis=0) == pytest.approx(model.decision_function(X))

    errors = model.training.out_of_fold
    assert errors.calm < errors.constant < (1.05 if kind == "class" else 2) * errors.calm
    assert errors.booster < 1.01 * errors.constant
    assert calmport.evaluate(model, X, y).on_training_rows
    found = calmport.evaluate(model, *book(kind, seed=1)).overall
    assert 0.87 < found.coverage < 0.96
    assert found.constant_error == pytest.approx(errors.constant, rel=0.15)


def test_beside_an_exposure_the_offset_is_a_rate():
    X, _ = book("count")
    X["years"] = np.random.default_rng(1).uniform(0.1, 2, len(X))
    y = np.random.default_rng(2).poisson(X["tariff"] * X["years"])
    model = estimator("count", exposure="years").fit(X, y).to_model()
    assert model.predict(X) == pytest.approx(X["tariff"] * X["years"], rel=0.04)


def test_rows_that_differ_in_the_offset_alone_are_no_copies():
    X = pd.DataFrame({"x": np.arange(100) / 7, "z": np.arange(100) ** 0.5, "tariff": 1.0})
    X = pd.concat([X, X.assign(tariff=2.0)])
    assert estimator("amount").fit(X, X["x"] ** 2).to_model().training.rows == 200


@pytest.mark.parametrize("settings", [{"curve_fitter": "ebm"}, {"selection_target": "teacher"}])
def test_other_routes_fit_what_is_left(settings):
    X, y = book("amount", n=400)
    assert np.std(estimator("amount", **settings).fit(X, y).predict(X) - y) < 0.3


def test_bad_offsets_are_refused():
    X, y = book("amount", n=100)
    with pytest.raises(InputError, match="offset 'tariff' must be a prediction above 0"):
        CALMRegressor(offset="tariff", objective="poisson").fit(X, abs(y))
    with pytest.raises(InputError, match="offset 'tariff' must be a probability"):
        estimator("class").fit(X, y > 0)
    with pytest.raises(InputError, match=r"lacks .*'premium'"):
        CALMRegressor(offset="premium").fit(X, y)
    with pytest.raises(InputError, match="teacher cannot take an offset"):
        estimator("class", selection_target="teacher").fit(*book("class", n=100))
    with pytest.raises(InputError, match=r"offset 'tariff' must be a number .* has nan"):
        estimator("amount").fit(X, y).predict(X.assign(tariff=np.nan))


def test_many_classes_take_no_offset():
    X, _ = book("class", n=90)
    with pytest.raises(InputError, match="an offset needs a single score, but 'y' has 3 classes"):
        estimator("class").fit(X, np.arange(90) % 3)
