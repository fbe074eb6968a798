"""Reading what goes into a model and what comes out: its inputs, features and output."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from calmport.format.field import ANY_FINITE, Field
from calmport.spec import limits
from calmport.spec.classification import TwoClasses
from calmport.spec.dates import FIRST_SECOND, LAST_SECOND, PARTS, PER_SECOND
from calmport.spec.features import Feature, inputs_of
from calmport.spec.inputs import Display, Input, Role
from calmport.spec.links import Link
from calmport.spec.many_classes import ManyClasses
from calmport.spec.offset import Offset
from calmport.spec.output import Output
from calmport.spec.regression import Amount, Rate
from calmport.spec.values import Label, Level


def read_features_and_output(root: Field) -> tuple[tuple[Feature, ...], Output]:
    items = root["inputs"].items(1, limits.MAX_FEATURES + 2)
    inputs = tuple(map(_input, items))
    root["inputs"].distinct([column.name for column in inputs], "name")
    readable = {column.name: column for column in inputs if column.role == "feature"}
    features = tuple(
        _feature(item, readable) for item in root["features"].items(1, limits.MAX_FEATURES)
    )
    root["features"].distinct([feature.name for feature in features], "name")
    _check_trends_come_first(root["features"], features)
    exposure = next((column for column in inputs if column.role == "exposure"), None)
    offset = next((item for item in items if item["role"].value == "offset"), None)
    output = _output(root["output"], exposure, offset)
    used = inputs_of(features) + output.inputs
    used_names = {column.name for column in used}
    for item, column in zip(items, inputs, strict=True):
        if column.name not in used_names:
            item.fail("is read by no feature, nor by the output")
    if used != inputs:
        root["inputs"].fail(
            "must be in the order that features first read them, then the offset and the exposure"
        )
    return features, output


def _check_trends_come_first(field: Field, features: tuple[Feature, ...]) -> None:
    whole: set[str] = set()
    for item, feature in zip(field.items(1, len(features)), features, strict=True):
        if feature.part is None:
            whole.add(feature.input.name)
        elif feature.input.name not in whole:
            item.fail("must come after a feature that reads its date with no part")


def read_display(field: Field) -> Display:
    display = Display(field.only("mean", "std")["mean"].number(), field["std"].number())
    field["std"].expect(display.std > 0, "above 0")
    return display


def _input(field: Field) -> Input:
    name, role = field["name"].text(), field["role"].choice(get_args(Role))
    if role != "feature":
        field.only("name", "type", "role", *(["median"] if role == "offset" else []))[
            "type"
        ].choice(["number"])
        return Input(name, role=role)
    common = ("name", "type", "role", "had_missing", "missing_values")
    column = Input(name, had_missing=field["had_missing"].flag())
    if field["type"].choice(["number", "level", "date"]) == "date":
        column = _date_input(
            field.only(*common, "span", "familiar", "epoch_unit", "day_first"), column
        )
    elif field["type"].value == "number":
        column = _number_input(field.only(*common, "span", "familiar", "whole", "display"), column)
    else:
        column = _level_input(field.only(*common, "levels", "ordered", "labels"), column)
    if "missing_values" not in field:
        return column
    return replace(column, missing_values=_missing_values(field["missing_values"], column))


def _number_input(field: Field, column: Input) -> Input:
    return replace(
        column,
        span=field.optional("span", _span),
        familiar=field.optional("familiar", _span),
        display=field.optional("display", read_display),
        whole=field.optional("whole", Field.flag) or False,
    )


def _date_input(field: Field, column: Input) -> Input:
    low, high = span = _span(field["span"])
    field["span"].expect(low >= FIRST_SECOND and high <= LAST_SECOND, "within the years 1 to 9999")
    return replace(
        column,
        is_date=True,
        span=span,
        familiar=field.optional("familiar", _span),
        epoch_unit=field.optional("epoch_unit", lambda unit: unit.choice(PER_SECOND)),
        day_first=field.optional("day_first", Field.flag),
    )


def _level_input(field: Field, column: Input) -> Input:
    items = field["levels"].items(1, limits.MAX_LEVELS)
    levels = tuple(item.level(isinstance(items[0].value, str)) for item in items)
    field["levels"].distinct(levels, "level")
    labels = field["labels"].items(len(levels), len(levels)) if "labels" in field else []
    names = tuple(map(Field.text, labels)) or None
    ordered = field.optional("ordered", Field.flag) or False
    return replace(column, levels=levels, labels=names, ordered=ordered)


def _missing_values(field: Field, column: Input) -> tuple[Level, ...]:
    items = field.items(1, limits.MAX_MISSING_VALUES)
    codes = tuple(item.level(column.takes_text or isinstance(item.value, str)) for item in items)
    field.distinct(codes, "value")
    for item, code in zip(items, codes, strict=True):
        item.expect(code not in column.exact_slots, "different from every level")
    return codes


def _span(field: Field) -> tuple[float, float]:
    low, high = field.numbers(2, 2, ANY_FINITE).tolist()
    field.expect(low <= high, "[smallest, largest]")
    return low, high


def _feature(field: Field, readable: Mapping[str, Input]) -> Feature:
    source = field.only("name", "input", "part")["input"]
    source.expect(source.text() in readable, 'the name of an input with the role "feature"')
    part = field.optional("part", lambda each: PARTS[each.choice(PARTS)])
    source.expect(part is None or readable[source.value].is_date, "a date, to have a part")
    return Feature(field["name"].text(), readable[source.value], part)


def _output(field: Field, exposure: Input | None, offset: Field | None) -> Output:
    kind = field["kind"].choice([Amount.kind, Rate.kind, TwoClasses.kind, ManyClasses.kind])
    if kind == ManyClasses.kind:
        return ManyClasses(
            _classes(field.only("kind", "classes")["classes"], 3, limits.MAX_CLASSES)
        )
    if kind == TwoClasses.kind:
        first, second = _classes(field.only("kind", "classes", "positive_first")["classes"], 2, 2)
        positive_first = bool(field.optional("positive_first", Field.flag))
        return TwoClasses((first, second), positive_first, _offset(offset, TwoClasses.link))
    field.only("kind")
    if kind == Rate.kind:
        return Rate(exposure, _offset(offset, Rate.link))
    return Amount(_offset(offset, Amount.link))


def _offset(field: Field | None, link: Link) -> Offset | None:
    if field is None:
        return None
    offset = Offset(field["name"].text(), link, field["median"].number())
    field["median"].expect(offset.takes(offset.median), offset.requirement)
    return offset


def _classes(field: Field, least: int, most: int) -> tuple[Label, ...]:
    first, *_ = items = field.items(least, most)
    for item in items:
        if isinstance(first.value, str):
            item.text()
        elif isinstance(first.value, bool):
            item.flag()
        else:
            item.number(2.0**53)
    field.distinct(field.value, "class")
    return tuple(field.value)
