"""The real toolchains, and proving a scorer with them."""

import os
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from calmport_templates import export, verify
from calmport_templates.scorers.lowering import lower
from calmport_templates.scorers.origin import ScorerFile
from calmport_templates.scorers.trial import Case, Trial
from calmport_templates.targets import find_target
from calmport_templates.targets.sql.dialects import DIALECTS
from calmport_templates.toolchains import MissingToolchainError

FILES = {"python": "model.py", "javascript": "model.mjs", "c": "model.c", "java": "Model.java"}
LANGUAGES = list(FILES)
# Spark takes seconds to start and to plan, so its own tests give it fewer cases.
ENGINES = ["duckdb", "postgres", "sqlite"]
SCORERS = LANGUAGES + ENGINES

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = [*STRICT, "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover"]


@contextmanager
def needing_tools():
    """Skips a test whose toolchain is not installed, unless CALMPORT_REQUIRE_TOOLS is 1."""
    try:
        yield
    except MissingToolchainError as error:
        if os.environ.get("CALMPORT_REQUIRE_TOOLS") == "1":
            raise
        pytest.skip(str(error))


def exported(model, scorer, folder, **options):
    if scorer in DIALECTS:
        options = {"dialect": scorer, "ledger": True, **options}
        return export(model, "sql", folder / "model.sql", **options)[0]
    return export(model, scorer, folder / FILES[scorer], **options)[0]


def edited(path, change):
    before = path.read_bytes().decode()
    path.write_bytes(change(before).encode())
    assert path.read_bytes().decode() != before
    return path


def answers(model, scorer, rows, alphas=None):
    """What a scorer says, with no help from the runtime."""
    name, options = ("sql", {"dialect": scorer}) if scorer in DIALECTS else (scorer, {})
    target = find_target(name)
    cases = list(map(Case, rows, alphas or [0.1] * len(rows), strict=True))
    with TemporaryDirectory() as folder, needing_tools():
        file = ScorerFile(export(model, name, Path(folder, "0"), **options)[0])
        origin = replace(target.find_origin(file), options=target.defaults | options)
        trial = Trial(lower(model), origin, file, cases, {"c_flags": SANITIZED}, Path(folder))
        return target.runner.run(trial)


def prove(model, scorer, folder, rows=(), c_flags=SANITIZED, **options):
    with needing_tools():
        verdict = verify(model, exported(model, scorer, folder, **options), rows, c_flags=c_flags)
    assert verdict.ok, str(verdict)
