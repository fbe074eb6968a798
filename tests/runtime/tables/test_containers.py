"""The same row gives the same result from every container and dtype."""

import copy
import datetime
import sqlite3
import warnings
from collections import namedtuple
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from calmport import InputError, Model, UnfamiliarValueWarning
from calmport.spec.additive import Additive, Curve, Term
from tests.random_models import SlowScorer, plain_feature, random_model, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")

# Short and long columns take different paths.
REPEATS = [0, 1, 700]
MODEL = random_model(4, adaptive=True)
NAMES = MODEL.feature_names
Record = namedtuple("Record", ["extra", *NAMES[::-1]])


def as_columns(rows):
    """Reversed, and with a column that the model does not know."""
    return {"extra": ["?"] * len(rows)} | {n: [row[n] for row in rows] for n in NAMES[::-1]}


def as_objects(rows):
    return np.array([list(row.values()) for row in rows], dtype=object).reshape(-1, len(NAMES))


def in_chunks(table):
    return pa.concat_tables([table[:3], table[3:3], table[3:]])


def from_sqlite(rows):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    query = "select " + ", ".join(f":{name} as {name}" for name in NAMES[::-1])
    fetched = [database.execute(query, row).fetchone() for row in rows]
    database.close()
    return fetched


CONTAINERS = {
    "rows": lambda rows: rows,
    "read-only rows": lambda rows: tuple(map(MappingProxyType, rows)),
    "named tuples": lambda rows: [Record(extra=0, **row) for row in rows],
    "series": lambda rows: (
        [pd.Series(row, dtype=object)[::-1] for row in rows[:4]] * (len(rows) // 4)
    ),
    "sqlite rows": from_sqlite,
    "lists": lambda rows: [list(row.values()) for row in rows],
    "columns": as_columns,
    "object array": as_objects,
    "structured array": lambda rows: pd.DataFrame(as_columns(rows)).to_records(),
    "pandas": lambda rows: pd.DataFrame(as_columns(rows), index=[7] * len(rows)),
    "pandas objects": lambda rows: pd.DataFrame(as_columns(rows), dtype=object),
    "pandas categories": lambda rows: pd.DataFrame(as_columns(rows), dtype="category"),
    "pandas on arrow": lambda rows: pa.table(as_columns(rows)).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "polars": lambda rows: pl.DataFrame(as_columns(rows)),
    "polars in chunks": lambda rows: pl.from_arrow(
        in_chunks(pa.table(as_columns(rows))), rechunk=False
    ),
    "arrow": lambda rows: in_chunks(pa.table(as_columns(rows))),
    "arrow batch": lambda rows: pa.record_batch(as_columns(rows)),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container(name):
    slow = SlowScorer(MODEL)
    rows = [*random_rows(MODEL, 3), dict.fromkeys(NAMES)]
    for times in REPEATS:
        X = CONTAINERS[name](rows * times)
        assert MODEL.predict(X).tolist() == [slow.score(row) for row in rows] * times
        assert MODEL.predict_interval(X).tolist() == [slow.interval(r, 0.1) for r in rows] * times
        assert MODEL.contributions(X).shape == (len(rows) * times, len(NAMES))


def slot_model(levels=None, cuts=(0.5, 1.0, 2.5)):
    """A model of one feature that predicts the number of the slot."""
    term = Term(np.array([] if levels else cuts), Curve(np.arange(len(levels or cuts) + 2.0)))
    return Model((plain_feature("x", levels),), Additive(0.0, (term,)))


def pandas_as(*dtypes):
    return {f"pandas {t}": lambda v, t=t: pd.Series(v, dtype=t) for t in dtypes}


def polars_as(*dtypes):
    return {f"polars {t}": lambda v, t=t: pl.Series(v).cast(t) for t in dtypes}


def arrow_as(*types):
    return {f"arrow {t}": lambda v, t=t: pa.chunked_array([pa.array(v).cast(t)]) for t in types}


def numpy_as(*dtypes):
    return {f"numpy {t}": lambda v, t=t: np.array(v, dtype=t) for t in dtypes}


def dictionaries(values):
    """Chunks that each have a dictionary of their own."""
    whole = pa.array(values)
    return pa.chunked_array([whole[:2].dictionary_encode(), whole[2:].dictionary_encode()])


def each(convert):
    return lambda values: [None if value is None else convert(value) for value in values]


ANY_KIND = {
    "list": list,
    "pandas NA": lambda v: [pd.NA if value is None else value for value in v],
    "pandas array": pd.array,
    "pandas index": lambda v: pd.Index(v, dtype=object),
    "pandas categorical": pd.Categorical,
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow dictionaries": dictionaries,
    **numpy_as(object),
    **pandas_as(object, "category"),
}
NUMBERS = {
    **ANY_KIND,
    "decimals": each(Decimal),
    "numpy scalars": each(np.float32),
    "masked": lambda v: np.ma.masked_invalid(np.array(v, dtype=float)),
    **numpy_as("f2", "f4", ">f8", np.longdouble),
    **pandas_as("float32", "Int8", "UInt64", "Float32", "int64[pyarrow]", "Sparse[float]"),
    **polars_as(pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(9, 2)),
    **arrow_as(pa.int8(), pa.uint64(), pa.float32(), pa.decimal128(25, 2)),
}
TEXTS = {
    **ANY_KIND,
    "numpy scalars": each(np.str_),
    **pandas_as("str", "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string())),
    **polars_as(pl.Categorical, pl.Enum(["unused", "c", " A", "b", "a"])),
    **arrow_as(pa.large_string(), pa.string_view()),
}
FLAGS = {**ANY_KIND, "numpy scalars": each(np.bool_), **pandas_as("boolean", "bool[pyarrow]")}
COMPLETE = numpy_as("i1", "u1", ">i4", "i8", "u8") | pandas_as("int32") | polars_as(pl.UInt8)


def check_slots(model, make, values, expected):
    for times in REPEATS[1:]:
        assert model.predict({"x": make(values * times)}).tolist() == expected * times
    if isinstance(cells := make(values), list | np.ndarray | pd.Series):
        assert [model.predict_one({"x": cell}) for cell in cells] == expected


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers(name):
    values = [3, 0, None, 1, 2]
    check_slots(slot_model(), NUMBERS[name], values, [3, 0, 4, 2, 2])
    check_slots(slot_model((2.0, 0.0, 1.0)), NUMBERS[name], values, [4, 1, 3, 2, 0])
    check_slots(slot_model(("2", "0", "1")), NUMBERS[name], values, [4, 1, 3, 2, 0])


@pytest.mark.parametrize("name", COMPLETE)
def test_integers(name):
    check_slots(slot_model(), COMPLETE[name], [127, 0, 1, 2], [3, 0, 2, 2])
    check_slots(slot_model(cuts=(-3.0, 1.5)), COMPLETE[name], [127, 0, 1, 2], [2, 1, 1, 2])
    check_slots(slot_model((2.0, 0.0)), COMPLETE[name], [127, 0, 1, 2], [3, 1, 3, 0])


@pytest.mark.parametrize("name", TEXTS)
def test_text(name):
    check_slots(slot_model(("a", "b")), TEXTS[name], ["b", None, "a", " A", "c"], [1, 2, 0, 0, 3])


@pytest.mark.parametrize("name", FLAGS)
def test_booleans(name):
    values = [True, None, False]
    check_slots(slot_model(), FLAGS[name], values, [2, 4, 0])
    check_slots(slot_model((0.0, 1.0)), FLAGS[name], values, [1, 2, 0])
    check_slots(slot_model(("False", "True")), FLAGS[name], values, [1, 2, 0])


@pytest.mark.parametrize("name", ANY_KIND)
def test_a_column_with_nothing_in_it(name):
    for levels in (None, ("a", "b", "c", "d"), (0.0, 1.0, 2.0, 3.0)):
        check_slots(slot_model(levels), ANY_KIND[name], [None] * 3, [4] * 3)


@pytest.mark.parametrize("make", [list, pl.Series, pa.array, pd.array])
def test_long_codes_keep_their_digits_beside_a_missing_value(make):
    model = slot_model((str(2**60), str(2**60 + 1)))
    check_slots(model, make, [2**60 + 1, None, 2**60], [1, 2, 0])


def test_true_and_one_differ_as_text():
    check_slots(slot_model(("1", "true")), list, [1, True, 1.0], [0, 1, 0])


def test_the_most_extreme_integers():
    values = [-(2**63), 2**63 - 1, -1]
    check_slots(slot_model(), np.array, values, [0, 3, 0])
    check_slots(slot_model(), lambda v: np.array(v, dtype="u8"), [2**64 - 1], [3])


def test_inputs_are_not_modified_or_aliased():
    rows = random_rows(MODEL, 600)
    for name in ("rows", "columns", "pandas", "pandas categories", "object array"):
        X = CONTAINERS[name](rows)
        before = copy.deepcopy(X)
        for score in (MODEL.predict, MODEL.contributions, MODEL.predict_interval, MODEL.regions):
            score(X)[:] = 0
        assert pd.DataFrame(X).equals(pd.DataFrame(before))
    for dtype in ("f8", "i8"):
        frozen = np.arange(600, dtype=dtype)[:, None]
        frozen.flags.writeable = False
        assert slot_model().predict(frozen)[:3].tolist() == [0, 2, 2]
        assert slot_model((1.0, 0.0)).predict(frozen)[:3].tolist() == [1, 0, 3]


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("times", REPEATS[1:])
def test_cells_of_the_wrong_kind_name_their_column(make, times):
    day = datetime.datetime(2024, 1, 1)
    wrong = [(None, "1.5"), ((0.0, 1.0), "1"), (None, day), (("a",), day), (("a",), b"a")]
    for levels, cell in wrong:
        with pytest.raises(InputError, match="column 'x'"):
            slot_model(levels).predict({"x": make([cell, cell] * times)})
        with pytest.raises(InputError, match="column 'x'"):
            slot_model(levels).predict_one({"x": cell})


ROW = random_rows(MODEL, 1)[0]
FRAME = pd.DataFrame([ROW])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.drop(columns="f2"), "lacks column 'f2'"),
        (FRAME[["f1", "f1", "f2", "f3", "f4"]], "lacks column 'f0'"),
        (FRAME[[*NAMES, "f3"]], "column 'f3' appears 2 times"),
        (pa.Table.from_pylist([ROW]).append_column("f3", [[1]]), "appears 2 times"),
        ([ROW, {"f0": 1}], "row 1 lacks column 'f1'"),
        ([ROW, None], "row 1 lacks column 'f0'"),
        (as_columns([ROW]) | {"f4": [1, 2]}, "column 'f4' has 2 rows, but 'f0' has 1"),
        (as_columns([ROW]) | {"f0": [10**400]}, "'f0' holds a number beyond float64"),
        (as_columns([ROW]) | {"f0": [1j]}, "column 'f0'"),
        (as_columns([ROW]) | {"f1": [["a"]]}, "column 'f1'"),
        (as_columns([ROW]) | {"f0": FRAME}, "column 'f0' must be a sequence"),
        (as_columns([ROW]) | {"f1": pl.DataFrame({"a": ["a"]})}, "column 'f1' must be a sequence"),
        (ROW, "use predict_one"),
        (np.zeros((2, 4)), "has 4 columns, but the model takes 5"),
        (np.zeros(5), "2-D array"),
        ([[1, 2], [3]], "2-D array"),
        (pl.DataFrame([ROW]).lazy(), "got LazyFrame"),
        (None, "got NoneType"),
    ],
)
def test_faulty_tables(X, message):
    with pytest.raises(InputError, match=message):
        MODEL.predict(X)


def test_a_repeated_column_that_is_not_used_does_no_harm():
    frame = FRAME.assign(note=1)[[*NAMES, "note", "note"]]
    assert MODEL.predict(frame).tolist() == [MODEL.predict_one(ROW)]


def test_unfamiliar_values_give_one_warning_at_the_callers_line():
    model = slot_model(("a", "b"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnfamiliarValueWarning)
        model.predict({"x": ["a", " B"]})
        model.predict(model.read({"x": ["c"]}))
        assert not caught
        model.predict({"x": ["a", "c", "d", None]})
    (warning,) = caught
    assert warning.filename == __file__
    assert "'x': 2 rows have a level not seen" in str(warning.message)
    assert "'x': 1 row has a missing value" in str(warning.message)
