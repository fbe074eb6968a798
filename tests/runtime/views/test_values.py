from dataclasses import replace
from itertools import pairwise
from math import inf, nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calmport import InputError, formatting, views
from calmport.analysis.example_rows import typical_row
from calmport.spec.additive import Condition, walk
from calmport.spec.training import Comparison
from calmport.views import reliability
from calmport.views.rule_text import brief_rule, plain_rule
from tests.random_models import plain_feature, random_model, random_rows
from tests.shop import ROW, many_levels, scaled_shop, shop, single


def effect_of(model, index):
    return views.effects_of(model, [index])[0]


def test_curves_cover_only_the_values_that_a_region_has_rows_for():
    found = views.curves(shop())
    work, rest = found["hour"]
    assert (work["region"], work["n"], rest["n"]) == ("day = work", 60, 40)
    assert work["x"].tolist() == [0, 6, 6, 12, 12, 24]
    assert work["y"].tolist() == [-40, -40, 30, 30, 10, 10]
    assert rest["x"].tolist() == [6, 12, 12, 24]
    morning = found["temp"][0]
    np.testing.assert_array_equal(morning["y"], [-3, -3, nan, 3, 3])
    assert morning["missing"] == 7
    (day,) = found["day"]
    assert (day["region"], day["levels"]) == ("everywhere", ["work", "rest", "feast"])
    assert (day["x"].tolist(), day["y"].tolist()) == ([0, 1, 2], [4, -6, -6])


@given(st.integers(0, 10_000))
def test_a_row_lies_on_the_curve_of_its_region(seed):
    model = random_model(seed, folds=0)
    effects = [effect_of(model, index) for index in range(len(model.features))]
    for row in random_rows(model, 5, seed):
        for effect, line in zip(effects, model.ledger(row).lines, strict=True):
            region, place = effect.regions[line.region], effect.place(line)
            if place is None:
                expected = region.missing if line.status == "missing" else region.unseen
            else:
                expected = region.scores[np.searchsorted(effect.edges[1:-1], place, "right")]
            assert line.contribution == expected


def test_a_chance_gap_in_fine_bins_is_bridged_and_the_strip_keeps_every_row():
    rows = np.ones(501, dtype=int)
    rows[[7, 100, 101, 500]] = 0
    rows[300:400] = 0
    model = single(plain_feature("x", span=(0.0, 500.0)), range(1, 500), np.arange(501.0), rows)
    effect = effect_of(model, 0)
    assert np.flatnonzero(~effect.regions[0].drawn).tolist() == list(range(300, 400))
    edges, counts = effect.strip.edges.astype(int), effect.strip.counts[0]
    assert len(counts) <= 48
    assert counts.tolist() == [rows[a:b].sum() for a, b in pairwise(edges)]


def test_an_outlier_is_left_off_the_axis_and_said_to_be():
    model = single(plain_feature("x", span=(0.0, 1e6)), range(1, 20), np.zeros(21), [50] * 20 + [0])
    effect = effect_of(model, 0)
    assert effect.window[0] == 0
    assert 19 < effect.window[1] < 25
    assert "1000000" in effect.cut_off
    assert views.curves(model)["x"][0]["x"][-1] == 1e6
    assert not effect_of(shop(), 0).cut_off


@pytest.mark.parametrize(("span", "cuts"), [((3.0, 3.0), []), ((0.0, 1.0), [1]), (None, [])])
def test_every_bin_has_some_width(span, cuts):
    model = single(
        plain_feature("x", span=span), cuts, [1] * (len(cuts) + 2), [5] * (len(cuts) + 2)
    )
    assert (np.diff(effect_of(model, 0).edges) > 0).all()


def test_switches_are_where_another_feature_changes_curve():
    hour, day, temp = (effect_of(shop(), index).switches for index in range(3))
    assert [(each.x, each.features) for each in hour] == [(12, ("temp",))]
    assert [(each.x, each.features) for each in day] == [(0.5, ("hour",))]
    assert temp == ()


