"""Held-out error and time to fit, beside calm-additive and interpret's EBM."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks import datasets, peers
from benchmarks.timing import duration, print_table, ratio, timed
from calmport.analysis.metrics import error
from calmport_trainer import CALMClassifier, CALMRegressor, CVPlusClassifier, CVPlusRegressor


def run(folder):
    sets = datasets.load_all(folder)
    warm_up(min(sets, key=lambda dataset: len(dataset.X)))
    results = [measure(dataset) for dataset in sets]
    errors = [each[0] for each in results]
    header = ["set", "calmport", "calm-additive", "EBM, 10 pairs", "reference route"]
    rows = [
        [
            dataset.name,
            f"{ours:.4g}",
            *(f"{theirs:.4g} ({ours / theirs:.2f})" for theirs in (peer, ebm)),
            f"{reference / peer:.2f}",
        ]
        for dataset, (ours, peer, ebm, reference) in zip(sets, errors, strict=True)
    ]
    ours, peer, ebm, reference = gmean(errors)
    rows.append(
        [
            "geometric mean",
            "",
            f"({ours / peer:.3f})",
            f"({ours / ebm:.3f})",
            f"{reference / peer:.3f}",
        ]
    )
    print_table("Held-out error", header, rows)

    times = [each[1] for each in results]
    names = [*(dataset.name for dataset in sets), "geometric mean"]
    rows = [
        [name, duration(peer), *(f"{duration(each)} ({ratio(peer, each)})" for each in ours)]
        for name, (peer, *ours) in zip(names, [*times, gmean(times)], strict=True)
    ]
    header = ["set", "calm-additive", "one fit", "CV+ and export", "reference route"]
    print_table("Time to fit", header, rows)


def warm_up(dataset):
    """Imports and first calls are nobody's fitting time."""
    peers.fit_calm_additive(dataset)
    for estimator in (calm_for(dataset)(), calm_for(dataset).reference()):
        estimator.fit(dataset.X, dataset.y)


def calm_for(dataset):
    return CALMClassifier if dataset.is_classification else CALMRegressor


def measure(dataset):
    X, y, calm = dataset.X, dataset.y, calm_for(dataset)
    wrapper = CVPlusClassifier if dataset.is_classification else CVPlusRegressor
    peer, peer_time = peers.fit_calm_additive(dataset)
    ours, our_time = timed(lambda: calm().fit(X, y))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.json")
        _, calibrated_time = timed(lambda: wrapper(calm(), random_state=0).fit(X, y).export(path))
    reference, reference_time = timed(lambda: calm.reference().fit(X, y))
    models = ours, peer, peers.fit_ebm(dataset, n_jobs=-1), reference
    errors = [held_out_error(model, dataset) for model in models]
    return errors, [peer_time, our_time, calibrated_time, reference_time]


def held_out_error(model, dataset):
    truth = dataset.y_test.to_numpy(dtype=float)
    if dataset.is_classification:
        return error("log_loss", None, truth, model.predict_proba(dataset.X_test)[:, 1])
    return error("squared_error", None, truth, np.asarray(model.predict(dataset.X_test)))
