"""Distance from known curves beside mgcv's, and how much of them the error bands hold."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, qmc

from benchmarks.timing import print_table
from calmport_templates.toolchains import find
from calmport_templates.toolchains import run as execute
from calmport_trainer import CALMRegressor

# The textbook functions of Gu and Wahba, and one input with no effect.
SMOOTH = {
    "a": lambda x: 2 * np.sin(np.pi * x),
    "b": lambda x: np.exp(2 * x),
    "c": lambda x: 0.2 * x**11 * (10 * (1 - x)) ** 6 + 10 * (10 * x) ** 3 * (1 - x) ** 10,
    "d": lambda x: 0 * x,
}
JUMPING = SMOOTH | {
    "a": lambda x: 3.0 * (x >= 0.37),
    "b": lambda x: 2 * x + 3.0 * ((x >= 0.28) & (x < 0.71)),
}
NOISE = 2.0
DRAWS = {400: 20, 4000: 10, 40_000: 5}  # rows, and how many tables of that size
# Evenly spread, and short of the ends, where a fit has rows on one side only.
POINTS = pd.DataFrame(0.02 + 0.96 * qmc.Sobol(4, rng=0).random(4096), columns=list(SMOOTH))


def run(_folder):
    header = ["rows", "draws", "calmport", "mgcv", "to mgcv's"]
    header += ["inside the band", "the same, without d"]
    print_table("Distance from smooth truths", header, rows(SMOOTH))
    print_table("Distance from truths with jumps", header, rows(JUMPING))


def rows(truth):
    ratios, shares = [], []
    for n_rows, draws in DRAWS.items():
        tables = [draw(truth, n_rows, seed) for seed in range(draws)]
        fits = [CALMRegressor(objective="auto").fit(X, y) for X, y in tables]
        ours = np.mean([distance(truth, fit.predict(POINTS)) for fit in fits])
        theirs = np.mean([distance(truth, each) for each in mgcv_predictions(tables)])
        inside = pd.DataFrame(
            inside_bands(truth, fit, *table) for fit, table in zip(fits, tables, strict=True)
        ).mean()
        ratios.append(ours / theirs)
        shares.append([inside.mean(), inside.drop("d").mean()])
        distances = [f"{ours:.3f}", f"{theirs:.3f}", f"{ratios[-1]:.2f}"]
        yield [f"{n_rows:,}", draws, *distances, *(f"{each:.1%}" for each in shares[-1])]
    yield ["mean", "", "", "", f"{gmean(ratios):.2f}", *(f"{x:.1%}" for x in np.mean(shares, 0))]


def draw(truth, n_rows, seed):
    rng = np.random.default_rng([n_rows, seed])
    X = pd.DataFrame(rng.uniform(size=(n_rows, len(truth))), columns=list(truth))
    return X, true_mean(truth, X) + rng.normal(0, NOISE, n_rows)


def true_mean(truth, X):
    return sum(curve(X[name].to_numpy()) for name, curve in truth.items())


def distance(truth, predictions):
    """The inputs are independent, so this is the root of the centred curves' summed squared errors.

    Unlike that sum, it can be taken of a fit with a link or with regions, and charges for both.
    """
    return np.std(predictions - true_mean(truth, POINTS))


def inside_bands(truth, fit, X, y):
    """Per feature, the share of its true curve that lies in the band, wherever one is drawn."""
    if fit.model_.link != "identity":  # the true curves add up on this scale only
        fit = CALMRegressor().fit(X, y)
    shares = {}
    for name, regions in fit.curves().items():
        points = POINTS[name].to_numpy()
        true = truth[name](points) - truth[name](X[name].to_numpy()).mean()
        inside = [_share_inside(region, points, true) for region in regions]
        shares[name] = np.average(inside, weights=[region["n"] for region in regions])
    return shares


def _share_inside(region, points, true):
    steps = np.searchsorted(region["x"], points, side="right") - 1
    drawn = (steps >= 0) & (points < region["x"][-1]) & ~np.isnan(region["y"][steps])
    return ((region["lower"][steps] <= true) & (true <= region["upper"][steps]))[drawn].mean()


def mgcv_predictions(tables):
    rscript = find("this needs R with mgcv", "Rscript")
    with tempfile.TemporaryDirectory() as scratch:
        points, output = Path(scratch, "points.csv"), Path(scratch, "predictions.txt")
        paths = [Path(scratch, f"{number}.csv") for number in range(len(tables))]
        POINTS.to_csv(points, index=False)
        for path, (X, y) in zip(paths, tables, strict=True):
            X.assign(y=y).to_csv(path, index=False)
        execute([rscript, Path(__file__).with_name("mgcv.R"), points, output, *paths])
        return np.loadtxt(output, ndmin=2)
