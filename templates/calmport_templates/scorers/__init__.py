"""Standalone scorers: source code that needs nothing else and equals the runtime to the bit."""

from functools import cache
from typing import Any

from calmport import InputError, Model
from calmport.errors import require_extra
from calmport.limits import MAX_EXPOSURE
from calmport.links import MAX_LOG_ODDS
from calmport_templates.scorers import literals
from calmport_templates.scorers.lowering import lower
from calmport_templates.scorers.targets import TARGETS


def generate(model: Model, target: str, *, declarations: bool = False, **options: Any) -> str:
    """The source of a scorer."""
    if target not in TARGETS:
        raise InputError(f"the target must be one of {', '.join(TARGETS)}, not {target!r}")
    language = TARGETS[target]
    plan = lower(model)
    template = language.declarations if declarations else language.template
    settings = literals.ascii_json({"target": target, **options})
    return _environment(target).get_template(template).render(plan=plan, settings=settings)


@cache
def _environment(target: str) -> Any:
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
