"""Which features make an adaptive interval wide."""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Floats
from calmport.scoring.ensemble import Ensemble
from calmport.spec.calibration import Scale
from calmport.spec.output import Output
from calmport.tables.batch import Batch


def scale_contributions(
    output: Output, scales: Sequence[Scale], folds: Ensemble, batch: Batch
) -> Floats:
    """(rows, features) what each adds through the scale's own curves and through the prediction."""
    slots, total = folds.slots(batch.columns), np.zeros((len(batch.features), len(batch)))
    scores = folds.totals(slots)
    scores[: len(scales)] = output.with_offset(scores[: len(scales)], batch.offsets)
    for fold, scale in enumerate(scales):
        own = np.array(list(folds.contributions(slots, len(scales) + fold)))
        if scale.growth is not None:
            without = scores[fold] - np.array(list(folds.contributions(slots, fold)))
            growth, otherwise = (
                scale.growth.at(output.mean(each, batch.exposure))
                for each in (scores[fold], without)
            )
            floored = np.maximum(scores[len(scales) + fold], scale.floor)
            own = own * growth + floored * (growth - otherwise)
        total += own
    return total.T / len(scales)
