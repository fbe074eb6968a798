"""Dates as files spell them, from `train` to the commands that score."""

import json

import numpy as np
import pandas as pd
import pytest

import calmport
from tests.cli.sample import invoke, records, refusal, succeed, write

pytestmark = pytest.mark.usefixtures("model")
TRAIN = ("train", "t.csv", "--target", "y", "-o", "new.json", "--no-calibration", "--no-date-check")
DAYS = pd.date_range("2023-12-05", periods=140)
Y = (5 * (DAYS.day_of_week == 6) + np.random.default_rng(0).normal(0, 0.1, len(DAYS))).round(2)
SPELLINGS = {
    "ISO": DAYS.strftime("%Y-%m-%d"),
    "zoned": (DAYS + pd.Timedelta(hours=9)).strftime("%Y-%m-%dT%H:%M:%S+09:00"),
    "day first": DAYS.strftime("%d.%m.%Y"),
    "month first": DAYS.strftime("%m/%d/%y %I:%M %p"),
    "words": DAYS.strftime("%b %d, %Y"),
    "milliseconds": DAYS.as_unit("ms").astype("int64"),
}


def save(cells):
    pd.DataFrame({"day": cells, "y": Y}).to_csv("t.csv", index=False)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_scoring_reads_dates_as_training_did(spelling):
    save(SPELLINGS[spelling])
    assert "dates from 2023-12-05 to 2024-04-22" in succeed(*TRAIN).stderr
    sunday = DAYS.get_loc("2024-01-07")  # by itself, it does not show which comes first
    pd.read_csv("t.csv", dtype=str)[sunday : sunday + 1].to_csv("one.csv", index=False)
    [scored] = records(succeed("score", "new.json", "one.csv", "--reasons", 1))
    assert float(scored["prediction"]) == pytest.approx(5, abs=0.1)
    assert (scored["reason_1"], scored["reason_1_value"]) == ("day (weekday)", "Sunday")
    ledger = json.loads(succeed("explain", "new.json", "one.csv", "--json").stdout)
    assert ledger["lines"][0]["value"] == "2024-01-07"
    assert (
        "2023-12-05 to 2024-01-01" in succeed("evaluate", "new.json", "t.csv", "--by", "day").stdout
    )
    model = calmport.load("new.json")
    assert model.predict_one({"day": DAYS[sunday]}) == float(scored["prediction"])


def test_an_impossible_date_names_its_row_and_column():
    save(SPELLINGS["day first"])
    succeed(*TRAIN, "--cuts", "day=2024-02-01")
    write("bad.csv", "day,y\n28.02.2023,1\n29.02.2023,2\n01.03.2023,3\n")
    for command in (("score", "new.json", "bad.csv"), ("train", "bad.csv", *TRAIN[2:])):
        assert "row 2, column 'day': '29.02.2023' is not a date" in refusal(*command)


def test_a_doubtful_order_is_asked_for():
    save(["1/2/2024", "2/1/2024"] * 70)
    assert "--day-first" in refusal(*TRAIN)
    assert "dates from 2024-01-02 to 2024-02-01" in succeed(*TRAIN, "--day-first").stderr


def test_a_number_stands_for_a_missing_date_in_scoring_as_in_training():
    save(SPELLINGS["ISO"].where(np.arange(len(DAYS)) % 10 > 0, "-999"))
    assert "14 missing" in succeed(*TRAIN, "--missing", "-999").stderr
    model = calmport.load("new.json")
    scored = records(succeed("score", "new.json", "t.csv"))
    assert float(scored[0]["prediction"]) == model.predict_one({"day": None})
    assert model.predict(pd.read_csv("t.csv"))[0] == model.predict_one({"day": -999})
    succeed("export", "new.json", "-o", "dated.py")
    succeed("verify", "new.json", "dated.py")


def test_cuts_are_dates_for_a_date_and_for_nothing_else():
    pd.DataFrame({"day": DAYS, "x": np.arange(len(DAYS)) % 9, "y": Y}).to_csv("t.csv", index=False)
    assert "must be dates, such as 2024-01-31, not 2024" in refusal(*TRAIN, "--cuts", "day=2024")
    assert "finite numbers, not ['2024-02-01']" in refusal(*TRAIN, "--cuts", "x=2024-02-01")
    assert "2024-02-30" in invoke(*TRAIN, "--cuts", "day=2024-02-30").stderr
    succeed(*TRAIN, "--cuts", "day=2024-02-01")
    assert "cuts={'day': ['2024-02-01']}" in succeed("show", "new.json").stdout


def test_audit_names_the_dates_that_it_leaves_out():
    save(SPELLINGS["ISO"])
    succeed(*TRAIN)
    assert "come round again: day." in succeed("audit", "new.json").stdout
