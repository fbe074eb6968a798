"""Which columns have ordered levels, and which hold whole numbers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from calmport_trainer import CALMRegressor
from calmport_trainer.data.schema import Schema
from calmport_trainer.data.table import read_table

SIZES = ["small", "unused", "medium", "large"]
ROWS = ["large", None, "small", "medium"]


def read(column, **schema):
    return read_table({"x": column}, Schema(**schema))


def in_pandas(rows, order, ordered=True):
    return pd.Series(pd.Categorical(rows, order, ordered=ordered))


def in_arrow(rows, order, ordered=True):
    return pa.chunked_array([pa.array(in_pandas(rows, order, ordered))])


def in_polars(rows, order):
    return pl.Series(rows, dtype=pl.Enum(order))


def arrow_in_pandas(rows, order):
    return pd.Series(pd.arrays.ArrowExtensionArray(in_arrow(rows, order)))


@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.parametrize("build", [in_pandas, in_arrow, in_polars, arrow_in_pandas])
def test_ordered_levels_keep_their_order(build, copies):
    batch = read(build(ROWS * copies, SIZES))
    assert batch.features[0].ordered
    assert batch.features[0].levels == tuple(SIZES)
    assert batch.columns[0][:4].tolist() == [3, 4, 0, 2]


@pytest.mark.parametrize("build", [in_pandas, in_arrow])
def test_numbers_keep_their_order_only_if_it_is_declared(build):
    batch = read(build([1, 2, 3], [3, 1, 2]))
    assert (batch.features[0].levels, batch.columns[0].tolist()) == ((3, 1, 2), [1, 2, 0])
    (unordered,) = read(build([1, 2, 3], [3, 1, 2], ordered=False)).features
    assert (unordered.levels, unordered.ordered) == ((1, 2, 3), False)


@pytest.mark.parametrize(
    ("column", "types", "ordered"),
    [
        (np.array([True, False]), None, True),
        (np.array([3, 1]), ["ordinal"], True),
        (np.array([3, 1]), ["nominal"], False),
        (np.array([3, 1]), None, False),
        (ROWS, None, False),
        (pl.Series(ROWS, dtype=pl.Categorical), None, False),
        (in_pandas(ROWS, SIZES, ordered=False), None, False),
        (in_pandas(ROWS, SIZES, ordered=False), ["ordinal"], True),
        (in_pandas(ROWS, SIZES), ["nominal"], False),
    ],
)
def test_what_is_ordered(column, types, ordered):
    assert read(column, feature_types=types).features[0].ordered is ordered


@pytest.mark.parametrize(
    ("values", "whole"),
    [([1, -2], True), ([1.0, np.nan, np.inf], True), ([1.0, 2.5], False), ([np.nan], False)],
)
def test_what_is_whole(values, whole):
    assert read(np.array(values)).features[0].whole is whole


@pytest.mark.parametrize("fitter", ["smooth", "ebm"])
def test_a_listed_level_with_no_rows_keeps_its_place_on_a_monotone_curve(fitter):
    rng, order = np.random.default_rng(0), list("GFEDCBA")
    codes = rng.choice([1, 2, 3, 5], 600)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, order, ordered=True)})
    calm = CALMRegressor(monotone={"grade": "increasing"}, curve_fitter=fitter)
    found = calm.fit(X, codes + rng.normal(0, 0.3, 600)).predict({"grade": order})
    assert (np.diff(found) >= 0).all()
    assert found == pytest.approx([1, 1, 2, 3, 4, 5, 5], abs=0.15 if fitter == "smooth" else 1.1)
