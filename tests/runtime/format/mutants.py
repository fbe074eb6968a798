"""Edited model files with a correct hash, and what the loader owes each of them."""

import contextlib
import json
import math
import warnings
from dataclasses import replace

import numpy as np

import calmport
from calmport.format.hashing import content_hash
from calmport.format.migration import migrate
from calmport.spec.inputs import Display
from calmport.spec.training import Chain, Comparison, Decision, LatestCheck, Leak, Training
from tests.random_models import SlowScorer, random_model, random_rows, with_errors, with_input

VALUES = [None, True, False, 0, -0.0, 1, -1, 2, 0.5, 1.5, 499.0, 5e-324, 1e100, -1e100, 1e101]
VALUES += [1.7976931348623157e308, -1.7976931348623157e308, 2**53 + 1, 10**400, math.nan, math.inf]
VALUES += ["", " ", "a", "A", "f0", "f1", "f3", "\0", "\ud800", "rate", "two_classes", "amount"]
VALUES += [
    "median",
    "mean",
    "tweedie",
    "gamma",
    "level",
    "number",
    "exposure",
    [],
    {},
    [[]],
    [0, 1],
]
REMOVE = object()


def with_every_record(model):
    """The same model with all the optional fields that scoring ignores."""
    first, second, *rest = model.features
    labels = tuple(map(str.upper, second.levels))
    features = (
        with_input(first, display=Display(1.0, 2.0), whole=True),
        with_input(second, labels=labels, ordered=True),
        *rest,
    )
    chain = Chain("teacher", 0.5, 0.75, (Decision("f0", ("f1",), 2, 0.25, True, "gain"),))
    training = Training(
        "claims",
        100,
        "tweedie",
        1.5,
        "smooth",
        Display(3.0, 4.0),
        (("f0", "increasing"),),
        chain,
        Comparison(
            "Tweedie deviance", 1.0, 2.0, 0.5, 3.0, 0.75, Comparison("RMSE", 4.0, constant=9.0)
        ),
        LatestCheck("day", 20, Comparison("Tweedie deviance", 1.5, constant=4.0), 0.1, 0.6),
        (Leak("f0", "equals it"),),
        "0.2.0",
        (("alpha", "0.1"),),
        "0123456789abcdef" * 4,
    )
    return with_errors(replace(model, features=features, training=training))


ORIGINALS = [
    model.to_json()
    for model in (
        random_model(0, folds=0, n_features=1),
        random_model(1, folds=2, n_features=4, adaptive=True, aggregate="median"),
        random_model(2, "logit", folds=2, n_features=2, aggregate="mean"),
        with_every_record(random_model(3, "log", folds=2, n_features=2, exposure="years")),
        with_errors(random_model(4, "softmax", folds=2, n_features=2, classes=("a", "b", "c"))),
    )
]


def places(value):
    """(container, key) of every value in a document. Long lists give only their ends."""
    keys = list(value) if isinstance(value, dict) else sorted({0, len(value) - 1} if value else [])
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def rehashed(document):
    with contextlib.suppress(OverflowError, UnicodeEncodeError, TypeError):  # refused anyway
        document["content_hash"] = content_hash(document)
    return json.dumps(document)


def edited(text, path, value):
    """The file with a value set at a path such as "features/0/name", and a correct hash."""
    document = container = json.loads(text)
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
    for key in parents:
        container = container[key]
    if value is REMOVE:
        del container[last]
    else:
        container[last] = value
    return rehashed(document)


def mutant(below, originals=ORIGINALS):
    """`below(n)` supplies each choice, as a whole number under n."""

    def pick(items):
        return items[below(len(items))]

    document = json.loads(pick(originals))
    for _ in range(1 + below(3)):
        everywhere = list(places(document))
        (container, key), (donor, donor_key) = pick(everywhere), pick(everywhere)
        namesake = pick([each for each, other in everywhere if other == key])
        value = pick([pick(VALUES), pick(VALUES), donor[donor_key], namesake[key]])
        value, action = json.loads(json.dumps(value)), below(5)
        if action == 0:
            del container[key]
        elif action == 1 and isinstance(container, list):
            container.insert(key, value)
        elif action == 1:
            container[str(donor_key)] = value
        else:
            container[key] = value
    return rehashed(document)


def refused_or_sound(text):
    """None if the file is refused. Otherwise the model, which has passed every check."""
    try:
        model = calmport.loads(text)
    except calmport.ModelFileError:
        return None
    document = migrate(json.loads(text, parse_int=float))
    slow, rows = SlowScorer(model, document), random_rows(model, 3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", calmport.UnfamiliarValueWarning)
        scores = [slow.score(row) for row in rows]
        assert np.isfinite(scores).all()
        assert model.decision_function(rows * 140).tolist() == scores * 140
        if model.calibration and model.classes:
            assert model.predict_set(rows, 0.3).tolist() == [slow.plausible(r, 0.3) for r in rows]
        elif model.calibration:
            expected = [slow.interval(row, 0.3) for row in rows]
            assert model.predict_interval(rows * 140, 0.3).tolist() == expected * 140
        assert model.ledger(rows[0]).score == np.max(scores[0])
        evaluation = calmport.evaluate(model, rows, [(model.classes or [1.0])[0]] * 3)
        for view in (model.ledger(rows[0]), calmport.audit(model), evaluation):
            assert str(view)
            json.dumps(view.to_dict(), allow_nan=False)
    return model
