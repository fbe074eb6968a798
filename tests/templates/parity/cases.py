"""Models that every scorer must reproduce."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from calmport import Model
from calmport.spec.additive import Additive, Condition, Curve, Split, Term, map_curves
from calmport.spec.calibration import Calibration, Fold
from calmport.spec.classification import TwoClasses
from tests.random_models import (
    HOSTILE,
    WHEN,
    plain_feature,
    random_model,
    with_kinds,
    with_limits,
    with_offset,
)

AWKWARD = [
    *HOSTILE,
    "a`b",
    "a\r\nb",
    "\u2028",
    "\f",
    "--",
    "\\",
    "%d",
    ":x",
    "?",
    '"""',
    "coding:7",
]

SHAPES = {
    "bare": lambda: random_model(1, folds=0, depth=4),
    "bare rate": lambda: random_model(2, "log", folds=0, n_features=1),
    "adaptive median": lambda: random_model(3, folds=4, adaptive=True, aggregate="median"),
    "exposure": lambda: random_model(
        4, "log", adaptive=True, aggregate="mean", exposure="years", residuals=90
    ),
    "shared inputs": lambda: random_model(
        9, "log", adaptive=True, exposure="years", n_features=4, rereads=(1, 0, 3, 0), depth=3
    ),
    "an early feature rereads": lambda: rereading(random_model(10, "logit", n_features=6)),
    "whole and ordered": lambda: with_kinds(random_model(12, folds=2, rereads=(0,), depth=3)),
    "jackknife+": lambda: random_model(5, folds=19, residuals=1, n_features=2, aggregate="median"),
    "sets": lambda: replace(
        random_model(6, "logit", residuals=40), output=TwoClasses((False, True))
    ),
    "positive first": lambda: replace(
        random_model(13, "logit", folds=2, residuals=30), output=TwoClasses(("bad", "good"), True)
    ),
    "pooled sets": lambda: replace(
        random_model(7, "logit", folds=2, pooled=True, aggregate="mean"), output=TwoClasses((3, 7))
    ),
    "limits of an amount": lambda: with_limits(
        random_model(13, adaptive=True, rereads=(0, 1), aggregate="median"), "nonnegative"
    ),
    "limits of counts": lambda: with_limits(
        random_model(14, "log", adaptive=True, exposure="years", residuals=30), "counts"
    ),
    "limits with no scale": lambda: with_limits(random_model(15, folds=12, residuals=1), "counts"),
    "limits of sets": lambda: with_limits(random_model(16, "logit", residuals=40)),
    "limits, positive first": lambda: replace(
        with_limits(random_model(17, "logit", residuals=40)), output=TwoClasses(("a", "b"), True)
    ),
    "offset": lambda: with_offset(random_model(21, n_features=2, aggregate="median")),
    "offset of a rate": lambda: with_offset(
        with_limits(random_model(22, "log", 2, adaptive=True, n_features=2, exposure="years"))
    ),
    "offset of a class": lambda: with_offset(
        with_limits(random_model(23, "logit", 2, aggregate="mean", n_features=2))
    ),
    "many classes": lambda: with_limits(random_model(18, "softmax", residuals=30, rereads=(0,))),
    "many, pooled": lambda: random_model(
        19, "softmax", 2, aggregate="median", n_features=2, pooled=True, classes=(-1, 3, 7)
    ),
    "many, awkward": lambda: with_kinds(
        random_model(20, "softmax", 2, aggregate="mean", n_features=2, classes=AWKWARD[:20])
    ),
    "many, bare and tied": lambda: tied(
        random_model(21, "softmax", folds=0, n_features=1, classes=(0.5, 1.0, 2.5))
    ),
    "dates": lambda: with_offset(
        with_limits(random_model(24, folds=2, adaptive=True, n_features=2, date=WHEN))
    ),
    "epoch times": lambda: random_model(
        25, "softmax", folds=0, n_features=1, date=replace(WHEN, epoch_unit="ms", had_missing=True)
    ),
    "awkward text": lambda: replace(
        random_model(8, "logit", folds=2, names=AWKWARD, words=[*AWKWARD, "${x}", ""], depth=1),
        output=TwoClasses(("O'B */", '</script>\n\\"')),
    ),
}

# Two small models for one program, and their predictions where f0 is 1.
FIRST, SECOND = random_model(1, n_features=1), random_model(2, n_features=1, adaptive=True)
BOTH = [model.predict_one({"f0": 1.0}) for model in (FIRST, SECOND)]


