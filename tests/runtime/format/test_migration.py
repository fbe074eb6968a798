"""Files of format 1: their identity, and what is said of a damaged one."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

import calmport
from calmport import ModelFileError
from calmport.spec.features import Feature
from tests.random_models import with_errors
from tests.runtime.format.mutants import REMOVE, edited, mutant, refused_or_sound

FOLDER = Path(__file__).parents[2] / "formats" / "v1"
PLAIN, CLASSIFIER, RATE = TEXTS = [
    (FOLDER / f"{name}.json").read_text(encoding="utf-8")
    for name in ("plain", "classifier", "log_link")
]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_only_the_same_values_keep_the_identity(text):
    model, identity = calmport.loads(text), json.loads(text)["content_hash"]
    assert replace(model).content_hash == identity
    first, *rest = model.features
    changes = [
        {"full": replace(model.full, baseline=model.baseline + 1e-9)},
        {"training": replace(model.training, method="other")},
        {"full": with_errors(model).full},
        {"features": (Feature(first.name, replace(first.input, name="other")), *rest)},
    ]
    for change in changes:
        changed = replace(model, **change)
        assert changed.content_hash != identity
        claim = changed.to_json().replace(changed.content_hash, identity)
        with pytest.raises(ModelFileError, match="content_hash: does not match"):
            calmport.loads(claim)


def test_the_stored_hash_is_checked():
    document = json.loads(PLAIN)
    document["features"][0]["had_missing"] ^= True
    with pytest.raises(ModelFileError, match="content_hash: does not match"):
        calmport.loads(json.dumps(document))


def test_the_identity_does_not_depend_on_the_writer():
    document = json.loads(PLAIN)
    assert "monotone" not in document["training"]
    by_another = edited(PLAIN, "training/monotone", [])
    assert calmport.loads(by_another).content_hash == document["content_hash"]


@pytest.mark.parametrize(
    ("text", "path", "value", "message"),
    [
        (PLAIN, "link", "probit", "link: must be one of identity, log, logit"),
        (PLAIN, "output", {}, "the file: has a field that does not belong here: 'output'"),
        (PLAIN, "model", REMOVE, "the file: lacks the field 'model'"),
        (PLAIN, "classes", [0, 1], "classes: needs the logit link"),
        (PLAIN, "exposure", "years", "exposure: needs the log link"),
        (PLAIN, "features/0/kind", "date", "features[0].kind: must be one of numeric"),
        (PLAIN, "features/0/role", "feature", "features[0]: has a field that does not belong"),
        (PLAIN, "features/1/had_missing", 0, "features[1].had_missing: must be true or false"),
        (PLAIN, "features/0/whole", True, "features[0]: has a field that does not belong"),
        (PLAIN, "model/terms/0/regions/errors", {}, "model.terms[0].regions: has a field that"),
        (PLAIN, "training/release", "0.2.0", "training: has a field that does not belong"),
        (PLAIN, "training/out_of_fold/booster", 1, "training.out_of_fold: has a field that"),
        (PLAIN, "model/baseline", "1", "model.baseline: must be a finite number"),
        (CLASSIFIER, "classes", REMOVE, "the file: lacks the field 'classes'"),
        (CLASSIFIER, "classes", ["a", 1], "classes[1]: must be text"),
        (RATE, "exposure", 3, "exposure: must be text"),
    ],
    ids=lambda value: "removed" if value is REMOVE else f"{value!s:.30}",
)
def test_errors_name_the_stored_path(text, path, value, message):
    with pytest.raises(ModelFileError, match=f"^{re.escape(message)}"):
        calmport.loads(edited(text, path, value))


def test_a_damaged_file_is_sound_or_refused_by_a_path_that_it_has():
    refused = 0
    for seed in range(400):
        text = mutant(random.Random(seed).randrange, TEXTS)
        if refused_or_sound(text):
            continue
        refused += 1
        with pytest.raises(ModelFileError) as caught:
            calmport.loads(text)
        path, value = str(caught.value).partition(": ")[0], json.loads(text)
        if path not in ("the file", "not a calmport model"):
            for step in re.findall(r"\w+", path):
                value = value[int(step) if step.isdigit() else step]
    assert 200 < refused < 400
