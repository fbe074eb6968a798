"""Model to JSON."""

import json
from dataclasses import asdict
from typing import Any

from calmport.arrays import Array
from calmport.format import FORMAT_NAME, FORMAT_VERSION
from calmport.format.hashing import content_hash
from calmport.format.parsing import check_size
from calmport.format.reading import from_document
from calmport.model import Model
from calmport.spec.additive import Additive, Condition, Curve, Node
from calmport.spec.calibration import Calibration, Fold
from calmport.spec.features import Feature
from calmport.spec.training import Training
from calmport.spec.values import Level

Json = dict[str, Any]


def dumps(model: Model) -> str:
    """The file's text. A model that `load` would refuse is refused here."""
    document = to_document(model)
    from_document(document)
    text = _layout(document, "") + "\n"
    check_size(text.encode())
    return text


def to_document(model: Model) -> Json:
    body = _present(
        format=FORMAT_NAME,
        format_version=FORMAT_VERSION,
        content_hash="",
        link=model.link,
        classes=model.classes,
        exposure=model.exposure,
        features=[_feature(feature) for feature in model.features],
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


def _feature(feature: Feature) -> Json:
    return _present(
        name=feature.name,
        kind="categorical" if feature.is_categorical else "numeric",
        had_missing=feature.had_missing,
        span=feature.span,
        levels=feature.levels and [_level(level) for level in feature.levels],
        labels=feature.labels,
        display=feature.display and asdict(feature.display),
    )


def _training(training: Training) -> Json:
    monotone = [{"feature": name, "direction": way} for name, way in training.monotone]
    return _present(**asdict(training) | {"monotone": monotone or None})


def _additive(model: Additive, features: tuple[Feature, ...]) -> Json:
    terms = [
        _present(feature=feature.name, cuts=None if feature.is_categorical else term.cuts)
        | {"regions": _node(term.root, feature, features)}
        for feature, term in zip(features, model.terms, strict=True)
    ]
    return {"baseline": float(model.baseline), "terms": terms}


def _node(node: Node, feature: Feature, features: tuple[Feature, ...]) -> Json:
    if isinstance(node, Curve):
        curve = _by_slot(node.scores, "scores", feature)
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


def _calibration(calibration: Calibration, model: Model) -> Json:
    return _present(
        alpha=calibration.alpha,
        aggregate=calibration.aggregate,
        pooled=calibration.pooled if model.classes else None,
        folds=[_fold(fold, model) for fold in calibration.folds],
    )


def _fold(fold: Fold, model: Model) -> Json:
    scale = fold.scale
    return _present(
        model=_additive(fold.model, model.features),
        scale=scale and {"floor": scale.floor, "model": _additive(scale.model, model.features)},
        residuals=None if model.classes else fold.residuals[0],
        class_residuals=fold.residuals if model.classes else None,
    )


def _layout(value: Any, indent: str) -> str:
    """Indented JSON that keeps each list of numbers, and each small record, on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
        items = [f'{inner}"{key}": {_layout(item, inner)}' for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
