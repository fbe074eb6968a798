"""Rules in whole numbers and in ranges of levels. The wording is run as Python, for its truth."""

import re
from dataclasses import replace
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calmport import views
from calmport.scoring.results import rule_numbers
from calmport.spec.additive import Condition, walk
from calmport.spec.inputs import Display
from calmport.spec.rules import clauses, in_symbols
from calmport.views.rule_text import plain_rule
from tests.random_models import plain_feature, random_model, with_input
from tests.shop import GUEST, hotel


def holds(rule, row):
    return rule == "everywhere" or eval(rule.replace(" = ", " == "), {}, row)


def wording(low, high, **fields):
    feature = plain_feature("x", **{"span": (0.0, 1e18), "whole": True} | fields)
    ends = [(low, True), (high, False)]
    return in_symbols(clauses([feature], [(Condition(0, at), way) for at, way in ends if at]))


def test_the_rules_of_a_model():
    model = hotel()
    assert model.rules[:5] == (
        ("hr < 7", "7 <= hr <= 9", "hr >= 10"),
        ("(adults = 1 or missing)", "adults = 2", "adults >= 3"),
        ("holiday = 0", "holiday = 1"),
        ("grade from poor to good", "grade from fine to best"),
        ("smoker = false", "smoker = true"),
    )
    terms = model.full.terms
    assert [plain_rule(model, path) for at in (0, 2, 3) for path, _ in walk(terms[at].root)] == [
        *("when hr is below 7", "when hr is from 7 to 9", "when hr is at least 10"),
        *("when holiday is 0", "when holiday is 1"),
        *("when grade is from poor to good", "when grade is from fine to best"),
    ]
    (room,) = (each for each in views.card(model).features if each.name == "room")
    assert [line.condition for line in room.partition][:3] == ["hr < 7", "hr >= 7", "7 <= hr <= 9"]


@pytest.mark.parametrize(
    ("low", "high", "fields", "text"),
    [
        (20_000.0, 50_000.0, {}, "20000 <= x < 50000"),
        (2.0, 3.0, {}, "x = 2"),
        (6.2, 6.8, {}, "6.2 <= x < 6.8"),
        (-0.5, None, {"span": (-3.0, 3.0)}, "x >= 0"),
        (1e17, 2e17, {}, "1e+17 <= x < 2e+17"),
        (6.5, None, {"whole": False}, "x >= 6.5"),
        (6.5, None, {"display": Display(0.0, 0.1)}, "x >= 0.65"),
    ],
)
def test_limits(low, high, fields, text):
    assert wording(low, high, **fields) == text


def test_levels_with_a_gap_are_listed():
    path = [(Condition(4, levels=frozenset({0, 2})), True)]
    assert in_symbols(clauses(hotel().features, path)) == "grade in {poor, good}"


@pytest.mark.parametrize(
    ("change", "line", "rule"),
    [
        ({}, 0, "7 <= hr <= 9"),
        ({"hr": 6.7}, 0, "6.5 <= hr < 9.5"),
        ({"hr": 6.7}, 1, "adults = 2"),
        ({"holiday": 5}, 2, "holiday >= 0.5"),
        ({"adults": None}, 1, "(adults = 1 or missing)"),
    ],
)
def test_an_unusual_value_gets_the_exact_threshold(change, line, rule):
    ledger = hotel().ledger(GUEST | change)
    assert ledger.lines[line].rule == rule
    assert rule in str(ledger)


NUMBERS = st.integers(-5, 10) | st.floats(-5, 10) | st.sampled_from([inf, -inf])


@given(st.integers(0, 10**6), st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), min_size=1))
def test_a_rule_is_true_of_its_row_and_false_of_other_regions_whole_rows(seed, values):
    names = ["a", "b", "c"]
    model = random_model(seed, folds=0, names=names, words=None, depth=3)
    features = [with_input(each, whole=True, had_missing=False) for each in model.features]
    model = replace(model, features=features)
    rows = [dict(zip(names, each, strict=True)) for each in values]
    texts, numbers = rule_numbers(model, model.read(rows))
    for row, own in zip(rows, numbers, strict=True):
        lines = model.ledger(row).lines
        assert [line.rule for line in lines] == [texts[number] for number in own]
        assert all(holds(line.rule, row) for line in lines)
        if all(value in range(-3, 9) for value in row.values()):
            for line, rules in zip(lines, model.rules, strict=True):
                possible = [rule for rule in rules if "missing" not in rule]
                assert [rule for rule in possible if holds(rule, row)] == [line.rule]
                assert not re.search(r"\d\.\d", line.rule)
