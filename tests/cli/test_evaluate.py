"""The commands `evaluate` and `audit`."""

import json
from dataclasses import replace

import numpy as np
import pytest

import calmport
from calmport.spec.classification import TwoClasses
from tests.cli.sample import NAMES, RECORDS, ROWS, as_csv, refusal, sample_model, succeed, write

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")
EVALUATE = ("evaluate", "model.json", "data.csv")


def label(**columns):
    rows = [[*row, *extra] for row, *extra in zip(ROWS, *columns.values(), strict=True)]
    write("data.csv", as_csv(rows, [*NAMES, *columns]))


def test_figures_leave_out_rows_without_a_target(model):
    y = [1.0, -2.0, 0.5, 9.0, 0.0, 3.0]
    label(Y=[*y, "n/a"], w=[1, 2, 3, 1, 2, 3, ""])
    result = succeed(*EVALUATE, "--json", "--alpha", 0.3, "--weight", "w")
    overall = json.loads(result.stdout)["overall"]
    lower, upper = model.predict_interval(RECORDS[:6], 0.3).T
    squares = (model.predict(RECORDS[:6]) - y) ** 2
    assert overall["rows"] == 6
    assert overall["error"] == pytest.approx(np.average(squares, weights=[1, 2, 3] * 2) ** 0.5)
    assert overall["coverage"] == pytest.approx(np.mean((lower <= y) & (y <= upper)))
    assert "Left out 1 row without a value of 'y'" in result.stderr


def test_by_any_column(model):
    y, shop, size = [1.0] * 7, ["007", "07", "007", "", "007", "07", "07"], [1.0, 2.0] * 3 + [2.0]
    label(truth=y, shop=shop, size=size)
    arguments = (*EVALUATE, "--target", "truth", "--by", "shop,size", "--by", "city")
    by = {"shop": [s or None for s in shop], "size": size, "city": [row[1] for row in ROWS]}
    expected = calmport.evaluate(model, RECORDS, y, by=by)
    assert json.loads(succeed(*arguments, "--json").stdout) == expected.to_dict()
    assert succeed(*arguments).stdout.strip() == str(expected)


@pytest.mark.parametrize(
    ("classes", "cells"),
    [
        (("no", "yes"), ["NO", " yes"]),
        (("None", "Some"), ["None", "Some"]),
        ((0, 1), ["0.0", "TRUE"]),
        ((False, True), ["False", "1"]),
        ((7, -1), ["7", "-1"]),
    ],
)
def test_class_labels_as_files_spell_them(model, classes, cells):
    model = replace(sample_model(link="logit"), output=TwoClasses(classes))
    model.save("model.json")
    label(y=[*cells * 3, ""])
    expected = calmport.evaluate(model, RECORDS[:6], classes * 3)
    assert json.loads(succeed(*EVALUATE, "--json").stdout) == expected.to_dict()
    label(y=[*cells * 3, "5"])
    assert "row 7, column 'y': '5' is not one of the model's classes" in refusal(*EVALUATE)


def test_needs_a_target(model):
    assert "lacks column 'y'" in refusal(*EVALUATE)
    label(y=[""] * 7)
    assert "no row with a value of 'y'" in refusal(*EVALUATE)


def test_audit(model):
    audit = calmport.audit(model)
    assert json.loads(succeed("audit", "model.json", "--json").stdout) == audit.to_dict()
    assert succeed("audit", "model.json").stdout.strip() == str(audit)
