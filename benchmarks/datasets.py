"""The benchmark protocol: a folder of CSV files, each with its target last."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Dataset:
    name: str
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    is_classification: bool


def load(path, seed=0):
    """Complete rows only, text as categories, and every fifth row of a permutation held out."""
    table = pd.read_csv(path).dropna().reset_index(drop=True)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    is_classification = y.nunique() == 2
    y = (y == y.max()).astype(int) if is_classification else y.astype(float)
    test = np.random.RandomState(seed).permutation(len(table)) % 5 == 0
    return Dataset(Path(path).stem, X[~test], y[~test], X[test], y[test], is_classification)


def load_all(folder):
    return [load(path) for path in sorted(Path(folder).glob("*.csv"))]


def repeated(X, n_rows):
    """n_rows drawn from X with replacement."""
    return X.sample(n_rows, replace=True, random_state=0).reset_index(drop=True)


def synthetic(n_rows, n_columns, n_test=20_000):
    """Eight columns matter, through two interactions; x0 only raises y, and x2 only lowers it."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (n_columns, n_rows + n_test))
    y = np.tanh(3 * x[0]) * (1.5 + np.sign(x[1])) - x[2] + x[3] ** 2 + x[4] * x[5]
    y = pd.Series(y + np.sin(4 * x[6]) + (x[7] > 0.3) + rng.normal(0, 0.5, len(y)))
    X = pd.DataFrame(x.T, columns=[f"x{index}" for index in range(n_columns)], copy=False)
    return Dataset("synthetic", X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], False)
