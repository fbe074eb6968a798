"""Error on values that training never saw, where a curve that remembers single values loses."""

import numpy as np

from benchmarks.datasets import N_FOLDS
from benchmarks.measures import default_calm, held_out_error, turns_by_region
from benchmarks.timing import print_table

TABLE, FEATURE = "power", "vacuum"


def run(folder):
    table = folder.table(TABLE)
    ways = {
        "shuffled rows": np.random.RandomState(0).permutation(len(table.y)),
        f"whole values of {FEATURE}": np.unique(table.X[FEATURE], return_inverse=True)[1],
    }
    rows = ([way, *measure(table, places % N_FOLDS)] for way, places in ways.items())
    print_table(f"All five folds of {TABLE}", ["held out", "RMSE", f"turns of {FEATURE}"], rows)


def measure(table, fold_of_row):
    folds = [table.holding_out(fold_of_row == fold) for fold in range(N_FOLDS)]
    models = [default_calm(fold).fit(fold.X, fold.y) for fold in folds]
    turns = [count for model in models for count in turns_by_region(model.curves()[FEATURE])]
    return f"{held_out_error(models, folds):.3f}", f"{np.mean(turns):.1f}"
