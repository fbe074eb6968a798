"""A model small enough that every figure in its views can be worked out by hand."""

from dataclasses import replace

import numpy as np

from calmport import Model
from calmport.spec.additive import Additive, Condition, Curve, Split, Term, map_curves
from calmport.spec.calibration import Calibration, Fold
from calmport.spec.inputs import Display
from calmport.spec.training import Chain, Comparison, Decision, Training
from tests.random_models import plain_feature, with_input

ROW = {"hour": 8.0, "day": "rest", "temp": 25.0}  # 100 - 20 - 6 + 3 = 77


def curve(scores, rows):
    scores, rows = np.array(scores, dtype=float), np.array(rows)
    return Curve(scores, rows, float(np.abs(scores) @ rows / 100))


def shop():
    """Sales by hour, with one curve for work days and one for the rest, which have no night rows.

    Temperature has no rows from 10 to 20, and a second curve from noon.
    """
    features = (
        plain_feature("hour", span=(0.0, 24.0)),
        plain_feature("day", ("work", "rest", "feast")),
        plain_feature("temp", had_missing=True, span=(0.0, 30.0)),
    )
    hour = Split(
        Condition(1, levels=frozenset({1, 2})),
        curve([-40, 30, 10, 0], [20, 20, 20, 0]),
        curve([-50, -20, 20, 0], [0, 20, 20, 0]),
    )
    temp = Split(
        Condition(0, 12.0),
        curve([-3, 0, 3, 7], [25, 0, 25, 10]),
        curve([-5, 0, 1, 0], [20, 0, 20, 0]),
    )
    terms = (
        Term(np.array([6.0, 12.0]), hour),
        Term(np.empty(0), curve([4, -6, -6, 0, 0], [60, 30, 10, 0, 0])),
        Term(np.array([10.0, 20.0]), temp),
    )
    full = Additive(100.0, terms)
    errors = np.arange(1.0, 20.0)
    bare = [Term(term.cuts, map_curves(term.root, lambda c: Curve(c.scores))) for term in terms]
    folds = tuple(Fold(Additive(100.0, tuple(bare)), (errors[start::2],)) for start in (0, 1))
    decisions = (
        Decision("hour", ("day",), 2, 0.2, True, "gains enough"),
        Decision("day", ("temp",), 2, 0.001, False, "gains too little"),
    )
    training = Training(
        target="sales",
        rows=100,
        chain=Chain("y", 0.6, 0.8, decisions),
        out_of_fold=Comparison("RMSE", calm=12.0, gam=20.0, teacher=10.0),
    )
    return Model(features, full, calibration=Calibration(0.1, "full", folds), training=training)


def scaled_shop():
    """Hours shown as 2 * hour + 1, and sales as 10 * sales + 5."""
    model = shop()
    features = (with_input(model.features[0], display=Display(1.0, 2.0)), *model.features[1:])
    training = replace(model.training, display=Display(5.0, 10.0))
    return replace(model, features=features, training=training)


def single(feature, cuts, scores, rows):
    """A model of one feature with one curve."""
    term = Term(np.array(cuts, dtype=float), curve(scores, rows))
    return Model((feature,), Additive(0.0, (term,)), training=Training(rows=int(sum(rows))))


def many_levels(count=200):
    names = tuple(f"district number {number}" for number in range(count))
    scores = [*np.sin(np.arange(count)), 0, 0]
    return single(plain_feature("district", names), [], scores, [1] * count + [0, 0])
