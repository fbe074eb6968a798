"""Whole numbers that float64 cannot tell apart, through `train`, `score` and `evaluate`."""

import numpy as np
import pandas as pd
import pytest

import calmport
from tests.cli.sample import records, refusal, succeed

STEPS = np.arange(200) % 4
TRAIN = ["--no-calibration", "-o", "model.json"]


@pytest.fixture(params=["csv", "parquet", "jsonl"])
def save(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(**columns):
        table, name = pd.DataFrame(columns), f"data.{request.param}"
        if request.param == "jsonl":
            table.to_json(name, orient="records", lines=True)
        else:
            getattr(table, f"to_{request.param}")(name, index=False)
        return name

    return save


@pytest.mark.parametrize("options", [[], ["--categorical", "code"]])
def test_each_is_a_level_of_its_own(save, options):
    data = save(code=10**17 + STEPS, y=STEPS)
    succeed("train", data, "--target", "y", *TRAIN, *options)
    scored = records(succeed("score", "model.json", data))
    assert [float(row["prediction"]) for row in scored] == pytest.approx(STEPS, abs=0.01)


@pytest.mark.parametrize("gap", [1, 10**16])
def test_class_labels_keep_every_digit(save, gap):
    labels = 10**17 + 1 + gap * (STEPS % 2)
    data = save(step=STEPS, y=labels)
    succeed("train", data, "--target", "y", "--positive", labels[0], *TRAIN)
    scored = records(succeed("score", "model.json", data))
    assert [int(row["prediction"]) for row in scored] == labels.tolist()
    succeed("evaluate", "model.json", data)


def test_three_labels_are_not_taken_for_two(save):
    data = save(step=STEPS, y=np.array([10**17, 10**17 + 1, 2 * 10**17])[STEPS % 3])
    succeed("train", data, "--target", "y", *TRAIN)
    assert len(calmport.load("model.json").classes) == 3
    data = save(step=STEPS, y=np.array([10**17, 10**17 + 1, 2 * 10**17, 3 * 10**17])[STEPS])
    assert "may merge" in refusal(
        "train", data, "--target", "y", "--task", "classification", *TRAIN
    )


def test_evaluate_keeps_such_groups_apart(save):
    data = save(step=STEPS, y=STEPS, shop=10**17 + STEPS)
    succeed("train", data, "--target", "y", "--drop", "shop", *TRAIN)
    printed = succeed("evaluate", "model.json", data, "--by", "shop").stdout
    assert all(str(10**17 + step) in printed for step in range(4))
