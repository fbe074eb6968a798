"""A model on the user's labelled rows, as summaries of groups too large to give a row away."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from calmport import Model, evaluate
from calmport.analysis.evaluation import Evaluation, Group
from calmport.tables.batch import select_columns
from calmport.views.reliability import FEWEST_IN_GROUP, Bucket, alphas, predicted_against_actual


@dataclass(frozen=True)
class Check:
    evaluation: Evaluation
    groups: list[tuple[str, Group]]  # by fifth of the prediction, then by class
    by_alpha: dict[float, Group]
    buckets: list[Bucket]
    unfamiliar: Mapping[Any, int]  # rows per (feature, "missing", "unseen" or "outside")

    @property
    def is_too_small(self) -> bool:
        return self.evaluation.overall.rows < FEWEST_IN_GROUP


def check_on(model: Model, X: Any, y: Any) -> Check:
    """`y` is the labels, or the name of their column in X."""
    if isinstance(y, str):
        y = select_columns(X, [y], by_position=False)[0]
    batch = model.read(X)
    evaluation = evaluate(model, batch, y)
    # An evaluation labels a fifth with its lowest and highest prediction, which are single rows'.
    names = ["lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth"]
    if (count := len(evaluation.by_fifth)) < len(names):
        names = [f"part {number} of {count}, lowest first" for number in range(1, count + 1)]
    classes = [(f"truly {group.label}", group) for group in evaluation.by_class]
    splits = [list(zip(names, evaluation.by_fifth, strict=True)), classes]
    # A small group could be worked out from the others and the total, so its whole split goes.
    safe = [split for split in splits if all(each.rows >= FEWEST_IN_GROUP for _, each in split)]
    levels = alphas(model.calibration) if model.calibration else []
    return Check(
        evaluation,
        [pair for split in safe for pair in split],
        {alpha: evaluate(model, batch, y, alpha=alpha).overall for alpha in levels},
        predicted_against_actual(model, batch, y),
        batch.unfamiliar(),
    )
