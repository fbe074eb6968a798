"""Every parameter has its effect on both routes, or says why it cannot."""

from functools import partial

import effector
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import calmport
from calmport import InputError
from calmport_trainer import CALMClassifier, CALMRegressor
from calmport_trainer.curves.ebm import EBMFitter
from tests.trainer.tables import QUICK, messy, noise, pairs, rmse, switching, uniform

SMALL_EFFECT = {"effect_params": QUICK["effect_params"]}
SEARCHES = {"histogram": {}, "effector": {"effect": "pdp", "min_r2_gain": 0.01, **SMALL_EFFECT}}


@pytest.fixture(params=SEARCHES)
def fit(request):
    """Fits on a table with a strong interaction (x1 | x2) and a weak one (x3 | x4)."""
    X = uniform(1500, 4)
    y = 3 * X.x1 * np.sign(X.x2) + X.x3 * np.sign(X.x4) + noise(len(X), 0.1)
    return lambda **params: CALMRegressor(**SEARCHES[request.param] | params).fit(X, y)


def test_limits_on_the_number_of_interactions(fit):
    assert {("x1", "x2"), ("x3", "x4")} <= pairs(fit())
    assert fit(max_conditional_interactions=0).partitions_ == {}
    one = fit(max_conditional_interactions=1, max_partition_depth=1)
    assert pairs(one) == {("x1", "x2")}
    assert one.n_conditional_interactions_ == 1
    assert any("max_conditional_interactions" in each.reason for each in one.chain_.decisions)
    assert list(fit(max_partitions=1).partitions_) == [0]


def test_gain_thresholds(fit):
    strict = fit(min_r2_gain=0.3)
    assert list(strict.partitions_) == [0]
    assert any("min_r2_gain" in each.reason and not each.kept for each in strict.chain_.decisions)
    assert 2 in fit(min_r2_gain=0.3, min_relative_r2_gain=0.1).partitions_


def test_feature_lists(fit):
    assert set(fit(partition_features=["x3"]).partitions_) == {2}
    assert set(fit(partition_features="heterogeneous").partitions_) <= {0, 1}
    assert {other for _, other in pairs(fit(conditioning_features=[3]))} == {"x4"}


def test_selection_all_keeps_no_log_and_takes_no_limit(fit):
    fit = partial(fit, min_r2_gain=CALMRegressor().min_r2_gain)
    assert fit(selection="all").chain_ is None
    with pytest.raises(InputError, match="max_partitions cannot be used with selection='all'"):
        fit(selection="all", max_partitions=2)


@pytest.mark.parametrize("target", ["teacher", "y"])
def test_selection_target(fit, target):
    calm = fit(selection_target=target)
    assert calm.chain_.target == target
    assert ("x1", "x2") in pairs(calm)


def test_the_chain_is_stored_and_shown(fit, capsys):
    calm = fit()
    assert calmport.loads(calm.model_.to_json()).training.chain == calm.chain_
    calm.chain_.show()
    assert "kept      x1 | x2" in capsys.readouterr().out


@pytest.mark.parametrize("search", SEARCHES)
def test_depth_and_heterogeneity_drop_limit_the_tree(search):
    X = uniform(2000, 2)
    y = X.x1 * X.x2 + noise(len(X), 0.02)

    def regions(**params):
        calm = CALMRegressor(partition_features=["x1"], **SEARCHES[search], **params).fit(X, y)
        return len(calm.model_.rules[0])

    assert [regions(max_partition_depth=depth) for depth in (0, 1, 2)] == [1, 2, 4]
    assert regions(min_heterogeneity_drop=0.9) < 4
    assert (
        regions(partitioner_params={"min_samples_leaf": 700 if search == "histogram" else 120}) == 2
    )


