"""A batch's results as named columns, for those who write tables."""

import numpy as np

from calmport.arrays import Array
from calmport.model import Model
from calmport.spec.links import expected_value, probability
from calmport.spec.values import as_text
from calmport.tables.batch import Batch


def prediction_columns(model: Model, batch: Batch, alpha: float | None = None) -> dict[str, Array]:
    """`prediction`, then `lower` and `upper`, or `probability_<second class>` and `set`.

    A set is its classes joined by "|". A model with no calibration has no bounds or sets.
    """
    uncertain = model.calibration is not None or alpha is not None
    scores = model.decision_function(batch)
    if model.classes is None:
        columns = {"prediction": expected_value(model.link, scores, batch.exposure)}
        if uncertain:
            columns["lower"], columns["upper"] = model.predict_interval(batch, alpha).T
        return columns
    first, second = (as_text(label, "classes") for label in model.classes)
    columns = {
        "prediction": np.array(model.classes).take(scores > 0),
        f"probability_{second}": probability(scores),
    }
    if uncertain:
        sets = np.array(["", first, second, f"{first}|{second}"], dtype=object)
        columns["set"] = sets.take(model.predict_set(batch, alpha) @ np.array([1, 2]))
    return columns


def ledger_columns(model: Model, batch: Batch) -> dict[str, Array]:
    """`baseline`, each `contribution_<feature>`, and where they apply `adjustment` and `score`."""
    total = np.full(len(batch), model.baseline)
    columns = {"baseline": total}
    for name, values in zip(model.feature_names, model.contributions(batch).T, strict=True):
        columns[f"contribution_{name}"] = values
        total = total + values
    if model.calibration is not None and model.calibration.aggregate != "full":
        full, total = total, model.decision_function(batch)
        columns["adjustment"] = total - full
    if model.link != "identity":
        columns["score"] = total
    return columns
