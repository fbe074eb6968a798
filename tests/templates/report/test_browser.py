"""The report in headless Chromium. Each test also fails on a console error or a request."""

import json
from dataclasses import replace
from math import isfinite

import pytest

from calmport import loads
from calmport.spec.classification import TwoClasses
from calmport.spec.training import Chain, Decision
from calmport_templates import render_report
from calmport_templates.report.lookup import lookup_table
from calmport_templates.toolchains import find, library
from tests.random_models import HOSTILE, WHEN, random_model, random_rows, with_errors, with_offset
from tests.shop import GUEST, banded_shop, constant, hotel, many_levels, scaled_shop, shop
from tests.templates.parity.tools import needing_tools

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
MARKUP = [*HOSTILE, "<img src=x onerror=alert(1)>", "<!--<script>", '" onfocus="alert(1)', "&amp;"]


@pytest.fixture(scope="module")
def browser():
    with needing_tools():
        program = find("the report's tests need a browser", *BROWSERS)
        driver = library("the report's tests need Playwright", "playwright.sync_api")
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser, tmp_path):
    page, faults, path = (
        browser.new_page(timezone_id="America/New_York"),
        [],
        tmp_path / "report.html",
    )
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append("a script ran"), dialog.dismiss()))
    page.on("request", lambda each: each.url == path.as_uri() or faults.append(each.url))

    def opened(model, *data):
        path.write_bytes(render_report(model, *data).encode())
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def value_of(page, selector):
    return json.loads(page.get_attribute(selector, "data-value"))


def enter(page, model, row):
    for index, feature in enumerate(model.features):
        value, control = row[feature.name], f"#input-{index}"
        if feature.is_categorical:
            choices = [*map(str, range(len(feature.levels))), "missing", "unseen"]
            page.select_option(control, choices[feature.level_slot(value)])
        else:
            page.fill(control, "" if value is None else repr(value))
    if model.exposure:
        page.fill("#exposure", repr(row[model.exposure]))


def typeable_rows(model, count):
    rows = random_rows(model, count)
    infinite = lambda value: isinstance(value, float) and not isfinite(value)  # noqa: E731
    return [{name: 1e300 if infinite(v) else v for name, v in row.items()} for row in rows]


@pytest.mark.parametrize(
    "options",
    [
        {"adaptive": True, "aggregate": "median"},
        {"link": "logit"},
        {"link": "log", "exposure": "years"},
    ],
)
def test_the_calculator_gives_the_runtimes_numbers(open_report, options):
    model = random_model(8, residuals=40, **options)
    page = open_report(model)
    for row, alpha in zip(typeable_rows(model, 3), (0.1, 0.2, 0.5), strict=True):
        enter(page, model, row)
        page.select_option("#alpha", str(alpha))
        ledger = model.ledger(row, alpha)
        lines = [value_of(page, f"#line-{index} .number") for index in range(5)]
        assert lines == [line.contribution for line in ledger.lines]
        assert value_of(page, "#score") == ledger.score
        if model.classes:
            assert value_of(page, "#prediction") == pytest.approx(ledger.probability, rel=1e-14)
            assert page.inner_text("#label") == ledger.prediction
            assert value_of(page, "#range") == list(ledger.prediction_set)
        else:
            numbers = [value_of(page, "#prediction"), *value_of(page, "#range")]
            slack = 1e-14 if model.link == "log" else 0
            expected = [ledger.prediction, *ledger.interval]
            assert numbers == pytest.approx(expected, rel=slack, abs=slack)


