"""What `train` makes of each column, before any fit."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from calmport import InputError
from calmport_cli.tables import Layout, kinds
from calmport_cli.tables.cells import Column
from calmport_cli.tables.dates import read_dates
from calmport_cli.tables.for_training import Roles, TrainingReader
from tests.cli.sample import as_csv, write

pytestmark = pytest.mark.usefixtures("model")
N = 60
DAYS = [datetime.datetime(2023, 12, 5) + datetime.timedelta(days=i, hours=i) for i in range(N)]


def cycle(*cells):
    return [cells[i % len(cells)] for i in range(N)]


def read(columns, **roles):
    columns = {"x": cycle("0.5", "1.5", "4"), "y": cycle("1", "2", "3", "4"), **columns}
    write("t.csv", as_csv(zip(*columns.values(), strict=True), list(columns)))
    return TrainingReader("t.csv", Layout(), Roles("y", **roles)).read()


def cells(series):
    return [None if pd.isna(value) else value for value in series]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["1", " 2.5 ", "NA", "None", "1,000"], [1, 2.5, None, None, 1000]),
        (["007", "012", "100"], ["007", "012", "100"]),
        (["007.50", "012.25"], [7.5, 12.25]),
        (["NA", "EU", "None", "", "N/A"], ["NA", "EU", "None", None, None]),
        (["true", "FALSE", "True", ""], [True, False, True, None]),
        (["36 months", "60 months"], ["36 months", "60 months"]),
        (["A", "B", "1"], ["A", "B", "1"]),
        (["Köln", "Köln", " Ko\u0308ln"], ["Köln"]),
    ],
    ids=str,
)
def test_cells(written, expected):
    assert cells(read({"c": cycle(*written)}).X["c"]) == cycle(*expected)


def test_long_columns_are_judged_by_a_sample_but_read_whole(monkeypatch):
    monkeypatch.setattr(kinds, "_SAMPLE_CELLS", 5)
    table = read({"rare": [*[""] * (N - 1), "7"], "b": [*cycle("true", "false")[1:], "maybe"]})
    assert cells(table.X["rare"])[-2:] == [None, 7]
    assert table.X["b"].cat.categories.tolist() == ["false", "maybe", "true"]


def test_one_padded_number_does_not_make_codes():
    assert read({"c": ["05", *cycle("5", "12", "300")[1:]]}).X["c"].tolist() == cycle(5, 12, 300)


@pytest.mark.parametrize(
    ("name", "written", "reason"),
    [
        ("c", [f"C-{i * 7919}" for i in range(N)], "identifier"),
        ("c", [f"{i * 7:05}" for i in range(N)], "identifier"),
        ("customerId", [str(i // 2 * 7919) for i in range(N)], "identifier"),
        ("c", [str(i) for i in range(N)], "counts the rows"),
        ("__index_level_0__", [str(i * i) for i in range(N)], "counts the rows"),
        ("c", [str(1000 + i * 7 % N) for i in range(N)], "counts the rows"),
        ("order_date", [f"{day:%Y%m%d}" for day in DAYS], "dates"),
    ],
    ids=lambda value: value[0],
)
def test_left_out_unless_asked_for(name, written, reason):
    table = read({name: written})
    assert list(table.X) == ["x"]
    assert reason in table.left_out[name]
    assert [column.name for column in table.dates] == [name] * (reason == "dates")
    assert list(read({name: written}, features=(name.upper(),)).X) == [name]
    assert read({name: written}, categorical=(name,)).X[name].dtype == "category"


def test_measurements_that_resemble_those_are_kept():
    columns = {"paid": [str(i * i) for i in range(N)], "days_to_date": cycle("3", "40")}
    assert not read(columns | {"shop_id": cycle("1", "2", "3")}).left_out


def test_empty_unnamed_and_dropped_columns():
    columns = {
        "": cycle("1", "5"),
        "e": cycle("", "NA"),
        "a,b": cycle("1", "oops"),
        "c": cycle("?"),
    }
    table = read(columns, drop=("a,b", "c"))
    assert table.left_out == {
        "a,b": "--drop names it",
        "c": "--drop names it",
        "column 3": "it has no name",
        "e": "it is empty",
    }


def test_stray_word_names_its_row_and_column():
    written = cycle("1", "2", "3")
    written[41] = "unknown"
    with pytest.raises(InputError, match="row 42, column 'c': 'unknown' is not a number"):
        read({"c": written, "y": cycle("", "1", "2")})
    assert cells(read({"c": written}, categorical=("c",)).X["c"]) == written


def test_amounts_with_units_do_not_become_levels():
    with pytest.raises(InputError, match=r"row 1, column 'c': '\$0.99' is a number with a unit"):
        read({"c": [f"${i % 40}.99" for i in range(N)]})


def test_categorical_numbers_match_by_value_and_codes_can_be_numbers():
    columns = {"c": cycle("1", "1.0", "2"), "h": cycle("08", "17")}
    table = read(columns, categorical=("c",), numeric=("h",))
    assert table.X["c"].cat.categories.tolist() == [1, 2]
    assert table.X["h"].tolist() == cycle(8, 17)


def test_levels_that_differ_by_case_need_a_choice():
    columns = {"c": cycle("Red", "red", "red", "blue")}
    with pytest.raises(InputError, match=r"differ only by case .*'red', 'Red'.*--level-case"):
        read(columns)
    assert cells(read(columns, level_case="merge").X["c"]) == cycle("red", "red", "red", "blue")
    assert cells(read(columns, level_case="keep").X["c"]) == columns["c"]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (["1", "", "NA", "2.5"], [1, 2.5]),
        (["yes", "NA", "no", ""], ["yes", "no"]),
        (["None", "Some", "", ""], ["None", "Some"]),
        ([*"abcd", "None", "NA", "", "?", "-", "."], [*"abcd", "None"]),
    ],
)
def test_rows_without_a_target_are_left_out(written, kept):
    table = read({"y": cycle(*written)})
    assert table.y.tolist() == kept * (N // len(written))
    assert (len(table.X), len(table.labelled)) == (N // 2, N)


@pytest.mark.parametrize(
    "classes", [["None", "Mild", "Severe"], ["1", "2", "3+"], ["01", "02", "10"]]
)
def test_a_categorical_target_has_a_class_for_every_spelling(classes):
    table = read({"y": cycle(*classes, "")}, categorical=("y",))
    assert table.y.tolist() == classes * (N // 4)


def test_special_columns_are_not_features():
    columns = {"g": cycle("a", "b"), "w": cycle("1", "2"), "e": cycle("0.5")}
    table = read(columns, group="G", weight="w", exposure="e")
    assert list(table.X) == ["x", "e"]
    assert (table.groups.tolist(), table.weights.tolist()) == (cycle(0, 1), cycle(1, 2))


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({}, {"drop": ("z",)}, "lacks column 'z'"),
        ({}, {"drop": ("x",)}, "no column is left"),
        ({}, {"drop": ("x",), "categorical": ("x",)}, "both dropped and used"),
        ({}, {"features": ("x,y",)}, "'y' cannot be the target"),
        ({}, {"weight": "y"}, "'y' cannot be the weight"),
        ({"x ": cycle("1", "2")}, {}, "'x' appears twice"),
        ({"y": cycle("")}, {}, "no row with a value of 'y'"),
        ({"y": cycle("1", "2", "inf")}, {}, "row 3, column 'y'"),
        ({"w": cycle("1", "-1")}, {"weight": "w"}, "row 2, column 'w'"),
        ({"g": cycle("a", "")}, {"group": "g"}, "row 2, column 'g'"),
    ],
)
def test_refusals(columns, roles, message):
    with pytest.raises(InputError, match=message):
        read(columns, **roles)


def test_parquet_gives_the_table_that_csv_gives():
    columns = {
        "x": cycle(0.5, None, 4.0),
        "y": cycle(1, 2, 3, 4),
        "on": cycle(True, False),
        "c": cycle("b", "a", None),
        "day": DAYS,
    }
    pq.write_table(pa.table(columns), "t.parquet")
    typed, text = TrainingReader("t.parquet", Layout(), Roles("y")).read(), read(columns)
    pd.testing.assert_frame_equal(typed.X, text.X)
    assert typed.left_out == text.left_out == {}


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%d %b %Y"],
)
def test_dates_are_put_in_order(spelling):
    order = np.random.default_rng(0).permutation(N)
    column = Column("day", pa.array([*(DAYS[i].strftime(spelling) for i in order), ""]))
    days = [*(pd.Timestamp(DAYS[i]).timestamp() // 86_400 for i in order), np.nan]
    np.testing.assert_array_equal(read_dates(column, None) // 86_400, days)


def test_day_and_month_that_could_be_swapped_need_a_choice():
    column = Column("day", pa.array(["01/02/2024", "02/01/2024"]))
    with pytest.raises(InputError, match="--day-first or --month-first"):
        read_dates(column, None)
    assert np.diff(read_dates(column, True)) == -30 * 86_400
    assert np.diff(read_dates(column, False)) == 30 * 86_400
