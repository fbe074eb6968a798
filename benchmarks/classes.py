"""Many classes: held-out error and time beside an EBM's, and what the sets cover in each class."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.accuracy import ebm_error
from benchmarks.measures import held_out_error
from benchmarks.timing import duration, print_table, processor_time, ratio
from calmport_trainer import CALMClassifier, CVPlusClassifier

TABLES = ["glass", "hpc", "satellite", "vehicle"]
EBM_SECONDS = peers.BUILD / "ebm_seconds.json"
ALPHA = 0.1


def run(folder):
    tables = [folder.table(name) for name in folder.names(TABLES)]
    tables = [each for each in tables if not each.has_one_score]
    header = ["set", "classes", "calmport", "EBM", "to the EBM's", "fit", "EBM's fit", "faster"]
    print_table("Log loss, and processor time to fit", header, errors(tables))
    header = ["set", "class", "rows", "covered", "set size", "by probability"]
    print_table("Sets at 90%", header, (row for each in tables for row in coverage(each)))


def errors(tables):
    ratios = []
    for table in tables:
        folds = table.test_folds()
        models = [CALMClassifier().fit(fold.X, fold.y) for fold in folds]
        ours, theirs = held_out_error(models, folds), ebm_error(table)
        seconds = processor_time(CALMClassifier().fit, folds[0].X, folds[0].y)
        slow = ebm_seconds(folds[0])
        ratios.append(ours / theirs)
        figures = [f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.3f}"]
        times = [duration(seconds), duration(slow), ratio(slow, seconds)]
        yield [table.name, str(table.y.nunique()), *figures, *times]
    if ratios:
        yield [f"mean of {len(ratios)}", "", "", "", f"{gmean(ratios):.3f}", "", "", ""]


def ebm_seconds(dataset):
    def measure():
        return processor_time(peers.fit_ebm, dataset, n_jobs=1)

    return peers.kept(EBM_SECONDS, dataset.name, measure)


def coverage(table):
    """With every row tested once."""
    parts = []
    for fold in table.all_folds():
        estimator = CVPlusClassifier(alpha=ALPHA, random_state=0, n_jobs=1)
        estimator._fit(fold.X, fold.y, compare=False)  # sets need no yardsticks
        sets, codes = (
            estimator.predict_set(fold.X_test),
            estimator.classes_.searchsorted(fold.y_test),
        )
        columns = {"label": fold.y_test, "covered": sets[np.arange(len(sets)), codes]}
        columns |= {
            "size": sets.sum(axis=1),
            "usual": sets_by_probability(estimator, fold).sum(axis=1),
        }
        parts.append(pd.DataFrame(columns))
    rows = pd.concat(parts)
    for label, own in [("all", rows), *rows.groupby("label")]:
        figures = [
            f"{own['covered'].mean():.3f}",
            *(f"{own[k].mean():.2f}" for k in ("size", "usual")),
        ]
        yield [table.name if own is rows else "", label, f"{len(own):,}", *figures]


def sets_by_probability(estimator, dataset):
    """The sets that the same fold models give if classes go by probability, and not by lead."""
    held_out, new = (
        np.array([each.predict_proba(X) for each in estimator.estimators_])
        for X in (dataset.X, dataset.X_test)
    )
    sets = []
    for place, label in enumerate(estimator.classes_):
        rows = np.flatnonzero(dataset.y == label)
        folds = estimator.fold_index_[rows]
        as_strange = (held_out[folds, rows, place, None] <= new[folds, :, place]).sum(axis=0)
        sets.append(as_strange + 1 > ALPHA * (len(rows) + 1))
    return np.column_stack(sets)
