"""A batch's results as named columns, for those who write tables."""

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.scoring.predictor import Predictor
from calmport.spec.many_classes import ManyClasses
from calmport.spec.values import Label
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


def ledger_columns(
    model: Predictor, batch: Batch, for_class: Label | None = None
) -> dict[str, Array]:
    """The columns of `model.ledger_names`. Of many classes, by default the predicted one's."""
    baselines = np.full((len(batch), *model.output.score_shape), model.baseline)
    columns = [baselines, *model.contributions(batch).swapaxes(0, 1)]
    score = sum(columns[1:], start=columns[0])
    if model.aggregate != "full":
        of_full_model, score = score, model.sums(batch)
        columns.append(score - of_full_model)
    if model.output.offset is not None and batch.offsets is not None:
        columns.append(model.output.offset.scores(batch.offsets))
        score = score + columns[-1]
    if not model.output.predicts_score:
        columns.append(score)
    if (contest := model.output.contest(score, for_class)) is not None:
        rows, explained = np.arange(len(batch)), contest[0]
        columns = [np.array(model.classes)[explained], *(each[rows, explained] for each in columns)]
    return dict(zip(model.ledger_names, columns, strict=True))


def pushes(
    model: Predictor, batch: Batch, for_class: Label | None = None
) -> tuple[Floats, Array | None]:
    """(rows, features) what reasons go by: contributions, or leads over each row's rival class.

    Those rivals come second.
    """
    contributions, output = model.contributions(batch), model.output
    if not isinstance(output, ManyClasses):
        output.find_class(for_class)
        return contributions, None
    contest = output.contest(model.decision_function(batch), for_class)
    own, rivals = (contributions[np.arange(len(batch)), :, each] for each in contest)
    return own - rivals, np.array(model.classes)[contest[1]]


def rule_numbers(model: Predictor, batch: Batch) -> tuple[list[str], Ints]:
    """Every rule's text, and (rows, features) positions in it of the rules that ledgers give."""
    texts: list[str] = []
    numbers = model.regions(batch)
    for index, (rules, exact) in enumerate(zip(model.rules, model.exact_rules, strict=True)):
        off = [model.features[i].input.is_off_whole(batch.columns[i]) for i in exact.tested]
        numbers[:, index] += len(texts) + len(rules) * np.any(off, axis=0)
        texts += [*rules, *exact.rules]
    return texts, numbers
