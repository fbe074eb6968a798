"""What the intervals and sets cover: on held-out rows, and in simulations with a known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import calmport
from benchmarks.timing import print_table, processor_time
from calmport.spec.calibration import Calibration, Fold
from calmport_trainer import CALMRegressor, CVPlusClassifier, CVPlusRegressor

ALPHA = 0.1
REGRESSION = ["airfoil", "ames", "bike", "california", "car_prices", "college", "concrete"]
REGRESSION += ["diamonds", "hitters", "hotel_rates", "sacramento", "seoul"]
TWO_CLASSES = ["adult", "magic", "phoneme"]
TIMED = ["ames", "bike", "california", "diamonds"]
DRAWS = {30: 200, 200: 60, 1000: 20, 5000: 5}  # training rows, and how many tables of that size
TEST_ROWS = 2000


def run(folder):
    tables = [folder.table(name) for name in folder.names(REGRESSION + TWO_CLASSES)]
    for objective in ("squared_error", "auto"):
        intervals([each for each in tables if not each.is_classification], objective)
    prediction_sets([each.test_folds()[0] for each in tables if each.is_classification])
    if "ames" in folder.names(REGRESSION):
        copies(folder.table("ames"))
    exposures()
    simulation()
    costs([folder.table(name).test_folds()[0] for name in folder.names(TIMED)])


def wrapped(adaptive=None, **settings):
    calm = CALMRegressor(**settings)
    return CVPlusRegressor(
        calm, ALPHA, adaptive=adaptive, random_state=0, time_check=False, n_jobs=1
    )


def plain_and_default(X, y, **settings):
    """Both models from one fit, since `adaptive=False` has the same folds and fold models."""
    estimator = wrapped(**settings)
    originals = estimator._fit(X, y, compare=False).originals  # intervals need no yardsticks
    default = estimator.to_model()
    held_out_by = np.where(originals == np.arange(len(y)), estimator.fold_index_, -1)
    folds = tuple(
        Fold(fold.model, (np.sort(estimator.scores_[held_out_by == k]),))
        for k, fold in enumerate(default.calibration.folds)
    )
    return replace(default, calibration=Calibration(ALPHA, "full", folds)), default


def check(estimator, dataset):
    model = estimator.fit(dataset.X, dataset.y).to_model()
    return calmport.evaluate(model, dataset.X_test, dataset.y_test)


def held_out(estimator, X, y):
    lower, upper = estimator.predict_interval(X).T
    rows = pd.DataFrame({"y": np.asarray(y), "prediction": estimator.predict(X)})
    beyond = np.maximum(lower - rows.y, 0) + np.maximum(rows.y - upper, 0)
    # The interval score of Gneiting and Raftery: the width, and a charge for each miss.
    return rows.assign(covered=beyond == 0, score=upper - lower + 2 / ALPHA * beyond)


def worst_part(rows, values, n_parts):
    parts = np.array_split(np.argsort(np.asarray(values), kind="stable"), n_parts)
    return min(rows.covered.iloc[part].mean() for part in parts)


def intervals(tables, objective):
    rows, ratios = [], []
    for table in tables:
        by_fold = [
            [
                held_out(model, fold.X_test, fold.y_test)
                for model in plain_and_default(fold.X, fold.y, objective=objective)
            ]
            for fold in table.all_folds()
        ]
        plain, default = map(pd.concat, zip(*by_fold, strict=True))
        ratios.append(default.score.mean() / plain.score.mean())
        figures = [
            x
            for each in (plain, default)
            for x in (each.covered.mean(), worst_part(each, each.prediction, 5))
        ]
        rows.append([table.name, *(f"{x:.3f}" for x in [*figures, ratios[-1]])])
    rows.append(["geometric mean", "", "", "", "", f"{np.exp(np.log(ratios).mean()):.3f}"])
    header = ["set", "plain", "its worst fifth", "default", "its worst fifth", "score, to plain"]
    print_table(f"Intervals over all five test folds, with objective {objective}", header, rows)


def copies(table):
    rows = []
    for times in (1, 2, 3):
        results, printed = [], []
        for fold in table.all_folds():
            repeats = np.arange(len(fold.y)).repeat(times)
            estimator = wrapped().fit(fold.X.iloc[repeats], fold.y.iloc[repeats])
            results.append(held_out(estimator, fold.X_test, fold.y_test))
            printed.append(estimator.to_model().training.out_of_fold.calm)
        pooled = pd.concat(results)
        errors = np.sqrt(
            [np.mean(np.square(printed)), np.mean((pooled.y - pooled.prediction) ** 2)]
        )
        rows.append([times, f"{pooled.covered.mean():.3f}", *(f"{x:,.0f}" for x in errors)])
    header = ["each row, times", "coverage", "printed RMSE", "real RMSE"]
    print_table(f"Repeated training rows of {table.name}", header, rows)


def exposures(n_rows=10_000, n_test=50_000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows + n_test, 3)), columns=list("abc"))
    X["exposure"] = 1000 ** rng.random(len(X))
    means = np.exp(0.8 * X.a + 0.4 * (X.b > 0)) * X.exposure
    targets = {
        ("counts, 0.05 per unit", "poisson"): rng.poisson(0.05 * means),
        ("counts, 2 per unit", "poisson"): rng.poisson(2 * means),
        ("overdispersed counts", "poisson"): rng.poisson(means * rng.gamma(4, 1 / 4, len(X))),
        ("claim amounts", "tweedie"): rng.gamma(2 * rng.poisson(0.3 * means), 500),
    }
    rows = []
    for (name, objective), y in targets.items():
        rows.append([name])
        for model in plain_and_default(
            X[:n_rows], y[:n_rows], objective=objective, exposure="exposure"
        ):
            found = held_out(model, X[n_rows:], y[n_rows:])
            worst = worst_part(found, X.exposure[n_rows:], 10)
            rows[-1] += [f"{found.covered.mean():.3f}", f"{worst:.3f}"]
    header = ["target", "plain", "its worst tenth", "default", "its worst tenth"]
    print_table("Simulated exposures from 1 to 1,000", header, rows)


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
        rates = np.array([simulated_coverage(n_rows, seed) for seed in range(draws)]).T
        cells = [f"{each.mean():.3f} ± {each.std() / np.sqrt(draws):.3f}" for each in rates]
        rows.append([f"{n_rows:,}", draws, *cells])
    title = "Simulated coverage at alpha 0.1, with heavy tails and unequal noise"
    print_table(title, ["training rows", "draws", "plain", "default"], rows)


def simulated_coverage(n_rows, seed):
    rng = np.random.default_rng([n_rows, seed])
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows + TEST_ROWS, 3)), columns=list("abc"))
    y = X.a**2 + X.b * np.sign(X.c) + 0.3 * np.exp(X.a) * rng.standard_t(3, len(X))
    models = plain_and_default(X[:n_rows], y[:n_rows])
    return [held_out(model, X[n_rows:], y[n_rows:]).covered.mean() for model in models]


def costs(datasets):
    rows = []
    for dataset in datasets:
        bare, *others = (
            processor_time(work, dataset.X, dataset.y)
            for work in (six_fits, wrapped(False).fit, wrapped().fit)
        )
        rows.append([dataset.name, f"{bare:.1f} s", *(f"{each / bare:.2f}" for each in others)])
    header = ["set", "six bare fits", "plain CV+, to them", "default CV+, to them"]
    print_table("Processor time", header, rows)


def six_fits(X, y):
    for rows in [
        slice(None),
        *(train for train, _ in KFold(5, shuffle=True, random_state=0).split(X)),
    ]:
        CALMRegressor().fit(X.iloc[rows], y.iloc[rows])
