"""A folder of CSV files, each with its target last, and how their rows are held out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

N_FOLDS = 5
# The tables on which fits are timed beside calm-additive's, which take minutes.
TEN = ["adult", "airfoil", "bike", "california", "concrete"]
TEN += ["magic", "parkinsons", "phoneme", "power", "seoul"]


@dataclass(frozen=True)
class Dataset:
    """A table's rows, as those to fit and those to test."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    is_classification: bool


@dataclass(frozen=True)
class Table:
    """All of a file's rows. A target with two values is 0 or 1, and one of many classes is text."""

    name: str
    X: pd.DataFrame
    y: pd.Series

    @property
    def is_classification(self):
        return self.y.nunique() == 2 or not self.has_one_score

    @property
    def has_one_score(self):
        return pd.api.types.is_numeric_dtype(self.y)

    def holding_out(self, test):
        X, y = self.X, self.y
        return Dataset(self.name, X[~test], y[~test], X[test], y[test], self.is_classification)

    def all_folds(self, n_tested=N_FOLDS):
        folds = np.random.RandomState(0).permutation(len(self.y)) % N_FOLDS
        return [self.holding_out(folds == fold) for fold in range(n_tested)]

    def test_folds(self):
        """A small table is tested on more of its folds, so that its error is not all noise."""
        n_rows = len(self.y)
        return self.all_folds(N_FOLDS if n_rows < 1100 else 2 if n_rows < 3100 else 1)


@dataclass(frozen=True)
class Folder:
    path: Path
    asked_for: list[str]

    def names(self, default=None):
        """The tables that were asked for, or else `default`, or else all."""
        return self.asked_for or default or sorted(each.stem for each in self.path.glob("*.csv"))

    def file(self, name):
        return self.path / f"{name}.csv"

    def table(self, name):
        return _as_table(name, self._read(name))

    def complete_rows(self, name):
        """The first fold of the rows with no missing value, since calm-additive refuses one."""
        return _as_table(name, self._read(name).dropna(ignore_index=True)).test_folds()[0]

    def _read(self, name):
        return pd.read_csv(self.file(name), keep_default_na=False, na_values=[""])


def with_categories(X):
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


def _as_table(name, frame):
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    if y.nunique() == 2:
        y = (y == y.max()).astype(int)
    elif pd.api.types.is_numeric_dtype(y):
        y = y.astype(float)
    return Table(name, with_categories(X), y)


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
