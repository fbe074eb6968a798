import datetime
import gzip
import json
import math
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from calmport.spec.calibration import Fold
from calmport_cli.tables import decoding
from tests.cli.sample import (
    NAMES,
    RECORDS,
    ROWS,
    as_csv,
    records,
    refusal,
    sample_model,
    succeed,
    write,
)
from tests.random_models import HOSTILE, SlowScorer, random_model, random_rows, with_input
from tests.shop import GUEST, hotel

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")
WORDS = ("a", "spring", "007", "NA")
SCORE = ("score", "model.json", "data.csv")


def save(model, rows):
    model.save("model.json")
    write("data.csv", as_csv([row.values() for row in rows], list(rows[0]), lineterminator="\r\n"))


def json_lines(*arguments):
    lines = succeed(*arguments, "--output-format", "jsonl").stdout_bytes.splitlines()
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


@pytest.mark.parametrize(
    "shape",
    [{}, {"adaptive": True}, {"aggregate": "median"}, {"link": "log", "exposure": "years"}],
    ids=str,
)
def test_equals_the_slow_scorer_to_the_last_bit(model, monkeypatch, shape):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 1024)
    model = random_model(5, words=WORDS, **shape)
    save(model, rows := random_rows(model, 80))
    slow = SlowScorer(model)
    scored = records(succeed(*SCORE, "--alpha", 0.2))
    assert list(scored[0]) == ["prediction", "lower", "upper"]
    for row, found in zip(rows, scored, strict=True):
        expected = np.exp(slow.score(row)) * row["years"] if model.exposure else slow.score(row)
        assert [*map(float, found.values())] == [expected, *slow.interval(row, 0.2)]


def test_classifier_names_its_class_and_gives_sets(model):
    model = random_model(2, "logit", residuals=40, words=WORDS)
    save(model, rows := random_rows(model, 60))
    slow = SlowScorer(model)
    scored = records(succeed(*SCORE, "--alpha", 0.4))
    assert list(scored[0]) == ["prediction", "probability_yes", "set"]
    assert len({found["set"] for found in scored}) > 1
    for row, found in zip(rows, scored, strict=True):
        score = slow.score(row)
        assert found["prediction"] == ("yes" if score > 0 else "no")
        assert float(found["probability_yes"]) == pytest.approx(1 / (1 + math.exp(-score)))
        assert found["set"] == "|".join(np.array(["no", "yes"])[slow.plausible(row, 0.4)])


@pytest.mark.parametrize("shape", [{}, {"aggregate": "mean"}, {"link": "logit"}], ids=str)
def test_ledger_columns_are_each_rows_ledger(model, shape):
    model = sample_model(**shape)
    model.save("model.json")
    for row, found in zip(RECORDS, json_lines(*SCORE, "--ledger"), strict=True):
        ledger = model.ledger(row)
        assert found["baseline"] == ledger.baseline
        assert [found[f"contribution_{n}"] for n in NAMES] == [x.contribution for x in ledger.lines]
        assert found.get("adjustment") == ledger.adjustment
        assert found.get("score", found["prediction"]) == ledger.score


@pytest.mark.usefixtures("model")
def test_reasons_are_real_and_truly_worded():
    hotel().save("model.json")
    write("guests.jsonl", "".join(json.dumps(GUEST | {"hr": hr}) + "\n" for hr in (7, 6.7)))
    usual, odd = json_lines("score", "model.json", "guests.jsonl", "--reasons", 3)
    assert [usual[f"reason_{rank}"] for rank in (1, 2, 3)] == ["room", "hr", None]
    assert (usual["reason_1_rule"], odd["reason_1_rule"]) == ("7 <= hr <= 9", "6.5 <= hr < 9.5")


@pytest.mark.parametrize("direction", ["up", "down"])
def test_reasons_are_each_rows_reasons(model, direction):
    scored = json_lines(*SCORE, "--reasons", 4, "--direction", direction)
    for row, found in zip(RECORDS, scored, strict=True):
        lines = model.ledger(row).reasons(4, direction)
        for rank, line in enumerate(lines, 1):
            value = found[f"reason_{rank}_value"]
            assert (float(value) if isinstance(line.value, float) else value) == line.value
            assert found[f"reason_{rank}"] == line.feature
            assert found[f"reason_{rank}_rule"] == line.rule
            assert found[f"reason_{rank}_contribution"] == line.contribution
        assert all(found[f"reason_{rank}"] is None for rank in range(len(lines) + 1, 5))


