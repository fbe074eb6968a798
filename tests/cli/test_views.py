import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from calmport.views import text
from calmport_cli.group import calmport
from tests.random_models import random_model
from tests.shop import ROW, shop

TABLE = "hour,day,temp,sales\n3,work,,60\n8,rest,25,80\n" + "15,work,5,110\n" * 30


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop().save("model.json")
    (tmp_path / "rows.csv").write_text(TABLE)


def run(line):
    return CliRunner().invoke(calmport, line.split(), catch_exceptions=False)


def test_show_prints_the_card_as_text_or_json():
    assert run("show model.json").stdout == text.model_card(shop()) + "\n"
    card = json.loads(run("show model.json --json").stdout)
    assert [each["name"] for each in card["features"]] == ["hour", "day", "temp"]
    assert (card["standing"]["covered"], card["content_hash"]) == (0.8, shop().content_hash)


def test_explain_prints_the_ledger_of_the_row_asked_for():
    assert run("explain model.json rows.csv --row 2").stdout == f"{shop().ledger(ROW)}\n"
    printed = run("explain model.json rows.csv --row 2 --alpha 0.2 --json").stdout
    assert json.loads(printed) == shop().ledger(ROW, 0.2).to_dict()
    assert "(missing)" in run("explain model.json rows.csv").stdout


def test_explain_gives_what_widens_an_adaptive_interval(tmp_path):
    model = random_model(1, adaptive=True, n_features=2)
    model.save("model.json")
    (tmp_path / "rows.csv").write_text("f0,f1\n1.5,spring\n")
    found = json.loads(run("explain model.json rows.csv --json").stdout)["scale_contributions"]
    expected = model.scale_contributions([{"f0": 1.5, "f1": "spring"}])[0]
    assert found == {"f0": expected[0], "f1": expected[1]}


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("show model.json --feature hour --theme dark --plot out.PNG", b"\x89PNG"),
        ("show model.json --importance --plot out.svg", b"<?xml"),
        ("explain model.json rows.csv --plot out.pdf", b"%PDF"),
        ("report model.json --data rows.csv -o out.html", b"<!doctype html>"),
    ],
)
def test_plots_and_reports_are_written(tmp_path, line, start):
    assert run(line).exit_code == 0
    assert (tmp_path / line.split()[-1]).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("show model.json --plot out.bmp", ".png, .svg or .pdf"),
        ("show model.json --feature hour", "--plot"),
        ("show model.json --feature hours --plot kept.png", "no feature 'hours'"),
        ("explain model.json rows.csv --row 99 --plot kept.png", "row 99"),
        ("report model.json -o model.json", "also an input"),
        ("report rows.csv -o kept.png", "JSON"),
    ],
)
def test_a_fault_is_named_and_files_are_left_as_they_were(tmp_path, line, words):
    (tmp_path / "kept.png").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(line)
    assert result.exit_code != 0
    assert words in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_show_survives_an_ascii_terminal_and_loads_no_heavy_library():
    random_model(1, names=["年齢", "é"]).save("model.json")
    command = [sys.executable, "-X", "importtime", "-m", "calmport_cli", "show", "model.json"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert b"\\u5e74\\u9f62" in done.stdout
    assert b"matplotlib" not in done.stderr
