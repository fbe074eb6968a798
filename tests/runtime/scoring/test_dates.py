"""Dates in every container, against Python's calendar."""

import json
from dataclasses import replace
from datetime import date, datetime
from importlib.resources import files

import jsonschema
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import calmport
from calmport import InputError, ModelFileError, UnfamiliarValueWarning
from tests.calendars import IMPOSSIBLE, MOMENTS, ZONED, calendar_model, digits
from tests.random_models import WHEN, random_model, with_input, with_offset

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")
MODEL = calmport.loads(calendar_model().to_json())
TIMES = [*map(datetime.fromisoformat, MOMENTS), None]
CONTAINERS = {
    "text": lambda: {"when": [*MOMENTS, None]},
    "objects": lambda: [{"when": each} for each in TIMES],
    "numpy": lambda: np.array(TIMES, "datetime64[ms]")[:, None],
    "seconds": lambda: {"when": pd.Series(TIMES).sub(datetime(1970, 1, 1)).dt.total_seconds()},
    "pandas": lambda: pd.DataFrame({"when": TIMES}),
    "pandas on Arrow": lambda: pd.DataFrame({"when": TIMES}, dtype="timestamp[us][pyarrow]"),
    "category": lambda: pd.DataFrame({"when": TIMES}, dtype="category"),
    "polars": lambda: pl.DataFrame({"when": TIMES}),
    "arrow": lambda: pa.table({"when": TIMES}),
}


def test_every_day_of_four_centuries():
    days = np.arange("1800-01-01", "2200-01-01", dtype="datetime64[D]")
    assert MODEL.predict({"when": days}).tolist() == [digits(str(each)) for each in days]


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container):
    assert MODEL.predict(CONTAINERS[container]()).tolist() == [*map(digits, MOMENTS), -5]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_zoned_times_are_read_in_utc_and_days_as_midnights(convert):
    zoned = pd.DataFrame({"when": pd.to_datetime(ZONED, utc=True).tz_convert("Asia/Tokyo")})
    assert MODEL.predict(convert(zoned)).tolist() == list(map(digits, ZONED))
    days = pd.DataFrame({"when": [date(1968, 2, 29), None]})
    assert MODEL.predict(convert(days)).tolist() == [digits("1968-02-29"), -5]


@pytest.mark.parametrize("kind", [str, datetime.fromisoformat, pd.Timestamp])
def test_one_row(kind):
    texts = [*MOMENTS, *ZONED]
    assert [MODEL.predict_one({"when": kind(x)}) for x in texts] == list(map(digits, texts))


@pytest.mark.parametrize("cell", [*IMPOSSIBLE, 1e12, np.inf, True])
def test_an_impossible_date_names_its_column(cell):
    for score in (MODEL.predict_one, lambda row: MODEL.predict(pd.DataFrame([row]))):
        with pytest.raises(InputError, match=r"column 'when' holds .* which is not a date"):
            score({"when": cell})


def test_a_code_matches_by_its_time():
    coded = [with_input(each, missing_values=("9999-12-31", "never")) for each in MODEL.features]
    model, cells = (
        replace(MODEL, features=coded),
        [date(9999, 12, 31), "never", np.datetime64("NaT", "s")],
    )
    assert model.predict({"when": cells}).tolist() == [-5, -5, -5]


def test_a_ledger_speaks_in_dates_and_marks_a_later_one():
    row = {"when": "2024-12-25T09:30+01:00"}
    ledger = MODEL.ledger(row)
    assert [x.value for x in ledger.lines] == [
        "2024-12-25T08:30:00",
        "December",
        360,
        "Wednesday",
        8,
    ]
    assert [line.unfamiliar for line in ledger.lines] == [True, False, False, False, False]
    assert "2024-12-25 08:30 (after training)" in str(ledger)
    assert "25 Dec" in str(ledger)
    with pytest.warns(UnfamiliarValueWarning, match="'when': 1 row has a date past the last one"):
        MODEL.predict([row])


def test_the_file_follows_the_schema():
    schema = json.loads(files("calmport.format").joinpath("model.schema.json").read_bytes())
    model = with_offset(random_model(0, date=replace(WHEN, epoch_unit="ms", day_first=False)))
    jsonschema.validate(json.loads(model.to_json()), schema)
    assert calmport.loads(model.to_json()).inputs == model.inputs


def test_a_part_needs_its_trend_first():
    full = replace(MODEL.full, terms=MODEL.full.terms[::-1])
    with pytest.raises(ModelFileError, match=r"features\[0\]: must come after"):
        replace(MODEL, features=MODEL.features[::-1], full=full).to_json()


@pytest.mark.parametrize("seed", range(4))
def test_the_audits_evidence_is_real_rows(seed):
    model = random_model(seed, folds=0, n_features=3, date=WHEN, depth=3)
    findings = list(calmport.audit(model))
    assert [each.feature for each in findings] == ["f0", "f2"]
    for pair in filter(None, (side for each in findings for side in (each.rise, each.fall))):
        assert tuple(map(model.predict_one, pair.rows)) == pair.predictions
