"""The audit against trying every row."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calmport
from calmport import Model
from calmport.analysis import audit_search
from calmport.spec.additive import Additive, Condition, Curve, Split, Term, map_curves
from calmport.spec.calibration import Calibration, Fold
from calmport.spec.training import Training
from tests.random_models import POINTS, plain_feature, random_model, with_kinds
from tests.shop import hotel

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

VERDICTS = {
    (True, True): "both",
    (True, False): "never falls",
    (False, True): "never rises",
    (False, False): "flat",
}


def brute_force(model):
    axes = [
        [*each.levels, "new" if each.takes_text else 99.0, None]
        if each.levels
        else [-np.inf, *POINTS.tolist(), None]
        for each in model.inputs
    ]
    columns = dict(zip(model.input_names, zip(*itertools.product(*axes)), strict=True))  # noqa: B905
    scores = model.decision_function(columns).reshape(list(map(len, axes)))
    verdicts = {}
    for axis, feature in enumerate(model.inputs):
        if feature.ordered or not feature.levels:
            unordered = [-2, -1] if feature.levels else -1
            changes = np.diff(np.delete(scores, unordered, axis), axis=axis)
            verdicts[feature.name] = VERDICTS[changes.max() > 1e-12, changes.min() < -1e-12]
    return verdicts


def tilted(model, slope):
    """Whole-number curves that mostly rise, so that a verdict hangs on the jumps and on ties."""

    def tilt(curve):
        rise = slope * np.arange(len(curve.scores)) + curve.scores.round()
        return replace(curve, scores=rise)

    def additive(member):
        grid = POINTS
        terms = []
        for feature, term in zip(model.features, member.terms, strict=True):
            if not feature.levels:
                own = np.r_[0, term.cuts.searchsorted(grid, "right"), len(term.cuts) + 1]
                spread = map_curves(term.root, lambda c, own=own: Curve(c.scores[own]))
                term = Term(grid, map_curves(spread, tilt))
            else:
                term = Term(term.cuts, map_curves(term.root, lambda c: Curve(c.scores.round())))
            terms.append(term)
        return Additive(0.0, tuple(terms))

    folds = tuple(replace(fold, model=additive(fold.model)) for fold in model.calibration.folds)
    return replace(
        model, full=additive(model.full), calibration=replace(model.calibration, folds=folds)
    )


def check_evidence(model, finding):
    for sign, evidence in ((1, finding.rise), (-1, finding.fall)):
        if evidence:
            before, after = evidence.rows
            assert [name for name in before if before[name] != after[name]] == [finding.feature]
            (column,) = (each for each in model.inputs if each.name == finding.feature)
            place = column.levels.index if column.levels else float
            assert place(before[finding.feature]) < place(after[finding.feature])
            rows = list(evidence.rows)
            scored = model.predict_proba(rows)[:, 1] if model.classes else model.predict(rows)
            assert scored.tolist() == pytest.approx(evidence.predictions, rel=1e-15)
            assert sign * np.diff(model.decision_function(rows))[0] > 0
    assert (finding.verdict == "both") == bool(finding.rise and finding.fall)


@settings(max_examples=250)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["full", "mean", "median"]),
    st.sampled_from([None, 0, 1, 2, -1, -2]),
    st.integers(1, 4),
    st.lists(st.integers(0, 3), max_size=2),
    st.booleans(),
)
def test_agrees_with_brute_force(seed, aggregate, slope, n_features, rereads, ordered):
    rereads = [index % n_features for index in rereads]
    model = random_model(
        seed, folds=2 + seed % 2, aggregate=aggregate, n_features=n_features, rereads=rereads
    )
    model = model if slope is None else tilted(model, slope)
    model = with_kinds(model) if ordered else model
    audit = calmport.audit(model)
    assert {each.feature: each.verdict for each in audit} == brute_force(model)
    for finding in audit:
        check_evidence(model, finding)


@pytest.mark.parametrize(("link", "exposure"), [("logit", None), ("log", "years")])
def test_evidence_is_on_the_scale_of_the_prediction(link, exposure):
    model = random_model(3, link, exposure=exposure)
    audit = calmport.audit(model)
    assert audit["f0"].verdict == "both"
    for finding in audit:
        check_evidence(model, finding)
    assert json.loads(json.dumps(audit.to_dict(), allow_nan=False)) == audit.to_dict()
    assert ("probability of 'yes'" in str(audit)) == (link == "logit")


def curve(*scores):
    return Curve(np.array(scores, dtype=float))


def debt_model(jump, unseen=0.0):
    """Debt's own curve rises by 1 at 10, where it also switches the region of `kind`."""
    features = (plain_feature("debt", span=(0.0, 20.0)), plain_feature("kind", ("a", "b")))
    kind = Split(Condition(0, 10.0), curve(0, 0, 0, 0), curve(0, jump, 0, unseen))
    terms = (Term(np.array([10.0]), curve(0, 1, -50)), Term(np.empty(0), kind))
    return Model(
        features, Additive(0.0, terms), training=Training(monotone=(("debt", "increasing"),))
    )


