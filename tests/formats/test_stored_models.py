"""Files of every released format version open whole and score the same. Never regenerate them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import calmport
from calmport.format.migration import migrate
from tests.templates.parity.tools import prove

STORED = sorted(Path(__file__).parent.glob("v*/*.cases.json"))
METHODS = {
    "scores": "decision_function",
    "contributions": "contributions",
    "predictions": "predict",
    "probabilities": "predict_proba",
    "intervals": "predict_interval",
    "sets": "predict_set",
}
COPIES = {
    "as loaded": lambda model: model,
    "saved again": lambda model: calmport.loads(model.to_json()),
    "pickled": lambda model: pickle.loads(pickle.dumps(model)),
}

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")


@pytest.fixture(params=STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def stored(request):
    path = request.param.with_name(request.param.name.replace(".cases", ""))
    return calmport.load(path), json.loads(request.param.read_bytes()), path


def test_every_frozen_version_has_files():
    frozen = range(1, calmport.FORMAT_VERSION)  # the current version may still gain fields
    assert {path.parent.name for path in STORED} >= {f"v{version}" for version in frozen}


@pytest.mark.parametrize("copy", COPIES)
def test_outputs_are_the_stored_ones(stored, copy):
    model, cases = COPIES[copy](stored[0]), stored[1]
    assert model.content_hash == cases["content_hash"]
    for name in cases.keys() & METHODS:
        found = getattr(model, METHODS[name])(cases["rows"])
        through_exp = model.link == "log" and name in ("predictions", "intervals")
        if through_exp or name == "probabilities":  # exp's last bits differ between machines
            np.testing.assert_allclose(found, cases[name], rtol=1e-15, atol=1e-12 * through_exp)
        else:
            assert found.tolist() == cases[name]


def test_nothing_is_lost_on_loading(stored):
    model, _, path = stored
    assert json.loads(model.to_json()) == migrate(json.loads(path.read_bytes()))


def test_a_generated_scorer_agrees(stored, tmp_path):
    model, cases, _ = stored
    prove(model, "python", tmp_path, cases["rows"])
