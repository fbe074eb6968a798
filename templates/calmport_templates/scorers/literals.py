"""Values spelled as source text. Whatever a name or level holds, it comes out as data."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

LINE_WIDTH = 100

# Whatever could end a comment, a docstring or a script element, or start a trigraph or variable.
_ACTIVE = re.compile(r"<(?=[/!a-zA-Z])|(?<=\*)/|(?<=/)\*|(?<=\?)\?|\$(?=\{)")


def number(value: float) -> str:
    """The shortest decimal that reads back exactly."""
    return repr(float(value))


def json_text(value: Any, ascii_only: bool = False) -> str:
    """JSON, and so JavaScript, that can stand in any language's comment and in a web page."""
    text = json.dumps(value, ensure_ascii=ascii_only)
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def ascii_json(value: Any) -> str:
    """For C and Java, whose compilers guess a file's encoding from the locale."""
    return json_text(value, ascii_only=True)


def filled(items: Iterable[str], width: int, separator: str = ", ") -> list[str]:
    """The items, as many to a line as fit. An item is never broken."""
    lines: list[str] = []
    line = ""
    for item in items:
        if line and len(line) + len(item) + len(separator.rstrip()) > width:
            lines.append(line.rstrip(" "))
            line = ""
        line += item + separator
    return [*lines, line.rstrip(" ")] if line else lines


def listing(
    values: Iterable[Any],
    indent: int = 0,
    *,
    spell: Callable[[Any], str],
    brackets: str = "[]",
    step: int = 4,
) -> str:
    """A list literal that starts on a line indented by `indent`; long ones take more lines."""
    items = [spell(value) for value in values]
    if sum(map(len, items)) + 2 * len(items) < LINE_WIDTH - indent - 40:
        return f"{brackets[0]}{', '.join(items)}{brackets[1]}"
    margin = "\n" + " " * (indent + step)
    body = margin.join(filled(items, LINE_WIDTH - indent - step))
    return f"{brackets[0]}{margin}{body}\n{' ' * indent}{brackets[1]}"
