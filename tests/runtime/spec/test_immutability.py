"""Nothing that a model holds or hands out can change it."""

import copy
import pickle
from collections.abc import Mapping, MutableMapping
from dataclasses import FrozenInstanceError, is_dataclass

import numpy as np
import pytest

import calmport
from calmport import Model
from calmport.spec.additive import Additive, Curve, Term
from calmport.spec.calibration import Calibration, Fold
from tests.random_models import plain_feature, random_model, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

COPIES = {
    "built": lambda model: model,
    "loaded": lambda model: calmport.loads(model.to_json()),
    "deep copy": copy.deepcopy,
    "replaced": copy.replace,
    "pickle 4": lambda model: pickle.loads(pickle.dumps(model, 4)),
    "pickle 5": lambda model: pickle.loads(pickle.dumps(model, 5)),
}


def reachable(value):
    """All that is stored under public names, in fields or in caches."""
    yield value
    if is_dataclass(value):
        parts = [part for name, part in vars(value).items() if not name.startswith("_")]
    elif isinstance(value, Mapping):
        parts = value.values()
    else:
        parts = value if isinstance(value, tuple) else ()
    for part in parts:
        yield from reachable(part)


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("link", ["log", "logit"])
def test_no_part_can_be_written(how, link):
    # numpy unpickles a large array as a writable view of the pickle's own bytes.
    original = random_model(1, link, adaptive=link == "log", pooled=link == "logit", residuals=900)
    model = COPIES[how](original)
    model.ledger(random_rows(model, 1)[0])  # fills the caches
    parts = list(reachable(model))
    assert not [each for each in parts if isinstance(each, list | set | MutableMapping)]
    arrays = [each for each in parts if isinstance(each, np.ndarray)]
    assert len(arrays) > 40
    for array in arrays:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    assert model.content_hash == original.content_hash


@pytest.mark.parametrize("name", ["full", "rules", "content_hash", "inputs", "link", "new"])
def test_no_attribute_can_be_set(name):
    with pytest.raises(FrozenInstanceError):
        setattr(random_model(1), name, None)


def test_the_builder_keeps_no_hold_on_it():
    levels, cuts, scores, residuals = ["a", "b"], np.array([1.0]), np.arange(4.0), np.ones(20)
    view = scores[:3]
    view.flags.writeable = False
    features = [plain_feature("x"), plain_feature("kind", levels)]
    terms = [Term(cuts, Curve(view)), Term(np.empty(0), Curve(scores))]
    folds = [Fold(Additive(0.0, terms), [residuals])] * 2
    model = Model(features, Additive(0.0, terms), calibration=Calibration(0.1, "full", folds))
    for array in (cuts, scores, residuals):
        array += 100
    for items in (levels, features, terms, folds):
        items.clear()
    assert model.predict_one({"x": 1, "kind": "b"}) == 2
    assert model.interval_one({"x": 1, "kind": "b"}) == (1, 3)


def test_results_belong_to_the_caller():
    model = random_model(2)
    rows, before = random_rows(model, 5), model.to_json()
    expected = model.predict(rows).tolist(), repr(model.curves())
    traces = [trace[axis] for each in model.curves().values() for trace in each for axis in "xy"]
    for array in (model.predict(rows), model.contributions(rows), model.importances(), *traces):
        array[...] = 7
    model.feature_names.clear()
    model.input_names.clear()
    assert (model.predict(rows).tolist(), repr(model.curves())) == expected
    assert model.to_json() == before
