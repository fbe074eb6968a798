"""A batch's results as named columns, for those who write tables."""

import numpy as np

from calmport.arrays import Array
from calmport.scoring.predictor import Predictor
from calmport.tables.batch import Batch


def prediction_columns(
    model: Predictor, batch: Batch, alpha: float | None = None
) -> dict[str, Array]:
    """The columns of `model.result_names`. Without a calibration, an alpha is an error."""
    output = model.output
    columns = [*output.prediction_columns(model.decision_function(batch), batch.exposure)]
    if model.calibration is not None or alpha is not None:
        columns += output.uncertainty_columns(model.predict_uncertainty(batch, alpha))
    return dict(zip(model.result_names, columns, strict=True))


def ledger_columns(model: Predictor, batch: Batch) -> dict[str, Array]:
    """The columns of `model.ledger_names`."""
    columns = [np.full(len(batch), model.baseline), *model.contributions(batch).T]
    score = sum(columns[1:], start=columns[0])
    if model.aggregate != "full":
        of_full_model, score = score, model.decision_function(batch)
        columns.append(score - of_full_model)
    if not model.output.predicts_score:
        columns.append(score)
    return dict(zip(model.ledger_names, columns, strict=True))