def rereading(model):
    """The third feature reads the first one's input, so later ones are out of step with theirs."""
    first, second, third, *rest = model.features
    return replace(model, features=(first, second, replace(third, input=first.input), *rest))


def tied(model):
    """Classes often have equal scores, or are so far apart that exp underflows."""

    def rounded(each):
        return replace(each, scores=1000 * each.scores.round())

    terms = [replace(each, root=map_curves(each.root, rounded)) for each in model.full.terms]
    return replace(model, full=Additive(0 * model.baseline, terms))


def by_hand(features, terms, baseline=0.0, residuals=None, **settings):
    """A model from curves. With residuals, it has two folds that both equal it."""
    full = Additive(baseline, tuple(terms))
    if residuals is not None:
        folds = tuple(Fold(full, (np.array(residuals[i::2], float),)) for i in range(2))
        settings["calibration"] = Calibration(0.1, "full", folds)
    return Model(tuple(features), full, **settings)


def curve(*scores):
    return Curve(np.array(scores, float), np.ones(len(scores), np.intp))


def term(cuts, root):
    return Term(np.array(cuts, float), root)


def edge_model():
    """Each feature writes one decimal digit of the prediction, from the units up."""
    features = [plain_feature(name) for name in ("one", "third", "date", "switch", "ruled")]
    features += [plain_feature("letter", ("a", "b")), plain_feature("flag", (0.0, 1.0))]
    rule = Condition(3, 1.0, missing_right=True)
    terms = [
        term([1.0], curve(1, 2, 3)),
        term([0.30000000000000004], curve(10, 20, 30)),
        term([20180131.5], curve(100, 200, 300)),
        term([], curve(0, 0)),
        term([], Split(rule, curve(1e3, 3e3), curve(2e3, 4e3))),
        term([], curve(1e4, 2e4, 3e4, 4e4)),
        term([], curve(1e5, 2e5, 3e5, 4e5)),
    ]
    return by_hand(features, terms, np.float64(0.0))


# Text levels that spell numbers, and numbers for them. The prediction is the slot.
NUMERALS = by_hand(
    [plain_feature("code", ("7", "7.5", "0", "100", "20000000", "7.0"))],
    [term([], curve(*range(8)))],
)
NUMBERS = [7.0, 7.5, -0.0, 100.0, 2e7, None, 70.0]

ORDINARY = dict.fromkeys(["one", "third", "date", "switch", "ruled", "flag"], 0.0) | {"letter": "a"}
EDGES = [
    ({}, 111111),
    ({"one": 1.0}, 111112),
    ({"one": 0.9999999999999999}, 111111),
    ({"one": 1.0000000000000002}, 111112),
    ({"one": 4.0}, 111112),
    ({"one": np.inf}, 111112),
    ({"one": -np.inf}, 111111),
    ({"one": None}, 111113),
    ({"one": np.nan}, 111113),
    ({"third": 0.3}, 111111),
    ({"third": 0.30000000000000004}, 111121),
    ({"date": 20180131.0}, 111111),
    ({"date": 20180132.0}, 111211),
    ({"switch": 0.9999999999999999}, 111111),
    ({"switch": 1.0}, 112111),
    ({"switch": None}, 112111),
    ({"switch": np.nan, "ruled": None}, 114111),
    ({"letter": " B"}, 121111),
    ({"letter": None}, 131111),
    ({"letter": "c"}, 141111),
    ({"flag": 1.0}, 211111),
    ({"flag": -0.0}, 111111),
    ({"flag": None}, 311111),
    ({"flag": 2.0}, 411111),
]


@cache
def trained(kind):
    """A fitted estimator, and rows for it."""
    from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor

    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.integers(24, size=400), "load": rng.normal(size=400).round(1)})
    X["day"] = rng.choice(["work", "rest"], size=400)
    signal = np.where(X["day"] == "work", np.sin(X["hour"] / 3), -X["hour"] / 12) + X["load"]
    X.loc[::17, "load"] = np.nan
    y = signal + 0.3 * rng.normal(size=400)
    if kind == "classifier":
        estimator = CVPlusClassifier(CALMClassifier(random_state=0), cv=2, random_state=0)
        return estimator.fit(X, np.where(y > 0, "yes", "no")), X
    estimator = CVPlusRegressor(CALMRegressor(random_state=0), cv=2, random_state=0, adaptive=True)
    return estimator.fit(X, y), X
