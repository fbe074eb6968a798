"""Small inputs that other exporters and interval libraries have got wrong."""

import json
import math
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calmport
from calmport import InputError, Model
from calmport.spec.additive import Additive, Condition, Curve, Split, Term
from calmport.spec.calibration import Calibration, Fold
from calmport.spec.classification import TwoClasses
from calmport.spec.grid import Grid
from tests.random_models import (
    HOSTILE,
    SlowScorer,
    plain_feature,
    random_model,
    random_rows,
)

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")


def curve(*scores):
    return Curve(np.array(scores, dtype=float), np.ones(len(scores), dtype=np.intp))


def through_a_file(features, terms, baseline=0.0, **fields):
    return calmport.loads(Model(features, Additive(baseline, terms), **fields).to_json())


def stepped(cut):
    """1 below the cut, 2 from it on and 3 if missing. A rule at the cut adds 10, or else 20."""
    rule = Condition(0, cut, missing_right=False)
    terms = (
        Term(np.array([cut]), curve(1, 2, 3)),
        Term(np.empty(0), Split(rule, curve(20, 0), curve(10, 0))),
    )
    return through_a_file((plain_feature("x"), plain_feature("z")), terms)


def everywhere(model, row):
    """The prediction, which every way of scoring has to agree on."""
    results = {model.predict_one(row), model.ledger(row).prediction}
    for times in (1, 20, 600):
        results.update(model.predict([row] * times).tolist())
    (result,) = results
    return result


def calibrated(*residuals):
    flat = Additive(0.0, (Term(np.empty(0), Curve(np.zeros(2))),))
    folds = tuple(Fold(flat, (np.array(each, dtype=float),)) for each in residuals)
    terms = (Term(np.empty(0), curve(0, 0)),)
    return through_a_file((plain_feature("x"),), terms, calibration=Calibration(0.1, "full", folds))


@pytest.mark.parametrize(
    ("cut", "value", "expected"),
    [
        (1.0, 1.0, 12),
        (1.0, math.nextafter(1, 2), 12),
        (1.0, math.nextafter(1, 0), 21),
        (0.30000000000000004, 0.3, 21),
        (20180131.5, 20180131, 21),
        (0.0, -0.0, 12),
        (5e-324, 0.0, 21),
        (2.0**53 + 4, 2**53 + 3, 12),  # rounded to float64 first
        (1.0, math.inf, 12),
        (1.0, -math.inf, 21),
        *((1.0, missing, 23) for missing in (math.nan, None, pd.NA, pd.NaT)),
    ],
)
def test_cuts_and_thresholds(cut, value, expected):
    assert everywhere(stepped(cut), {"x": value, "z": 0}) == expected


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), unique=True), st.lists(st.floats())
)
def test_binning_counts_the_cuts_at_or_below(cuts, values):
    values += [*cuts, *(math.nextafter(cut, -math.inf) for cut in cuts), math.nan]
    expected = [sum(cut <= v for cut in cuts) if v == v else len(cuts) + 1 for v in values]
    assert Grid(np.sort(cuts)).slots(np.array(values * 500)).tolist() == expected * 500


def test_levels():
    terms = (Term(np.empty(0), curve(1, 2, 3, 4, 5)),)
    model = through_a_file((plain_feature("x", ("ab", "cd", "CD")),), terms)
    expected = {"ab": 1, " AB ": 1, "CD": 3, "Cd": 5, "\tab": 5, "": 5, "c": 5, None: 4}
    assert {value: everywhere(model, {"x": value}) for value in expected} == expected
    statuses = [model.ledger({"x": value}).lines[0].status for value in ("ab", "c", None)]
    assert statuses == ["ok", "unseen", "missing"]


@pytest.mark.parametrize("one", [1, 1.0, True, np.int8(1), np.True_])
def test_numeric_levels_match_by_value(one):
    model = through_a_file(
        (plain_feature("x", (0.0, 1.0)),), (Term(np.empty(0), curve(1, 2, 3, 4)),)
    )
    assert everywhere(model, {"x": one}) == 2
    assert model.ledger({"x": one}).lines[0].status == "ok"


def test_a_flat_feature_that_only_chooses_a_region_is_still_read():
    full = stepped(1.0).full
    terms = (Term(np.empty(0), curve(0, 0)), full.terms[1])
    model = through_a_file((plain_feature("x"), plain_feature("z")), terms)
    assert [everywhere(model, {"x": x, "z": 0}) for x in (0, 1)] == [20, 10]
    for score in (model.predict_one, model.ledger, lambda row: model.predict([row])):
        with pytest.raises(InputError, match="lacks column 'x'"):
            score({"z": 0})


def test_hostile_names_and_levels():
    model = calmport.loads(random_model(1, names=HOSTILE, words=HOSTILE).to_json())
    rows = random_rows(model, 20)
    assert model.feature_names == HOSTILE
    assert model.predict(pd.DataFrame(rows)).tolist() == list(map(SlowScorer(model).score, rows))


