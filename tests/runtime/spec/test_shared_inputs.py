"""Several features that read one input."""

from dataclasses import replace

import numpy as np
import pytest

import calmport
from calmport import InputError, Model, UnfamiliarValueWarning, views
from calmport.analysis.example_rows import typical_row
from calmport.spec.additive import Additive, Condition, Split, Term
from calmport.spec.features import Feature
from calmport.spec.inputs import Input
from tests.shop import curve

A, B = Input("a", span=(0.0, 10.0)), Input("b", ("low", "high"))


def pair(drop=-4):
    """`a` adds 5 from 5 on. The pair adds `drop` from `a` = 5 on, but only where `b` is high."""
    both = Split(
        Condition(1, levels=frozenset({1})),
        curve([0, 0, 0, 0], [10, 15, 25, 0]),
        curve([-1, 0, drop, 0], [10, 15, 25, 0]),
    )
    terms = (
        Term(np.array([5.0]), curve([0, 5, 0], [50, 50, 0])),
        Term(np.empty(0), curve([10, 20, 0, 0], [50, 50, 0, 0])),
        Term(np.array([2.0, 5.0]), both),
    )
    model = Model((Feature.of(A), Feature.of(B), Feature("a & b", A)), Additive(100.0, terms))
    return calmport.loads(model.to_json())


def test_rows_have_a_value_per_input():
    model, cells = pair(), [[1, "high"], [7, "high"], [7, "low"]]
    assert (model.input_names, model.feature_names) == (["a", "b"], ["a", "b", "a & b"])
    rows = [{"a": a, "b": b} for a, b in cells]
    assert model.contributions(rows).tolist() == [[0, 20, -1], [5, 20, -4], [5, 10, 0]]
    assert model.predict(cells).tolist() == list(map(model.predict_one, rows)) == [119, 121, 115]
    with pytest.raises(InputError, match=r"lacks column 'a'$"):
        model.predict([{"a & b": 1, "b": "low"}])


def test_an_input_needs_no_feature_of_its_own_name():
    model = Model((Feature("age", A),), Additive(0.0, pair().full.terms[:1]))
    assert calmport.loads(model.to_json()).ledger({"a": 6}).lines[0].contribution == 5
    assert calmport.audit(model)["a"].verdict == "never falls"


def test_an_unfamiliar_value_counts_once():
    model, row = pair(), {"a": None, "b": "low"}
    assert model.read([row]).unfamiliar() == {("a", "missing"): 1}
    assert model.read([row]).unfamiliar_per_row().tolist() == [1]
    with pytest.warns(UnfamiliarValueWarning, match="^'a': 1 row") as caught:
        model.predict_one(row)
    assert len(caught) == 1


def test_a_ledger_has_a_line_per_feature():
    ledger = pair().ledger({"a": 7, "b": "high"})
    line = ledger.lines[2]
    assert (line.feature, line.value, line.rule, line.contribution) == ("a & b", 7, "b = high", -4)
    assert "a & b 7 -4.00 b = high" in " ".join(str(ledger).split())


def test_the_audit_adds_up_all_that_read_an_input():
    assert [(each.feature, each.verdict) for each in calmport.audit(pair())] == [
        ("a", "never falls")
    ]
    before, after = calmport.audit(pair(drop=-6))["a"].fall.rows
    assert before.keys() == {"a", "b"}
    assert before["a"] < 5 <= after["a"]
    assert before["b"] == after["b"] == "high"


def test_views_and_evaluation(capsys):
    model = pair()
    assert [trace["region"] for trace in model.curves()["a & b"]] == ["b = low", "b = high"]
    assert views.effects_of(model, [1])[0].switched == ["a & b"]
    assert typical_row(model).keys() == {"a", "b"}
    model.print_summary()
    model.print_prediction([7, "high"])
    printed = " ".join(capsys.readouterr().out.split())
    assert "3 features, 4 curves" in printed
    assert "predicted y 121.00" in printed
    result = calmport.evaluate(model, {"a": [1, 7], "b": ["HIGH", "low"]}, [120, 115], by="b")
    assert {group.label: group.error for group in result.by_column["b"]} == {"high": 1, "low": 0}


def test_two_inputs_cannot_share_a_name():
    model = pair()
    with pytest.raises(InputError, match="two different inputs have the name 'a'"):
        replace(model, features=(*model.features[:2], Feature("a & b", Input("a", (1.0, 2.0)))))
