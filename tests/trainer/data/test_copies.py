"""Copies against rows that are equal by chance."""

import numpy as np
import pytest

from calmport_trainer import CALMRegressor
from calmport_trainer.data.copies import find_originals
from tests.trainer.tables import noise, uniform


def originals(X, y):
    return find_originals(list(X.T), y.astype(float), np.ones(len(y), dtype=bool))


def alike(kind, n=4000):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(n, 5))
    stores = rng.normal(size=(300, 3))[rng.integers(300, size=n)]
    inactive = rng.normal(size=(n, 5)) * (rng.random((n, 1)) < 0.5)
    return {
        "classes": (X, rng.random(n) < 0.1 + X[:, 0] / 4),
        "counts": (X[:, :2], rng.poisson(np.exp(2 * X[:, 0]))),
        "no noise": (X, X[:, 0] * X[:, 1]),
        "rare claims": (stores, rng.poisson(0.03, n) * rng.gamma(2, 500, n)),
        "half are all zeros": (inactive, inactive[:, 0]),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["classes", "counts", "no noise", "rare claims", "half are all zeros"]
)
def test_rows_alike_by_chance_are_evidence_even_in_a_doubled_table(kind):
    X, y = alike(kind)
    assert len(np.unique(np.column_stack([X, y]), axis=0)) < 0.6 * len(y)
    assert (originals(X, y) == np.arange(len(y))).all()
    assert len(set(originals(np.vstack([X, X]), np.append(y, y)))) == len(y)


@pytest.mark.parametrize("target", ["amount", "class"])
@pytest.mark.parametrize("repeated", ["all", "a tenth", "the rare class"])
def test_copies_are_traced_to_their_first_row(target, repeated):
    rng = np.random.default_rng(0)
    X, is_rare = rng.normal(size=(500, 4)).round(1), rng.random(500) < 0.1
    X[::7, 0] = np.nan
    y = is_rare + noise(500) * (target == "amount")
    pool = {"all": np.arange(500), "a tenth": np.arange(50), "the rare class": is_rare.nonzero()[0]}
    rows = np.append(np.arange(500), rng.choice(pool[repeated], 4 * len(pool[repeated])))
    found = originals(X[rows], y[rows])
    assert (found == rows).mean() > 0.97
    assert (rows[found] == rows).all()


def test_copies_are_no_evidence_for_a_curve_or_a_split():
    X, y = uniform(200, 6), noise(200)
    rows = np.tile(np.arange(200), 5)
    once, often = CALMRegressor().fit(X, y), CALMRegressor().fit(X.iloc[rows], y[rows])
    assert (often.predict(X) == once.predict(X)).all()


def test_copies_keep_their_weight():
    X, y = uniform(300, 2), noise(300)
    times = np.where(y > 1, 4, 1)
    rows = np.arange(300).repeat(times)
    copied, weighed = CALMRegressor().fit(X.iloc[rows], y[rows]), CALMRegressor().fit(X, y, times)
    assert (copied.predict(X) == weighed.predict(X)).all()
