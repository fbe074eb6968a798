import io
from dataclasses import replace
from itertools import combinations
from math import exp, nan

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.text import Text

from calmport import InputError
from calmport_templates import Theme, plot_curves, plot_importance, plot_prediction
from calmport_templates.charts.ticks import exponent_ticks, number_ticks
from tests.random_models import WHEN, plain_feature, random_model, random_rows, with_offset
from tests.shop import (
    GUEST,
    ROW,
    banded_shop,
    constant,
    hotel,
    many_levels,
    scaled_shop,
    shop,
    single,
)

matplotlib.use("agg")
MARKUP = ["$x$", r"$\frac{$", "_hidden", "a\nb", "</script>"]


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    plt.close("all")


def curves_on(axes):
    return [line for line in axes.lines if not line.get_label().startswith("_")]


def collections_on(axes, kind):
    return [each for each in axes.collections if isinstance(each, kind)]


def texts_in(figure):
    figure.draw_without_rendering()
    return [each for each in figure.findobj(Text) if each.get_visible() and each.get_text()]


def words_in(figure):
    return [each.get_text() for each in texts_in(figure)]


def test_a_panel_has_a_curve_per_region_with_its_rule_rows_missing_score_and_switch():
    figure, axes = plot_curves(shop(), "hour", show_plot=False)
    _, aside, strip = figure.axes
    work, rest = curves_on(axes)
    assert work.get_ydata().tolist() == [-40, -40, 30, 30, 10, 10]
    assert min(rest.get_xdata()) == 6
    assert [each.get_text() for each in axes.get_legend().get_texts()] == [
        "day = work (60 rows)",
        "day in {rest, feast} (40 rows)",
        "switches the curve of temp",
    ]
    assert collections_on(axes, LineCollection)[0].get_segments()[0][0][0] == 12
    assert [len(bars.get_paths()) for bars in strip.collections] == [3, 2]

    figure, axes = plot_curves(shop(), 2, show_plot=False)
    aside = figure.axes[1]
    np.testing.assert_array_equal(curves_on(axes)[0].get_ydata(), [-3, -3, nan, 3, 3])
    assert [(each.get_ydata()[0], each.get_fillstyle()) for each in aside.lines[:2]] == [
        (7, "full"),
        (0, "none"),
    ]


def test_levels_are_marks_with_their_names_on_the_axis():
    figure, axes = plot_curves(shop(), "day", show_plot=False)
    (marks,) = curves_on(axes)
    assert (marks.get_linestyle(), marks.get_ydata().tolist()) == ("None", [4, -6, -6])
    assert {"work", "rest", "feast"} <= set(words_in(figure))
    assert [each.get_text() for each in axes.xaxis.get_ticklabels()] == ["work", "rest", "feast"]


def test_the_row_is_a_dot_on_its_highlighted_curve_in_display_units():
    _, axes = plot_curves(scaled_shop(), "hour", at=ROW, show_plot=False)
    work, rest = curves_on(axes)
    assert work.get_alpha() < rest.get_alpha() == 1
    assert collections_on(axes, PathCollection)[0].get_offsets().tolist() == [[17, -200]]
    figure, axes = plot_curves(shop(), "temp", at=ROW | {"temp": None}, show_plot=False)
    assert not collections_on(axes, PathCollection)
    assert collections_on(figure.axes[1], PathCollection)[0].get_offsets()[0, 1] == 7


