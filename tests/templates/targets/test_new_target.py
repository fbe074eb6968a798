"""A language is one folder. These tests add one to a copy of the package, and edit nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import calmport_templates
from tests.random_models import plain_feature, random_model
from tests.templates.parity.cases import by_hand, curve, term

# Unlike any real target, it writes a folder of binary files, with its origin in an archive.
ABACUS = """
import io

import numpy as np

from calmport_templates.scorers.origin import parse_origin
from calmport_templates.scorers.result_table import ResultTable
from calmport_templates.scorers.target import ExportTarget, Limit, Option, Runner


def emit(plan, origin, output):
    [term] = plan.full.terms
    tables = io.BytesIO()
    scores = plan.full.baseline + np.array(term.curves[0])
    np.savez_compressed(tables, cuts=term.cuts, scores=scores, origin=str(origin))
    return {
        f"{output}/tables/beads.npz": tables.getvalue(),
        f"{output}/frame": origin.options["frame_wood"].encode(),
    }


def find_origin(scorer):
    archive = scorer.path / "tables" / "beads.npz"
    return parse_origin(str(np.load(archive)["origin"])) if archive.exists() else None


def run(trial):
    tables = np.load(trial.scorer.path / "tables" / "beads.npz")
    values = np.array([value for row, _ in trial.cases for value in row.values()], float)
    slots = np.append(tables["cuts"], np.nan).searchsorted(values, side="right")
    scores = tables["scores"][slots] + trial.settings["tilt"]
    return [{"prediction": score, "unseen": None} for score in scores.tolist()]


TARGET = ExportTarget(
    title="Abacus",
    suffixes=(".abacus",),
    emit=emit,
    find_origin=find_origin,
    runner=Runner(run, lambda origin: ResultTable(), settings={"tilt": 0.0}),
    can=(),
    options=[Option("frame_wood", "what it is made of.", default="oak", choices=("oak", "ash"))],
    limits=[Limit(1, "feature", lambda plan: len(plan.features), "it has one rod")],
)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("abacus")
    package = shutil.copytree(
        Path(calmport_templates.__file__).parent, folder / "calmport_templates"
    )
    (package / "targets" / "abacus").mkdir()
    (package / "targets" / "abacus" / "__init__.py").write_text(ABACUS)
    rod = term([1, 2], curve(1, 2, 3, 4))
    by_hand([plain_feature("x")], [rod], 0.5).save(folder / "model.json")
    by_hand([plain_feature("x"), plain_feature("y")], [rod, rod]).save(folder / "wide.json")
    random_model(0, n_features=1).save(folder / "calibrated.json")

    def run(*arguments):
        # The copy is found first, as it is in the working folder.
        environment = os.environ | {"PYTHONSAFEPATH": ""}
        command = [sys.executable, *arguments]
        result = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True
        )
        return result.returncode, " ".join((result.stdout + result.stderr).split())

    return run


def test_through_the_api(python):
    program = """if True:
        import calmport
        from calmport_templates import export, verify
        model = calmport.load("model.json")
        files = export(model, "abacus", "api", frame_wood="ash")
        print(*(file.as_posix() for file in files), files[1].read_text())
        print(verify(model, "api").ok, verify(model, "api", tilt=1e-15).ok)
    """
    assert python("-c", program) == (0, "api/tables/beads.npz api/frame ash True False")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("--help", 0, "--to [abacus|c|java|"),
        ("--help", 0, "--frame-wood [oak|ash] Abacus: what it is made of. [default: oak]"),
        ("model.json --frame-wood ash -o a.py", 2, "--frame-wood does not apply to python"),
        ("model.json --to abacus", 1, "several files"),
        ("wide.json -o a.abacus", 1, "at most 1 feature; this model has 2"),
        ("calibrated.json -o a.abacus", 1, "this model has intervals"),
    ],
)
def test_the_command_knows_what_it_declares(line, status, words, python):
    result = python("-m", "calmport_cli", "export", *line.split())
    assert result[0] == status
    assert words in result[1]


def test_through_the_commands(python):
    assert python("-m", "calmport_cli", "export", "model.json", "-o", "m.abacus")[0] == 0
    status, printed = python("-m", "calmport_cli", "verify", "model.json", "m.abacus")
    assert status == 0
    assert "abacus: no difference in 200 rows" in printed
