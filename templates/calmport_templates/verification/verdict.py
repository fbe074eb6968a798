"""What `verify` found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from calmport_templates.scorers.trial import Row


@dataclass(frozen=True)
class Difference:
    row: Row
    alpha: float | None
    place: str  # in the answer, such as "ledger.lines[2].contribution"
    expected: Any
    actual: Any

    def __str__(self) -> str:
        at = "" if self.alpha is None else f" at alpha {self.alpha}"
        return (
            f"{self.place or 'the answer'}{at}: "
            f"expected {self.expected!r:.200}, got {self.actual!r:.200}\n  row: {self.row!r:.1000}"
        )


@dataclass(frozen=True)
class Verdict:
    subject: str  # a target, or "the model file"
    rows: int
    differences: list[Difference]  # the first one in each row that has any
    notes: Sequence[str] = ()  # on a scorer of another release, and its known faults

    @property
    def ok(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            count = f"{self.subject}: no difference in {self.rows:,} rows"
        else:
            count = f"{self.subject}: {len(self.differences):,} of {self.rows:,} rows differ"
        return "\n".join([count, *map(str, self.differences[:5]), *self.notes])
