"""Finding and running the compilers and interpreters on the user's machine."""

import importlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from typing import Any


class ToolchainError(OSError):
    """A compiler, interpreter or database failed. The message holds what it said."""


class MissingToolchainError(ToolchainError):
    """A compiler, interpreter or database is not installed."""


def find(purpose: str, *programs: str) -> str:
    """The path of the first of `programs` that is installed."""
    for program in programs:
        if path := shutil.which(program):
            return path
    raise MissingToolchainError(f"{purpose}, but {' or '.join(programs)} is not on the PATH")


def library(purpose: str, module: str, package: str | None = None) -> Any:
    """An optional Python module."""
    try:
        return importlib.import_module(module)
    except ImportError:
        install = package or module.partition(".")[0]
        raise MissingToolchainError(f"{purpose}; run: pip install {install}") from None


def run(command: Sequence[Any], stdin: bytes = b"", **settings: Any) -> bytes:
    """A program's standard output."""
    result = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, check=False, **settings
    )
    if result.returncode != 0:
        lines = (result.stderr or result.stdout).decode(errors="replace").strip().splitlines()
        said = "".join(f"\n  {line:.200}" for line in lines[:20])
        program = os.path.basename(command[0])
        raise ToolchainError(f"{program} failed with exit status {result.returncode}{said}")
    return bytes(result.stdout)
