"""A model to JSON."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from calmport.arrays import Array
from calmport.format import FORMAT_NAME, FORMAT_VERSION
from calmport.format.hashing import content_hash
from calmport.format.migration import Json
from calmport.format.parsing import check_size
from calmport.format.reading import from_document
from calmport.spec.additive import Additive, Condition, Curve, Node
from calmport.spec.calibration import Calibration, Fold, Scale
from calmport.spec.classification import TwoClasses
from calmport.spec.features import Feature
from calmport.spec.inputs import Input
from calmport.spec.model import ModelSpec
from calmport.spec.output import Output
from calmport.spec.training import Training
from calmport.spec.values import Level


def dumps(model: ModelSpec) -> str:
    """The file's text. A model that `load` would refuse is refused here."""
    document = to_document(model)
    from_document(document)
    text = _layout(document, "") + "\n"
    check_size(text.encode())
    return text


def to_document(model: ModelSpec) -> Json:
    body = _present(
        format=FORMAT_NAME,
        format_version=FORMAT_VERSION,
        content_hash="",
        inputs=[_input(column, model.output) for column in model.inputs],
        features=[
            _present(name=each.name, input=each.input.name, part=each.part and each.part.name)
            for each in model.features
        ],
        output=_output(model.output),
        training=_training(model.training),
        model=_additive(model.full, model.features),
        calibration=model.calibration and _calibration(model.calibration, model),
    )
    return body | {"content_hash": content_hash(body)}


def _present(**fields: Any) -> Json:
    return {key: _plain(value) for key, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        value = value.tolist()
    return _present(**value) if isinstance(value, dict) else value


def _level(level: Level) -> str | int | float:
    return level if isinstance(level, str) or level % 1 or abs(level) > 2**53 else int(level)


def _input(column: Input, output: Output) -> Json:
    return _present(
        name=column.name,
        type=column.type,
        role=column.role,
        median=output.offset.median if output.offset and column.role == "offset" else None,
        had_missing=column.had_missing if column.role == "feature" else None,
        missing_values=[_level(code) for code in column.missing_values] or None,
        span=column.span,
        familiar=column.familiar,
        whole=column.whole or None,
        epoch_unit=column.epoch_unit,
        day_first=column.day_first,
        levels=column.levels and [_level(level) for level in column.levels],
        ordered=column.ordered or None,
        labels=column.labels,
        display=column.display and asdict(column.display),
    )


def _output(output: Output) -> Json:
    first = isinstance(output, TwoClasses) and output.positive_first
    return _present(kind=output.kind, classes=output.classes, positive_first=first or None)


def _training(training: Training) -> Json:
    monotone = [{"feature": name, "direction": way} for name, way in training.monotone]
    options = [{"name": name, "value": value} for name, value in training.options]
    fields = asdict(training) | {"monotone": monotone, "options": options}
    return _present(**{key: value for key, value in fields.items() if value not in ([], ())})


def _additive(model: Additive, features: tuple[Feature, ...]) -> Json:
    terms = [
        _present(feature=feature.name, cuts=None if feature.is_categorical else term.cuts)
        | {"regions": _node(term.root, feature, features)}
        for feature, term in zip(features, model.terms, strict=True)
    ]
    return {"baseline": np.asarray(model.baseline, dtype=float).tolist(), "terms": terms}


def _node(node: Node, feature: Feature, features: tuple[Feature, ...]) -> Json:
    if isinstance(node, Curve):
        curve = _by_slot(node.scores, "scores", feature)
        if node.errors is not None:
            curve["errors"] = _by_slot(node.errors, "scores", feature)
        if node.rows is not None:
            curve |= {
                "rows": _by_slot(node.rows, "counts", feature),
                "importance": float(node.importance),
            }
        return curve
    return {
        "if": _condition(node.condition, features[node.condition.feature]),
        "then": _node(node.right, feature, features),
        "else": _node(node.left, feature, features),
    }


def _by_slot(values: Array, name: str, feature: Feature) -> Json:
    listed = values.tolist()
    if feature.is_categorical:
        return {name: listed[:-2], "missing": listed[-2], "unseen": listed[-1]}
    return {name: listed[:-1], "missing": listed[-1]}


def _condition(condition: Condition, feature: Feature) -> Json:
    if feature.levels is None:
        return _present(
            feature=feature.name, at_least=condition.threshold, missing=condition.missing_right
        )
    return _present(
        feature=feature.name,
        one_of=[_level(feature.levels[slot]) for slot in sorted(condition.levels)],
        missing=condition.missing_right,
        unseen=condition.unseen_right,
    )


def _calibration(calibration: Calibration, model: ModelSpec) -> Json:
    has_sets = model.output.uncertainty_kind == "set"
    return _present(
        alpha=calibration.alpha,
        aggregate=calibration.aggregate,
        pooled=calibration.pooled if has_sets else None,
        support=calibration.support,
        groups=calibration.groups and asdict(calibration.groups),
        margins=[asdict(margin) for margin in calibration.margins] or None,
        stops=calibration.stops and asdict(calibration.stops),
        folds=[_fold(fold, model.features, has_sets) for fold in calibration.folds],
    )


def _fold(fold: Fold, features: tuple[Feature, ...], has_sets: bool) -> Json:
    return _present(
        model=_additive(fold.model, features),
        scale=fold.scale and _scale(fold.scale, features),
        residuals=None if has_sets else fold.residuals[0],
        class_residuals=fold.residuals if has_sets else None,
    )


def _scale(scale: Scale, features: tuple[Feature, ...]) -> Json:
    growth = scale.growth and asdict(scale.growth)
    return _present(floor=scale.floor, growth=growth, model=_additive(scale.model, features))


def _layout(value: Any, indent: str) -> str:
    """Indented JSON that keeps each list of numbers, and each small record, on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
        items = [f'{inner}"{key}": {_layout(item, inner)}' for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
