"""Python: one file on the standard library."""

import sys
from functools import partial
from pathlib import PurePath
from typing import Any

from calmport_templates.scorers import drivers, literals
from calmport_templates.scorers.lowering import Capability, Plan
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.rendering import Templates
from calmport_templates.scorers.target import ExportTarget, Files, Runner
from calmport_templates.scorers.trial import Trial
from calmport_templates.toolchains import run


def _literal(value: Any) -> str:
    if not isinstance(value, str):
        return literals.number(value) if isinstance(value, float) else repr(value)
    quotable = value.replace("\\", "\\\\").replace('"', '\\"')
    escaped = (char if char.isprintable() else repr(char)[1:-1] for char in quotable)
    return f'"{"".join(escaped)}"'


_TEMPLATES = Templates(
    __file__, literal=_literal, quoted=_literal, listing=partial(literals.listing, spell=_literal)
)


def _emit(plan: Plan, origin: Origin, output: PurePath | None) -> Files:
    return {str(output or "model.py"): _TEMPLATES.render("scorer.py", plan, origin)}


def _run(trial: Trial) -> list[Any]:
    driver = trial.write("driver.py", _TEMPLATES.render("driver.py", trial.plan, trial.origin))
    scorer = trial.write("scorer.py", trial.scorer.content)
    command = [sys.executable, "-I", "-S", driver, scorer]  # no installed packages
    return drivers.read_answers(run(command, drivers.json_lines(trial.cases)))


TARGET = ExportTarget(
    title="Python", suffixes=(".py",), emit=_emit, runner=Runner(_run), can=set(Capability)
)
