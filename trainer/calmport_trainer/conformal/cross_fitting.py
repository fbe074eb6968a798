"""The work of one fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calmport import Model
from calmport.arrays import Floats, Ints
from calmport.spec.calibration import Scale
from calmport_trainer.conformal.refitting import CalmRefitter, Refitter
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
    refitter: Refitter, train: Ints, held_out: Ints, adaptive: bool, groups: Ints | None
) -> FoldFit:
    estimator = refitter.fit(train)
    scale, scales = None, np.ones(len(held_out))
    if adaptive:
        scale = fit_scale(refitter, estimator, train, groups)
        scale_model = Model(refitter.batch.features, scale.model)
        scales = np.maximum(scale_model.predict(refitter.batch[held_out]), scale.floor)
    rivals = ()
    if isinstance(refitter, CalmRefitter):
        rivals = estimator.rival_means(refitter.batch[held_out])
        estimator.forget_rows()
    return FoldFit(
        estimator, held_out, refitter.predict(estimator, held_out), scale, scales, rivals
    )
