import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from calmport_trainer import CALMClassifier, CALMRegressor
from calmport_trainer.teacher.yardsticks import yardstick_means

N = 4000
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 10))).add_prefix("x").assign(kind=RNG.choice(["a", "b"], N))
TRUTH = X.x0 * np.where(X.kind == "a", 1, -1) + X.x1
HELD_OUT = np.arange(N) >= 3000


def boosted(estimator, table, y, groups=None):
    sample = estimator.read_sample(table, y)
    means = yardstick_means(sample[~HELD_OUT], sample.batch[HELD_OUT], groups)
    return means["booster"], means["constant"]


@pytest.mark.parametrize("copies", [1, 3])
def test_on_noise_the_booster_stops_near_the_constant(copies):
    rows = np.where(HELD_OUT, np.arange(N), np.arange(N) // copies)
    y = (np.random.default_rng(1).random(N) < 0.05)[rows]
    booster, constant = boosted(CALMClassifier(), X.iloc[rows], y, rows[~HELD_OUT])
    assert constant == pytest.approx(y[~HELD_OUT].mean())
    assert log_loss(y[HELD_OUT], booster) < 1.03 * log_loss(y[HELD_OUT], constant)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (0, 1e-9), (1e12, 1), (0, 1e40)])
def test_the_booster_learns_a_target_of_any_size(shift, unit):
    booster, _ = boosted(CALMRegressor(), X.assign(x1=X.x1 + 1e9), shift + unit * TRUTH)
    assert np.std((booster - shift) / unit - TRUTH[HELD_OUT]) < 0.3 * TRUTH.std()


@pytest.mark.parametrize("objective", ["poisson", "tweedie", "gamma"])
def test_both_follow_the_exposure(objective):
    years = 100 ** np.random.default_rng(2).random(N)
    mean = np.exp(0.5 * TRUTH) * years
    y = mean * np.random.default_rng(3).gamma(20, 1 / 20, N)
    estimator = CALMRegressor(objective=objective, exposure="years")
    booster, constant = boosted(estimator, X.assign(years=years), y)
    assert np.median(abs(booster / mean[HELD_OUT] - 1)) < 0.15
    assert constant / years[HELD_OUT] == pytest.approx((y / years).mean(), rel=0.1)
