"""Scorers that are already deployed.

first_release.tar.xz holds what calmport 0.1.0 exported from two files of tests/formats/v1, the
queries with a ledger. Like those files, it is never regenerated.
"""

import math
import re
import tarfile
from pathlib import Path

import pytest

import calmport
from calmport_templates import generate, verify
from tests.random_models import random_model
from tests.shop import hotel
from tests.templates.parity.tools import edited, exported, needing_tools

HERE = Path(__file__).parent
STORED = HERE.parents[1] / "formats" / "v1"
FILES = {"python": "model.py", "javascript": "model.mjs", "c": "model.c", "java": "Model.java"}
FILES |= {dialect: f"{dialect}.sql" for dialect in ("duckdb", "postgres", "sqlite", "spark")}

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


@pytest.fixture
def released(tmp_path):
    def model_and_scorer(name, scorer):
        member = f"{name}/{FILES[scorer]}"
        with tarfile.open(HERE / "first_release.tar.xz") as archive:
            archive.extract(member, tmp_path)
        return calmport.load(STORED / f"{name}.json"), tmp_path / member

    return model_and_scorer


def reword(monkeypatch):
    """The runtime as a later release might be, with other words for every rule."""
    today = calmport.Model.rules.func

    def reworded(model):
        return [[f"where {rule}" for rule in rules] for rules in today(model)]

    monkeypatch.setattr(calmport.Model, "rules", property(reworded))


def verdict_on(model, path, **settings):
    with needing_tools():
        return verify(model, path, **settings)


@pytest.mark.parametrize("scorer", FILES)
@pytest.mark.parametrize("name", ["classifier", "log_link"])
def test_accepted_however_rules_are_worded_now(name, scorer, released, monkeypatch):
    reword(monkeypatch)
    model, path = released(name, scorer)
    assert model.ledger(dict.fromkeys(model.input_names, 1)).lines[1].rule.startswith("where ")
    verdict = verdict_on(model, path)
    assert verdict.ok, str(verdict)
    assert "not the wording" in str(verdict)


@pytest.mark.parametrize("scorer", ["python", "sqlite"])
def test_this_release_is_held_to_its_wording(scorer, tmp_path, monkeypatch):
    path = exported(calmport.load(STORED / "classifier.json"), scorer, tmp_path)
    assert verify(calmport.load(STORED / "classifier.json"), path).notes == []
    reword(monkeypatch)
    verdict = verify(calmport.load(STORED / "classifier.json"), path)
    assert len(verdict.differences) == verdict.rows
    assert all("rule" in difference.place for difference in verdict.differences)


@pytest.mark.parametrize("scorer", ["python", "javascript", "c", "java", "duckdb", "postgres"])
def test_one_wrong_bit_is_still_found(scorer, released):
    model, path = released("classifier", scorer)
    score = float(model.full.terms[1].curves[-1].scores[1])
    edited(path, lambda text: text.replace(repr(score), repr(math.nextafter(score, 9))))
    assert not verdict_on(model, path).ok


@pytest.mark.parametrize("scorer", ["python", "sqlite"])
def test_another_release_may_have_two_wordings_of_a_region(scorer, tmp_path):
    path = exported(hotel(), scorer, tmp_path)
    edited(path, lambda text: re.sub("(Release: ).*", r"\g<1>99.0.0", text).replace("hr <", "hr<"))
    verdict = verdict_on(hotel(), path)
    assert verdict.ok, str(verdict)


def test_a_wrong_region_is_still_found(released):
    model, path = released("classifier", "python")
    edited(path, lambda text: text.replace('"region": region', '"region": 0'))
    assert {each.place for each in verify(model, path).differences} == {"ledger.lines[1].region"}


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(?m)^(    WHEN \d THEN )'.*'$", r"\1'one text for all regions'"),
        (r"(?m)^(    WHEN 0 THEN )'.*'$", r"\1'a text for each hour: ' || x2"),
        (r"(?m)^(    WHEN 0 THEN )'.*'$", r"\1NULL"),
        (r'AS "rule_hr"', 'AS "other"'),
    ],
)
def test_a_querys_rule_texts_must_match_regions_one_to_one(pattern, replacement, released):
    model, path = released("classifier", "sqlite")
    edited(path, lambda text: re.sub(pattern, replacement, text))
    assert {each.place for each in verify(model, path).differences} == {"rule_hr"}


def test_a_fault_is_blamed_only_for_the_differences_that_it_causes(released):
    model, path = released("log_link", "c")
    unsafe = {"c_flags": ["-O2", "-funsafe-math-optimizations"]}
    assert "Known fault: It compiles under -funsafe-math" in str(verdict_on(model, path))
    verdict = verdict_on(model, path, **unsafe)
    assert f"the cause of the difference in {len(verdict.differences)} of" in str(verdict)

    edited(path, lambda text: text.replace(repr(model.baseline), "0.0"))
    verdict = verdict_on(model, path, **unsafe)
    assert not verdict.ok
    assert "the cause" not in str(verdict)


@pytest.mark.parametrize(
    ("scorer", "name", "words", "is_named"),
    [
        ("java", "log_link", "a new export does the same", True),
        ("java", "classifier", "Known fault", False),
        ("c", "classifier", "Its tables hold NAN", True),
        ("sqlite", "log_link", "Known fault", False),
    ],
)
def test_a_fault_is_named_where_it_applies(scorer, name, words, is_named, released):
    assert (words in str(verdict_on(*released(name, scorer)))) == is_named


@pytest.mark.parametrize(
    ("levels", "words"),
    [(["7", "b"], 'the text level "7"'), ([f"a{n}" for n in range(5000)], "number of levels")],
)
def test_faults_of_queries_with_certain_levels(levels, words, tmp_path):
    model = random_model(0, folds=0, n_features=2, words=levels, depth=0)
    path = tmp_path / "model.sql"
    path.write_text(generate(model, "sql", dialect="sqlite"), encoding="utf-8")
    assert words not in str(verify(model, path))
    edited(path, lambda text: re.sub("-- Release: .*\n", "", text))
    assert words in str(verify(model, path))
