import json
from pathlib import Path

import numpy as np
import pytest

import calmport
from tests.cli.sample import as_csv, refusal, succeed, write

pytestmark = pytest.mark.filterwarnings("ignore::calmport.UnfamiliarValueWarning")


@pytest.mark.parametrize(
    ("labels", "options"),
    [(["low", "mid", "high"], []), ([10, 20, 30], ["--task", "classification"])],
)
def test_from_a_table_to_reasons_and_a_report(labels, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(0, 3, 300).round(2), rng.normal(0, 0.3, 300)
    y = [labels[each] for each in np.digitize(x + noise, [1, 2])]
    write("data.csv", as_csv(list(zip(x.tolist(), y, strict=True)), ["x", "y"]))
    succeed("train", "data.csv", "--target", "y", "-o", "m.json", "--folds", "2", *options)
    model, asked = calmport.load("m.json"), ["--for-class", str(labels[2])]
    assert model.classes == tuple(sorted(labels))

    succeed("score", "m.json", "data.csv", "--reasons", "1", "--ledger", *asked, "-o", "out.jsonl")
    for line, value in zip(Path("out.jsonl").read_text().splitlines(), x, strict=True):
        found, ledger = json.loads(line), model.ledger({"x": value}, for_class=labels[2])
        assert (found["prediction"], found["score"]) == (ledger.prediction, ledger.score)
        assert (found["explained_class"], found["rival_class"]) == (labels[2], ledger.rival_class)
        assert found["reason_1_lead"] == next((each.lead for each in ledger.reasons(1)), None)

    explained = json.loads(succeed("explain", "m.json", "data.csv", "--json", *asked).stdout)
    assert explained == model.ledger({"x": x[0]}, for_class=labels[2]).to_dict()
    evaluated = json.loads(succeed("evaluate", "m.json", "data.csv", "--json").stdout)
    assert evaluated["overall"]["accuracy"] == np.mean(model.predict({"x": x}) == y) > 0.75
    assert evaluated["on_training_rows"]
    [finding] = json.loads(succeed("audit", "m.json", "--json", *asked).stdout)["findings"]
    assert finding["for_class"] == labels[2]
    succeed("report", "m.json", "--data", "data.csv", "-o", "report.html")
    assert "by fifth of the confidence" in Path("report.html").read_text()
    assert "no class 'x'" in refusal("explain", "m.json", "data.csv", "--for-class", "x")