def test_many_levels_are_placed_by_their_effect():
    (trace,) = views.curves(many_levels())["district"]
    assert (np.diff(trace["y"]) >= 0).all()
    numbers = [int(name.split()[-1]) for name in trace["levels"]]
    np.testing.assert_array_equal(trace["y"], np.sin(np.arange(200))[numbers])


def test_display_scales_reach_every_view_and_nothing_else():
    model = scaled_shop()
    work = views.curves(model)["hour"][0]
    assert (work["x"][[0, -1]].tolist(), work["y"][0]) == ([1, 49], -400)
    assert effect_of(model, 0).switches[0].x == 25
    card, breakdown = views.card(model), views.explain(model, ROW)
    assert (card.baseline, card.features[0].importance, card.errors.calm) == (1005, 240, 120)
    assert (breakdown.score, breakdown.interval) == (775, (595, 955))
    assert (breakdown.entries[0].value, breakdown.entries[0].contribution) == ("17", -200)
    assert (model.baseline, model.importances()[0], model.predict_one(ROW)) == (100, 24, 77)


@given(st.integers(0, 10_000), st.integers(1, 6), st.sampled_from(["full", "median", "mean"]))
def test_an_account_adds_up_however_many_lines_it_shows(seed, most, aggregate):
    model = random_model(seed, aggregate=aggregate)
    row = random_rows(model, 1, seed)[0]
    breakdown = views.explain(model, row, max_features=most)
    moves = [entry.contribution for entry in breakdown.entries]
    assert breakdown.baseline + sum(moves) == pytest.approx(model.ledger(row).score, abs=1e-12)
    sizes = sorted((abs(line.contribution) for line in model.ledger(row).lines), reverse=True)
    assert np.abs(moves[: min(most, 5)]).tolist() == sizes[:most]


@pytest.mark.parametrize(
    ("gam", "teacher", "words"),
    [(20, 10, "80%"), (20, 15, "160%"), (11, 10, "none"), (20, 25, "no better"), (20, 20, "no")],
)
def test_the_share_of_the_distance_covered(gam, teacher, words):
    assert words in views.compare_errors(shop(), Comparison("RMSE", 12.0, gam, teacher)).verdict


def test_one_row_comes_from_any_container():
    model, frame = shop(), pd.DataFrame([ROW])
    values = list(ROW.values())
    shapes = [frame, frame.iloc[0], frame.iloc[0][::-1], frame.to_numpy(), values, [ROW]]
    for shape in [*shapes, pd.Series(values), pl.DataFrame([ROW]), pa.Table.from_pylist([ROW])]:
        assert views.one_row(model, shape) == ROW
    with pytest.raises(InputError, match="exactly one row"):
        views.one_row(model, pd.DataFrame([ROW, ROW]))
    with pytest.raises(InputError):
        views.one_row(model, values[:2])


def test_rules_in_plain_words():
    model = shop()
    rules = [[plain_rule(model, path) for path, _ in walk(term.root)] for term in model.full.terms]
    assert rules == [
        ["when day is work", "when day is rest or feast"],
        ["for every row"],
        ["when hour is below 12", "when hour is at least 12"],
    ]


def test_a_flag_is_named_by_its_values():
    model = single(plain_feature("flag", span=(0.0, 1.0)), [1], [-1, 1, 0], [5, 5, 0])
    effect = effect_of(model, 0)
    places = [effect.place(model.ledger({"flag": value}).lines[0]) for value in (-3, 0, 1, inf)]
    assert (effect.step_values, places) == (range(2), [0.5, 0.5, 1.5, 1.5])
    assert views.curves(model)["flag"][0]["x"].tolist() == [0, 1, 1, 1]
    assert plain_rule(model, ((Condition(0, 1.0), False),)) == "when flag is 0"
    assert effect_of(shop(), 0).step_values is None


