"""JSON to Model. Nothing is trusted: a model that loads can be scored in any language."""

import os
from collections import Counter
from typing import Any, get_args

from calmport.arrays import Floats
from calmport.atomic import PathLike
from calmport.errors import ModelFileError
from calmport.format import FORMAT_NAME, FORMAT_VERSION
from calmport.format.field import ANY_FINITE, Field
from calmport.format.hashing import content_hash
from calmport.format.parsing import parse, read_contents
from calmport.format.terms import AdditiveReader
from calmport.format.training import read_display, read_training
from calmport.model import Model
from calmport.scoring.ensemble import shared_cuts
from calmport.spec import limits
from calmport.spec.additive import Curve, Node
from calmport.spec.calibration import Aggregate, Calibration, Fold, Scale
from calmport.spec.features import Feature
from calmport.spec.links import Link
from calmport.spec.values import Label


def load(path: PathLike) -> Model:
    """Read and check a model file. Raises ModelFileError, which names what is wrong and where."""
    try:
        return loads(read_contents(path))
    except ModelFileError as error:
        raise ModelFileError(f"{os.fspath(path)}: {error}") from None


def loads(text: str | bytes) -> Model:
    """The same from the file's contents."""
    try:
        document = parse(text)
        model = from_document(document)
        intact = content_hash(document) == document["content_hash"]
    except MemoryError:
        raise ModelFileError("there is not enough memory to read the file") from None
    if not intact:
        raise ModelFileError(
            "content_hash: does not match the values, so the file was changed after it was saved"
        )
    vars(model)["content_hash"] = document["content_hash"]
    return model


def from_document(document: Any) -> Model:
    root = Field(document)
    _check_version(root)
    root.only(
        *("format", "format_version", "content_hash", "link", "classes", "exposure"),
        *("features", "training", "model", "calibration"),
    )
    root["content_hash"].text()
    link = root["link"].choice(get_args(Link))
    features = tuple(_feature(item) for item in root["features"].items(1, limits.MAX_FEATURES))
    _distinct(root["features"], [feature.name for feature in features], "name")
    if "classes" in root and link != "logit":
        root["classes"].fail("needs the logit link")
    exposure = root.optional("exposure", Field.text)
    reader = AdditiveReader(features)
    if exposure is not None and (link != "log" or exposure in reader.positions):
        root["exposure"].fail("needs the log link, and must not be a feature")
    model = Model(
        features=features,
        full=reader.additive(root["model"], link, with_rows=True),
        link=link,
        classes=_classes(root["classes"]) if link == "logit" else None,
        exposure=exposure,
        calibration=root.optional("calibration", lambda field: _calibration(field, reader, link)),
        training=read_training(root["training"], reader, link),
    )
    _check_table_size(root, model)
    return model


def _check_version(root: Field) -> None:
    if not isinstance(root.value, dict) or "format_version" not in root:
        raise ModelFileError("not a calmport model: it has no format_version")
    version = root["format_version"].count()
    if version > FORMAT_VERSION:
        root["format_version"].fail(
            f"the file has version {version}, and this calmport reads up to version "
            f"{FORMAT_VERSION}; upgrade calmport"
        )
    root["format_version"].expect(version >= 1, "1 or more")
    root["format"].choice([FORMAT_NAME])


def _distinct(field: Field, values: list[Any] | tuple[Any, ...], what: str) -> None:
    value, times = Counter(values).most_common(1)[0]
    if times > 1:
        field.fail(f"the {what} {value!r:.60} is repeated")


def _classes(field: Field) -> tuple[Label, Label]:
    first, second = items = field.items(2, 2)
    for item in items:
        if isinstance(first.value, str):
            item.text()
        elif isinstance(first.value, bool):
            item.flag()
        else:
            item.number(2.0**53)
    _distinct(field, field.value, "class")
    return first.value, second.value


def _feature(field: Field) -> Feature:
    name, had_missing = field["name"].text(), field["had_missing"].flag()
    if field["kind"].choice(["numeric", "categorical"]) == "numeric":
        field.only("name", "kind", "had_missing", "span", "display")
        span, display = field.optional("span", _span), field.optional("display", read_display)
        return Feature(name, None, had_missing, span, display=display)
    field.only("name", "kind", "had_missing", "levels", "labels")
    items = field["levels"].items(1, limits.MAX_LEVELS)
    levels = tuple(item.level(isinstance(items[0].value, str)) for item in items)
    _distinct(field["levels"], levels, "level")
    labels = field["labels"].items(len(levels), len(levels)) if "labels" in field else []
    return Feature(name, levels, had_missing, labels=tuple(map(Field.text, labels)) or None)


def _span(field: Field) -> tuple[float, float]:
    low, high = field.numbers(2, 2, ANY_FINITE).tolist()
    field.expect(low <= high, "[smallest, largest]")
    return low, high


def _calibration(field: Field, reader: AdditiveReader, link: Link) -> Calibration:
    field.only("alpha", "aggregate", "folds", *(["pooled"] if link == "logit" else []))
    alpha = field["alpha"].number()
    field["alpha"].expect(0 < alpha < 1, "between 0 and 1")
    items = field["folds"].items(2, limits.MAX_FOLDS)
    folds = tuple(_fold(item, reader, link, adaptive="scale" in items[0]) for item in items)
    pooled = link == "logit" and field["pooled"].flag()
    return Calibration(alpha, field["aggregate"].choice(get_args(Aggregate)), folds, pooled)


def _fold(field: Field, reader: AdditiveReader, link: Link, adaptive: bool) -> Fold:
    model = reader.additive(field["model"], link)
    if link == "logit":
        by_class = field.only("model", "class_residuals")["class_residuals"].items(2, 2)
        return Fold(model, tuple(_residuals(item, 0) for item in by_class))
    field.only("model", "residuals", *(["scale"] if adaptive else []))
    residuals = _residuals(field["residuals"], 1)
    field["residuals"].each(residuals >= 0, "must be 0 or more")
    if not adaptive:
        return Fold(model, (residuals,))
    floor = field["scale"].only("floor", "model")["floor"]
    floor.expect(floor.number() > 0, "above 0")
    scale = Scale(reader.additive(field["scale"]["model"], "identity"), floor.number())
    return Fold(model, (residuals,), scale)


def _residuals(field: Field, least: int) -> Floats:
    values = field.numbers(least, limits.MAX_VALUES)
    field.each(values[1:] >= values[:-1], "must not be below the residual before it", first=1)
    return values


def _check_table_size(root: Field, model: Model) -> None:
    """Scoring expands every curve and rule onto shared grids, which a small file could inflate."""
    members = [model.full, *(model.calibration.members if model.calibration else [])]
    grids = zip(model.features, shared_cuts(len(model.features), members), strict=True)
    slots = [2 + len(feature.levels or cuts) for feature, cuts in grids]

    def cells(node: Node, own: int) -> int:
        if isinstance(node, Curve):
            return own
        return slots[node.condition.feature] + cells(node.left, own) + cells(node.right, own)

    total = sum(
        cells(term.root, own)
        for member in members
        for term, own in zip(member.terms, slots, strict=True)
    )
    if total > limits.MAX_TABLE_CELLS:
        root.fail(
            f"scoring would need {total:,} table cells; the limit is {limits.MAX_TABLE_CELLS:,}"
        )
