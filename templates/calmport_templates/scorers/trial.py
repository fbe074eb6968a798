"""One run of a scorer: all that a target's runner is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.origin import Origin, ScorerFile

type Row = dict[str, Any]


class Case(NamedTuple):
    row: Row
    alpha: float | None


@dataclass(frozen=True)
class Trial:
    plan: Plan
    origin: Origin
    scorer: ScorerFile
    cases: Sequence[Case]
    settings: Mapping[str, Any]  # the runner's own
    folder: Path  # for scratch files

    def write(self, name: str, content: bytes) -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name
