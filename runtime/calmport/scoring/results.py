"""A batch's results as named columns, for those who write tables."""

import numpy as np

from calmport.arrays import Array, Ints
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
        of_full_model, score = score, model.sums(batch)
        columns.append(score - of_full_model)
    if model.output.offset is not None and batch.offsets is not None:
        columns.append(model.output.offset.scores(batch.offsets))
        score = score + columns[-1]
    if not model.output.predicts_score:
        columns.append(score)
    return dict(zip(model.ledger_names, columns, strict=True))


def rule_numbers(model: Predictor, batch: Batch) -> tuple[list[str], Ints]:
    """Every rule's text, and (rows, features) positions in it of the rules that ledgers give."""
    texts: list[str] = []
    numbers = model.regions(batch)
    for index, (rules, exact) in enumerate(zip(model.rules, model.exact_rules, strict=True)):
        off = [model.features[i].input.is_off_whole(batch.columns[i]) for i in exact.tested]
        numbers[:, index] += len(texts) + len(rules) * np.any(off, axis=0)
        texts += [*rules, *exact.rules]
    return texts, numbers