def test_output_formats_hold_the_same_numbers(model):
    expected = [{k: float(v) for k, v in row.items()} for row in records(succeed(*SCORE))]
    for name in ("o.parquet", "o.jsonl", "o.csv.gz", "o.tsv"):
        assert succeed(*SCORE, "-o", name).stdout == ""
    assert pq.read_table("o.parquet").to_pylist() == expected
    assert [*map(json.loads, Path("o.jsonl").read_text().splitlines())] == expected
    text = succeed(*SCORE).stdout
    assert gzip.decompress(Path("o.csv.gz").read_bytes()).decode() == text
    assert Path("o.tsv").read_text() == text.replace(",", "\t")


def test_too_few_residuals_give_infinite_bounds_in_valid_files(model):
    fold = Fold(model.calibration.folds[0].model, (np.arange(1.0, 5.0),))
    replace(model, calibration=replace(model.calibration, folds=(fold, fold))).save("model.json")
    assert {(row["lower"], row["upper"]) for row in records(succeed(*SCORE))} == {("-inf", "inf")}
    assert {(row["lower"], row["upper"]) for row in json_lines(*SCORE)} == {(None, None)}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_native_writes_the_same_bytes(model, monkeypatch, tmp_path):
    monkeypatch.setenv("CALMPORT_CACHE", str(tmp_path / "cache"))
    options = ("--ledger", "--reasons", 2)
    assert succeed(*SCORE, *options, "--native").stdout == succeed(*SCORE, *options).stdout
    assert any((tmp_path / "cache").iterdir())


def test_last_row_of_totals_is_scored_and_pointed_out(model):
    write("data.csv", as_csv([*ROWS, [1e6, "Total", 1e4, None, None]]))
    result = succeed(*SCORE)
    assert len(records(result)) == len(ROWS) + 1
    assert "seems to hold totals" in result.stderr


def test_wide_table(model, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 2**15)
    model = random_model(1, n_features=1100, folds=0, words=WORDS)
    save(model, rows := random_rows(model, 20))
    assert [row["prediction"] for row in json_lines(*SCORE)] == model.predict(rows).tolist()


def test_bare_model_has_no_bounds(model):
    sample_model(folds=0).save("model.json")
    assert list(records(succeed(*SCORE))[0]) == ["prediction"]
    assert "--alpha needs" in refusal(*SCORE, "--alpha", 0.2)


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_header_alone_gives_a_header_alone(model, link):
    sample_model(link=link).save("model.json")
    options = ("--ledger", "--reasons", 1, "--keep", "city")
    header = succeed(*SCORE, *options).stdout.splitlines(keepends=True)[0]
    write("data.csv", as_csv([]))
    assert succeed(*SCORE, *options).stdout == header
    assert json_lines(*SCORE, *options) == []
    succeed(*SCORE, *options, "-o", "o.parquet")
    assert pq.read_table("o.parquet").num_rows == 0


def test_kept_text_cannot_run_as_a_formula(model):
    risky = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t=1"]
    safe = ["-5", "+1.5e3", "-1.234,5", "007", "x;=1", 'a"b', "a\nb", "", " padded "]
    write("data.csv", as_csv([[note, *ROWS[0]] for note in risky + safe], ["=note", *NAMES]))
    result = succeed(*SCORE, "--keep", "=note")
    assert [row["'=note"] for row in records(result)] == ["'" + note for note in risky] + safe
    assert '"x;=1"' in result.stdout
    assert "before 7 cells" in result.stderr
    assert [row["=note"] for row in json_lines(*SCORE, "--keep", "=note")] == risky + safe
    succeed(*SCORE, "--keep", "=note", "-o", "o.parquet")
    assert pq.read_table("o.parquet")["=note"].to_pylist() == risky + safe


