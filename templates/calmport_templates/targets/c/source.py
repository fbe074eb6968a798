"""The C source and header."""

import re
from functools import partial
from pathlib import PurePath
from typing import Any

from calmport import InputError
from calmport_templates.scorers import literals
from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.rendering import Templates
from calmport_templates.scorers.target import Files
from calmport_templates.targets.c import tables
from calmport_templates.targets.c.literals import literal

_TEMPLATES = Templates(
    __file__,
    literal=literal,
    quoted=literals.ascii_json,
    listing=partial(literals.listing, spell=literal, brackets="{}"),
    indexed=tables.indexed,
    ordered=tables.ordered,
)


def emit(plan: Plan, origin: Origin, output: PurePath | None) -> Files:
    if output is not None and output.suffix == ".h":
        raise InputError(f"name the source, {output.stem}.c; its header is written beside it")
    files = {str(output or "model.c"): render("scorer.c", plan, origin)}
    if output is not None and output.suffix == ".c":
        files[f"{output.stem}.h"] = render("interface.h", plan, origin)
    return files


def prefix_for(file: PurePath) -> str | None:
    return re.sub("[^A-Za-z0-9]+", "_", file.stem) if re.match("[A-Za-z]", file.stem) else None


def render(file: str, plan: Plan, origin: Origin, **context: Any) -> bytes:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name := origin.options["name"]):
        raise InputError(
            f"a C prefix is a letter, then letters, digits or underscores; {name!r} is not one"
        )
    return _TEMPLATES.render(
        file,
        plan,
        origin,
        names=tables.ordered((text, index) for index, text in enumerate(plan.input_names)),
        block_rows=tables.block_rows(max(1, len(plan.folds)) * plan.n_scores),
        labels=[
            label if isinstance(label, str) else literals.json_text(label)
            for label in plan.classes or ()
        ],
        **context,
    )