def test_no_python_spelling_reaches_an_output():
    model = replace(stepped(1.0), full=replace(stepped(1.0).full, baseline=np.float64(0.5)))
    ledger = model.ledger({"x": np.float64(2), "z": None})
    outputs = [model.to_json(), str(model.rules), str(ledger), str(calmport.audit(model))]
    for output in [*outputs, json.dumps(ledger.to_dict(), allow_nan=False)]:
        assert not any(word in output for word in ("inf", "None", "np.", "nan"))


def test_1100_features():
    model = random_model(1, folds=0, n_features=1100)
    (row,) = random_rows(model, 1)
    assert everywhere(model, row) == SlowScorer(model).score(row)


def test_class_labels_and_probabilities():
    terms = (Term(np.array([0.0]), curve(-2, 0, 0)),)
    model = through_a_file((plain_feature("x"),), terms, 2.0, output=TwoClasses(("no", "yes")))
    assert [everywhere(model, {"x": x}) for x in (1, -1)] == [
        "yes",
        "no",
    ]  # a tie goes to the first
    assert model.predict_proba([[1]]).round(4).tolist() == [[0.1192, 0.8808]]


def test_too_few_residuals_give_infinite_bounds():
    model = calibrated([1, 2, 3, 4], [5, 6, 7, 8])
    assert model.predict_interval([[0]]).tolist() == [[-math.inf, math.inf]]
    assert model.interval_one({"x": 0}) == (-math.inf, math.inf)
    assert model.ledger({"x": 0}).to_dict()["interval"] == [None, None]


def test_the_rank_is_exact():
    model = calibrated(range(1, 20, 2), range(2, 20, 2))
    assert model.predict_interval([[0]]).tolist() == [[-18, 18]]
    # 0.29 * 100 is 28.999999999999996 in floating point.
    model = calibrated(range(1, 50), range(50, 100))
    for alpha in (0.29, np.float32(0.29)):
        assert model.interval_one({"x": 0}, alpha) == (-71, 71)


@pytest.mark.parametrize(("folds", "residuals"), [(5, 40_000), (400, 1)])
def test_many_residuals_and_rows_need_no_dense_matrix(folds, residuals):
    model = random_model(2, folds=folds, residuals=residuals, n_features=2)
    rows = random_rows(model, 4)
    expected = [SlowScorer(model).interval(row, 0.1) for row in rows[:2]]
    batch = model.read(rows[:2] * 10_000)
    tracemalloc.start()
    bounds = model.predict_interval(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert bounds.tolist() == expected * 10_000
    assert [list(model.interval_one(row)) for row in rows[:2]] == expected
    assert peak < 60e6


@pytest.mark.parametrize(
    ("model", "call", "message"),
    [
        (random_model(1, folds=0), "predict_interval", "train it inside CV"),
        (random_model(1), "predict_set", "this model is a regressor"),
        (random_model(1), "predict_proba", "needs a classifier"),
        (random_model(1), "scale_contributions", "not adaptive"),
        (random_model(1, "logit"), "predict_interval", "this model is a classifier"),
    ],
)
def test_a_method_that_the_model_lacks(model, call, message):
    with pytest.raises(InputError, match=message):
        getattr(model, call)(random_rows(model, 1))


@pytest.mark.parametrize("alpha", [0, 1, 90, -0.1, math.nan, "0.1", True])
def test_faulty_alpha(alpha):
    with pytest.raises(InputError, match="alpha must be"):
        calibrated([1], [2]).predict_interval([[0]], alpha)


@pytest.mark.parametrize("exposure", [-1, None, math.inf, "1"])
def test_faulty_exposure(exposure):
    model = random_model(1, "log", exposure="years")
    row = random_rows(model, 1)[0] | {"years": exposure}
    for score in (model.predict_one, model.interval_one, lambda row: model.predict([row])):
        with pytest.raises(InputError, match="'years'"):
            score(row)


def test_threads_can_share_a_model_from_its_first_call():
    model = random_model(6, adaptive=True, residuals=200)
    rows = random_rows(model, 600)
    fresh = pickle.loads(pickle.dumps(model))

    def score(each):
        return each.predict_interval(rows).tolist(), each.interval_one(rows[0])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, [fresh] * 8)) == [score(model)] * 8


def test_scoring_imports_nothing_but_numpy(tmp_path):
    random_model(1, n_features=1).save(tmp_path / "model.json")
    program = """
import sys
before = set(sys.modules)
import calmport
model = calmport.load(sys.argv[1])
model.predict_interval([[1]]), str(model.ledger({"f0": 1})), str(calmport.audit(model))
str(calmport.evaluate(model, [[1]], [2]))
new = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*sorted(name for name in new - sys.stdlib_module_names if name[0] != "_"))
"""
    command = [sys.executable, "-c", program, tmp_path / "model.json"]
    assert subprocess.check_output(command, text=True).split() == ["calmport", "numpy"]
