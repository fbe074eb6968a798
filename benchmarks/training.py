"""Time to fit beside calm-additive, and the held-out error that each fit reaches."""

import tempfile
from pathlib import Path

from scipy.stats import gmean

from benchmarks import datasets, peers
from benchmarks.measures import default_calm, held_out_error
from benchmarks.timing import duration, print_table, ratio, timed
from calmport_trainer import CVPlusClassifier, CVPlusRegressor


def run(folder):
    sets = [folder.complete_rows(name) for name in folder.names(datasets.TEN)]
    warm_up(min(sets, key=lambda dataset: len(dataset.X)))
    times, errors = zip(*map(measure, sets), strict=True)
    names = [*(dataset.name for dataset in sets), "geometric mean"]
    rows = [
        [name, duration(peer), *(f"{duration(each)} ({ratio(peer, each)})" for each in ours)]
        for name, (peer, *ours) in zip(names, [*times, gmean(times)], strict=True)
    ]
    header = ["set", "calm-additive", "one fit", "CV+ and export", "reference route"]
    print_table("Time to fit", header, rows)
    rows = [
        [name, *(f"{each / peer:.3f}" for each in ours)]
        for name, (peer, *ours) in zip(names, [*errors, gmean(errors)], strict=True)
    ]
    print_table("Held-out error, to calm-additive's", ["set", "default", "reference route"], rows)


def warm_up(dataset):
    """Imports and first calls are nobody's fitting time."""
    peers.fit_calm_additive(dataset)
    for estimator in (default_calm(dataset), type(default_calm(dataset)).reference()):
        estimator.fit(dataset.X, dataset.y)


def measure(dataset):
    X, y = dataset.X, dataset.y
    wrapper = CVPlusClassifier if dataset.is_classification else CVPlusRegressor
    calibrated = wrapper(default_calm(dataset), random_state=0, time_check=False)
    peer, peer_time = peers.fit_calm_additive(dataset)
    ours, our_time = timed(lambda: default_calm(dataset).fit(X, y))
    with tempfile.TemporaryDirectory() as scratch:
        _, calibrated_time = timed(lambda: calibrated.fit(X, y).export(Path(scratch, "model.json")))
    reference, reference_time = timed(lambda: type(ours).reference().fit(X, y))
    errors = [held_out_error([model], [dataset]) for model in (peer, ours, reference)]
    return [peer_time, our_time, calibrated_time, reference_time], errors
