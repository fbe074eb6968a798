"""Standalone scorers: source code that needs nothing else and equals the runtime to the bit."""

import re
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calmport import InputError, Model
from calmport.atomic import PathLike, replacing
from calmport.errors import require_extra
from calmport.spec.limits import MAX_EXPOSURE
from calmport.spec.links import MAX_LOG_ODDS
from calmport_templates.scorers import literals
from calmport_templates.scorers.lowering import lower
from calmport_templates.scorers.targets import TARGETS, Target

if TYPE_CHECKING:
    import jinja2


def generate(model: Model, target: str, *, declarations: bool = False, **options: Any) -> str:
    """The source of a scorer in "python", "javascript", "c", "java" or "sql".

    `declarations=True` gives the C header or the TypeScript declarations instead. The options are
    `name` for C; `name` and `package` for Java; and `dialect`, `table`, `name` (of a view),
    `alpha`, `ledger` and `keep` for SQL.
    """
    language = _language(target)
    template = language.declarations if declarations else language.template
    if template is None:
        raise InputError(f"a {target} scorer has no separate declarations")
    for option in options:
        if option not in language.options:
            users = [name for name, each in TARGETS.items() if option in each.options]
            hint = f"it applies to {', '.join(users)}" if users else "nor has any other"
            raise InputError(f"the {target} target has no option {option!r}; {hint}")
    return render(model, target, template, options)


def render(model: Model, target: str, template: str, options: dict[str, Any], **extra: Any) -> str:
    """Any template that is written in a target's language and about its scorer."""
    language = TARGETS[target]
    options = {**language.options, **options}
    plan = lower(model)
    context = {**options, **language.prepare(plan, **options), **extra}
    given = {key: context[key] for key, value in options.items() if value not in (None, False)}
    settings = literals.ascii_json({"target": target, **given})
    return _environment(target).get_template(template).render(context, plan=plan, settings=settings)


def export(model: Model, target: str, path: PathLike, **options: Any) -> list[Path]:
    """Write a scorer, and its declarations beside it. Returns the files written.

    A C prefix or Java class is named after the file unless `name` is given. A failure leaves
    earlier files as they were.
    """
    paths = files_of(target, path)
    if target == "c" and paths[0].suffix == ".h":
        raise InputError(f"name the source, {paths[0].stem}.c; its header is written beside it")
    if paths[0].suffix.lower() == ".java" and target == "java":
        if options.setdefault("name", paths[0].stem) != paths[0].stem:
            raise InputError(f"Java needs class {options['name']} in {options['name']}.java")
    elif target == "c" and re.match("[A-Za-z]", paths[0].stem):
        options.setdefault("name", re.sub("[^A-Za-z0-9]+", "_", paths[0].stem))
    with ExitStack() as files:
        for each in paths:
            text = generate(model, target, declarations=each is not paths[0], **options)
            file = files.enter_context(replacing(each))
            file.write(text.encode())
            file.flush()
    return paths


def files_of(target: str, path: PathLike) -> list[Path]:
    """The scorer's file, then the one where its compiler looks for the declarations."""
    path = Path(path)
    companions = {".c": ".h", ".mjs": ".d.mts", ".js": ".d.ts"}
    if path.suffix in companions and path.suffix in _language(target).suffixes:
        return [path, path.with_suffix(companions[path.suffix])]
    return [path]


def _language(target: str) -> Target:
    if target not in TARGETS:
        raise InputError(f"the target must be one of {', '.join(TARGETS)}, not {target!r}")
    return TARGETS[target]


@cache
def _environment(target: str) -> jinja2.Environment:
    require_extra("cli", "jinja2")
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(TARGETS[target].filters)
    environment.globals.update(max_exposure=MAX_EXPOSURE, max_log_odds=MAX_LOG_ODDS)
    return environment
