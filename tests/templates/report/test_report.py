"""The report as text. test_browser.py opens it."""

import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calmport import InputError, evaluate
from calmport.spec.regression import Rate
from calmport.spec.training import Decision
from calmport_templates import generate, render_report
from calmport_templates.report.lookup import lookup_table
from tests.random_models import HOSTILE, plain_feature, random_model, random_rows, with_errors
from tests.shop import ROW, banded_shop, checked_shop, constant, hotel, scaled_shop, shop, single


def words_of(page, section):
    markup = re.search(rf'<section id="{section}".*?</section>', page, re.DOTALL)[0]
    return " ".join(re.sub(r"<[^>]*>", " ", markup).split())


def labelled_rows(count):
    rng = np.random.default_rng(0)
    X = {
        "hour": rng.uniform(0, 24, count),
        "day": rng.choice(["work", "rest"], count),
        "temp": rng.uniform(0, 30, count),
    }
    return X, shop().predict(X) + rng.normal(0, 10, count)


def test_the_page_has_the_summary_the_reasons_the_audit_the_hash_and_the_scorer():
    model = shop()
    page = render_report(model)
    summary = words_of(page, "summary")
    for part in ("100 rows", "12.00 RMSE", "90% of the time", "win 80%"):
        assert part in summary
    assert "hour day 2 +20.00% kept gains enough" in words_of(page, "partitions")
    assert "rejected gains too little" in words_of(page, "partitions")
    assert "hour can rise or fall 1, in temp" in words_of(page, "audit")
    assert "when day is rest or feast 40 rows" in words_of(page, "curves")
    assert "90% 36.00 95% 38.00 99% unbounded" in words_of(page, "uncertainty")
    assert model.content_hash in page
    assert generate(model, "javascript") in page
    assert page == render_report(shop())


def test_data_adds_coverage_by_fifth_but_none_of_its_rows():
    X, y = labelled_rows(400)
    page, evaluation = render_report(shop(), X, y), evaluate(shop(), X, y)
    check = words_of(page, "check")
    for group in (evaluation.overall, *evaluation.by_fifth):
        assert re.search(
            rf"{group.rows} {group.error:.2f}\d* [\d.]+ 36.00 (▼ )?{group.coverage:.1%}", check
        )
    assert "Predicted against actual" in check
    numbers = set(re.findall(r"\d+\.\d{4}", page))
    assert not numbers & {f"{value:.9f}"[:-5] for value in (*y, *X["hour"], *X["temp"])}
    assert len(render_report(shop(), *labelled_rows(20_000))) < len(page) + 2000
    assert render_report(shop(), X | {"sales": y}, "sales") == page


def test_drift_is_flagged_and_errors_follow_the_display_scale():
    X, y = labelled_rows(200)
    page = render_report(scaled_shop(), X, y + 30)
    assert "by more than chance explains" in words_of(page, "check")
    assert f"{10 * evaluate(shop(), X, y + 30).overall.error:.1f} RMSE" in words_of(page, "summary")


def test_a_few_rows_are_not_summarised():
    page = render_report(shop(), [ROW], [123.456])
    assert "could give a row away" in words_of(page, "check")
    assert "46.46" not in page  # its error
    assert "lowest fifth" not in render_report(shop(), *labelled_rows(20))
    with pytest.raises(InputError, match="both"):
        render_report(shop(), [ROW])


@pytest.mark.parametrize("link", ["identity", "logit", "log"])
@pytest.mark.parametrize("options", [{"folds": 0}, {"aggregate": "median"}, {"residuals": 1}])
def test_every_kind_of_model_has_a_page_with_no_python_in_it(link, options):
    model = random_model(11, link=link, **options)
    batch = model.read(random_rows(model, 120))
    y = model.predict(batch)
    markup = re.sub(r"<script.*|data-gzip=\S+", "", render_report(model, batch, y), flags=re.DOTALL)
    assert not re.search(r"\b(nan|inf|None)\b|np\.", markup)


def test_a_model_that_predicts_a_constant_has_a_page():
    model = single(plain_feature("x", span=(3.0, 3.0)), [], [0, 0], [10, 0])
    assert "No feature has an effect" in render_report(model, {"x": [3.0] * 40}, [0.0] * 40)


