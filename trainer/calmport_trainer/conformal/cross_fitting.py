"""The work of one fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calmport import Model
from calmport.arrays import Floats, Ints
from calmport.spec.calibration import Scale
from calmport_trainer.conformal.learners import CalmLearner, Learner
from calmport_trainer.conformal.scale import fit_scale


@dataclass(frozen=True, eq=False)
class FoldFit:
    estimator: Any
    held_out: Ints
    predictions: Floats  # of the held-out rows; log-odds for a classifier
    scale: Scale | None
    scales: Floats  # of the held-out rows
    rivals: tuple[Floats, ...]  # what a CALM's GAM and teacher predict for them


def fit_fold(
    learner: Learner, train: Ints, held_out: Ints, adaptive: bool, groups: Ints | None
) -> FoldFit:
    estimator = learner.fit(train)
    scale, scales = None, np.ones(len(held_out))
    if adaptive:
        scale = fit_scale(learner, estimator, train, groups)
        scale_model = Model(learner.batch.features, scale.model)
        scales = np.maximum(scale_model.predict(learner.batch[held_out]), scale.floor)
    rivals = ()
    if isinstance(learner, CalmLearner):
        rivals = estimator.rival_means(learner.batch[held_out])
        estimator.forget_rows()
    return FoldFit(estimator, held_out, learner.predict(estimator, held_out), scale, scales, rivals)
