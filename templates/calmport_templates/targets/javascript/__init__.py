"""JavaScript: one ES module, with TypeScript declarations beside it."""

import json
from functools import partial
from math import isfinite
from pathlib import PurePath
from typing import Any

from calmport_templates.scorers import drivers, literals
from calmport_templates.scorers.lowering import Capability, Plan
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.rendering import Templates
from calmport_templates.scorers.target import ExportTarget, Files, Runner
from calmport_templates.scorers.trial import Trial
from calmport_templates.toolchains import find, run

# Where TypeScript looks for the declarations of a module with each suffix.
_DECLARATIONS = {".mjs": ".d.mts", ".js": ".d.ts"}


def _literal(value: Any) -> str:
    return literals.number(value) if isinstance(value, float) else literals.json_text(value)


_TEMPLATES = Templates(
    __file__,
    literal=_literal,
    quoted=literals.json_text,
    listing=partial(literals.listing, spell=_literal, step=2),
)


def _emit(plan: Plan, origin: Origin, output: PurePath | None) -> Files:
    files = {str(output or "model.mjs"): _TEMPLATES.render("scorer.mjs", plan, origin)}
    if output is not None and output.suffix in _DECLARATIONS:
        beside = output.with_suffix(_DECLARATIONS[output.suffix])
        files[str(beside)] = _TEMPLATES.render("scorer.d.mts", plan, origin)
    return files


def _run(trial: Trial) -> list[Any]:
    def spelled(cell: Any) -> Any:
        return [json.dumps(cell)] if isinstance(cell, float) and not isfinite(cell) else cell

    node = find("a JavaScript scorer needs Node.js", "node")
    trial.write("scorer.mjs", trial.scorer.content)
    driver = trial.write("driver.mjs", _TEMPLATES.render("driver.mjs", trial.plan, trial.origin))
    cases = (
        ({name: spelled(cell) for name, cell in row.items()}, alpha) for row, alpha in trial.cases
    )
    return drivers.read_answers(run([node, driver], drivers.json_lines(cases)))


TARGET = ExportTarget(
    title="JavaScript",
    suffixes=tuple(_DECLARATIONS),
    emit=_emit,
    runner=Runner(_run),
    can=set(Capability),
)
