"""Cuts lie strictly between values, and a value that stands apart shares no bin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calmport_trainer import CALMRegressor
from calmport_trainer.data.binning import quantile_cuts
from tests.trainer.tables import noise, uniform


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.integers(2, 12))
def test_cuts_rise_and_leave_no_bin_empty(values, max_bins):
    cuts = quantile_cuts(np.sort(values), max_bins)
    assert len(cuts) < max_bins
    assert np.isfinite(cuts).all()
    assert (cuts[1:] > cuts[:-1]).all()
    assert np.bincount(cuts.searchsorted(values, "right"), minlength=len(cuts) + 1).all()


@given(st.integers(0, 10**6), st.integers(0, 3), st.sampled_from([8, 64, 1024]))
def test_no_cut_is_a_value_even_in_float32(seed, decimals, max_bins):
    values = np.sort(np.random.default_rng(seed).lognormal(1, 1, 3000).round(decimals))
    cuts = quantile_cuts(values, max_bins)
    assert not np.isin(cuts, values).any()
    assert (cuts.searchsorted(values) == cuts.searchsorted(values.astype(np.float32))).all()


@pytest.mark.parametrize(("code", "rows"), [(0.5, 600), (99, 3), (-np.inf, 1)])
def test_a_common_or_far_value_is_alone_in_its_bin(code, rows):
    values = np.sort(np.append(np.random.default_rng(0).random(5000), np.full(rows, code)))
    slots = quantile_cuts(values, 64).searchsorted(values, "right")
    assert set(values[slots == slots[values == code][0]]) == {code}


def test_float32_rows_score_as_float64_rows_do():
    X = uniform(3000, 3).round(2)
    calm = CALMRegressor().fit(X, X.x1 * np.sign(X.x2) + np.sin(3 * X.x3) + noise(3000, 0.1))
    assert (calm.predict(X.astype(np.float32)) == calm.predict(X)).all()