def test_months_come_in_calendar_order():
    model = single(plain_feature("month", ("April", "Jan", "Sept")), [], [4, 1, 9, 0, 0], [1] * 5)
    (trace,) = views.curves(model)["month"]
    assert (trace["levels"], trace["y"].tolist()) == (["Jan", "April", "Sept"], [1, 4, 9])


def test_a_long_rule_keeps_its_tests_whole():
    names = ["balance_" * 10 + ending for ending in ("one", "two")]
    features = [plain_feature(names[0]), plain_feature(names[1], tuple(map(str, range(199))))]
    path = ((Condition(0, 2.5), True), (Condition(1, levels=frozenset(range(99))), False))
    brief = brief_rule(path, features, 90)
    assert len(brief) <= 90
    assert "one >= 2.5 and balance" in brief
    assert brief.endswith("two not in {0, 1, ...}")


def test_a_rule_is_shortened_by_whole_levels_and_only_if_it_is_too_long():
    features = [plain_feature("x", ("a, {b}", *"cdefghijklmnop"))]
    path = ((Condition(0, levels=frozenset(range(6))), True),)
    assert brief_rule(path, features, 90) == "x in {a, {b}, c, d, e, f, g}"
    assert brief_rule(path, features, 21) == "x in {a, {b}, c, ...}"


def test_the_typical_row_is_in_the_median_bin():
    assert typical_row(shop()) == {"hour": 9, "day": "work", "temp": 5}
    for seed in range(20):
        model = random_model(seed, link="log", exposure="years")
        assert {line.status for line in model.ledger(typical_row(model)).lines} == {"ok"}


def test_widths_and_residuals_by_level_of_confidence():
    model = shop()
    widths = {level.alpha: level.width for level in reliability.levels(model, model.calibration)}
    assert widths == {0.5: 20, 0.2: 32, 0.1: 36, 0.05: 38, 0.01: inf}
    (errors,) = reliability.residual_histograms(model, model.calibration)
    assert (errors.counts.sum(), errors.median) == (19, 10)


def test_a_class_enters_the_set_at_the_probability_shown():
    model = random_model(3, link="logit", residuals=200)
    folds = tuple(replace(fold, model=model.full) for fold in model.calibration.folds)
    model = replace(model, calibration=replace(model.calibration, folds=folds))
    batch = model.read(random_rows(model, 200))
    for level in reliability.levels(model, model.calibration):
        expected = model.predict_proba(batch) >= level.needed
        np.testing.assert_array_equal(model.predict_set(batch, level.alpha), expected)


def test_predicted_against_actual_averages_rows_with_like_predictions():
    rows = [ROW] * 40 + [ROW | {"day": "work"}] * 40
    actual = np.concatenate([np.linspace(70, 80, 40), np.linspace(130, 150, 40)])
    low, high = reliability.predicted_against_actual(shop(), rows, actual)
    assert (low.rows, low.predicted, high.predicted) == (40, 77, 137)
    assert (low.actual, *low.spread, high.actual) == pytest.approx((75, 71, 79, 140))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567.8, "1,234,568"),
        (-0.012345678, "-0.01235"),
        (-0.0, "0"),
        (3e-12, "3.000e-12"),
        (2e40, "2.000e+40"),
        (inf, "infinity"),
    ],
)
def test_figures_have_sensible_digits(value, text):
    assert formatting.figure(value) == text


def test_rounding_never_claims_certainty_or_a_sign():
    assert [formatting.percent(each) for each in (1e-9, 0.99999, 1)] == [
        "<0.1%",
        ">99.9%",
        "100.0%",
    ]
    assert [formatting.confidence(each) for each in (0.1, 0.025, 1e-4)] == [
        "90%",
        "97.5%",
        "99.99%",
    ]
    assert formatting.fixed(-0.0001, 2, "+") == "0.00"


def test_a_blank_level_can_be_seen():
    assert [formatting.level_text(name) for name in ("", " a", "a b")] == ['""', '" a"', "a b"]