@given(st.integers(0, 10_000))
def test_the_lookup_table_gives_the_ledger_exactly(seed):
    model = random_model(seed, folds=0)
    baseline, *table = csv.DictReader(io.StringIO(lookup_table(model)))
    assert float(baseline["contribution"]) == model.baseline

    def matches(entry, feature, line):
        if (entry["feature"], int(entry["region"])) != (line.feature, line.region):
            return False
        if entry["kind"] == "level" and line.status == "ok":
            return entry["level"] == str(feature.levels[feature.level_slot(line.value)])
        if entry["kind"] == "range" and line.status == "ok":
            under = not entry["below"] or line.value < float(entry["below"])
            return under and line.value >= float(entry["at_least"] or "-inf")
        return entry["kind"] == line.status

    for row in random_rows(model, 3, seed):
        for feature, line in zip(model.features, model.ledger(row).lines, strict=True):
            (found,) = [entry for entry in table if matches(entry, feature, line)]
            assert float(found["contribution"]) == line.contribution


def test_the_lookup_table_has_bands_where_there_are_any():
    assert "lower" not in lookup_table(shop())
    table = list(csv.DictReader(io.StringIO(lookup_table(replace(banded_shop(), output=Rate())))))
    first = next(entry for entry in table if entry["feature"] == "temp")
    assert [float(first[key]) for key in ("lower", "upper", "factor_lower")] == pytest.approx(
        [-6.92, 0.92, np.exp(-6.92)]
    )
    without = [(each["kind"], each["rows"]) for each in table if not each["upper"]]
    assert set(without) == {("baseline", "100"), ("missing", "0"), ("unseen", "0")}


def test_bands_are_explained_once_and_only_where_there_are_any():
    assert render_report(banded_shop()).count("not a range for predictions") == 1
    assert "band" not in words_of(render_report(shop()), "curves")


def test_a_vast_error_under_a_log_link_has_a_page():
    model = with_errors(random_model(1, "log"), lambda curve: np.full(len(curve.scores), 1e100))
    assert "×0 to ×infinity" in render_report(model)


def test_features_with_no_effect_are_named_in_a_line():
    page = render_report(hotel())
    assert "No effect: view , floor ." in words_of(page, "importance")
    assert page.count("<figure") == 6
    assert "floor never" not in words_of(page, "audit")
    assert "grade never falls 1, in holiday" in words_of(page, "audit")


def test_no_text_in_the_lookup_table_runs_as_a_formula():
    names = [*HOSTILE, "+a", "-a", "@a", "\t=a", "\ta", "\ra", "＝a", "\u00a0=a"]
    model = replace(random_model(2, names=names, words=names, folds=0), output=Rate())
    _, *table = csv.DictReader(io.StringIO(lookup_table(model), newline=""))
    assert {entry["feature"].removeprefix("'") for entry in table} == set(names)
    texts = [entry[key] for entry in table for key in ("feature", "rule", "level")]
    assert not any(each.lstrip().startswith(tuple("=+-@＝")) for each in texts)
    assert not any(each.startswith(("\t", "\r")) for each in texts)
    assert all(
        float(entry["factor"]) == pytest.approx(np.exp(float(entry["contribution"])))
        for entry in table
    )


def test_a_model_without_rules_claims_nothing_for_them():
    training = shop().training
    rejected = replace(training.chain, decisions=(Decision("x", ("x",), 2, 0.0, False, "weak"),))
    model = single(plain_feature("x"), [], [0, 0], [100, 0])
    page = render_report(replace(model, training=replace(training, chain=rejected)))
    assert "None was kept" in page
    assert "Its rules win" not in words_of(page, "summary")


def test_the_summary_has_the_yardsticks_the_latest_rows_and_the_leaks():
    page = render_report(checked_shop())
    summary = words_of(page, "summary")
    for words in [
        "Likely leak of the target: temp divides it into bands",
        "held out in turn; a constant has 40.00, and a black box 4.000",
        "30.00 RMSE, on the last 200 rows by sold_on",
        "on the latest rows they held it only 61.0% of the time",
    ]:
        assert words in summary
    assert "cv=2" in words_of(page, "files")
    assert "&lt;b&gt;" in page
    assert "0f" * 32 in words_of(page, "files")


def test_the_summary_gives_no_share_classed_correctly():
    model = constant("logit")
    summary = words_of(render_report(model, {"x": [1] * 20}, ["yes"] * 19 + ["no"]), "summary")
    assert "a constant has 0.1985" in summary
    assert "95.0%" not in summary
