"""JSON to Model. Nothing is trusted: a model that loads can be scored in any language."""

import json
import os
import sys
from collections import Counter
from typing import Any, get_args

import numpy as np

from calmport import limits
from calmport.additive import Additive, Condition, Curve, Floats, Ints, Node, Split, Term
from calmport.atomic import PathLike
from calmport.calibration import Aggregate, Calibration, Fold, Scale
from calmport.ensemble import shared_cuts
from calmport.errors import ModelFileError
from calmport.features import Display, Feature, Level
from calmport.format import FORMAT_NAME, FORMAT_VERSION
from calmport.format.field import Field
from calmport.format.hashing import content_hash
from calmport.ledger import Label
from calmport.links import Link
from calmport.model import Model
from calmport.record import Chain, Comparison, Decision, Direction, Objective, Training

_ANY_FINITE = sys.float_info.max


def load(path: PathLike) -> Model:
    """Read and check a model file. Raises ModelFileError, which names what is wrong and where."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            _check_length(size)
            return loads(file.read(size or limits.MAX_FILE_BYTES + 1))  # a pipe has no size
    except ModelFileError as error:
        raise ModelFileError(f"{os.fspath(path)}: {error}") from None


def loads(text: str | bytes) -> Model:
    """The same from the file's contents."""
    check_size(text.encode(errors="replace") if isinstance(text, str) else text)
    try:
        document = json.loads(text, object_pairs_hook=_object)
    except RecursionError:
        raise ModelFileError("the file is nested too deeply to be a model") from None
    except ValueError as error:
        raise ModelFileError(f"not valid JSON: {error}") from None
    model = from_document(document)
    if content_hash(document) != document["content_hash"]:
        raise ModelFileError(
            "content_hash: does not match the values, so the file was changed after it was saved"
        )
    vars(model)["content_hash"] = document["content_hash"]
    return model


def check_size(contents: bytes) -> None:
    _check_length(len(contents))
    if contents.count(b"[") + contents.count(b"{") > limits.MAX_BRACKETS:
        raise ModelFileError(
            f"the file has too many lists and objects; the limit is {limits.MAX_BRACKETS:,}"
        )


