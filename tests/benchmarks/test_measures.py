import numpy as np
import pandas as pd
import pytest

from benchmarks import stability, truths
from benchmarks.datasets import Folder, Table
from benchmarks.measures import turns, turns_by_region

X = np.linspace(0, 1, 500)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (X, 0),
        (X + 0.004 * (-1) ** np.arange(500), 0),
        (np.sin(np.pi * X), 1),
        (np.cos(6 * np.pi * X), 5),
        ([0, -0.01, 1, 0.99], 0),
        ([0, 0, 1, 1, 0, 0, 1], 2),
    ],
)
def test_turns(curve, expected):
    assert turns(curve, 0.02) == turns(-np.array(curve), 0.02) == expected


def test_a_swing_is_judged_by_the_widest_region_and_an_unused_feature_is_not_counted():
    peak = np.array([0, 1, np.nan, 1, 0])
    assert turns_by_region([{"y": peak}, {"y": peak / 100}]) == [1, 0]
    assert turns_by_region([{"y": 0 * peak}]) == []


@pytest.mark.parametrize(("n_rows", "n_tested"), [(1095, 1095), (1100, 440), (3100, 620)])
def test_no_row_is_tested_twice_or_by_a_fit_that_saw_it(n_rows, n_tested, tmp_path):
    frame = pd.DataFrame({"region": "NA", "y": range(n_rows)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    folds = Folder(tmp_path, []).table("t").test_folds()
    assert all(sorted([*fold.y, *fold.y_test]) == list(range(n_rows)) for fold in folds)
    assert pd.concat([fold.y_test for fold in folds]).nunique() == n_tested
    assert folds[0].X.region.cat.categories.tolist() == ["NA"]


def test_distance_is_that_of_the_centred_curves():
    points = truths.POINTS
    off = truths.true_mean(truths.SMOOTH, points) + 5 + 3 * points.a - 4 * points.d
    assert truths.distance(truths.SMOOTH, off) == pytest.approx(5 * 0.96 / 12**0.5, rel=0.001)


def test_a_slope_that_moves_from_3_to_5_moves_by_half_its_mean():
    class Line:
        def __init__(self, slope):
            self.predict = lambda rows: slope * (rows.x + 10)

    table = Table("line", pd.DataFrame({"x": X}), pd.Series(X))
    curves = [stability.what_if_curves(Line(slope), table) for slope in (3, 5)]
    assert stability.movement(*curves) == pytest.approx(0.5)
