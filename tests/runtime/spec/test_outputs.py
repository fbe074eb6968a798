"""Each kind of output, and the result columns that it names."""

import numpy as np
import pytest

from calmport import InputError
from calmport.scoring.results import ledger_columns, prediction_columns
from calmport.spec.model import output_for
from tests.random_models import SlowScorer, random_model, random_rows

PARTS = ["baseline", "contribution_f0", "contribution_f1"]


@pytest.mark.parametrize(
    ("settings", "results", "ledger"),
    [
        ({"folds": 0}, ["prediction"], PARTS),
        ({"aggregate": "mean"}, ["prediction", "lower", "upper"], [*PARTS, "adjustment"]),
        ({"link": "log", "exposure": "t"}, ["prediction", "lower", "upper"], [*PARTS, "score"]),
        ({"link": "logit", "folds": 0}, ["prediction", "probability_yes"], [*PARTS, "score"]),
        (
            {"link": "logit", "aggregate": "median"},
            ["prediction", "probability_yes", "set"],
            [*PARTS, "adjustment", "score"],
        ),
    ],
)
def test_result_columns(settings, results, ledger):
    model = random_model(1, n_features=2, **settings)
    rows = random_rows(model, 30)
    columns = prediction_columns(model, model.read(rows))
    parts = ledger_columns(model, model.read(rows))
    assert list(columns) == model.result_names == results
    assert list(parts) == model.ledger_names == ledger
    scores = list(map(SlowScorer(model).score, rows))
    assert parts.pop("score", columns["prediction"]).tolist() == scores
    assert sum(parts.values()) == pytest.approx(scores, abs=1e-14)


@pytest.mark.parametrize(
    ("arguments", "mean"),
    [(["identity"], np.log(3)), (["log"], 3), (["logit", ("no", "yes")], 0.75)],
)
def test_the_inverse_link(arguments, mean):
    assert output_for(*arguments).mean(np.log([3.0])) == pytest.approx([mean])


@pytest.mark.parametrize(
    "arguments", [["logit"], ["log", (0, 1)], ["identity", None, "t"], ["logit", (0, 1), "t"]]
)
def test_parts_that_do_not_go_with_the_link_are_refused(arguments):
    with pytest.raises(InputError, match="link"):
        output_for(*arguments)