def test_the_calculator_adds_up_a_lead_among_many_classes(open_report):
    model = random_model(8, "softmax", residuals=40, aggregate="mean", classes=MARKUP[-9:])
    page = open_report(with_errors(model))
    for row, place in zip(typeable_rows(model, 3), (None, 0, 8), strict=True):
        enter(page, model, row)
        page.select_option("#explained", "" if place is None else str(place))
        ledger = model.ledger(row, for_class=None if place is None else model.classes[place])
        lines = [value_of(page, f"#line-{index} .number") for index in range(5)]
        assert lines == [line.lead for line in ledger.lines]
        ends = [value_of(page, each) for each in ("#baseline", "#adjustment")]
        assert value_of(page, "#score") == ledger.lead == pytest.approx(sum(lines + ends))
        found = [value_of(page, each) for each in ("#prediction", "#rival", "#range")]
        assert found == [ledger.prediction, ledger.rival_class, list(ledger.prediction_set)]
        chance = value_of(page, ".chances li:last-child span")
        assert chance == pytest.approx(ledger.probabilities[-1], rel=1e-14)
        for index, line in enumerate(ledger.lines):
            panels = page.locator(f"[data-feature='{index}']").all()
            dots = [2 * (region == line.region) for region in range(len(model.rules[index]))]
            assert [each.locator(".dot").count() for each in panels] == dots
    page.locator(".panel .plot").last.focus()
    assert page.locator(".readout bdi").count() == 8


def test_the_marks_follow_the_inputs_in_display_units(open_report):
    page = open_report(scaled_shop())
    page.fill("#input-0", "17")
    page.select_option("#input-1", label="rest")
    page.fill("#input-2", "25")
    assert page.inner_text("#prediction") == "775.0"
    assert page.inner_text("#range") == "595 to 955"
    assert page.inner_text("#feature-0 .now") == "−200.0"
    assert "rest or feast" in page.inner_text("#feature-0 .legend .active")
    on_its_curve = """() => {
        const dot = document.querySelector("#feature-0 .dot").style;
        const curve = document.querySelector("#feature-0 .curve:not(.idle)");
        const [x, y] = [parseFloat(dot.left), parseFloat(dot.top)];
        const start = curve.getPointAtLength(0);
        return [x, y - start.y];
    }"""
    assert page.evaluate(on_its_curve) == pytest.approx([100 * 8 / 24, 0], abs=0.1)
    page.fill("#input-2", "")
    assert page.locator("#feature-2 .aside .dot").count() == 1
    page.select_option("#alpha", label="99%")
    assert page.inner_text("#range") == "unbounded"


def test_a_bad_input_clears_the_result_and_reset_restores_it(open_report):
    page = open_report(shop())
    start = page.inner_text("#prediction")
    page.locator("#input-0").press_sequentially("e")
    assert page.inner_text("#fault") == "hour is not a number"
    assert page.inner_text("#prediction") == "–"
    page.click("button[type=reset]")
    page.wait_for_selector(f"#prediction:text-is('{start}')")
    assert page.inner_text("#fault") == ""


def test_values_show_on_hover_and_by_keyboard(open_report):
    page = open_report(shop())
    plot = page.locator("#feature-0 .plot")
    plot.hover(position={"x": 5, "y": 20})
    assert page.inner_text(".readout").splitlines() == ["below 6", "−40.00 20 rows", "0 rows"]
    plot.press("End")
    plot.press("ArrowLeft")
    assert page.inner_text(".readout").startswith("at least 6, below 12\n+30.00")
    plot.press("Enter")
    assert page.input_value("#input-0") == "9"


def test_a_band_surrounds_its_curve_and_is_read_out(open_report):
    page = open_report(banded_shop())
    page.locator("#feature-2 .plot").press("Home")
    assert page.inner_text(".readout").splitlines()[1] == "−3.00 −6.92 to +0.92, 25 rows"
    inside = """(points) => {
        const band = document.querySelector("#feature-2 .band.s0");
        const { features } = JSON.parse(document.getElementById("page-data").text);
        const { xLimits, yLimits } = features[2];
        const along = (value, [low, high]) => (100 * (value - low)) / (high - low);
        return points.map(([x, y]) =>
            band.isPointInFill(new DOMPoint(along(x, xLimits), 100 - along(y, yLimits))));
    }"""
    assert all(page.evaluate(inside, [[5, -6.8], [5, 0.8], [25, -0.8], [25, 6.8]]))
    assert not any(page.evaluate(inside, [[5, -7.1], [5, 1.1], [15, 0], [25, 7.1]]))