def test_kept_parquet_columns_keep_their_types(model):
    extra = {"id": 2**62 + 1, "day": datetime.date(2024, 1, 31), "tags": ["a"], "ok": True}
    pq.write_table(pa.Table.from_pylist([RECORDS[0] | extra]), "a.parquet")
    arguments = ("score", "model.json", "a.parquet", "--keep", "id,day", "--keep", "tags,ok")
    succeed(*arguments, "-o", "o.parquet")
    assert extra.items() <= pq.read_table("o.parquet").to_pylist()[0].items()
    assert list(json_lines(*arguments)[0].values())[:4] == [2**62 + 1, "2024-01-31", ["a"], True]
    row = records(succeed(*arguments))[0]
    assert list(row.values())[:4] == [str(2**62 + 1), "2024-01-31", '["a"]', "true"]


def test_hostile_names_stay_distinct_and_stay_text(model):
    model = random_model(1, names=HOSTILE, words=tuple(HOSTILE))
    save(model, rows := random_rows(model, 20))
    result = succeed(*SCORE, "--ledger", "--reasons", 3, "--keep", "prediction")
    scored = records(result)
    assert [float(row["prediction"]) for row in scored] == model.predict(rows).tolist()
    assert list(scored[0])[:2] == ["input_prediction", "prediction"]
    assert {f"contribution_{name}" for name in HOSTILE} <= set(scored[0])
    assert not any(cell.startswith("=") for row in scored for cell in row.values())


def test_one_column_keeps_its_missing_rows(model):
    model = random_model(1, n_features=1)
    save(model, rows := [{"f0": 1.0}, {"f0": None}, {"f0": 2.0}])
    assert [row["prediction"] for row in json_lines(*SCORE)] == model.predict(rows).tolist()


def test_unfamiliar_values_are_counted_over_all_blocks(model, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 128)
    features = tuple(with_input(feature, had_missing=False) for feature in model.features)
    replace(model, features=features).save("model.json")
    write("data.csv", as_csv([[1.0, "Oslo", None, 0.0, 1.0], ROWS[0]] * 30))
    unseen, missing = sorted(succeed(*SCORE).stderr.splitlines())
    assert unseen.startswith("'city': 30 rows have a level not seen")
    assert missing.startswith("'count': 30 rows have a missing value")


def test_bad_exposure_names_its_row(model):
    sample_model(link="log", exposure="years").save("model.json")
    write("data.csv", as_csv([[*ROWS[0], 1.0], [*ROWS[0], None]], [*NAMES, "years"]))
    assert "row 2, column 'years': an empty cell" in refusal(*SCORE)


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o.jsonl.gz"])
def test_late_bad_row_leaves_the_earlier_output(model, monkeypatch, name):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 512)
    write("data.csv", as_csv([*ROWS * 20, ["oops", *ROWS[0][1:]]]))
    write(name, "earlier")
    assert "row 141, column 'unit price'" in refusal(*SCORE, "-o", name)
    assert Path(name).read_text() == "earlier"
    assert sorted(os.listdir()) == ["data.csv", "model.json", name]


@pytest.mark.parametrize("output", ["data.csv", "./model.json", "link.csv"])
def test_output_that_is_an_input_is_refused(model, output):
    os.link("data.csv", "link.csv")
    before = Path(output).read_bytes()
    assert "is also an input" in refusal(*SCORE, "-o", output)
    assert Path(output).read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--keep", "id"], "lacks column 'id'"),
        (["--direction", "up"], "needs --reasons"),
        (["--alpha", "1"], "--alpha"),
        (["--alpha", "nan"], "alpha"),
        (["-o", "o.xlsx"], "cannot write xlsx"),
        (["-o", "absent/o.csv"], "absent/o.csv: "),
        (["--sheet", "a"], "--sheet is for workbooks"),
        (["--encoding", "base64"], "not a known text encoding"),
        (["--delimiter", "ab"], "one ASCII character"),
    ],
)
def test_bad_options(model, options, message):
    assert message in refusal(*SCORE, *options)


def test_edited_model_is_refused(model):
    write("model.json", model.to_json()[:-20])
    assert "JSON" in refusal(*SCORE)
