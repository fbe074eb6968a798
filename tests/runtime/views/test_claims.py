"""What the card says of a model's errors, its latest rows, its leaks and its training."""

from dataclasses import replace

import numpy as np
import pytest

import calmport
from calmport import views
from calmport.spec.training import Comparison
from calmport.views import text
from tests.random_models import random_model
from tests.shop import checked_shop, scaled_shop, shop


def card_of(model):
    return " ".join(text.model_card(calmport.loads(model.to_json())).split())


def test_each_error_stands_beside_a_constants_and_a_boosters():
    card = card_of(checked_shop())
    assert "constant 40.00 the same for every row GAM 20.00" in card
    assert "booster 4.00 boosted trees, stopped early CALM covers 50% of the distance" in card
    assert "RMSE 30.00 (constant 45.00; booster 28.00)" in card


def test_a_model_that_a_constant_beats_claims_nothing_else():
    errors = Comparison("RMSE", calm=12.0, gam=20.0, constant=11.0, booster=15.0)
    assert views.compare_errors(shop(), errors).verdict == "CALM is no better than a constant."


@pytest.mark.parametrize(("coverage", "short"), [(0.61, True), (0.87, False)])
def test_the_promised_level_is_qualified_where_the_latest_rows_fall_short(coverage, short):
    card = card_of(checked_shop(coverage))
    assert "On the latest fifth by 'sold_on' (200 rows)" in card
    assert f"coverage {coverage:.1%}, {'below' if short else 'for'} the target of 90%" in card
    assert (f"only {coverage:.1%} held on the latest rows" in card) is short
    assert views.card(checked_shop(coverage)).to_dict()["latest"]["falls_short"] is short


def test_the_card_has_the_leaks_the_options_and_the_fingerprint():
    card = card_of(checked_shop())
    assert "Likely leak of the target: 'temp' divides it into bands." in card
    assert "options cv=2, monotone={'<b>': 'increasing'}, else the defaults of calmport 9.9" in card
    assert f"fingerprint {'0f' * 32}" in card


def test_every_rmse_follows_the_display_scale():
    card = views.card(checked_shop(model=scaled_shop()))
    assert card.errors.known == {
        "constant": 400,
        "gam": 200,
        "calm": 120,
        "booster": 40,
    }
    assert card.latest.errors.known == {"constant": 450, "calm": 300, "booster": 280}


def test_a_log_links_baseline_is_about_predictions_and_not_the_target():
    model = random_model(3, "log", exposure="years")
    model = replace(model, training=replace(model.training, objective="gamma", target="cost"))
    assert "(the average log of the predicted cost, per unit of years)" in card_of(model)


def test_the_text_audit_is_in_display_units():
    plain, scaled = calmport.audit(shop()), calmport.audit(scaled_shop())
    assert scaled.to_dict() == plain.to_dict()
    evidence = plain["hour"].rise
    start, end = (2 * row["hour"] + 1 for row in evidence.rows)
    old, new = 10 * np.array(evidence.predictions) + 5
    assert f"rises from {old:g} to {new:g} as hour goes from {start:g} to {end:g}" in str(scaled)