def _check_length(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise ModelFileError(
            f"the file is too large; the limit is {limits.MAX_FILE_BYTES >> 20} MiB"
        )


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Readers disagree on which of two equal keys wins, so an auditor could see another model.
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError(
            f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.60} is repeated"
        )
    return fields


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
    reader = _AdditiveReader(features)
    if exposure is not None and (link != "log" or exposure in reader.positions):
        root["exposure"].fail("needs the log link, and must not be a feature")
    model = Model(
        features=features,
        full=reader.additive(root["model"], link, with_rows=True),
        link=link,
        classes=_classes(root["classes"]) if link == "logit" else None,
        exposure=exposure,
        calibration=root.optional("calibration", lambda field: _calibration(field, reader, link)),
        training=_training(root["training"], reader),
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


def _level(field: Field, is_text: bool) -> Level:
    return field.text() if is_text else field.number(_ANY_FINITE)


def _display(field: Field) -> Display:
    display = Display(field.only("mean", "std")["mean"].number(), field["std"].number())
    field["std"].expect(display.std > 0, "above 0")
    return display


def _feature(field: Field) -> Feature:
    name, had_missing = field["name"].text(), field["had_missing"].flag()
    if field["kind"].choice(["numeric", "categorical"]) == "numeric":
        field.only("name", "kind", "had_missing", "span", "display")
        return Feature(
            name,
            None,
            had_missing,
            field.optional("span", _span),
            display=field.optional("display", _display),
        )
    field.only("name", "kind", "had_missing", "levels", "labels")
    items = field["levels"].items(1, limits.MAX_LEVELS)
    levels = tuple(_level(item, isinstance(items[0].value, str)) for item in items)
    _distinct(field["levels"], levels, "level")
    labels = field.optional(
        "labels", lambda each: tuple(map(Field.text, each.items(len(items), len(items))))
    )
    return Feature(name, levels, had_missing, labels=labels)


def _span(field: Field) -> tuple[float, float]:
    low, high = field.numbers(2, 2, _ANY_FINITE).tolist()
    field.expect(low <= high, "[smallest, largest]")
    return low, high


class _AdditiveReader:
    def __init__(self, features: tuple[Feature, ...]) -> None:
        self.features = features
        self.positions = {feature.name: index for index, feature in enumerate(features)}
        self.n_curves = 0

    def position(self, field: Field) -> int:
        field.expect(field.text() in self.positions, "the name of a feature")
        return self.positions[field.value]

    def additive(self, field: Field, link: Link, with_rows: bool = False) -> Additive:
        items = field.only("baseline", "terms")["terms"].items(
            len(self.features), len(self.features)
        )
        terms = tuple(self._term(item, index, with_rows) for index, item in enumerate(items))
        model = Additive(field["baseline"].number(), terms)
        if link == "log":
            peaks = [max(np.abs(curve.scores).max() for curve in term.curves) for term in terms]
            if abs(model.baseline) + sum(peaks) > limits.MAX_LOG_SCORE:
                field.fail(
                    f"under a log link, scores must stay within {limits.MAX_LOG_SCORE:g} of 0"
                )
        return model

    def _term(self, field: Field, index: int, with_rows: bool) -> Term:
        feature = self.features[index]
        field["feature"].expect(field["feature"].value == feature.name, f"{feature.name!r:.60}")
        if feature.levels is not None:
            field.only("feature", "regions")
            cuts, n_bins = np.empty(0), len(feature.levels)
        else:
            cuts = field.only("feature", "cuts", "regions")["cuts"].numbers(
                0, limits.MAX_CUTS, _ANY_FINITE
            )
            field["cuts"].each(cuts[1:] > cuts[:-1], "must be above the cut before it", first=1)
            n_bins = len(cuts) + 1
        return Term(cuts, self._node(field["regions"], index, n_bins, with_rows, 0))

    def _node(self, field: Field, index: int, n_bins: int, with_rows: bool, depth: int) -> Node:
        if "if" not in field:
            return self._curve(field, self.features[index], n_bins, with_rows)
        if depth == limits.MAX_RULE_DEPTH:
            field.fail(f"rules are nested too deeply; the limit is {limits.MAX_RULE_DEPTH}")
        condition = self._condition(field.only("if", "then", "else")["if"])
        if condition.feature == index:
            field["if"]["feature"].fail("a feature cannot choose its own region")
        left, right = (
            self._node(field[side], index, n_bins, with_rows, depth + 1)
            for side in ("else", "then")
        )
        return Split(condition, left, right)

    def _condition(self, field: Field) -> Condition:
        index, missing = self.position(field["feature"]), field["missing"].flag()
        feature = self.features[index]
        if feature.levels is None:
            threshold = field.only("feature", "at_least", "missing")["at_least"].number(_ANY_FINITE)
            return Condition(index, threshold, missing_right=missing)
        slots = set()
        for item in field.only("feature", "one_of", "missing", "unseen")["one_of"].items(
            0, len(feature.levels)
        ):
            level = _level(item, feature.takes_text)
            item.expect(level in feature.exact_slots, f"a level of {feature.name!r:.60}")
            slots.add(feature.exact_slots[level])
        return Condition(index, None, frozenset(slots), missing, field["unseen"].flag())

    def _curve(self, field: Field, feature: Feature, n_bins: int, with_rows: bool) -> Curve:
        self.n_curves += 1
        if self.n_curves > limits.MAX_CURVES:
            field.fail(f"the file has too many curves; the limit is {limits.MAX_CURVES:,}")
        extras = ("missing", "unseen") if feature.is_categorical else ("missing",)
        field.only("scores", *extras, *(("rows", "importance") if with_rows else ()))
        scores: Floats = np.append(
            field["scores"].numbers(n_bins, n_bins), [field[key].number() for key in extras]
        )
        if not with_rows:
            return Curve(scores)
        rows = field["rows"].only("counts", *extras)
        counts: Ints = np.append(
            rows["counts"].counts(n_bins), [rows[key].count() for key in extras]
        )
        field["importance"].expect(field["importance"].number() >= 0, "0 or more")
        return Curve(scores, counts, field["importance"].number())


def _calibration(field: Field, reader: _AdditiveReader, link: Link) -> Calibration:
    field.only("alpha", "aggregate", "folds", *(["pooled"] if link == "logit" else []))
    alpha = field["alpha"].number()
    field["alpha"].expect(0 < alpha < 1, "between 0 and 1")
    items = field["folds"].items(2, limits.MAX_FOLDS)
    folds = tuple(_fold(item, reader, link, adaptive="scale" in items[0]) for item in items)
    pooled = link == "logit" and field["pooled"].flag()
    return Calibration(alpha, field["aggregate"].choice(get_args(Aggregate)), folds, pooled)


def _fold(field: Field, reader: _AdditiveReader, link: Link, adaptive: bool) -> Fold:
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
    return Fold(
        model,
        (residuals,),
        Scale(reader.additive(field["scale"]["model"], "identity"), floor.number()),
    )


def _residuals(field: Field, least: int) -> Floats:
    values = field.numbers(least, limits.MAX_FILE_BYTES)
    field.each(values[1:] >= values[:-1], "must not be below the residual before it", first=1)
    return values


def _training(field: Field, reader: _AdditiveReader) -> Training:
    def name(item: Field) -> str:
        return reader.features[reader.position(item)].name

    def constraint(item: Field) -> tuple[str, Direction]:
        return name(item.only("feature", "direction")["feature"]), item["direction"].choice(
            get_args(Direction)
        )

    def decision(item: Field) -> Decision:
        item.only("feature", "conditioning", "regions", "gain", "kept", "reason")
        conditioning = tuple(map(name, item["conditioning"].items(0, limits.MAX_FEATURES)))
        return Decision(
            name(item["feature"]),
            conditioning,
            item["regions"].count(),
            item["gain"].number(),
            item["kept"].flag(),
            item["reason"].text(),
        )

    def chain(item: Field) -> Chain:
        decisions = item.only("target", "gam_r2", "final_r2", "decisions")["decisions"]
        return Chain(
            item["target"].choice(["teacher", "y"]),
            item["gam_r2"].number(),
            item["final_r2"].number(),
            tuple(map(decision, decisions.items(0, limits.MAX_CURVES))),
        )

    def comparison(item: Field) -> Comparison:
        item.only("metric", "calm", "gam", "teacher")
        others = (item.optional(key, Field.number) for key in ("gam", "teacher"))
        return Comparison(item["metric"].text(), item["calm"].number(), *others)

    field.only(
        *("target", "rows", "objective", "variance_power", "method"),
        *("display", "monotone", "chain", "out_of_fold"),
    )
    monotone = field.optional("monotone", lambda each: each.items(0, limits.MAX_FEATURES))
    return Training(
        target=field["target"].text(),
        rows=field["rows"].count(),
        objective=field["objective"].choice(get_args(Objective)),
        variance_power=field.optional("variance_power", Field.number),
        method=field["method"].text(),
        display=field.optional("display", _display),
        monotone=tuple(map(constraint, monotone or ())),
        chain=field.optional("chain", chain),
        out_of_fold=field.optional("out_of_fold", comparison),
    )


def _check_table_size(root: Field, model: Model) -> None:
    """Scoring expands every curve and rule onto shared grids, which a small file could inflate."""
    members = [model.full, *(model.calibration.members if model.calibration else [])]
    slots = [
        2 + len(cuts if feature.levels is None else feature.levels)
        for feature, cuts in zip(
            model.features, shared_cuts(len(model.features), members), strict=True
        )
    ]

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
