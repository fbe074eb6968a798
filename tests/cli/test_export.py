from pathlib import Path

import pytest
from click.testing import CliRunner

from calmport_cli.group import calmport
from calmport_templates import generate
from tests.random_models import random_model

MODEL = random_model(1, n_features=2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")


def invoke(line):
    return CliRunner().invoke(calmport, line.split(), catch_exceptions=False)


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("--to python -o a.py", ["a.py"]),
        ("--to JavaScript -o a.mjs", ["a.d.mts", "a.mjs"]),
        ("-o a.js", ["a.d.ts", "a.js"]),
        ("--to c --name price -o a.c", ["a.c", "a.h"]),
        ("--to java --package com.shop -o Price.java", ["Price.java"]),
        ("--dialect sqlite --ledger --alpha 0.2 --keep id --name v -o a.sql", ["a.sql"]),
    ],
)
def test_export_writes_its_files(arguments, written):
    result = invoke(f"export model.json {arguments}")
    assert (result.exit_code, result.stdout) == (0, "")
    assert files() == sorted([*written, "model.json"])


def test_kept_columns_may_have_commas_between_them():
    query = generate(MODEL, "sql", dialect="sqlite", keep=["id", "day", "f0"])
    result = invoke("export model.json --to sql --dialect sqlite --keep id,day --keep f0")
    assert result.stdout == query


def test_export_to_standard_output():
    assert invoke("export model.json --to c").stdout == generate(MODEL, "c")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--to"),
        ("--to sql -o a.sql", "--dialect"),
        ("--to c -o a.py", "is a name for python"),
        ("--alpha 0.2 -o a.py", "--alpha does not apply to python"),
        ("--to python -o model.json", "also an input"),
        ("--to c -o a.h", "a.c"),
        ("--name Price -o Other.java", "Price.java"),
        ("-o my-model.java", "cannot be the name of a Java class"),
        ("-o nowhere/a.c", "No such file"),
    ],
)
def test_a_refused_export_writes_nothing(arguments, message):
    result = invoke(f"export model.json {arguments}")
    assert result.exit_code != 0
    assert message in result.stderr
    assert files() == ["model.json"]


def test_a_header_that_cannot_be_written_leaves_the_old_source():
    Path("a.c").write_text("earlier")
    Path("a.h").mkdir()
    assert invoke("export model.json -o a.c").exit_code == 1
    assert Path("a.c").read_text() == "earlier"


def test_verify_says_what_it_found():
    invoke("export model.json -o a.py")
    Path("rows.csv").write_text("F1;f0\nspring;1,5\nnew;\n")
    plain, extra = (invoke(f"verify model.json a.py {more}") for more in ("", "--data rows.csv"))
    assert (plain.exit_code, extra.exit_code) == (0, 0)
    assert int(extra.stdout.split()[-2]) == int(plain.stdout.split()[-2]) + 2
    assert "the model file: no difference" in invoke("verify model.json").stdout

    Path("a.py").write_text(Path("a.py").read_text().replace(repr(MODEL.baseline), "0.0"))
    wrong = invoke("verify model.json a.py")
    assert wrong.exit_code == 1
    assert "rows differ" in wrong.stdout


def test_verify_names_a_missing_toolchain(monkeypatch):
    invoke("export model.json -o a.mjs")
    monkeypatch.setenv("PATH", "")
    result = invoke("verify model.json a.mjs")
    assert result.exit_code == 1
    assert "needs Node.js" in result.stderr