def test_whole_numbers_are_read_out_and_worded_truly(open_report):
    page = open_report(hotel())
    plot, names = page.locator("#feature-1 .plot"), []
    for key in ("Home", "ArrowRight", "ArrowRight"):
        plot.press(key)
        names.append(page.inner_text(".readout b"))
    assert names == ["0 to 6", "7", "8 to 23"]
    for hour, rule in (("6.7", "when 6.5 <= hr < 9.5"), ("7", "when hr is from 7 to 9")):
        page.fill("#input-1", hour)
        assert page.inner_text("#feature-0 .legend .active span") == rule


def test_features_with_no_effect_are_folded_away_but_still_read(open_report):
    page = open_report(hotel())
    assert not page.is_visible("#input-7")
    page.click("#calculator summary")
    enter(page, hotel(), GUEST)
    assert value_of(page, "#prediction") == hotel().predict_one(GUEST)
    assert open_report(constant()).inner_text("#prediction") == "2.000"


def test_the_downloads_are_the_model_and_its_table(open_report):
    model = shop()
    page = open_report(model)
    files = {}
    for button in page.locator("#files button").all():
        with page.expect_download() as download:
            button.press("Enter")
        files[download.value.suggested_filename] = download.value.path().read_bytes()
    assert files["model.json"].decode() == model.to_json()
    assert loads(files["model.json"].decode()).content_hash == page.inner_text("#hash")
    assert files["curves.csv"].decode("utf-8-sig") == lookup_table(model)


def test_hostile_names_are_text(open_report):
    model = random_model(3, link="logit", names=MARKUP, words=MARKUP)
    decision = Decision(MARKUP[-4], tuple(MARKUP[-3:]), 2, 0.1, True, MARKUP[-4])
    chain = Chain("y", 0.5, 0.6, (decision,))
    training = replace(model.training, target="</title><b>", method="<i>", chain=chain)
    model = replace(model, output=TwoClasses(("</script>", "<b>")), training=training)
    batch = model.read(random_rows(model, 200))
    page = open_report(model, batch, model.predict(batch))
    expected = sorted(name.replace("\n", "\\n") for name in MARKUP)
    assert sorted(page.locator(".panel h3 > :first-child").all_text_contents()) == expected
    assert sorted(page.locator("#input-1 option").all_text_contents()[:-2]) == expected
    assert page.title() == "</title><b>: model report"
    assert page.inner_text("#label") in model.classes
    assert (page.locator("script").count(), page.locator("img, [onfocus]").count()) == (3, 0)


def test_wide_models_fit_a_phone_and_dark_mode_is_not_printed(open_report):
    names = [f"{'a_very_long_name_without_a_space_' * 4}{number}" for number in range(30)]
    for model in (random_model(1, names=names, words=names[:6]), many_levels()):
        page = open_report(model)
        page.set_viewport_size({"width": 360, "height": 700})
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator(".panel:visible").count() == len(model.features)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(23, 27, 32)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_the_calculator_takes_a_date_and_an_offset(open_report):
    model = with_offset(random_model(1, n_features=1, date=WHEN))
    page, row = open_report(model), {"f0": 1.0, "when": "1968-02-29T23:30", "tariff": 40.0}
    for control, value in zip(("#input-0", "#input-1", "#offset"), row.values(), strict=True):
        page.fill(control, str(value))
    assert value_of(page, "#prediction") == model.predict_one(row)
    parts = [page.text_content(f"#input-{index}") for index in range(2, 6)]
    assert parts == ["February", "29 Feb", "Thursday", "23"]
    for key in ("End", "Enter"):
        page.press('[data-feature="4"] .plot', key)
    assert page.input_value("#input-1") == "1968-03-03T23:30"
    page.fill("#input-1", "2030-01-01T00:00")
    assert "when is outside the training period" in page.text_content("#unfamiliar")
