import io
import re
from dataclasses import replace
from math import log, prod

import numpy as np
import pytest

from calmport import InputError
from calmport.formatting import columns
from calmport.spec.classification import TwoClasses
from calmport.spec.regression import Rate
from calmport.spec.training import Comparison, Training
from calmport.views import text
from tests.random_models import HOSTILE, plain_feature, random_model, random_rows
from tests.shop import ROW, shop, single


def lines_of(printed):
    """Each line's cells, by its first."""
    rows = [re.split(r"\s{2,}", line.strip()) for line in printed.splitlines()]
    return {cells[0]: cells[1:] for cells in reversed(rows)}


def test_the_card_has_size_standing_importances_and_trees():
    card = text.model_card(shop())
    lines = lines_of(card)
    assert lines["size"] == ["3 features, 5 curves, 2 partitions, 2 conditional interactions"]
    assert [lines[name][0] for name in ("GAM", "CALM", "teacher")] == ["20.00", "12.00", "10.00"]
    assert "out of fold" in card
    assert "covers 80%" in card
    assert lines["hour"] == ["24.00", "#" * 16, "2", "day"]
    assert lines["|-- day = work"] == ["60 rows"]
    assert lines["`-- hour >= 12"] == ["40 rows"]
    assert card.isascii()


def test_a_comparison_on_data_replaces_the_stored_one_and_the_rest_are_summed():
    card = text.model_card(shop(), Comparison("RMSE", 15.0, 20.0, 10.0), max_features=1)
    assert "covers 50%" in card
    assert "out of fold" not in card
    assert lines_of(card)["2 other features"][0] == "8.20"
    with pytest.raises(InputError, match="max_features"):
        text.model_card(shop(), max_features=0)


def test_the_ledger_runs_from_the_baseline_to_the_interval():
    printed = str(shop().ledger(ROW))
    lines = lines_of(printed)
    assert re.findall(r"^(hour|day|temp) ", printed, re.MULTILINE) == ["hour", "day", "temp"]
    assert lines["baseline"] == ["100.00"]
    assert lines["hour"] == ["8", "-20.00", "day in {rest, feast}"]
    assert lines["predicted sales"] == ["77.00"]
    assert lines["90% interval"] == ["59 to 95"]
    assert lines_of(text.prediction_text(shop(), ROW, None, 1))["2 other features"] == ["-3.00"]


def test_missing_and_unseen_values_and_unbounded_intervals_are_marked():
    lines = lines_of(text.prediction_text(shop(), ROW | {"day": "strike", "temp": None}, 0.01))
    assert lines["temp"][:2] == ["(missing)", "+7.00"]
    assert lines["day"] == ["strike (unseen)", "0.00"]
    assert "too few training rows" in lines["99% interval"][0]


@pytest.mark.parametrize(
    ("baseline", "move", "expected"),
    [(5.0, 1e-15, "5.000"), (1e5, 0.25, "100,000.2500"), (0.0, 2e-12, "2.000e-12")],
)
def test_digits_follow_the_contributions_but_not_rounding_noise(baseline, move, expected):
    model = single(plain_feature("x"), [], [move, 0], [9, 0])
    model = replace(model, full=replace(model.full, baseline=baseline))
    assert lines_of(str(model.ledger({"x": 1})))["predicted y"] == [expected]


def test_the_median_of_the_folds_adds_a_line():
    model = shop()
    folds = tuple(
        replace(fold, model=replace(model.full, baseline=102.5)) for fold in model.calibration.folds
    )
    model = replace(model, calibration=replace(model.calibration, aggregate="median", folds=folds))
    lines = lines_of(str(model.ledger(ROW)))
    assert (lines["adjustment to the folds"], lines["predicted sales"]) == (["+2.50"], ["79.50"])


def test_a_classifier_goes_from_log_odds_to_the_probability_of_a_named_class():
    model = single(plain_feature("x"), [], [2, 0], [9, 0])
    model = replace(model, output=TwoClasses(("no", "yes")), training=Training("default"))
    lines = lines_of(str(model.ledger({"x": 1})))
    assert lines["sum"] == ["2.000"]
    assert (lines["probability of yes"], lines["predicted default"]) == (["88.1%"], ["yes"])


def test_a_ledger_shows_the_prediction_set():
    model = random_model(2, link="logit", residuals=40)
    for row in random_rows(model, 20):
        ledger = model.ledger(row, 0.4)
        (shown,) = lines_of(str(ledger))["60% prediction set"]
        assert shown.startswith("{" + ", ".join(ledger.prediction_set) + "}")


def test_a_log_link_reads_as_base_rate_times_factors_times_exposure():
    model = single(plain_feature("age"), [], [log(1.5), 0], [9, 0])
    model = replace(model, full=replace(model.full, baseline=log(0.2)), output=Rate.per("years"))
    lines = lines_of(str(model.ledger({"age": 30, "years": 2})))
    parts = [lines[name][-1] for name in ("base rate", "age", "exposure")]
    assert parts == ["0.2000", "x 1.500", "x 2"]
    product = prod(float(part.removeprefix("x ")) for part in parts)
    assert float(lines["predicted y"][0]) == pytest.approx(product)


def test_an_adaptive_ledger_names_what_widens_the_interval():
    model = random_model(1, adaptive=True)
    row = random_rows(model, 1)[0]
    widths = model.scale_contributions(model.read([row]))[0]
    lines = lines_of(text.prediction_text(model, row))
    assert lines["interval widened by"][0].startswith(f"f{np.argmax(widths)} (+{widths.max():.3f})")
    assert lines["interval narrowed by"][0].startswith(f"f{np.argmin(widths)} (-")
    assert "widened" not in text.prediction_text(shop(), ROW)


def test_hostile_names_stay_on_their_line_and_in_their_column():
    names = [*HOSTILE, "\x1b[2J", "\u202eabc"]
    model = random_model(5, names=names, words=HOSTILE, folds=0)
    ledger = str(model.ledger(random_rows(model, 1)[0]))
    assert all(line.isprintable() for line in (ledger + text.model_card(model)).splitlines())
    body = ledger.splitlines()[2 : 2 + len(names)]
    assert len({columns(re.match(r".*?  [+-]?\d\.\d{3,}(?=  |$)", line)[0]) for line in body}) == 1


def test_printing_survives_a_terminal_that_is_not_utf8(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    text.show("café 年")
    assert terminal.buffer.getvalue().strip() == b"caf\xe9 \\u5e74"
