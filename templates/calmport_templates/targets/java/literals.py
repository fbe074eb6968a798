"""Values as Java spells them, and tables as text, because a method may hold only 64 KB of code."""

import json
import re
from typing import Any
from urllib.parse import quote

from calmport_templates.scorers import literals

_LINE = 88
_LINES_PER_CONSTANT = 700  # a string constant may hold 65,535 bytes


def literal(value: Any) -> str:
    if isinstance(value, str):
        # JSON writes quotes, backslashes and line ends as Java does, never as \\u escapes.
        return json.dumps(value)
    if isinstance(value, bool):
        return json.dumps(value)
    return literals.number(value) if isinstance(value, float) else f"{value}L"


def token(value: Any) -> str:
    """One word of the tables. Text starts with an apostrophe, and is URL-encoded."""
    if isinstance(value, str):
        return "'" + quote(value, safe=" <>={}(),").replace(" ", "+")
    return literals.number(value) if isinstance(value, float) else str(value).lower()


def tokens(values: Any) -> str:
    return " ".join([str(len(values)), *map(token, values)])


def constants(tables: str) -> str:
    """Lines of words as the elements of a string array. Lines that start with // stay comments."""
    source, count = [], 0
    for line in tables.splitlines():
        if line.startswith("//"):
            source.append(f"      {line}")
            continue
        for piece in re.findall(f".{{1,{_LINE}}} |.{{{_LINE}}}", line + " "):
            joint = " " if count == 0 else "+" if count % _LINES_PER_CONSTANT else ","
            source.append(f'      {joint} "{piece}"')
            count += 1
    return "\n".join(source)
