"""The runtime against a scorer that reads the file literally."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calmport
from tests.random_models import SlowScorer, random_model, random_rows, with_limits

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

seeds = st.integers(0, 10**6)
alphas = st.sampled_from([0.01, 0.05, 0.1, 0.29, 0.5, 0.9])
rereads = st.lists(st.integers(0, 4), max_size=3)  # further features on the same inputs
aggregates = st.sampled_from(["full", "median", "mean"])


@given(seeds, st.sampled_from(["identity", "log", "logit"]), st.integers(2, 6), aggregates, rereads)
def test_scores_and_ledgers(seed, link, folds, aggregate, rereads):
    model = random_model(
        seed, link, folds, aggregate=aggregate, depth=2 + seed % 4, rereads=rereads
    )
    slow, rows = SlowScorer(model), random_rows(model, 20, seed)
    contributions = [list(slow.contributions(slow.file["model"], row)) for row in rows]
    for copy in (model, calmport.loads(model.to_json()), pickle.loads(pickle.dumps(model))):
        # Repeated, so that the large-batch binning runs as well as the small one.
        for times in (1, 30):
            assert (
                copy.decision_function(rows * times).tolist() == list(map(slow.score, rows)) * times
            )
            assert copy.contributions(rows * times).tolist() == contributions * times
    assert [model.predict_one(row) for row in rows] == model.predict(rows).tolist()
    for row, expected, regions in zip(rows, contributions, model.regions(rows), strict=True):
        ledger = model.ledger(row)
        assert [line.contribution for line in ledger.lines] == expected
        assert [line.region for line in ledger.lines] == regions.tolist()
        assert ledger.prediction == model.predict_one(row)
        total = np.cumsum([ledger.baseline, *expected])[-1]
        if aggregate == "full":
            assert total == ledger.score
        else:
            assert total + ledger.adjustment == pytest.approx(ledger.score, abs=1e-15)
        json.dumps(ledger.to_dict(), allow_nan=False)


@given(seeds, st.booleans(), st.booleans(), st.integers(2, 9), st.sampled_from([1, 9, 300]), alphas)
def test_intervals(seed, log_link, adaptive, folds, residuals, alpha):
    link, exposure = ("log", "years") if log_link else ("identity", None)
    model = random_model(
        seed, link, folds, adaptive, residuals=residuals, exposure=exposure, rereads=range(seed % 3)
    )
    if seed % 4:
        limited = with_limits(model, [None, "nonnegative", "counts"][seed % 4 - 1], seed)
        model = calmport.loads(limited.to_json())
    slow, rows = SlowScorer(model), random_rows(model, 12, seed)
    expected = [slow.interval(row, alpha) for row in rows]
    assert model.predict_interval(rows, alpha).tolist() == expected
    assert model.predict_interval(rows * 50, alpha).tolist() == expected * 50
    assert [list(model.interval_one(row, alpha)) for row in rows] == expected
    assert list(model.ledger(rows[0], alpha).interval) == expected[0]


@given(seeds, st.booleans(), st.sampled_from([1, 9, 100]), alphas)
def test_sets(seed, pooled, residuals, alpha):
    model = random_model(seed, "logit", pooled=pooled, residuals=residuals)
    model = with_limits(model, seed=seed) if seed % 2 else model
    slow, rows = SlowScorer(model), random_rows(model, 8, seed)
    expected = [slow.plausible(row, alpha) for row in rows]
    assert model.predict_set(rows * 50, alpha).tolist() == expected * 50
    labels = model.ledger(rows[0], alpha).prediction_set
    assert [label in labels for label in model.classes] == expected[0]
