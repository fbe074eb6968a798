import itertools
import math
import re

import numpy as np
import pytest

from calmport import InputError
from calmport.spec.additive import walk
from calmport_templates import ToolchainError, verify
from calmport_templates.verification.comparison import Near, mismatches
from calmport_templates.verification.probes import probing_rows
from tests.random_models import POINTS, WHEN, random_model, with_offset
from tests.templates.parity.cases import SHAPES
from tests.templates.parity.tools import SCORERS, edited, exported, needing_tools

MODEL = random_model(2, n_features=3, residuals=60)


@pytest.mark.parametrize("scorer", SCORERS)
def test_one_wrong_bit_in_one_score_is_found(scorer, tmp_path):
    score = float(MODEL.full.terms[0].curves[-1].scores[1])
    spell = repr
    if scorer == "sqlite":

        def spell(value):
            return str(value.as_integer_ratio()[0])

    wrong = spell(math.nextafter(score, 9)) if spell is repr else str(int(spell(score)) + 1)
    path = edited(exported(MODEL, scorer, tmp_path), lambda text: text.replace(spell(score), wrong))
    with needing_tools():
        verdict = verify(MODEL, path)
    assert not verdict
    assert re.search(r"of \d+ rows differ\n.*expected .*, got .*\n  row: ", str(verdict))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("value >= threshold", "value > threshold"),
        ("bisect_right(cuts, value)", "bisect_right(cuts, math.nextafter(value, math.inf))"),
        ("int(Fraction(str(alpha)) * (n + 1))", "int(alpha * (n + 1))"),
        ('text.strip(" ")', "text.strip()"),
        ("cell = row[column.name]", "cell = row.setdefault(column.name)"),
    ],
)
def test_a_slip_in_the_logic_is_found(right, wrong, tmp_path):
    path = edited(exported(MODEL, "python", tmp_path), lambda text: text.replace(right, wrong))
    assert not verify(MODEL, path).ok


@pytest.mark.parametrize("seed", range(4))
def test_probes_reach_every_score_that_any_row_can(seed):
    model = random_model(seed, folds=0, n_features=3, depth=3)
    numbers = [-np.inf, *POINTS, None]
    grid = itertools.product(numbers, [*model.features[1].levels, "new", None], numbers)
    everything, probes = model.read(list(grid)), model.read(probing_rows(model))
    assert set(model.contributions(probes).flat) == set(model.contributions(everything).flat)
    for column, term in zip(probes.columns, model.full.terms, strict=True):
        near = {np.nextafter(cut, side) for cut in term.cuts for side in (-np.inf, cut, np.inf)}
        assert near <= set(column)
    for term in model.full.terms:
        for path, _ in walk(term.root):
            assert all(c.threshold in (None, *probes.columns[c.feature]) for c, _ in path)


def test_only_what_went_through_exp_has_slack():
    assert not list(mismatches([Near(1.0, 1e-15)], [1.0000000000000002]))
    assert list(mismatches([Near(1.0, 1e-15)], [1.00000000001])) == [("[0]", 1.0, 1.00000000001)]
    assert list(mismatches({"a": 1.0}, {"a": 1.0000000000000002}))
    assert list(mismatches({"a": 1.0}, {}))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_file_alone(shape):
    assert verify(SHAPES[shape]()).ok


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda text: text.replace("Model: ", "Model: 0"), InputError, "exported from model 0"),
        (lambda text: text.replace("# Export", "#"), InputError, "not a calmport scorer"),
        (lambda text: text.replace('"python"', '"cobol"'), InputError, "damaged"),
        (lambda text: text[:-900], ToolchainError, "SyntaxError"),
        (lambda text: text + "print('hello')", ToolchainError, "printed something"),
        (lambda text: text + "raise SystemExit", ToolchainError, "gave 0 answers"),
    ],
)
def test_a_file_that_cannot_be_compared(change, error, message, tmp_path):
    with pytest.raises(error, match=message):
        verify(MODEL, edited(exported(MODEL, "python", tmp_path), change))


@pytest.mark.parametrize("scorer", ["python", "duckdb", "sqlite"])
def test_windows_line_ends_change_nothing(scorer, tmp_path):
    model = random_model(2, n_features=2, words=["a\nb", "c"])
    path = edited(exported(model, scorer, tmp_path), lambda text: text.replace("\n", "\r\n"))
    with needing_tools():
        assert verify(model, path).ok


def test_the_file_of_a_model_with_a_date_and_an_offset():
    assert verify(with_offset(random_model(0, "log", n_features=1, date=WHEN))).ok
