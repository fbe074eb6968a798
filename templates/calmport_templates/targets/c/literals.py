"""Values as C spells them."""

from typing import Any

from calmport_templates.scorers import literals

_LONGEST_STRING = 4095  # what C99 guarantees, and -pedantic enforces
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?", ord("\n"): "\\n"}


def literal(value: Any) -> str:
    if isinstance(value, str):
        return _string(value.encode())
    if isinstance(value, tuple):
        return f"{{{', '.join(map(literal, value))}}}"
    if isinstance(value, float):
        return literals.number(value) if value == value else "NO_CUT"
    return str(int(value))


def _string(text: bytes) -> str:
    def spell(byte: int) -> str:
        return _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")

    if len(text) <= _LONGEST_STRING:
        return f'"{"".join(map(spell, text))}"'
    return "(const char[])" + literals.listing(
        text + b"\0", 4, spell="'\\{:o}'".format, brackets="{}"
    )