def test_panels_come_by_importance_in_a_grid_that_may_share_y():
    _, grid = plot_curves(shop(), ncols=2, share_y=True, show_plot=False)
    assert grid.shape == (2, 2)
    shown = [axes for axes in grid.flat if axes.get_visible()]
    assert [axes.get_title() for axes in shown] == ["hour", "day", "temp"]
    assert len({axes.get_ylim() for axes in shown}) == 1
    _, grid = plot_curves(shop(), max_features=2, show_plot=False)
    assert len({axes.get_ylim() for axes in grid.flat}) == 2
    _, grid = plot_curves(shop(), ["temp", 0], show_plot=False)
    assert [axes.get_title() for axes in grid.flat] == ["temp", "hour"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"features": "hours"}, "no feature 'hours'"),
        ({"features": 3}, "no feature 3"),
        ({"features": []}, "empty"),
        ({"ncols": 0}, "ncols"),
        ({"max_features": 0}, "max_features"),
        ({"theme": "pink"}, "light, dark, paper"),
        ({"at": {"hour": 1}}, "day"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(InputError, match=words):
        plot_curves(shop(), **options)
    assert not plt.get_fignums()


def test_importance_bars_are_cut_by_region():
    _, axes = plot_importance(shop(), max_features=2, show_plot=False)
    segments = [(bar.get_x(), bar.get_width()) for bar in axes.patches]
    assert segments == [(0, 16), (16, 8), (0, 4.8)]
    assert [each.get_text() for each in axes.get_yticklabels()] == ["hour", "day"]


def test_the_waterfall_steps_from_the_baseline_to_the_prediction_and_its_interval():
    figure, axes = plot_prediction(shop(), ROW, max_features=1, show_plot=False)
    assert [(bar.get_x(), bar.get_width()) for bar in axes.patches] == [(100, -20), (80, -3)]
    assert [59, 95] in [list(line.get_xdata()) for line in axes.lines]
    expected = {"hour = 8", "if day in {rest, feast}", "2 other features", "Predicted sales: 77.00"}
    assert expected | {"90% interval: 59 to 95"} <= set(words_in(figure))


def test_a_classifiers_waterfall_gives_probability_class_and_set():
    model = random_model(1, link="logit")
    figure, _ = plot_prediction(model, random_rows(model, 1)[0], show_plot=False)
    words = "\n".join(words_in(figure))
    for part in ("log-odds of y = yes", "probability of yes: 90.2%", "y: yes", "set: {no, yes}"):
        assert part in words


def test_a_theme_colours_the_figure_and_leaves_matplotlib_as_it_was():
    before = dict(matplotlib.rcParams)
    theme = Theme(background="#102030", series=("#ff0000", "#00ff00"), grid=None)
    figure, axes = plot_curves(shop(), "hour", theme=theme, show_plot=False)
    assert to_hex(figure.get_facecolor()) == to_hex(axes.get_facecolor()) == "#102030"
    assert [line.get_color() for line in curves_on(axes)] == ["#ff0000", "#00ff00"]
    assert dict(matplotlib.rcParams) == before


def test_a_plot_is_shown_by_default(monkeypatch):
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.get_fignums()))
    assert plot_importance(shop()) is None
    assert len(shown) == 1


def all_three(model, row):
    return [
        plot_curves(model, at=row, show_plot=False)[0],
        plot_importance(model, show_plot=False)[0],
        plot_prediction(model, row, show_plot=False)[0],
    ]


def test_curves_have_bands_and_levels_have_error_bars():
    figure, axes = plot_curves(banded_shop(), "temp", show_plot=False)
    morning, _ = collections_on(axes, PolyCollection)
    boxes = [path.get_extents().extents for path in morning.get_paths()]
    np.testing.assert_allclose(boxes, [[0, -6.92, 10, 0.92], [20, -0.92, 30, 6.92]])
    assert len(collections_on(figure.axes[1], LineCollection)) == 1  # one region had missing values
    _, axes = plot_curves(banded_shop(), "day", show_plot=False)
    ends = np.array(collections_on(axes, LineCollection)[-1].get_segments())[:, :, 1]
    np.testing.assert_allclose(ends.mean(axis=1), [4, -6, -6])
    np.testing.assert_allclose(np.ptp(ends, axis=1), 39.2 / np.sqrt([60, 30, 10]))
    assert not collections_on(plot_curves(shop(), "temp", show_plot=False)[1], PolyCollection)


def test_a_wide_band_in_a_thin_tail_does_not_squash_the_curve():
    model = single(plain_feature("x", span=(0.0, 3.0)), [1, 2], [-1, 1, 1, 0], [1e4, 1e4, 1, 0])
    low, high = plot_curves(banded_shop(model), "x", show_plot=False)[1].get_ylim()
    assert -2 < low < -1.196
    assert 1.196 < high < 2


def test_whole_numbers_are_marked_and_worded_as_such():
    def legend(axes):
        return [each.get_text().partition(" (")[0] for each in axes.get_legend().get_texts()]

    _, grid = plot_curves(hotel(), ["room", "holiday"], at=GUEST, show_plot=False)
    assert legend(grid[0, 0]) == ["hr < 7", "7 <= hr <= 9", "hr >= 10"]
    assert grid[0, 1].get_xticks().tolist() == [0, 1]
    _, axes = plot_curves(hotel(), "room", at=GUEST | {"hr": 6.7}, show_plot=False)
    assert legend(axes)[1] == "6.5 <= hr < 9.5"


def test_features_with_no_effect_are_named_in_a_line():
    for plot in (plot_curves, plot_importance):
        words = words_in(plot(hotel(), show_plot=False)[0])
        assert [each for each in words if "floor" in each] == ["No effect: view and floor."]
    assert np.ptp(plot_curves(hotel(), "floor", show_plot=False)[1].get_ylim()) > 0.1


