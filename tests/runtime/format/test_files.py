"""Saving and loading: the schema, the hash, and faulty files."""

import hashlib
import json
import os
import random
import struct
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calmport
from calmport import ModelFileError
from tests.random_models import HOSTILE, random_model
from tests.runtime.format.mutants import (
    ORIGINALS,
    REMOVE,
    edited,
    mutant,
    refused_or_sound,
)

SCHEMA = json.loads(files("calmport.format").joinpath("model.schema.json").read_bytes())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
BARE, ADAPTIVE, CLASSIFIER, TWEEDIE, _ = ORIGINALS
SHARED_INPUT = random_model(4, n_features=2, rereads=[0]).to_json()


def test_the_schema_is_a_schema():
    VALIDATOR.check_schema(SCHEMA)
    assert SCHEMA["properties"]["format_version"]["const"] == calmport.FORMAT_VERSION


@settings(max_examples=12)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["identity", "log", "logit", "softmax"]),
    st.sampled_from([0, 2]),
)
def test_saved_files_fit_the_schema_and_read_back_the_same(seed, link, folds):
    adaptive = link in ("identity", "log") and seed % 2
    text = random_model(seed, link, folds, adaptive, names=HOSTILE[:4], words=HOSTILE).to_json()
    VALIDATOR.validate(json.loads(text))
    assert calmport.loads(text).to_json() == text


def as_hashed(document):
    """The steps of docs/format.md, under "The content hash"."""
    if document["output"]["kind"] == "many_classes":
        return document
    if any(feature["name"] != feature["input"] for feature in document["features"]):
        return document
    if any(f'"{key}":' in json.dumps(document) for key in ("whole", "ordered", "errors")):
        return document
    older = document | {"format_version": 1.0, "features": []}
    output = older.pop("output")
    older["link"] = {"amount": "identity", "rate": "log", "two_classes": "logit"}[
        output.pop("kind")
    ]
    for each in map(dict, older.pop("inputs")):
        each["kind"] = {"number": "numeric", "level": "categorical"}[each.pop("type")]
        if each.pop("role") == "exposure":
            older["exposure"] = each["name"]
        else:
            older["features"].append(each)
    return older | output


@pytest.mark.parametrize("text", [*ORIGINALS, SHARED_INPUT], ids=range(len(ORIGINALS) + 1))
def test_the_hash_is_as_documented_and_survives_reformatting(text):
    def encoded(value):
        if isinstance(value, bool):
            return b"t" if value else b"f"
        if isinstance(value, str):
            return b"s" + len(value.encode()).to_bytes(8, "big") + value.encode()
        if isinstance(value, float):
            return b"d" + struct.pack(">d", value or 0.0)
        size = len(value).to_bytes(8, "big")
        if isinstance(value, dict):
            return b"o" + size + b"".join(encoded(k) + encoded(value[k]) for k in sorted(value))
        if all(isinstance(item, float) for item in value):
            return b"v" + size + b"".join(encoded(item)[1:] for item in value)
        return b"a" + size + b"".join(map(encoded, value))

    document = json.loads(text, parse_int=float)
    VALIDATOR.validate(document)
    reformatted = json.dumps(document, sort_keys=True, indent="\t").replace("\n", "\r\n")
    stored = document.pop("content_hash")
    assert hashlib.sha256(encoded(as_hashed(document))).hexdigest() == stored
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert calmport.loads(reformatted.encode(encoding)).to_json() == text
    assert calmport.loads("\ufeff" + text).content_hash == stored


def test_errors_order_and_wholeness_are_saved():
    model = calmport.loads(TWEEDIE)
    assert [(each.whole, each.ordered) for each in model.features] == [(True, False), (False, True)]
    for curve in (curve for term in model.full.terms for curve in term.curves):
        assert curve.errors.tolist() == (abs(curve.scores) / 4).tolist()
    assert not {'"whole":', '"ordered":', '"errors":'} & set(ADAPTIVE.split())


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        ({"scores": [-1], "missing": 0}, r"errors.scores\[0\]: must be 0 or more"),
        ({"scores": [1], "missing": -1}, "errors.missing: must be 0 or more"),
        ({"scores": [1, 1], "missing": 0}, "errors.scores: must have 1 items"),
        ({"scores": [1], "missing": 0, "unseen": 0}, "errors: has a field that does not belong"),
    ],
)
def test_faulty_errors_are_refused(errors, message):
    with pytest.raises(ModelFileError, match=message):
        calmport.loads(first_term(CURVE | {"errors": errors}))


