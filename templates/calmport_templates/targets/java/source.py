"""The Java source, and the names that it can take."""

import re
from pathlib import PurePath

from calmport import InputError
from calmport_templates.scorers.literals import ascii_json
from calmport_templates.scorers.lowering import Plan
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.rendering import Templates
from calmport_templates.scorers.target import Files
from calmport_templates.targets.java.literals import constants, literal, token, tokens

_KEYWORDS = """_ abstract assert boolean break byte case catch char class const continue default do
double else enum extends false final finally float for goto if implements import instanceof int
interface long native new null package private protected public return short static strictfp super
switch synchronized this throw throws transient true try void volatile while"""
_TAKEN_CLASS_NAMES = """Additive ArrayList Arrays BigDecimal BitSet Boolean CharSequence Double
Feature Float HashMap IllegalArgumentException IllegalStateException Input Integer Ledger Line
LinkedHashMap List Locale Long Map Math MathContext Number Object Override RoundingMode Split
StandardCharsets Status StrictMath String StringTokenizer Tables Term URLDecoder java permits
record sealed var yield"""


_TEMPLATES = Templates(
    __file__, literal=literal, quoted=ascii_json, token=token, tokens=tokens, constants=constants
)


def emit(plan: Plan, origin: Origin, output: PurePath | None) -> Files:
    name = origin.options["name"]
    if output is not None and class_in(output) not in (None, name):
        raise InputError(f"Java needs class {name} in {name}.java")
    return {str(output or f"{name}.java"): render("scorer.java", plan, origin)}


def class_in(file: PurePath) -> str | None:
    return file.stem if file.suffix.lower() == ".java" else None


def _is_identifier(word: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", word)) and word not in _KEYWORDS.split()


def render(file: str, plan: Plan, origin: Origin) -> bytes:
    name, package = origin.options["name"], origin.options["package"]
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
    label_type = boxes[kinds.pop()] if labels else None
    return _TEMPLATES.render(file, plan, origin, labels=labels, label_type=label_type)