def test_a_jump_in_another_feature_counts():
    assert calmport.audit(debt_model(jump=-1))["debt"].verdict == "never falls"
    audit = calmport.audit(debt_model(jump=-1.5))
    finding = audit["debt"]
    assert (finding.verdict, finding.switches, finding.jumps) == ("both", ("kind",), (10.0,))
    assert finding.breaks_constraint
    assert finding.fall.predictions == (0.0, -0.5)
    assert "increasing (BROKEN)" in str(audit)
    assert "falls from 0 to -0.5 as debt goes from 5 to 20\n    with kind = b" in str(audit)


def test_a_fall_that_needs_an_unseen_level_is_found():
    finding = calmport.audit(debt_model(jump=0, unseen=-2))["debt"]
    assert finding.fall.rows[0]["kind"] == "unseen"


def test_a_median_too_large_to_enumerate_is_unproven():
    """One fold of three falls, but far below the others, so no row shows it."""
    features = tuple(plain_feature(f"x{index}") for index in range(30))
    rest = (Term(np.array([0.0]), curve(0, 1e-3, 0)),) * 29

    def member(baseline, step):
        return Additive(baseline, (Term(np.array([0.0]), curve(0, step, 0)), *rest))

    folds = tuple(Fold(member(*each), (np.ones(1),)) for each in [(0, 1), (0, 1), (-99, -1)])
    model = Model(features, member(0, 1), calibration=Calibration(0.1, "median", folds))
    audit = calmport.audit(model)
    assert (audit["x0"].verdict, audit["x1"].verdict) == ("unproven", "never falls")
    assert "neither a proof" in str(audit)


def test_a_search_that_runs_out_falls_back_on_trying_rows(monkeypatch):
    monkeypatch.setattr(audit_search, "_MOST_WORK", 0)
    model = tilted(random_model(5, n_features=4), 2)
    assert {each.feature: each.verdict for each in calmport.audit(model)} == brute_force(model)


@pytest.mark.parametrize("cut", [-1.7976931348623157e308, -1e300, 5e-324, 1.7976931348623157e308])
def test_evidence_beside_extreme_cuts(cut):
    model = Model((plain_feature("x"),), Additive(0.0, (Term(np.array([cut]), curve(0, 1, 0)),)))
    audit = calmport.audit(model)
    check_evidence(model, audit["x"])
    json.dumps(audit.to_dict(), allow_nan=False)


def test_evidence_for_a_flag_uses_whole_numbers():
    term = Term(np.array([1.0]), curve(0, 1, 0))
    model = Model((plain_feature("flag", span=(0.0, 1.0)),), Additive(0.0, (term,)))
    assert calmport.audit(model)["flag"].rise.rows == ({"flag": 0}, {"flag": 1})


def test_printed_evidence_names_levels_by_their_labels():
    features = (plain_feature("x"), plain_feature("new", (0.0, 1.0), labels=("false", "true")))
    terms = (Term(np.array([1.0, 2.0]), curve(0, 1, 0, 0)), Term(np.empty(0), curve(0, 0, 0, 0)))
    assert "with new = false" in str(calmport.audit(Model(features, Additive(0.0, terms))))


def test_an_ordered_feature_is_held_to_its_constraint():
    asked = (("grade", "increasing"), ("smoker", "decreasing"))
    audit = calmport.audit(replace(hotel(), training=Training(monotone=asked)))
    grade, smoker = audit["grade"], audit["smoker"]
    assert (grade.verdict, grade.breaks_constraint) == ("never falls", False)
    assert (grade.switches, grade.jumps) == (("holiday",), ("fine",))
    assert smoker.breaks_constraint
    assert "as smoker goes from false to true" in str(audit)
    assert all(row["hr"] % 1 == 0 for row in audit["hr"].rise.rows)
