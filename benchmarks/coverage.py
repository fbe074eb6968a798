"""What the intervals and sets cover: on held-out rows, and in simulations with a known truth."""

import numpy as np
import pandas as pd

import calmport
from benchmarks import datasets
from benchmarks.timing import print_table
from calmport_trainer import CVPlusClassifier, CVPlusRegressor

DRAWS = {30: 200, 200: 60, 1000: 20, 5000: 5}  # training rows, and how many tables of that size
TEST_ROWS = 2000


def run(folder):
    sets = [folder.complete_rows(name) for name in folder.names(datasets.TEN)]
    intervals([each for each in sets if not each.is_classification])
    prediction_sets([each for each in sets if each.is_classification])
    simulation()


def check(estimator, dataset):
    model = estimator.fit(dataset.X, dataset.y).to_model()
    return calmport.evaluate(model, dataset.X_test, dataset.y_test)


def intervals(sets):
    figures = []
    for dataset in sets:
        both = [
            check(CVPlusRegressor(adaptive=each, random_state=0), dataset) for each in (False, True)
        ]
        coverages = [
            (each.overall.coverage, min(fifth.coverage for fifth in each.by_fifth)) for each in both
        ]
        figures.append([*np.ravel(coverages), both[1].overall.width / both[0].overall.width])
    names = [*(dataset.name for dataset in sets), "mean"]
    rows = [
        [name, *(f"{x:.3f}" for x in row)]
        for name, row in zip(names, [*figures, np.mean(figures, axis=0)], strict=True)
    ]
    header = ["set", "plain", "its worst fifth", "adaptive", "its worst fifth", "width, to plain"]
    print_table("Held-out coverage of intervals at alpha 0.1", header, rows)


def prediction_sets(sets):
    rows = []
    for dataset in sets:
        row = [dataset.name]
        for pooled in (False, True):
            result = check(CVPlusClassifier(pooled=pooled, random_state=0), dataset)
            row += [
                " / ".join(f"{each.coverage:.3f}" for each in result.by_class),
                f"{result.overall.set_size:.2f}",
            ]
        rows.append(row)
    header = ["set", "by class", "set size", "pooled", "set size"]
    print_table("Held-out coverage of each class at alpha 0.1", header, rows)


def simulation():
    rows = []
    for n_rows, draws in DRAWS.items():
        rates = [simulated_coverage(n_rows, adaptive, draws) for adaptive in (False, True)]
        cells = [f"{each.mean():.3f} ± {each.std() / np.sqrt(draws):.3f}" for each in rates]
        rows.append([f"{n_rows:,}", draws, *cells])
    title = "Simulated coverage at alpha 0.1, with heavy tails and unequal noise"
    print_table(title, ["training rows", "draws", "plain", "adaptive"], rows)


def simulated_coverage(n_rows, adaptive, draws):
    rates = []
    for seed in range(draws):
        rng = np.random.default_rng([n_rows, seed])
        X = pd.DataFrame(rng.uniform(-1, 1, (n_rows + TEST_ROWS, 3)), columns=list("abc"))
        y = X.a**2 + X.b * np.sign(X.c) + 0.3 * np.exp(X.a) * rng.standard_t(3, len(X))
        estimator = CVPlusRegressor(adaptive=adaptive, random_state=seed).fit(
            X[:n_rows], y[:n_rows]
        )
        lower, upper = estimator.predict_interval(X[n_rows:]).T
        rates.append(y[n_rows:].between(lower, upper).mean())
    return np.array(rates)