@pytest.mark.parametrize("link", ["identity", "log", "logit"])
def test_a_model_with_no_effect_is_drawn(link):
    figures = all_three(constant(link), {"x": 1})
    figures.append(plot_curves(constant(link), "x", share_y=True, show_plot=False)[0])
    assert ["No effect: x." in words_in(each) for each in figures] == [True, True, False, False]
    assert not [words for each in figures for words in words_in(each) if "e−2" in words]


def test_markup_in_names_is_drawn_as_text():
    model = random_model(4, link="log", exposure="$e$", names=MARKUP, words=MARKUP)
    model = replace(model, training=replace(model.training, target=r"$\bad{$"))
    for figure in all_three(model, random_rows(model, 1)[0]):
        picture = io.StringIO()
        figure.savefig(picture, format="svg")
        for name in ("$x$", r"$\frac{$", "_hidden", r"a\nb"):
            assert any(name in words for words in words_in(figure))
        assert "Oblique" not in picture.getvalue()  # the font of mathematics


def test_long_names_and_many_levels_neither_overlap_nor_leave_the_figure():
    names = [f"{'WIDE annual premium before discount ' * 4}{number}" for number in range(4)]
    model = random_model(7, names=names, words=names)
    figures = all_three(model, random_rows(model, 1)[0])
    for figure in [*figures, plot_curves(many_levels(), show_plot=False)[0]]:
        boxes = [
            (each.get_window_extent().padded(-1), each.get_text()) for each in texts_in(figure)
        ]
        for box, words in boxes:
            assert figure.bbox.contains(*box.min), words
            assert figure.bbox.contains(*box.max), words
        clashes = [(a, b) for (one, a), (other, b) in combinations(boxes, 2) if one.overlaps(other)]
        assert not clashes


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_ticks_say_where_they_are(low, width):
    ticks = number_ticks((low, low + width))
    assert 2 <= len(ticks) <= 7
    for place, words in ticks:
        number = words.replace("−", "-").replace(",", "").replace("k", "e3").replace("M", "e6")
        assert float(number) == pytest.approx(place, abs=width * 1e-5)


@given(st.floats(-6, 0), st.floats(0.01, 6))
def test_factor_ticks_say_where_they_are(low, high):
    ticks = exponent_ticks((low, high))
    assert len(ticks) >= 2
    for place, words in ticks:
        assert float(words.replace(",", "")) == pytest.approx(exp(place))


def test_many_classes_have_a_panel_per_rule_and_a_curve_each():
    model = random_model(4, "softmax", classes=(*MARKUP, "f", "g"))
    name = next(name for name, traces in model.curves().items() if len(traces) > 2 * 7)
    row = random_rows(model, 1)[0]
    figure, grid = plot_curves(model, name, at=row, for_class="g", show_plot=False)
    drawn = [line for axes in grid.flat for line in curves_on(axes) if line.get_ydata().size]
    traces = [each for each in model.curves()[name] if np.nan_to_num(each["y"]).any()]
    for line, trace in zip(
        drawn, [each for each in traces if each["class"] != "_hidden"], strict=True
    ):
        assert line.get_label() == trace["class"]
        np.testing.assert_array_equal(line.get_ydata(), trace["y"])
    [key] = figure.legends
    assert len({to_hex(each.get_color()) for each in key.get_lines()}) == 7
    figure.savefig(io.BytesIO())

    _, axes = plot_prediction(model, row, for_class="g", show_plot=False)
    leads = [line.lead for line in model.ledger(row, for_class="g").lines]
    assert sorted(bar.get_width() for bar in axes.patches) == pytest.approx(sorted(leads))
    _, axes = plot_importance(model, show_plot=False)
    widths = np.reshape([bar.get_width() for bar in axes.patches], (5, 7))
    assert widths.sum(axis=1) == pytest.approx(np.sort(model.importances())[::-1])


def test_a_waterfall_starts_from_the_offset_and_a_trend_has_years():
    model = with_offset(random_model(1, "log", folds=0, n_features=1, date=WHEN))
    row = {"f0": 1.0, "when": "2001-02-03", "tariff": 250.0}
    _, axes = plot_prediction(model, row, show_plot=False)
    assert [x.get_text() for x in axes.get_yticklabels()[:2]] == ["tariff (offset)", "base rate"]
    assert "250.0" in [each.get_text() for each in axes.texts]
    figure, _ = plot_curves(model, "when (trend)", at=row, show_plot=False)
    assert {"1970", "2000"} <= {
        x.get_text() for each in figure.axes for x in each.get_xticklabels()
    }
