"""The views as a trained estimator offers them."""

import re

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import calmport
from calmport.views.text import model_card
from calmport_templates import render_report
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusRegressor

matplotlib.use("agg")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.uniform(-1, 1, 900), "kind": rng.choice(["a", "b"], 900)})
    slope = np.where(X["kind"] == "a", 3, -3)
    return X, (slope * X["size"] + rng.normal(0, 0.1, 900)).rename("price")


@pytest.fixture(scope="module")
def regressor(table):
    X, y = table
    return CALMRegressor().fit(X[:600], y[:600])


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    plt.close("all")


def test_a_summary_with_data_places_the_model_between_a_gam_and_a_booster(regressor, table, capsys):
    X, y = (part[600:] for part in table)
    regressor.print_summary(X, y)
    printed = capsys.readouterr().out
    errors = dict(re.findall(r"(GAM|CALM) +([\d.]+)", printed))
    for name, model in (("GAM", regressor.gam_), ("CALM", regressor)):
        rmse = np.sqrt(np.mean((model.predict(X) - y) ** 2))
        assert float(errors[name]) == pytest.approx(rmse, abs=1e-3)
    assert "of the distance from the GAM to the booster" in printed
    with pytest.raises(ValueError, match="both"):
        regressor.print_summary(X)


def test_a_loaded_model_prints_what_its_estimator_does(regressor, table, capsys):
    X = table[0]
    printed = []
    for each in (regressor, calmport.loads(regressor.to_model().to_json())):
        each.print_summary()
        for row in (X.iloc[0], X[:1], X.to_numpy()[0], X.to_numpy()[:1]):
            each.print_prediction(row)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert printed[0].count("predicted price") == 4


def test_curves_pass_through_the_training_rows_contributions(regressor, table):
    X = table[0][:600]
    contributions, regions = regressor.contributions(X), regressor.to_model().regions(X)
    for index, (name, traces) in enumerate(regressor.curves().items()):
        for number, trace in enumerate(traces):
            own = regions[:, index] == number
            if name == "size":
                at = np.searchsorted(trace["x"], X[name][own], side="right") - 1
            else:
                at = [trace["levels"].index(level) for level in X[name][own]]
            assert trace["n"] == own.sum()
            np.testing.assert_array_equal(trace["y"][at], contributions[own, index])


def test_a_classifier_has_the_same_views(table, capsys):
    X, y = table
    classifier = CALMClassifier().fit(X, np.where(y > 0, "dear", "cheap"))
    classifier.print_prediction(X.iloc[0])
    assert "probability of dear" in capsys.readouterr().out
    _, axes = classifier.plot_importance(show_plot=False)
    assert "log-odds" in axes.get_xlabel()
    total = sum(bar.get_width() for bar in axes.patches)
    assert total == pytest.approx(np.abs(classifier.contributions(X)).mean(axis=0).sum())
    _, axes = classifier.plot_prediction(X.iloc[0], show_plot=False)
    end = axes.patches[-1].get_x() + axes.patches[-1].get_width()
    assert end == pytest.approx(classifier.decision_function(X[:1])[0])


def test_a_schemas_scales_reach_the_views(table):
    X, y = table[0][["size"]].to_numpy(), table[0]["size"].to_numpy()
    schema = {"scale_x_list": [{"mean": 50, "std": 10}], "scale_y": {"mean": 1000, "std": 100}}
    (trace,) = CALMRegressor(schema=schema).fit(X, y).curves()["x_0"]
    assert trace["x"][[0, -1]] == pytest.approx([40, 60], abs=0.2)
    assert trace["y"][[0, -1]] == pytest.approx([-100, 100], abs=8)


def test_figures_follow_effectors_theme(regressor, table):
    import effector

    with matplotlib.rc_context():
        try:
            effector.set_theme("dark")
            figure, axes = regressor.plot_curves("size", at=table[0].iloc[0], show_plot=False)
            active = effector.theme.active()
        finally:
            effector.set_theme("default")
    assert to_hex(figure.get_facecolor()) == active.rcparams["figure.facecolor"]
    assert axes.lines[0].get_color() == active.CAT[0]


def test_bike_has_an_out_of_fold_card_and_a_small_report(request):
    bike = pd.read_csv(request.config.rootpath / "examples" / "bike.csv")
    estimator = CVPlusRegressor(CALMRegressor(), random_state=0, n_jobs=1)
    model = estimator.fit(bike.drop(columns="bikers"), bike["bikers"]).to_model()
    assert "of the distance from the GAM" in model_card(calmport.loads(model.to_json()))
    assert len(render_report(model, bike, "bikers").encode()) < 2_000_000
