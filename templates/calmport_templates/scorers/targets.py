"""The languages: each is a template, the filters that spell its literals, and its options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from calmport_templates.scorers import literals


@dataclass(frozen=True)
class Target:
    template: str
    filters: Mapping[str, Callable[..., Any]]
    options: Mapping[str, Any] = field(default_factory=dict)  # with their defaults
    declarations: str | None = None  # the template of a second file
    # Checks the options against the plan, and gives the template whatever else it needs.
    prepare: Callable[..., Mapping[str, Any]] = lambda plan, **options: {}


def _filters(
    literal: Callable[[Any], str], quoted: Callable[[Any], str], **layout: Any
) -> dict[str, Callable[..., Any]]:
    def listing(values: Any, indent: int = 0) -> str:
        return literals.listing(values, literal, indent, **layout)

    return {"literal": literal, "quoted": quoted, "listing": listing}


def _javascript(value: Any) -> str:
    return literals.number(value) if isinstance(value, float) else literals.json_text(value)


TARGETS = {
    "python": Target("scorer.py.jinja", _filters(literals.python, literals.python)),
    "javascript": Target(
        "scorer.mjs.jinja",
        _filters(_javascript, literals.json_text, step=2),
        declarations="scorer.d.mts.jinja",
    ),
}
