"""The languages: each is a template, the filters that spell its literals, and its options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from calmport_templates.scorers import c, java, literals, sql


@dataclass(frozen=True)
class Target:
    template: str
    suffixes: tuple[str, ...]  # of the scorer's file
    filters: Mapping[str, Callable[..., Any]]
    options: Mapping[str, Any] = field(default_factory=dict)  # with their defaults
    declarations: str | None = None  # the template of a second file
    # Checks the options against the plan, and gives the template whatever else it needs.
    prepare: Callable[..., Mapping[str, Any]] = lambda plan, **options: {}


def _filters(
    literal: Callable[[Any], str], quoted: Callable[[Any], str], **layout: Any
) -> dict[str, Callable[..., Any]]:
    """`literal` and `listing` spell values in code, and `quoted` spells one in a comment."""

    def listing(values: Any, indent: int = 0) -> str:
        return literals.listing(values, literal, indent, **layout)

    return {"literal": literal, "quoted": quoted, "listing": listing}


TARGETS = {
    "python": Target("scorer.py.jinja", (".py",), _filters(literals.python, literals.python)),
    "javascript": Target(
        "scorer.mjs.jinja",
        (".mjs", ".js"),
        _filters(literals.javascript, literals.json_text, step=2),
        declarations="scorer.d.mts.jinja",
    ),
    "c": Target(
        "scorer.c.jinja",
        (".c",),
        _filters(c.literal, literals.ascii_json, brackets="{}"),
        options={"name": "model"},
        declarations="interface.h.jinja",
        prepare=c.prepare,
    ),
    "java": Target(
        "scorer.java.jinja",
        (".java",),
        {
            "literal": java.literal,
            "quoted": literals.ascii_json,
            "token": java.token,
            "tokens": java.tokens,
            "constants": java.constants,
        },
        options={"name": "Model", "package": None},
        prepare=java.prepare,
    ),
    "sql": Target(
        "scorer.sql.jinja",
        (".sql",),
        {"quoted": literals.json_text},
        options={
            "dialect": None,
            "table": "data",
            "name": None,
            "alpha": None,
            "ledger": False,
            "keep": None,
        },
        prepare=sql.prepare,
    ),
}
