"""The real toolchains, and proving a scorer with them."""

import os
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from calmport_templates import export, verify
from calmport_templates.scorers.lowering import lower
from calmport_templates.scorers.origin import ScorerFile
from calmport_templates.scorers.trial import Case, Trial
from calmport_templates.targets import all_targets, find_target
from calmport_templates.targets.sql.dialects import DIALECTS
from calmport_templates.toolchains import MissingToolchainError


def _variants():
    """Each target, or each choice that it requires, such as a dialect, with the options for it."""
    for name, target in all_targets().items():
        required = [option for option in target.options if option.is_required]
        for choices in product(*(option.choices for option in required)):
            options = {option.name: each for option, each in zip(required, choices, strict=True)}
            yield "-".join(choices) or name, (name, options)


VARIANTS = dict(_variants())
# Spark takes seconds to start and to plan, so its own tests give it fewer cases.
SCORERS = [scorer for scorer in VARIANTS if scorer != "spark"]
LANGUAGES = [scorer for scorer in SCORERS if find_target(VARIANTS[scorer][0]).runner.table is None]
ENGINES = [scorer for scorer in SCORERS if scorer in DIALECTS]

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
    """With a ledger, where that is optional."""
    name, required = VARIANTS[scorer]
    target = find_target(name)
    ledger = {"ledger": True} if "ledger" in target.defaults else {}
    path = folder / "".join(["Model", *target.suffixes[:1]])
    export(model, name, path, **required | ledger | options)
    return path


def edited(path, change):
    before = path.read_bytes().decode()
    path.write_bytes(change(before).encode())
    assert path.read_bytes().decode() != before
    return path


def answers(model, scorer, rows, alphas=None):
    """What a scorer says, with no help from the runtime."""
    name, options = VARIANTS[scorer]
    target = find_target(name)
    cases = list(map(Case, rows, alphas or [0.1] * len(rows), strict=True))
    with TemporaryDirectory() as folder, needing_tools():
        file = ScorerFile(Path(folder, "0"))  # a name that no option's default is taken from
        export(model, name, file.path, **options)
        origin = replace(target.find_origin(file), options=target.defaults | options)
        trial = Trial(lower(model), origin, file, cases, {"c_flags": SANITIZED}, Path(folder))
        return target.runner.run(trial)


def prove(model, scorer, folder, rows=(), c_flags=SANITIZED, **options):
    with needing_tools():
        verdict = verify(model, exported(model, scorer, folder, **options), rows, c_flags=c_flags)
    assert verdict.ok, str(verdict)
