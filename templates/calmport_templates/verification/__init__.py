"""Proving that a scorer equals the runtime, by running both on rows derived from the model."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

import calmport
from calmport import InputError, Model
from calmport.atomic import PathLike
from calmport.ledger import read_cell
from calmport_templates.scorers.dialects import DIALECTS
from calmport_templates.scorers.targets import TARGETS
from calmport_templates.toolchains import ToolchainError
from calmport_templates.verification import databases, executors
from calmport_templates.verification.answers import Case, as_columns, expected_answers, mismatches
from calmport_templates.verification.probes import Row, probing_alphas, probing_rows

_HEADER = re.compile(r"^(?:#|//|--) Model: (\w+)\r?\n(?:#|//|--) Export: (\{.*\})\r?$", re.M)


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

    @property
    def ok(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.ok:
            return f"{self.subject}: no difference in {self.rows:,} rows"
        count = f"{self.subject}: {len(self.differences):,} of {self.rows:,} rows differ"
        return "\n".join([count, *map(str, self.differences[:5])])


def verify(
    model: Model,
    scorer: PathLike | None = None,
    rows: Iterable[Mapping[str, Any]] = (),
    *,
    c_flags: Sequence[str] = ("-O2",),
) -> Verdict:
    """Run an exported scorer with its real toolchain, and compare every answer with the runtime's.

    `rows` are added to those derived from the model. With no scorer, the model is compared with
    itself as saved and read again: in a batch, and row by row.
    """
    probes = [*probing_rows(model), *(_plain(model, row) for row in rows)]
    if scorer is None:
        return _verify_file(model, probes)
    source = Path(scorer).read_bytes().decode(errors="replace")
    target, options = _origin(model, source, scorer)
    if target == "sql":
        cases = [Case(row, options.get("alpha")) for row in probes]
        actual = databases.query(model, source, options, probes)
        expected = [
            as_columns(model, answer, options.get("ledger", False))
            for answer in expected_answers(model, cases)
        ]
        dialect = DIALECTS[options["dialect"]]
        if dialect.name == "postgres":  # it shortens long names
            expected = [{dialect.column_key(k): v for k, v in row.items()} for row in expected]
        return _compare(f"sql ({dialect.name})", cases, expected, actual)
    lacking = dict(list(probes[0].items())[1:])
    alphas = probing_alphas(model, len(probes) + 1) if model.calibration else repeat(None)
    cases = list(map(Case, [*probes, lacking], alphas))
    actual = executors.execute(model, source, target, options, cases, c_flags)
    return _compare(target, cases, expected_answers(model, cases), actual)


def _plain(model: Model, row: Mapping[str, Any]) -> Row:
    """A user's row as text, floats and None. A bad one is refused here, as the runtime would."""
    ledger = model.ledger(row)
    cells = {each.name: read_cell(each, row[each.name])[0] for each in model.features}
    return cells if model.exposure is None else {**cells, model.exposure: ledger.exposure}


def _origin(model: Model, source: str, path: PathLike) -> tuple[str, dict[str, Any]]:
    """The target and options that a scorer's header states."""
    header = _HEADER.search(source)
    if header is None:
        raise InputError(f"{path} is not a calmport scorer: it lacks the Model and Export lines")
    if header[1] != model.content_hash:
        raise InputError(
            f"{path} was exported from model {header[1]:.12}, not {model.content_hash:.12}; "
            "export it again"
        )
    try:
        options = json.loads(header[2])
        target = options.pop("target")
        sound = options.keys() <= TARGETS[target].options.keys()
        kinds = {"alpha": float, "ledger": bool, "keep": list}
        sound &= all(isinstance(value, kinds.get(key, str)) for key, value in options.items())
        sound &= all(isinstance(column, str) for column in options.get("keep", ()))
        sound &= target != "sql" or options["dialect"] in DIALECTS
    except (ValueError, LookupError, TypeError):
        sound = False
    if not sound:
        raise InputError(f"{path}: the Export line in its header is damaged")
    if Path(path).suffix == ".h":
        raise InputError(f"{path} is a header; verify the .c file")
    return target, options


def _verify_file(model: Model, rows: list[Row]) -> Verdict:
    reloaded = calmport.loads(model.to_json())
    batch = reloaded.read(rows)
    columns: dict[str, Any] = {"score": reloaded.decision_function(batch)}
    columns["lines"] = reloaded.contributions(batch)
    if model.calibration is not None:
        calibrated = reloaded.predict_set if model.classes else reloaded.predict_interval
        columns["set" if model.classes else "interval"] = calibrated(batch)
    actual = [
        dict(zip(columns, values, strict=True))
        for values in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]
    expected = []
    for ledger in map(model.ledger, rows):
        lines = [line.contribution for line in ledger.lines]
        total = float(np.cumsum([ledger.baseline, *lines])[-1])
        answer = {"score": total if ledger.adjustment is None else ledger.score, "lines": lines}
        if ledger.interval is not None:
            answer["interval"] = list(ledger.interval)
        if ledger.prediction_set is not None:
            answer["set"] = [label in ledger.prediction_set for label in model.classes or ()]
        expected.append(answer)
    return _compare("the model file", [Case(row, None) for row in rows], expected, actual)


def _compare(subject: str, cases: list[Case], expected: list[Any], actual: list[Any]) -> Verdict:
    if len(actual) != len(cases):
        raise ToolchainError(f"the scorer gave {len(actual):,} answers for {len(cases):,} rows")
    differences = []
    for case, *answers in zip(cases, expected, actual, strict=True):
        if first := next(mismatches(*answers), None):
            differences.append(Difference(*case, *first))
    return Verdict(subject, len(cases), differences)
