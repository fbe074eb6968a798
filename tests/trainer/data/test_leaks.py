import numpy as np
import pandas as pd
import pytest

from calmport_trainer import CALMClassifier, CALMRegressor
from calmport_trainer.data.leaks import find_leaks

N = 1000
RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, N))
Y = np.exp(0.5 * X + 0.3 * NOISE)
BAD = X + NOISE > 2


def leaks(y, estimator=None, **columns):
    estimator = estimator or (CALMClassifier() if y.dtype == bool else CALMRegressor())
    found = find_leaks(estimator.read_sample(pd.DataFrame({"x": X, **columns}), y))
    return {leak.feature: leak.reason for leak in found}


@pytest.mark.parametrize(
    "column",
    [
        2 * Y,
        -np.log(Y),
        Y**5,
        Y.round(1),
        Y * (1 + 0.01 * RNG.normal(size=N)),
        np.where(RNG.random(N) < 0.3, np.nan, Y),
        pd.qcut(Y, 4, labels=list("cadb")).astype(str),
    ],
    ids=["twice", "minus log", "power", "rounded", "noisy", "with gaps", "bands"],
)
def test_a_transform_of_the_target_is_named(column):
    assert list(leaks(Y, c=column)) == ["c"]


def test_a_count_is_given_away_by_its_rate_its_cost_or_its_words():
    years = RNG.uniform(0.1, 10, N)
    y = RNG.poisson(years)
    rated = CALMRegressor(objective="poisson", exposure="years")
    assert "its rate" in leaks(y, rated, years=years, frequency=y / years)["frequency"]
    assert list(leaks(y, words=[f"{each} claims" for each in y])) == ["words"]
    rare = RNG.poisson(0.07, N)
    assert list(leaks(rare, cost=rare * RNG.lognormal(size=N))) == ["cost"]


def test_the_parts_of_a_total_are_named_together():
    casual, members = RNG.poisson(30, (2, N))
    assert leaks(casual + members, casual=casual, members=members) == {
        "casual": "gives it exactly, in a sum with 'members'"
    }


@pytest.mark.parametrize(
    "column",
    [
        ~BAD,
        np.where(BAD, "written off", RNG.choice(["current", "paid"], N)),
        np.where(BAD, 3, RNG.choice([1, 2, 4, 5], N)),
        BAD * RNG.lognormal(size=N),
        np.where(BAD, NOISE, np.nan),
        BAD ^ (np.arange(N) < 2),
    ],
    ids=["flag", "status", "code", "amount", "missing", "two slips"],
)
def test_a_column_that_tells_the_class_is_named(column):
    assert list(leaks(BAD, c=column)) == ["c"]


def test_strong_causes_and_identifiers_are_no_leaks():
    kind, shut = RNG.integers(0, 4, N), RNG.random(N) < 0.05
    others = {"name": np.arange(N).astype(str), "kind": kind.astype(str), "shut": shut}
    for y in (X + 0.12 * NOISE, 10 * kind + NOISE, np.where(shut, 0, Y), X + 0.3 * NOISE > 0, BAD):
        assert leaks(y, **others) == {}


def test_copies_of_rows_make_no_leak():
    copies = np.arange(N) % 40
    for y in (NOISE[copies], NOISE[copies] > 0):
        assert leaks(y, c=X[copies]) == {}
