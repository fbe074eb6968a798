"""Java: its literals, and tables as text, because a method may hold only 64 KB of code."""

import json
import re
from typing import Any
from urllib.parse import quote

from calmport import InputError
from calmport_templates.scorers import literals
from calmport_templates.scorers.lowering import Plan

_LINE = 88
_LINES_PER_CONSTANT = 700  # a string constant may hold 65,535 bytes

_KEYWORDS = """_ abstract assert boolean break byte case catch char class const continue default do
double else enum extends false final finally float for goto if implements import instanceof int
interface long native new null package private protected public return short static strictfp super
switch synchronized this throw throws transient true try void volatile while"""
_TAKEN_CLASS_NAMES = """Additive ArrayList Arrays BigDecimal BitSet Boolean CharSequence Double
Feature Float HashMap IllegalArgumentException IllegalStateException Integer Ledger Line
LinkedHashMap List Locale Long Map Math MathContext Number Object Override RoundingMode Split
StandardCharsets Status StrictMath String StringTokenizer Tables Term URLDecoder java permits
record sealed var yield"""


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


def _is_identifier(word: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", word)) and word not in _KEYWORDS.split()


def prepare(plan: Plan, name: str, package: str | None) -> dict[str, Any]:
    if not _is_identifier(name):
        raise InputError(f"{name!r} cannot be the name of a Java class; use letters and digits")
    if name in _TAKEN_CLASS_NAMES.split():
        raise InputError(f"the scorer has another use for the class name {name!r}; choose another")
    if package is not None and not all(map(_is_identifier, package.split("."))):
        raise InputError(f"{package!r} cannot be the name of a Java package")
    labels = list(plan.classes or ())
    kinds = {type(label) for label in labels}
    if kinds == {int, float}:
        labels, kinds = [float(label) for label in labels], {float}
    boxes = {str: "String", bool: "Boolean", int: "Long", float: "Double"}
    return {"labels": labels, "label_type": boxes[kinds.pop()] if labels else None}
