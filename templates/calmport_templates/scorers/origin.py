"""What a scorer records about its export, so that `verify` needs nothing but the scorer."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from calmport import InputError, __version__
from calmport_templates.scorers import literals

FIRST_RELEASE = "first"  # its scorers have no Release line

_RECORD = re.compile(
    r"^(?P<comment>\S+ |)Model: (?P<model>\w+)\r?\n"
    r"(?P=comment)Export: (?P<export>\{.*\})\r?$"
    r"(?:\n(?P=comment)Release: (?P<release>\S+))?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Origin:
    content_hash: str
    target: str
    options: Mapping[str, Any]
    release: str

    @property
    def is_current(self) -> bool:
        """Whether the scorer is of this release, and so words its rules as the runtime does."""
        return self.release == __version__

    @property
    def marks_values(self) -> bool:
        """Whether the scorer's ledger says which values are unfamiliar."""
        return self.release != FIRST_RELEASE

    def __str__(self) -> str:
        """Three lines of ASCII, for a comment or for the metadata of a binary file."""
        chosen = {
            name: value
            for name, value in self.options.items()
            if value is not None and value is not False
        }
        export = literals.ascii_json({"target": self.target, **chosen})
        return f"Model: {self.content_hash}\nExport: {export}\nRelease: {self.release}"


def parse_origin(text: str) -> Origin | None:
    """The origin that stands somewhere in `text`, bare or in line comments."""
    record = _RECORD.search(text)
    if record is None:
        return None
    try:
        options = json.loads(record["export"])
        target = str(options.pop("target"))
    except ValueError, KeyError:
        raise InputError("the scorer's Export line is damaged") from None
    return Origin(record["model"], target, options, record["release"] or FIRST_RELEASE)


@dataclass(frozen=True)
class ScorerFile:
    """An exported file or folder. A file is read only once, as it may be a pipe."""

    path: Path

    @cached_property
    def content(self) -> bytes:
        return self.path.read_bytes()

    @cached_property
    def text(self) -> str:
        return self.content.decode(errors="replace")


def read_header(scorer: ScorerFile) -> Origin | None:
    """The origin of a source file."""
    return None if scorer.path.is_dir() else parse_origin(scorer.text)
