"""Held-out error beside an EBM's, and how readable the curves are, on every one-score table."""

import json

import numpy as np
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.measures import default_calm, held_out_error, mean_turns
from benchmarks.timing import print_table

# Their rows come in batches that one feature's exact value identifies, so shuffled folds reward
# memory. They are shown, but take no part in the means.
BATCHED = ["parkinsons", "power"]
SETTINGS = [
    {"max_partition_depth": 3},
    {"detail": "fine"},
    {"max_partition_depth": 3, "detail": "fine"},
]
EBM_ERRORS = peers.BUILD / "ebm_errors.json"


def run(folder):
    tables = [table for table in map(folder.table, folder.names()) if table.has_one_score]
    header = ["set", "objective", "calmport", "EBM", "to the EBM's", "turns a curve"]
    print_table("Held-out error", header, rows(tables))
    header = ["settings", "to the EBM's", "on the worst set", "turns a curve"]
    print_table("Less readable settings", header, (summary(tables, each) for each in SETTINGS))


def summary(tables, settings):
    ratios, turns = [], []
    for table in (each for each in tables if each.name not in BATCHED):
        folds = table.test_folds()
        models = [default_calm(fold).set_params(**settings).fit(fold.X, fold.y) for fold in folds]
        ratios.append(held_out_error(models, folds) / ebm_error(table))
        turns.append(mean_turns(models, folds))
    name = ", ".join(f"`{key}={json.dumps(value)}`" for key, value in settings.items())
    return [name, f"{gmean(ratios):.3f}", f"{max(ratios):.3f}", f"{np.nanmean(turns):.1f}"]


def rows(tables):
    ratios, turns = {}, []
    for table in tables:
        folds = table.test_folds()
        models = [default_calm(fold).fit(fold.X, fold.y) for fold in folds]
        ours, turning = held_out_error(models, folds), mean_turns(models, folds)
        turns_text = "" if np.isnan(turning) else f"{turning:.1f}"
        objectives = " or ".join(sorted({each.model_.training.objective for each in models}))
        if table.name in BATCHED:
            yield [f"({table.name})", objectives, f"{ours:.5g}", "", "", turns_text]
            continue
        theirs = ebm_error(table)
        ratios[table.name] = ours / theirs
        turns.append(turning)
        figures = [f"{ours:.5g}", f"{theirs:.5g}", f"{ours / theirs:.3f}", turns_text]
        yield [table.name, objectives, *figures]
    if ratios:
        mean, worst = gmean(list(ratios.values())), max(ratios, key=ratios.get)
        yield [f"mean of {len(ratios)}", "", "", "", f"{mean:.3f}", f"{np.nanmean(turns):.1f}"]
        yield [f"worst: {worst}", "", "", "", f"{ratios[worst]:.3f}", ""]


def ebm_error(table):
    def measure():
        folds = table.test_folds()
        ebms = [peers.fit_ebm(fold, n_jobs=-1) for fold in folds]
        return held_out_error(ebms, folds)

    return peers.kept(EBM_ERRORS, table.name, measure)