def test_a_fold_has_no_errors():
    curve = {"scores": [0], "missing": 0}
    term = {"feature": "f0", "cuts": [], "regions": curve | {"errors": curve}}
    with pytest.raises(ModelFileError, match="does not belong here: 'errors'"):
        calmport.loads(edited(ADAPTIVE, "calibration/folds/0/model/terms/0", term))


def test_the_example_in_the_manual():
    page = (Path(__file__).parents[3] / "docs" / "format.md").read_text(encoding="utf-8")
    text = page.split("```json")[1].split("```")[0]
    VALIDATOR.validate(json.loads(text))
    assert calmport.loads(text).predict_one({"size": 60, "area": "city"}) == 1400


CURVE = {"scores": [0], "missing": 0, "rows": {"counts": [0], "missing": 0}, "importance": 0}


def first_term(regions):
    return edited(ADAPTIVE, "model/terms/0", {"feature": "f0", "cuts": [], "regions": regions})


def rule(**condition):
    return first_term({"if": {"missing": True} | condition, "then": CURVE, "else": CURVE})


# Faults of shape, which the schema has to refuse as well.
MISSHAPEN = {
    r"format_version: the file has version 999, .* up to version 2": edited(
        BARE, "format_version", 999
    ),
    r"format_version: must be .*, not True": edited(BARE, "format_version", True),
    r"not a calmport model": "[]",
    r"the file: has a field that does not belong here: 'code'": edited(BARE, "code", "print()"),
    r"output: lacks the field 'classes'": edited(CLASSIFIER, "output/classes", REMOVE),
    r"output: has a field .* 'classes'": edited(BARE, "output/classes", [0, 1]),
    r"output.classes: the class 'a' is repeated": edited(CLASSIFIER, "output/classes", ["a", "a"]),
    r"output.classes\[1\]: must be text": edited(CLASSIFIER, "output/classes", ["a", 1]),
    r"inputs\[2\]: is read by no feature": edited(TWEEDIE, "output/kind", "amount"),
    r"inputs\[2\].type: must be one of number": edited(TWEEDIE, "inputs/2/type", "level"),
    r"output.kind: must be one of": edited(BARE, "output/kind", "probit"),
    r"features: must have at least 1": edited(BARE, "features", []),
    r"features\[0\].name: must be valid Unicode": edited(BARE, "features/0/name", "a\0"),
    r"inputs\[1\].levels: the level 'a' is repeated": edited(ADAPTIVE, "inputs/1/levels/1", "a"),
    r"model.baseline: must be a finite number": edited(BARE, "model/baseline", 1e101),
    r"model.terms\[0\].cuts\[1\]: must be a finite": edited(BARE, "model/terms/0/cuts/1", "1"),
    r"regions.rows.counts\[0\]: must be a whole": edited(
        BARE, "model/terms/0/regions/rows/counts/0", -1
    ),
    r"calibration.alpha: must be between": edited(ADAPTIVE, "calibration/alpha", 1),
    r"calibration: lacks the field 'pooled'": edited(CLASSIFIER, "calibration/pooled", REMOVE),
    r"folds\[1\].residuals\[0\]: must be 0 or": edited(
        TWEEDIE, "calibration/folds/1/residuals/0", -1
    ),
    r"folds\[0\].scale.floor: must be above": edited(
        ADAPTIVE, "calibration/folds/0/scale/floor", 0
    ),
}
INCONSISTENT = {
    r"content_hash: does not match": BARE.replace('"rows": 100', '"rows": 101'),
    r"not valid JSON": BARE[:-9],
    r"not valid JSON: .*line 1": "",
    r"not valid JSON: .*decode": b"\x80\x04\x95 a pickle",
    r"the key 'kind' is repeated": BARE.replace('"kind"', '"kind": "rate", "kind"'),
    r"model.baseline: .* not nan": edited(BARE, "model/baseline", float("nan")),
    r"features\[0\].name: must be valid": edited(BARE, "features/0/name", "\ud800"),
    r"features: the name 'f0' is repeated": edited(ADAPTIVE, "features/1/name", "f0"),
    r"model.terms: must have 4 items, not 3": edited(ADAPTIVE, "model/terms/3", REMOVE),
    r"model.terms\[0\].feature: must be 'f0'": edited(BARE, "model/terms/0/feature", "f1"),
    r"terms\[0\].cuts\[2\]: must be above": edited(BARE, "model/terms/0/cuts", [1, 2, 2]),
    r"terms\[0\].cuts\[0\]: must be a finite": edited(BARE, "model/terms/0/cuts/0", -(10**400)),
    r"regions.scores: must have 1 items, not 2": first_term(CURVE | {"scores": [0, 0]}),
    r"regions.if.feature: must be the name of": rule(feature="f9", at_least=0),
    r"regions.if.feature: a feature cannot choose": rule(feature="f0", at_least=0),
    r"regions.if.one_of\[0\]: must be a level": rule(feature="f1", one_of=["z"], unseen=True),
    r"regions.if: has a field .* 'at_least'": rule(feature="f1", at_least=0),
    r"residuals\[1\]: must not be below": edited(TWEEDIE, "calibration/folds/0/residuals", [2, 1]),
    r"folds\[1\]: lacks the field 'scale'": edited(ADAPTIVE, "calibration/folds/1/scale", REMOVE),
    r"model: under a log link": edited(TWEEDIE, "model/baseline", 501),
    r"inputs: the name 'f0' is repeated": edited(TWEEDIE, "inputs/2/name", "f0"),
    r"features\[0\].input: must be the name of an": edited(TWEEDIE, "features/0/input", "years"),
    r"inputs\[1\]: is read by no feature": edited(TWEEDIE, "features/1/input", "f0"),
    r"inputs: must be in the order": edited(TWEEDIE, "inputs", json.loads(TWEEDIE)["inputs"][::-1]),
    r"training.variance_power: must be between": edited(TWEEDIE, "training/variance_power", 2),
    r"training.objective: must be one of": edited(BARE, "training/objective", "gamma"),
    r"monotone\[0\].feature: must be the name": edited(TWEEDIE, "training/monotone/0/feature", ""),
}


