"""JSON to a model. Nothing is trusted: a model that loads can be scored in any language."""

import os
from math import prod
from typing import Any

from calmport.atomic import PathLike
from calmport.errors import ModelFileError
from calmport.format import FORMAT_NAME, FORMAT_VERSION
from calmport.format.calibration import read_calibration
from calmport.format.field import Field
from calmport.format.hashing import content_hash
from calmport.format.inputs import read_features_and_output
from calmport.format.migration import migrate, with_stored_path
from calmport.format.parsing import parse, read_contents
from calmport.format.terms import AdditiveReader
from calmport.format.training import read_training
from calmport.spec import limits
from calmport.spec.additive import Curve, Node, shared_cuts
from calmport.spec.model import ModelSpec


def read_file(path: PathLike) -> ModelSpec:
    try:
        return read_text(read_contents(path))
    except ModelFileError as error:
        raise ModelFileError(f"{os.fspath(path)}: {error}") from None


def read_text(text: str | bytes) -> ModelSpec:
    try:
        return _from_stored(parse(text))
    except MemoryError:
        raise ModelFileError("there is not enough memory to read the file") from None


def _from_stored(stored: Any) -> ModelSpec:
    """From a document of any version."""
    _check_version(Field(stored))
    document = migrate(stored)
    try:
        model = from_document(document)
    except ModelFileError as error:
        raise ModelFileError(with_stored_path(str(error), stored)) from None
    if content_hash(stored) != stored["content_hash"]:
        raise ModelFileError(
            "content_hash: does not match the values, so the file was changed after it was saved"
        )
    return model


def from_document(document: dict[str, Any]) -> ModelSpec:
    """From a document of the current version, whose hash is not checked."""
    root = Field(document).only(
        *("format", "format_version", "content_hash", "inputs", "features", "output"),
        *("training", "model", "calibration"),
    )
    root["content_hash"].text()
    features, output = read_features_and_output(root)
    reader = AdditiveReader(features, output.score_shape)
    model = ModelSpec(
        features=features,
        full=reader.additive(root["model"], output.link, with_rows=True),
        output=output,
        calibration=root.optional(
            "calibration", lambda field: read_calibration(field, reader, output)
        ),
        training=read_training(root["training"], reader, output),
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


def _check_table_size(root: Field, model: ModelSpec) -> None:
    """Scoring expands every curve and rule onto shared grids, which a small file could inflate."""
    members = [model.full, *(model.calibration.members if model.calibration else [])]
    grids = zip(model.features, shared_cuts(model.features, members), strict=True)
    slots = [2 + len(feature.levels or cuts) for feature, cuts in grids]

    def cells(node: Node, own: int) -> int:
        if isinstance(node, Curve):
            return own * prod(model.output.score_shape)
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
