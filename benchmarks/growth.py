"""How training's time and memory grow. Each figure comes from a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from sklearn.model_selection import KFold

from benchmarks import datasets
from benchmarks.timing import duration, print_table, timed
from calmport_trainer import CALMRegressor, CVPlusRegressor
from calmport_trainer.teacher.yardsticks import yardstick_means

SHAPES = [(10_000, 30), (100_000, 30), (1_000_000, 30), (10_000, 300), (1000, 100), (1000, 1000)]


def run(_folder):
    rows = [[f"{n:,} × {width:,}", *describe(*apart(one_fit, n, width))] for n, width in SHAPES]
    print_table("One fit, by the table's shape", ["rows × columns", "time", "peak memory"], rows)
    works = (calibrated, plain_fits, boosters)
    rows = [[work.__doc__, *describe(*apart(work, 1_000_000, 30))] for work in works]
    print_table("A million rows by 30 columns", ["work", "time", "peak memory"], rows)


def describe(seconds, megabytes):
    return duration(seconds), f"{megabytes:,.0f} MB"


def apart(work, n_rows, n_columns):
    with ProcessPoolExecutor(1, mp_context=get_context("forkserver")) as pool:
        return pool.submit(measure, work, n_rows, n_columns).result()


def measure(work, n_rows, n_columns):
    dataset = datasets.synthetic(n_rows, n_columns, n_test=1)
    _, seconds = timed(lambda: work(dataset.X, dataset.y))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def one_fit(X, y):
    CALMRegressor().fit(X, y)


def calibrated(X, y):
    """CV+ with 5 folds, and export"""
    CVPlusRegressor(random_state=0).fit(X, y).to_model().to_json()


def plain_fits(X, y):
    """its six CALMs alone, one after another"""
    for rows in [slice(None), *(train for train, _ in KFold(5).split(X))]:
        CALMRegressor().fit(X.iloc[rows], y.iloc[rows])


def boosters(X, y):
    """its five yardstick boosters alone"""
    sample = CALMRegressor().read_sample(X, y)
    for train, held_out in KFold(5).split(X):
        yardstick_means(sample[train], sample.batch[held_out])