@pytest.mark.parametrize("message", MISSHAPEN | INCONSISTENT)
def test_errors_name_the_path(message):
    with pytest.raises(ModelFileError, match=message):
        calmport.loads((MISSHAPEN | INCONSISTENT)[message])
    if message in MISSHAPEN:
        assert not VALIDATOR.is_valid(json.loads(MISSHAPEN[message]))


def test_errors_name_the_file(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ModelFileError, match=r"rows\.csv: not valid JSON"):
        calmport.load(tmp_path / "rows.csv")


def test_an_edited_file_is_refused_or_scores_as_it_reads():
    texts = [mutant(random.Random(seed).randrange) for seed in range(600)]
    accepted = [text for text in texts if refused_or_sound(text)]
    assert 20 < len(accepted) < 300
    for text in accepted:
        VALIDATOR.validate(json.loads(text))


def test_a_model_that_would_not_load_is_not_saved(tmp_path):
    path, model = tmp_path / "model.json", random_model(1)
    path.write_text("earlier")
    with pytest.raises(ModelFileError, match=r"model\.baseline"):
        replace(model, full=replace(model.full, baseline=float("nan"))).save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_earlier_file(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    (tmp_path / "model.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        random_model(1).save(tmp_path / "model.json")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"model.json": "earlier"}


def test_a_process_that_dies_while_writing_keeps_the_earlier_file(tmp_path):
    (tmp_path / "model.json").write_text("earlier")
    program = """
import os, calmport.atomic
with calmport.atomic.replacing("model.json") as file:
    file.write(b"half" * 100_000)
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 9
    assert (tmp_path / "model.json").read_text() == "earlier"


def test_saving_into_an_absent_folder_names_the_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        random_model(1).save(tmp_path / "absent" / "model.json")


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and file modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "v1.json", tmp_path / "current.json"
    target.touch(0o600)
    link.symlink_to(target)
    model = random_model(1, words=HOSTILE)
    model.save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert target.read_bytes() == model.to_json().encode()
