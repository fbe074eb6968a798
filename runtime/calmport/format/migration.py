"""All that is known of earlier versions of the format.

Format 1 had one record for a feature and the column that it reads, and had the link, the classes
and the exposure at the top level. It had no standard errors, ordered levels, whole numbers,
missing codes or familiar ranges, and nothing that adjusts a bound.
"""

import re
from typing import Any

from calmport.errors import ModelFileError
from calmport.format.field import Field
from calmport.spec.limits import MAX_FEATURES, MAX_FOLDS

type Json = dict[str, Any]

_OUTPUT_KINDS = {"identity": "amount", "log": "rate", "logit": "two_classes"}  # by link
_INPUT_TYPES = {"numeric": "number", "categorical": "level"}  # by a feature's kind
_UNCHANGED = ("format", "content_hash", "training", "model", "calibration")


def migrate(document: Json) -> Json:
    """The same model in the current format. This checks only what it has to take apart."""
    if document["format_version"] != 1:
        return document
    root = Field(document).only(
        "format_version", "link", "classes", "exposure", "features", *_UNCHANGED
    )
    link = root["link"].choice(_OUTPUT_KINDS)
    output = {"kind": _OUTPUT_KINDS[link]}
    if link == "logit":
        output["classes"] = root["classes"].value
    elif "classes" in root:
        root["classes"].fail("needs the logit link")
    inputs = []
    for feature in root["features"].items(1, MAX_FEATURES):
        feature.only("name", "kind", "had_missing", "span", "display", "levels", "labels")
        kind, name = feature["kind"].choice(_INPUT_TYPES), feature["name"].text()
        described = _without(feature.value, "kind")
        inputs.append(described | {"name": name, "type": _INPUT_TYPES[kind], "role": "feature"})
    _refuse_errors(root["model"])
    _refuse_later_records(root["training"])
    root.optional("calibration", _refuse_adjustments)
    names = [column["name"] for column in inputs]
    if "exposure" in root:
        if link != "log" or root["exposure"].text() in names:
            root["exposure"].fail("needs the log link, and must not be a feature")
        inputs.append({"name": document["exposure"], "type": "number", "role": "exposure"})
    return {key: document[key] for key in _UNCHANGED if key in document} | {
        "format_version": 2,
        "inputs": inputs,
        "features": [{"name": name, "input": name} for name in names],
        "output": output,
    }


def _refuse_errors(model: Field) -> None:
    nodes = [term["regions"] for term in model["terms"].items(0, MAX_FEATURES)]
    while nodes:
        node = nodes.pop()
        if "errors" in node:
            node.fail("has a field that does not belong here: 'errors'")
        nodes += [node[side] for side in ("then", "else") if side in node]


def _refuse_later_records(training: Field) -> None:
    training.only(
        *("target", "rows", "objective", "variance_power", "method"),
        *("display", "monotone", "chain", "out_of_fold"),
    )
    if "out_of_fold" in training:
        training["out_of_fold"].only("metric", "calm", "gam", "teacher")


def _refuse_adjustments(calibration: Field) -> None:
    calibration.only("alpha", "aggregate", "pooled", "folds")
    for fold in calibration["folds"].items(2, MAX_FOLDS):
        fold.optional("scale", lambda scale: scale.only("floor", "model"))


def with_stored_path(complaint: str, stored: Json) -> str:
    """A complaint about `migrate(stored)`, with the path that the value has in `stored`."""
    if stored["format_version"] != 1:
        return complaint
    return re.sub(r"^inputs", "features", complaint).removeprefix("output.")


def oldest_form(document: Json) -> Json:
    """The document that migrates to this one, or this one itself if there is none.

    The content hash is taken of it. A model then has one identity, whichever version stored it,
    and no file can claim an identity that its values don't give.
    """
    try:
        older = _in_first_layout(document)
        return older if migrate(older) == document else document
    except KeyError, ModelFileError:  # it is of format 1, or has what format 1 had no words for
        return document


def _in_first_layout(document: Json) -> Json:
    links = {kind: link for link, kind in _OUTPUT_KINDS.items()}
    kinds = {input_type: kind for kind, input_type in _INPUT_TYPES.items()}
    older = {key: document[key] for key in _UNCHANGED if key in document}
    older |= {"format_version": 1, "link": links[document["output"]["kind"]], "features": []}
    if "classes" in document["output"]:
        older["classes"] = document["output"]["classes"]
    for column in document["inputs"]:
        if column["role"] == "exposure":
            older["exposure"] = column["name"]
        else:
            described = _without(column, "type", "role")
            older["features"].append(described | {"kind": kinds[column["type"]]})
    return older


def _without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}
