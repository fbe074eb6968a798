"""Jinja, for the targets whose files are source text."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calmport.errors import require_extra
from calmport.spec import dates
from calmport.spec.limits import MAX_EXPOSURE
from calmport.spec.links import MAX_LOG_ODDS
from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.origin import Origin

if TYPE_CHECKING:
    import jinja2


class Templates:
    """The templates beside a module, with the filters that spell values in their language.

    They may import the shared `about.jinja`, which needs a filter `quoted` for values in comments.
    """

    def __init__(self, module_file: str, **filters: Callable[..., Any]) -> None:
        self._folder = Path(module_file).parent
        self._filters = filters

    def render(self, file: str, plan: Plan, origin: Origin, /, **context: Any) -> bytes:
        """The template `file`.jinja, which also sees each of the export's options."""
        template = self._environment.get_template(f"{file}.jinja")
        return template.render(origin.options, plan=plan, origin=origin, **context).encode()

    @cached_property
    def _environment(self) -> jinja2.Environment:
        require_extra("cli", "jinja2")
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader([self._folder, Path(__file__).parent]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters.update(self._filters)
        environment.globals.update(
            max_exposure=MAX_EXPOSURE, max_log_odds=MAX_LOG_ODDS, dates=dates
        )
        return environment
