"""Proving that a scorer equals the runtime, by running both on rows derived from the model."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

import calmport
from calmport import InputError, Model
from calmport.atomic import PathLike
from calmport_templates.scorers.dialects import DIALECTS
from calmport_templates.scorers.targets import TARGETS
from calmport_templates.toolchains import ToolchainError
from calmport_templates.verification import databases, executors
from calmport_templates.verification.answers import Case, as_columns, expected_answers, mismatches
from calmport_templates.verification.probes import Row, probing_alphas, probing_rows

_ROWS_AT_ONCE = 20_000  # each row's ledger is held twice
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
    subject, check = "the model file", partial(_check_file, model)
    if scorer is not None:
        source = Path(scorer).read_bytes().decode(errors="replace")
        subject, options = _origin(model, source, scorer)
        if subject == "sql":
            subject = f"sql ({options['dialect']})"
            check = partial(_check_query, model, source, options)
        else:
            check = partial(_check_program, model, source, subject, options, c_flags)
    waiting = chain(probing_rows(model), (_plain(model, row) for row in rows))
    count, differences = 0, []
    while part := list(islice(waiting, _ROWS_AT_ONCE)):
        count += len(part)
        differences += check(part)
    return Verdict(subject, count, differences)


def _plain(model: Model, row: Mapping[str, Any]) -> Row:
    """A user's row as text, floats and None. A bad one is refused here, as the runtime would."""
    ledger = model.ledger(row)
    cells = {line.feature: line.value for line in ledger.lines}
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
    except ValueError, LookupError, TypeError:
        sound = False
    if not sound:
        raise InputError(f"{path}: the Export line in its header is damaged")
    if Path(path).suffix == ".h":
        raise InputError(f"{path} is a header; verify the .c file")
    return target, options


def _check_program(
    model: Model,
    source: str,
    target: str,
    options: dict[str, Any],
    c_flags: Sequence[str],
    rows: list[Row],
) -> list[Difference]:
    alphas = probing_alphas(model, len(rows)) if model.calibration else repeat(None)
    cases = list(map(Case, rows, alphas, strict=False))
    lacking_a_feature = dict(list(rows[0].items())[1:])
    cases.append(Case(lacking_a_feature, cases[0].alpha))
    actual = executors.execute(model, source, target, options, cases, c_flags)
    return _compare(cases, expected_answers(model, cases), actual)


def _check_query(
    model: Model, source: str, options: dict[str, Any], rows: list[Row]
) -> list[Difference]:
    cases = [Case(row, options.get("alpha")) for row in rows]
    actual = databases.query(model, source, options, rows)
    answers = expected_answers(model, cases)
    expected = [as_columns(model, answer, options.get("ledger", False)) for answer in answers]
    if options["dialect"] == "postgres":
        shortened = DIALECTS["postgres"].column_key
        expected = [{shortened(name): value for name, value in row.items()} for row in expected]
    return _compare(cases, expected, actual)


def _check_file(model: Model, rows: list[Row]) -> list[Difference]:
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
    return _compare([Case(row, None) for row in rows], expected, actual)


def _compare(cases: list[Case], expected: list[Any], actual: list[Any]) -> list[Difference]:
    if len(actual) != len(cases):
        raise ToolchainError(f"the scorer gave {len(actual):,} answers for {len(cases):,} rows")
    differences = []
    for case, *answers in zip(cases, expected, actual, strict=True):
        if first := next(mismatches(*answers), None):
            differences.append(Difference(*case, *first))
    return differences
