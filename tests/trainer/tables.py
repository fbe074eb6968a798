"""Seeded tables whose true structure is known."""

import numpy as np
import pandas as pd

# An EBM and a teacher small enough for tests.
QUICK = {
    "teacher_params": {"n_estimators": 40},
    "effect_params": {"nof_instances": 400},
    "curve_fitter_params": {"outer_bags": 1, "max_rounds": 60, "smoothing_rounds": 10},
}


def uniform(n, width, seed=0):
    values = np.random.default_rng(seed).uniform(-1, 1, (n, width))
    return pd.DataFrame(values, columns=[f"x{index + 1}" for index in range(width)])


def noise(n, size=1.0, seed=1):
    return np.random.default_rng(seed).normal(0, size, n)


def switching(n=1500, seed=0, size=0.1):
    """x3's curve depends on the sign of x2."""
    X = uniform(n, 3, seed)
    wave = np.where(X.x2 >= 0, np.sin(np.pi * X.x3 / 2), np.cos(np.pi * X.x3 / 2))
    return X, (X.x1**2 + wave + noise(n, size, seed + 1)).rename("y")


def messy(n=600, seed=0):
    """Text, booleans and gaps. The slope of `size` depends on `colour`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.uniform(0, 4, n),
            "colour": rng.choice(["red", "green", "blue"], n),
            "age": rng.integers(18, 80, n).astype(float),
            "member": rng.random(n) < 0.4,
        }
    )
    y = (
        X["size"] * np.where(X.colour == "red", 2, -1)
        + X.age / 20
        + X.member
        + noise(n, 0.3, seed + 1)
    )
    X.loc[rng.random(n) < 0.1, "age"] = np.nan
    X.loc[rng.random(n) < 0.05, "colour"] = None
    return X, y.rename("price")


def pairs(estimator):
    info = estimator.interactions_info_
    return {(name, other) for name in info for other in info[name]["conditioning_features"]}


def rmse(a, b):
    return float(np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2)))
