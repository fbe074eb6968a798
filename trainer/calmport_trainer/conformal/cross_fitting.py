"""The work of one fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calmport import Model
from calmport.arrays import Floats, Ints
from calmport.spec.calibration import Scale
from calmport_trainer.conformal.refitting import CalmRefitter, Refitter
from calmport_trainer.conformal.scale import fit_scale
from calmport_trainer.teacher.yardsticks import yardstick_means


@dataclass(frozen=True, eq=False)
class FoldFit:
    estimator: Any
    held_out: Ints
    predictions: Floats  # of the held-out rows; scores for a classifier
    scale: Scale | None
    scales: Floats  # of the held-out rows
    rivals: dict[str, Floats]  # what a CALM's yardsticks predict for them


def fit_fold(
    refitter: Refitter,
    train: Ints,
    held_out: Ints,
    adaptive: bool,
    groups: Ints | None,
    compare: bool,
) -> FoldFit:
    estimator = refitter.fit(train)
    predictions = refitter.predict(estimator, held_out)
    scale, scales = None, np.ones(len(held_out))
    if adaptive:
        scale = fit_scale(refitter, estimator, train, groups)
        scale_model = Model(refitter.batch.features, scale.model)
        scales = scale.at(scale_model.predict(refitter.batch[held_out]), predictions)
    rivals = {}
    if isinstance(refitter, CalmRefitter):
        if compare:
            batch, kept = refitter.batch[held_out], None if groups is None else groups[train]
            rivals = yardstick_means(refitter.merged[train], batch, kept, refitter.n_threads)
            rivals |= estimator.rival_means(batch)
        estimator.forget_rows()
    return FoldFit(estimator, held_out, predictions, scale, scales, rivals)