def truth(X):
    return X[:, 0] ** 2 + np.where(
        X[:, 1] >= 0, np.sin(np.pi * X[:, 2] / 2), np.cos(np.pi * X[:, 2] / 2)
    )


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("kind", ["class", "unfitted", "fitted", "callable"])
def test_every_kind_of_teacher(kind, search):
    X, y = switching(800)
    forest = RandomForestRegressor(10, min_samples_leaf=5, random_state=0)
    params = {
        "class": lambda: {"teacher": DecisionTreeRegressor, "teacher_params": {"max_depth": 7}},
        "unfitted": lambda: {"teacher": forest},
        "fitted": lambda: {"teacher": forest.fit(X, y)},
        "callable": lambda: {"teacher": truth},
    }[kind]()
    calm = CALMRegressor(**SEARCHES[search], **params).fit(X, y)
    assert pairs(calm) & {("x3", "x2"), ("x2", "x3")}
    assert (calm.teacher_ is params["teacher"]) == (kind in ("fitted", "callable"))
    assert hasattr(forest, "estimators_") == (kind == "fitted")


def test_a_chosen_teacher_is_what_the_search_reads():
    X, y = switching(800)
    assert CALMRegressor(teacher=lambda X: X[:, 0] ** 2).fit(X, y).partitions_ == {}


@pytest.mark.parametrize(
    "params",
    [
        {"effect": "ale"},
        {"effect": "rhale"},
        {"effect": "shap", "effect_params": {"nof_instances": 150}},
        {"partitioner": "best_level_wise", **SMALL_EFFECT},
        {"partitioner": effector.space_partitioning.Best(max_depth=1), **SMALL_EFFECT},
        {"effect": "pdp", "partitioner_params": {"continuous_proposer": "quantiles"}},
    ],
)
def test_effects_and_finders(params):
    X, y = switching(800)
    calm = CALMRegressor(teacher=truth, min_r2_gain=0.01, **params).fit(X, y)
    assert pairs(calm) & {("x3", "x2"), ("x2", "x3")}


def test_a_fitted_effect_is_used_as_it_is():
    X, y = switching(800)
    effect = effector.PDP(X.to_numpy(), truth)
    calm = CALMRegressor(effect=effect, min_r2_gain=0.01, selection_target="y").fit(X, y)
    assert calm.effect_ is effect
    assert ("x3", "x2") in pairs(calm)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_effect_plots_by_feature_name(search):
    calm = CALMRegressor(**SMALL_EFFECT | SEARCHES[search]).fit(*messy())
    for name in ("size", "colour"):
        _, axes = calm.effect_.plot(name, show_plot=False)
        assert axes.get_xlabel() == name


@pytest.mark.parametrize("search", SEARCHES)
def test_the_surrogate_follows_the_teacher_and_not_the_labels(search):
    X, y = switching(1500)
    calm = CALMRegressor(teacher=truth, curve_fitter="surrogate", **SEARCHES[search]).fit(X, y + 5)
    assert np.median(abs(calm.predict(X) - truth(X.to_numpy()))) < 0.05


class MeansFitter:
    """One pass of bin means."""

    max_bins = 8

    def fit_curves(self, task):
        rest, tables = task.sample.y - task.sample.y.mean(), []
        for feature in range(len(task.bins)):
            tables.append(task.totals(feature, rest) / np.maximum(task.totals(feature), 1))
            rest = rest - tables[-1].take(task.cells(feature))
        return task.sample.y.mean(), tables


def test_a_fitter_of_ones_own():
    X, y = switching()
    calm = CALMRegressor(curve_fitter=MeansFitter()).fit(X, y)
    assert len(calm.model_.full.terms[0].cuts) == 7
    assert rmse(calm.predict(X), y) < 0.2


