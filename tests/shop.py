"""A model small enough that every figure in its views can be worked out by hand."""

from dataclasses import replace

import numpy as np

from calmport import Model
from calmport.spec.additive import Additive, Condition, Curve, Split, Term, map_curves
from calmport.spec.calibration import Calibration, Fold
from calmport.spec.inputs import Display
from calmport.spec.model import output_for
from calmport.spec.training import Chain, Comparison, Decision, LatestCheck, Leak, Training
from tests.random_models import OBJECTIVES, plain_feature, with_errors, with_input

ROW = {"hour": 8.0, "day": "rest", "temp": 25.0}  # 100 - 20 - 6 + 3 = 77
GUEST = {"room": "double", "hr": 7, "adults": 2, "holiday": 0, "grade": "fair", "smoker": True}
GUEST |= {"view": 1.0, "floor": 8}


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


def checked_shop(coverage=0.61, model=None):
    """With all that training records about itself."""
    model = model or shop()
    errors = Comparison("RMSE", calm=30.0, constant=45.0, booster=28.0)
    training = replace(
        model.training,
        out_of_fold=Comparison("RMSE", calm=12.0, gam=20.0, constant=40.0, booster=4.0),
        latest=LatestCheck("sold_on", 200, errors, 0.1, coverage),
        leaks=(Leak("temp", "divides it into bands"),),
        release="9.9",
        options=(("cv", "2"), ("monotone", "{'<b>': 'increasing'}")),
        fingerprint="0f" * 32,
    )
    return replace(model, training=training)


def single(feature, cuts, scores, rows):
    """A model of one feature with one curve."""
    term = Term(np.array(cuts, dtype=float), curve(scores, rows))
    return Model((feature,), Additive(0.0, (term,)), training=Training(rows=int(sum(rows))))


def many_levels(count=200):
    names = tuple(f"district number {number}" for number in range(count))
    scores = [*np.sin(np.arange(count)), 0, 0]
    return single(plain_feature("district", names), [], scores, [1] * count + [0, 0])


def banded_shop(model=None):
    """Each standard error is 10 over the root of the slot's rows, or 100 where there are none."""
    return with_errors(model or shop(), lambda each: 10 / np.sqrt(np.maximum(each.rows, 0.01)))


def hotel():
    """Prices by room, chosen by whole numbers, an ordered grade and a boolean.

    `view` has no effect, and `floor` has what an earlier fitter left of none.
    """
    features = (
        plain_feature("room", ("single", "double")),
        plain_feature("hr", span=(0.0, 23.0), whole=True),
        plain_feature("adults", had_missing=True, span=(1.0, 4.0), whole=True),
        plain_feature("holiday", span=(0.0, 1.0), whole=True),
        plain_feature("grade", ("poor", "fair", "good", "fine", "best"), ordered=True),
        plain_feature("smoker", (0.0, 1.0), labels=("false", "true"), ordered=True),
        plain_feature("view", span=(0.0, 9.5)),
        plain_feature("floor", span=(0.0, 9.0), whole=True),
    )

    def regions(make, *conditions):
        """A region below each condition in turn, and one past the last."""
        node = make(len(conditions))
        for number, condition in reversed(list(enumerate(conditions))):
            node = Split(condition, make(number), node)
        return node

    room = regions(
        lambda n: curve([-n - 1, n + 1, 0, 0], [20, 15, 0, 0]), Condition(1, 6.5), Condition(1, 9.5)
    )
    hr = regions(
        lambda n: curve([-2, n, 3, 0], [10, 5, 20, 0]), Condition(2, 1.5), Condition(2, 2.5)
    )
    adults = regions(lambda n: curve([-1, 1 + n, 0], [20, 25, 5]), Condition(3, 0.5))
    holiday = regions(
        lambda n: curve([-1, 4 + n, 0], [40, 10, 0]), Condition(4, levels=frozenset({3, 4}))
    )
    grade = regions(
        lambda n: curve([-2, -1, 0, 1, 2 + n, 0, 0], [10] * 5 + [0, 0]),
        Condition(5, levels=frozenset({1})),
    )
    terms = [
        ([], room),
        ([6.5, 7.5], hr),
        ([2.5], adults),
        ([0.5], holiday),
        ([], grade),
        ([], curve([0, 0, 0, 0], [50, 50, 0, 0])),
        ([], curve([0, 0], [100, 0])),
        ([4.5], curve([-1e-25, 2e-9, 0], [50, 50, 0])),
    ]
    full = Additive(80.0, tuple(Term(np.array(cuts, dtype=float), root) for cuts, root in terms))
    return Model(features, full, training=Training(target="price", rows=100))


def constant(link="identity"):
    """No feature has an effect."""
    model = single(plain_feature("x", span=(0.0, 2.0)), [1], [-1e-25, 1e-25, 0], [5, 5, 0])
    training = replace(model.training, objective=OBJECTIVES[link])
    output = output_for(link, ("no", "yes") if link == "logit" else None)
    return replace(model, full=replace(model.full, baseline=2.0), output=output, training=training)
