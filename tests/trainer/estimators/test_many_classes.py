from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CVPlusClassifier

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

CLASSES = np.array(["bike", "bus", "car", "ferry"])


def trips(n_rows, seed=0):
    """Distance favours the car in the country and the bus in town. The ferry is rare."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"distance": rng.uniform(-1, 1, n_rows), "rain": rng.integers(3, size=n_rows)})
    X["place"] = rng.choice(["town", "country"], n_rows)
    far, in_town = 3 * X["distance"], X["place"] == "town"
    scores = np.column_stack([1 - X["rain"], far * in_town, far * ~in_town, -2.5 + 0 * far])
    y = CLASSES[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    return X, pd.Series(y, name="mode"), softmax(scores, axis=1)


@cache
def calibrated():
    X, y, _ = trips(2500)
    return CVPlusClassifier(cv=3, random_state=0).fit(X, y)


def test_it_comes_close_to_the_true_probabilities_with_one_rule():
    estimator, (X, y, truth) = calibrated().full_estimator_, trips(4000, seed=1)
    assert estimator.classes_.tolist() == CLASSES.tolist()
    assert log_loss(y, estimator.predict_proba(X)) < 1.02 * log_loss(y, truth)
    assert estimator.interactions_info_["distance"]["conditioning_features"] == ["place"]
    contributions = estimator.contributions(X)
    assert contributions.shape == (4000, 3, 4)
    scores = estimator.baseline_ + contributions.sum(axis=1)
    assert estimator.decision_function(X) == pytest.approx(scores)


def test_the_file_counts_the_training_rows_and_weighs_the_features():
    model, (X, _, _) = calmport.loads(calibrated().to_model().to_json()), trips(2500)
    assert model.importances() == pytest.approx(abs(model.contributions(X)).mean(axis=(0, 2)))
    term, regions = model.full.terms[0], model.regions(X)[:, 0]
    for number, curve in enumerate(term.curves):
        counts, _ = np.histogram(X["distance"][regions == number], [-1, *term.cuts, 1])
        assert curve.rows.tolist() == [*counts, 0]
        assert curve.errors.shape == curve.scores.shape


def test_sets_hold_their_level_in_each_class():
    X, y, _ = trips(20_000, seed=2)
    sets = calibrated().predict_set(X)
    covered = [sets[y == label, place].mean() for place, label in enumerate(CLASSES)]
    assert min(covered[:3]) > 0.87
    assert covered[3] > 0.8  # it was calibrated on about 50 rows
    assert sets.sum(axis=1).mean() < 3


def test_an_unfamiliar_value_keeps_the_set_that_any_other_would_give():
    X, _, _ = trips(300, seed=3)
    usual = calibrated().predict_set(X)
    for change in ({"place": "moon"}, {"distance": np.nan}, {"rain": 99}):
        assert (calibrated().predict_set(X.assign(**change)) >= usual).all()


def test_the_yardsticks_stand_where_they_should():
    errors, (_, y, truth) = calibrated().to_model().training.out_of_fold, trips(2500)
    shares = y.value_counts(normalize=True)
    assert errors.constant == pytest.approx(-shares @ np.log(shares), rel=0.01)
    assert 0.99 * log_loss(y, truth) < errors.calm < errors.gam < errors.constant
    assert errors.calm < errors.booster < errors.gam


def test_the_check_on_the_latest_rows():
    X, y, _ = trips(500)
    estimator = CVPlusClassifier(cv=2, random_state=0).fit(X, y)
    check = estimator.check_latest(X, y, np.arange(500))
    earlier = CALMClassifier().fit(X[:400], y[:400])
    expected = log_loss(y[400:], earlier.predict_proba(X[400:]), labels=CLASSES)
    assert check.errors.calm == pytest.approx(expected)
    assert check.coverage > 0.8


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("inner", [LogisticRegression(), RidgeClassifier()], ids=repr)
def test_sets_around_any_classifier_equal_their_definition(inner, pooled):
    X, y, _ = trips(300)
    X, codes = X.drop(columns="place"), CLASSES.searchsorted(y)
    estimator = CVPlusClassifier(inner, 0.3, cv=3, pooled=pooled, random_state=0).fit(X, y)

    def trails(rows):
        """(folds, rows, classes) how far each class is behind the best other one."""
        scores = np.array([each.decision_function(rows) for each in estimator.estimators_])
        best = [np.delete(scores, place, axis=2).max(axis=2) for place in range(4)]
        return np.stack(best, axis=2) - scores

    folds, new = estimator.fold_index_, trips(30, seed=4)[0].drop(columns="place")
    residuals = trails(X)[folds, np.arange(300), codes]
    assert estimator.scores_ == pytest.approx(residuals)
    for place, found in enumerate(estimator.predict_set(new).T):
        own = pooled | (codes == place)
        as_strange = (residuals[own, None] >= trails(new)[folds[own], :, place]).sum(axis=0)
        assert found.tolist() == ((as_strange + 1) / (own.sum() + 1) > 0.3).tolist()
    assert estimator.predict_proba(new).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("spelled", [np.array([30.0, 10, 20, 40]), CLASSES])
def test_a_column_that_tells_the_class_is_a_leak(spelled):
    X, y, _ = trips(300)
    X["ticket"] = spelled[CLASSES.searchsorted(y)]
    if spelled.dtype == float:
        X["ticket"] += X["distance"]
    assert [each.feature for each in CALMClassifier().fit(X, y).model_.training.leaks] == ["ticket"]
    assert calibrated().to_model().training.leaks == ()


def test_a_class_for_nearly_every_row_is_refused():
    with pytest.raises(InputError, match="30 classes in 40 rows, which look like amounts"):
        CALMClassifier().fit(trips(40)[0], np.arange(40) % 30)


def test_twenty_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(20, size=1000)
    X = np.column_stack([y % 5, y // 5]) + rng.normal(0, 0.1, (1000, 2))
    assert CALMClassifier().fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.9


@pytest.mark.parametrize(
    ("estimator", "labels", "complaint"),
    [
        (CALMClassifier(), np.arange(120) % 51, "'y' has 51 classes, and the limit is 50"),
        (CALMClassifier(), np.arange(120) % 3 / 2, "'y' looks continuous"),
        (CALMClassifier(positive=1), np.arange(120) % 3, "only a target of two classes has a"),
        (CALMClassifier(monotone={"rain": "increasing"}), np.arange(120) % 3, "monotone needs"),
        (CALMClassifier(offset="chance"), np.arange(120) % 3, "an offset needs a single score"),
        (CVPlusClassifier(), [*"ab" * 59, "a", "c"], "class 'c' of 'y' has 1 row"),
        (
            CVPlusClassifier(cv=[(np.arange(60), np.arange(60, 120))[::way] for way in (1, -1)]),
            [*"ab" * 59, "c", "c"],
            "a fold holds out all the rows of class 'c' of 'y'",
        ),
    ],
)
def test_bad_targets_are_refused(estimator, labels, complaint):
    with pytest.raises(InputError, match=complaint):
        estimator.fit(trips(120)[0].assign(chance=0.5), labels)
