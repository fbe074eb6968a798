"""What is particular to the Python scorer, beyond its numbers."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from calmport_templates import export
from calmport_templates.toolchains import run
from tests.random_models import random_model
from tests.templates.parity.cases import FIRST, ORDINARY, edge_model
from tests.templates.parity.tools import prove


def test_python_takes_values_of_any_type(tmp_path):
    [path] = export(edge_model(), "python", tmp_path / "model.py")
    scorer = runpy.run_path(str(path))
    for flag in (1, 1.0, True, np.True_, np.int8(1), np.float32(1), Decimal(1)):
        assert scorer["predict"]({**ORDINARY, "flag": flag, "one": flag}) == 211112
    for missing in (None, np.nan, pd.NA):
        with pytest.warns(scorer["UnfamiliarValueWarning"], match="missing"):
            assert scorer["predict"]({**ORDINARY, "one": missing, "letter": missing}) == 131113
    with pytest.warns(scorer["UnfamiliarValueWarning"], match="'letter' .* unseen"):
        assert scorer["predict"](pd.Series({**ORDINARY, "letter": 7})) == 141111
    with pytest.raises(ValueError, match="lacks 'one'"):
        scorer["predict"]({})


def test_a_name_cannot_set_the_python_files_encoding(tmp_path):
    prove(replace(FIRST, training=replace(FIRST.training, target="coding: no")), "python", tmp_path)


def test_python_as_a_filter(tmp_path):
    model, row = random_model(1, n_features=2), {"f0": 1, "f1": "年"}
    [path] = export(model, "python", tmp_path / "model.py")
    lines = f"\ufeff{json.dumps(row, ensure_ascii=False)}\r\n\r\n".encode()
    ledger = model.ledger(row, 0.001)
    summary = {"prediction": ledger.prediction, "lower": None, "upper": None, "unseen": ["f1"]}
    summary["unfamiliar"] = [line.feature for line in ledger.lines if line.unfamiliar]
    command = [sys.executable, "-I", "-S", path, "--alpha", "0.001"]
    assert json.loads(run(command, lines)) == summary
    assert json.loads(run([*command, "--ledger"], lines)) == ledger.to_dict()
    failed = subprocess.run(command, input=lines + b'{"f0": 1}', capture_output=True, check=False)
    assert (failed.returncode, failed.stderr.strip()) == (1, b"line 3: the row lacks 'f1'")
