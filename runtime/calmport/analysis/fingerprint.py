"""The identity of labelled rows, whichever file or container they came in."""

import hashlib
import json

import numpy as np

from calmport.arrays import Array, Floats
from calmport.spec.classification import Classification
from calmport.spec.output import Output
from calmport.spec.values import Label
from calmport.tables.batch import Batch


def fingerprint(batch: Batch, output: Output, y: Floats, weights: Floats) -> str:
    """A SHA-256 of the values and their names, with the rows in order. A class goes by its code.

    Rows of weight 0 take no part, and neither do weights that are all the same.
    """
    if not weights.all():
        batch, y, weights = batch[weights > 0], y[weights > 0], weights[weights > 0]
    digest = hashlib.sha256()

    def add(name: str, values: Array, levels: tuple[Label, ...] | None = None) -> None:
        used = None
        if levels is not None:
            used, values = _by_spelling(levels, values)
        digest.update(json.dumps([name, len(values), used]).encode())
        numbers = np.add(values, 0.0, dtype="<f8")  # adding zero makes -0 and 0 one value
        numbers[np.isnan(numbers)] = np.nan
        digest.update(numbers)

    read = zip(batch.features, batch.columns, strict=True)
    columns = {
        feature.input.name: (values, feature.levels)
        for feature, values in read
        if feature.part is None
    }
    for name in sorted(columns):
        add(name, *columns[name])
    add("target", y, output.by_code if isinstance(output, Classification) else None)
    if batch.offsets is not None:
        add("offset", batch.offsets)
    if batch.exposure is not None:
        add("exposure", batch.exposure)
    if np.ptp(weights):
        add("weights", weights / weights.max())
    return digest.hexdigest()


def _by_spelling(levels: tuple[Label, ...], slots: Array) -> tuple[list[str | float], Floats]:
    """The levels that rows have, sorted, and each row's place among them. NaN if it has none."""
    slots = slots.astype(np.intp)
    met = np.flatnonzero(np.bincount(slots)[: len(levels)]).tolist()
    met.sort(key=levels.__getitem__)
    places = np.full(len(levels) + 2, np.nan)
    places[met] = np.arange(len(met))
    used = [level if isinstance(level := levels[slot], str) else float(level) for slot in met]
    return used, places.take(slots)
