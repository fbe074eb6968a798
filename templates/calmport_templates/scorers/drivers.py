"""Talking to a driver: a small program that calls a scorer for each case on its standard input.

It prints a line of JSON for each: "refused", or an object with "prediction", "score", "unseen" and
"ledger", and where they apply "probabilities", "interval" and "set". With many classes it also has
"rival_ledger", the ledger of the runner-up. A driver is written for the model, and must be able to
call the scorers of every earlier release.
"""

import json
from collections.abc import Iterable
from typing import Any

from calmport_templates.scorers.trial import Trial
from calmport_templates.toolchains import ToolchainError

REFUSED = "refused"


def json_lines(cases: Iterable[Any]) -> bytes:
    return "".join(json.dumps(case) + "\n" for case in cases).encode()


def words(trial: Trial) -> bytes:
    """For languages with no JSON reader: the length, the names, then each alpha and row.

    A word is n and a number, t and text in hexadecimal, m for missing, or a for absent.
    """

    def word(cell: Any) -> str:
        if isinstance(cell, str):
            return f"t{cell.encode().hex()} "
        return "m " if cell is None else f"n{json.dumps(cell)} "

    names = trial.plan.input_names
    parts = [word(name) for name in names]
    for row, alpha in trial.cases:
        parts += [word(alpha or 0.0), *(word(row[name]) if name in row else "a " for name in names)]
    text = "".join(parts)
    return f"{len(text)} {text}".encode()


def read_answers(output: bytes) -> list[Any]:
    try:
        # Some languages print doubles as whole numbers that are close, not equal, to them.
        return [
            json.loads(line, parse_int=float, parse_constant=str) for line in output.splitlines()
        ]
    except ValueError as error:
        raise ToolchainError(f"the scorer printed something of its own: {error}") from None