@pytest.mark.parametrize("kind", ["regression", "classification", "poisson"])
def test_exported_scores_equal_the_ebms_own(kind):
    seen = {}

    class Spy(EBMFitter):
        def fit_curves(self, task):
            seen.update(fitter=self, task=task)
            return super().fit_curves(task)

    X, y = messy()
    params = {"curve_fitter": Spy(**QUICK["curve_fitter_params"])}
    calm = {
        "regression": lambda: CALMRegressor(**params).fit(X, y),
        "classification": lambda: CALMClassifier(**params).fit(X, y + noise(600, 3) > 4),
        "poisson": lambda: CALMRegressor(objective="poisson", **params).fit(
            X, np.exp(y / 4).round()
        ),
    }[kind]()
    assert calm.partitions_
    model, task = calmport.loads(calm.model_.to_json()), seen["task"]
    # Rows on every cut and threshold, and on the double below each.
    edges = np.concatenate([task.bins[0].cuts, np.nextafter(task.bins[0].cuts, -np.inf)])
    probe = X.sample(len(edges), replace=True, random_state=0).assign(size=edges)
    batch = model.read(probe)
    slots = [
        column
        if bins.feature.levels
        else np.where(np.isnan(column), bins.n_bins, bins.cuts.searchsorted(column, "right"))
        for bins, column in zip(task.bins, batch.columns, strict=True)
    ]
    regions = [partition.regions(batch) for partition in task.partitions]
    ebm = seen["fitter"].ebm_
    own = ebm.eval_terms(seen["fitter"].columns(task, regions, slots)).sum(axis=1) + ebm.intercept_
    own += task.sample.best_shift(np.zeros(len(X))) if kind == "poisson" else 0  # its init_score
    assert model.decision_function(probe) == pytest.approx(own, abs=1e-12 * own.std(), rel=0)


def test_the_reference_route_takes_gaps_and_unseen_levels():
    X, y = messy()
    calm = CALMRegressor.reference(**QUICK).fit(X.assign(constant=1.0, empty=np.nan), y)
    assert ("size", "colour") in pairs(calm) or ("colour", "size") in pairs(calm)
    odd = X.assign(colour="mauve", size=np.nan, constant=2.0, empty=0.0)
    with pytest.warns(calmport.UnfamiliarValueWarning):
        assert np.isfinite(calm.predict(odd)).all()


def test_a_schema_names_types_and_scales_an_array():
    X = np.column_stack([noise(300), np.arange(300) % 3])
    schema = effector.Schema(
        feature_names=["z", "kind"],
        feature_types=["continuous", "nominal"],
        category_names=[None, ["a", "b", "c"]],
        scale_x_list=[{"mean": 50, "std": 10}, None],
        scale_y={"mean": 1, "std": 2},
        target_name="cost",
    )
    model = CALMRegressor(schema=schema).fit(X, X.sum(axis=1)).model_
    assert model.feature_names == ["z", "kind"]
    assert model.features[1].level_names == ("a", "b", "c")
    assert (model.features[0].display.mean, model.training.display.std) == (50, 2)
    assert model.training.target == "cost"


def test_verbose_reports_each_stage(capsys):
    CALMRegressor(verbose=1, teacher=truth).fit(*switching(200))
    progress = capsys.readouterr().err
    assert all(f"{stage}=" in progress for stage in ("teacher", "regions", "curves"))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"teacher": "forest"}, "teacher 'forest' is unknown"),
        ({"teacher": truth, "teacher_params": {"a": 1}}, "teacher_params needs"),
        ({"effect": "lime"}, "effect must be one of"),
        ({"effect": "pdp", "partitioner": "histogram"}, "reads no effect"),
        ({"effect": "pdp", "effect_params": {"rows": 1}}, "no setting 'rows'"),
        ({"effect": "pdp", "partitioner_params": {"max_depth": 1}}, "max_partition_depth"),
        ({"partitioner_params": {"grid": 3}}, "each key of partitioner_params"),
        ({"curve_fitter_params": {"outer_bags": 3}}, "each key of curve_fitter_params"),
        ({"curve_fitter": "ebm", "curve_fitter_params": {"interactions": 3}}, "set by calmport"),
        ({"curve_fitter": object()}, "fit_curves"),
        ({"partition_features": ["nope"]}, "'nope', which is not a feature"),
        ({"max_partition_depth": 9}, "from 0 to 8"),
        ({"min_r2_gain": -1}, "from 0 to 1"),
        ({"monotone": {"x1": "up"}}, "'increasing', 'decreasing'"),
        ({"monotone": {"x1": "increasing"}, "conditioning_features": ["x1"]}, "is monotone"),
        ({"exposure": "x1"}, "needs the poisson"),
        ({"variance_power": 1.2}, "needs the tweedie"),
        ({"schema": {"feature_names": ["a"]}}, "1 feature_names, but X has 3"),
    ],
)
def test_a_parameter_that_cannot_apply_is_refused(params, message):
    with pytest.raises(InputError, match=message):
        CALMRegressor(**params).fit(*switching(100))
