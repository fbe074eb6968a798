"""Proving that a scorer equals the runtime, by running both on rows derived from the model."""

from collections.abc import Iterable, Mapping
from itertools import batched, chain
from pathlib import Path
from typing import Any

from calmport import Model
from calmport.atomic import PathLike
from calmport.scoring.ledger import read_cell
from calmport.spec.dates import PER_SECOND
from calmport.spec.features import Feature
from calmport.spec.inputs import Input
from calmport_templates.scorers.origin import ScorerFile
from calmport_templates.scorers.trial import Row
from calmport_templates.verification.file_check import FileCheck
from calmport_templates.verification.probes import probing_rows
from calmport_templates.verification.scorer_check import ScorerCheck
from calmport_templates.verification.verdict import Verdict

_ROWS_AT_ONCE = 20_000  # each row's ledger is held twice


def verify(
    model: Model,
    scorer: PathLike | None = None,
    rows: Iterable[Mapping[str, Any]] = (),
    **settings: Any,
) -> Verdict:
    """Run an exported scorer with its real toolchain, and compare every answer with the runtime's.

    `rows` are added to those derived from the model. `settings`, such as a compiler's flags, go to
    the targets that declare them. With no scorer, the model is compared with itself as saved and
    read again: in a batch, and row by row.
    """
    check = (
        FileCheck(model)
        if scorer is None
        else ScorerCheck(model, ScorerFile(Path(scorer)), settings)
    )
    waiting = chain(probing_rows(model), (_plain(model, row) for row in rows))
    count, differences = 0, []
    for part in batched(waiting, _ROWS_AT_ONCE, strict=False):
        count += len(part)
        differences += check.differences(list(part))
    return Verdict(check.subject, count, differences, check.notes())


def _plain(model: Model, row: Mapping[str, Any]) -> Row:
    """A user's row as text, floats and None. A bad one is refused here, as the runtime would."""
    model.ledger(row)
    return {column.name: _plain_cell(column, row[column.name]) for column in model.inputs}


def _plain_cell(column: Input, cell: Any) -> Any:
    value = read_cell(Feature.of(column), cell)[0]
    if value is None or column.epoch_unit is None:
        return value
    return column.number(cell) * PER_SECOND[column.epoch_unit]  # as the probing rows have it
