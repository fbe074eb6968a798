"""The real toolchains, and proving a scorer with them."""

import os
from contextlib import contextmanager

import pytest

from calmport_templates import export, verify
from calmport_templates.scorers.dialects import DIALECTS
from calmport_templates.toolchains import MissingToolchainError

FILES = {"python": "model.py", "javascript": "model.mjs", "c": "model.c", "java": "Model.java"}
LANGUAGES = list(FILES)
# Spark takes seconds to start and to plan, so test_spark.py gives it fewer cases.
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


def prove(model, scorer, folder, rows=(), c_flags=SANITIZED, **options):
    with needing_tools():
        verdict = verify(model, exported(model, scorer, folder, **options), rows, c_flags=c_flags)
    assert verdict.ok, str(verdict)
