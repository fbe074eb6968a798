"""Error bands, axes of whole numbers and ordered levels, and features with no effect."""

from dataclasses import replace
from math import nan, sqrt

import numpy as np
import pytest

import calmport
from calmport import views
from calmport.spec.additive import Curve, map_curves
from calmport.spec.calibration import Calibration, Fold
from calmport.views.text import model_card
from tests.random_models import plain_feature
from tests.shop import GUEST, banded_shop, constant, hotel, scaled_shop, shop, single


def test_a_band_is_the_score_give_or_take_its_errors():
    found = banded_shop().curves()
    morning, afternoon = found["temp"]
    np.testing.assert_allclose(morning["lower"], [-6.92, -6.92, nan, -0.92, -0.92])
    np.testing.assert_allclose(morning["upper"], [0.92, 0.92, nan, 6.92, 6.92])
    margin = 19.6 / sqrt(10)
    assert (morning["missing_lower"], morning["missing_upper"]) == pytest.approx(
        (7 - margin, 7 + margin)
    )
    assert np.isnan(afternoon["missing_lower"])  # it had no such rows
    np.testing.assert_allclose(found["day"][0]["upper"], [4, -6, -6] + 19.6 / np.sqrt([60, 30, 10]))


def test_a_band_follows_the_display_scale_and_the_order_of_the_axis():
    plain, scaled = (banded_shop(each).curves()["hour"][0] for each in (shop(), scaled_shop()))
    np.testing.assert_allclose(scaled["lower"], 10 * plain["lower"])
    months = single(plain_feature("m", ("April", "Jan")), [], [4, 1, 0, 0], [4, 100, 0, 0])
    np.testing.assert_allclose(banded_shop(months).curves()["m"][0]["upper"], [2.96, 13.8])


def test_without_errors_a_band_is_not_a_number():
    for trace in (trace for traces in shop().curves().values() for trace in traces):
        assert trace["lower"].shape == trace["upper"].shape == trace["y"].shape
        assert np.isnan([*trace["lower"], *trace["upper"], trace["missing_upper"]]).all()


def test_whole_numbers_stand_in_the_middle_of_their_steps():
    (holiday,) = views.effects_of(hotel(), [3])
    assert holiday.edges.tolist() == [-0.5, 0.5, 1.5]
    assert holiday.place(hotel().ledger(GUEST).lines[3]) == 0
    assert hotel().curves()["holiday"][0]["x"].tolist() == [0, 0.5, 0.5, 1]


@pytest.mark.parametrize("levels", [("May", "April"), tuple(f"g{n}" for n in range(40))])
def test_ordered_levels_keep_their_order(levels):
    scores = np.sin(np.arange(len(levels) + 2))
    model = single(plain_feature("x", levels, ordered=True), [], scores, [1] * len(scores))
    assert model.curves()["x"][0]["levels"] == list(levels)


def test_an_evaluation_keeps_the_order_too():
    rows = [GUEST | {"grade": grade} for grade in ("best", "fair", "poor")]
    groups = calmport.evaluate(hotel(), rows, [1, 2, 3], by="grade").by_column["grade"]
    assert [group.label for group in groups] == ["poor", "fair", "best"]


def test_a_flat_feature_has_an_effect_only_if_it_chooses_a_curve():
    assert views.without_effect(hotel()) == ["view", "floor"]
    card = model_card(hotel())
    assert "No effect: view and floor" in card
    assert card.count("floor") == 1


def test_a_feature_that_predicting_folds_use_has_an_effect():
    model = constant()
    (term,) = model.full.terms
    steep = replace(term, root=map_curves(term.root, lambda _: Curve(np.array([-1.0, 1, 0]))))
    folds = [Fold(replace(model.full, terms=[steep]), (np.ones(3),))] * 2
    for aggregate, names in (("full", ["x"]), ("mean", [])):
        calibrated = replace(model, calibration=Calibration(0.1, aggregate, folds))
        assert views.without_effect(calibrated) == names


@pytest.mark.parametrize("link", ["identity", "log", "logit"])
def test_a_model_with_no_effect_has_a_card_and_no_reason(link):
    card = model_card(constant(link))
    assert "No effect: x" in card
    assert "e-2" not in card
    assert constant(link).ledger({"x": 2}).reasons() == []


def test_only_real_contributions_are_reasons():
    ledger = hotel().ledger(GUEST)
    assert [line.feature for line in ledger.reasons(8)] == ["room", "hr"]
    assert {line.feature for line in ledger.reasons(8, "down")} == {"adults", "holiday", "grade"}


def test_a_target_in_tiny_units_still_has_reasons():
    model = single(plain_feature("x"), [1], [-1e-20, 1e-20, 0], [50, 50, 0])
    assert len(model.ledger({"x": 2}).reasons()) == 1


def test_the_card_says_which_way_an_ordered_feature_is_monotone():
    model = hotel()
    model = replace(model, training=replace(model.training, monotone=(("grade", "increasing"),)))
    assert "grade (increasing from poor to best)" in model_card(calmport.loads(model.to_json()))
