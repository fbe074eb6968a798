"""`objective="auto"`: effects that add or effects that multiply, whichever predicts better."""

import numpy as np

from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.fit import CurveFit


def multiplies(adding: CurveFit, multiplying: CurveFit) -> bool:
    return _held_out_error(multiplying) < tuning.LOG_LINK_MARGIN * _held_out_error(adding)


def _held_out_error(fit: CurveFit) -> float:
    """The RMSE of each row's prediction from the others, one Newton step away from the fit."""
    sample, residuals, information = fit.sample, fit.residuals, fit.information
    leverages = np.zeros(len(sample))
    leverages[information.rows] = information.leverages(fit.design.components, fit.posterior.root)
    for index, levels in fit.rare.items():
        spreads = levels.variances.take(fit.terms[index].shapes.bins.slots) * bool(levels.freedom)
        leverages += spreads * residuals.curvatures / fit.noise
    leverages = leverages.clip(0, 0.9)
    pulls = residuals.values / residuals.curvatures.clip(1e-300) * leverages / (1 - leverages)
    longest = 2 * tuning.LONGEST_STEP[sample.loss.link]
    means = sample.loss.mean(fit.scores + sample.offset - pulls.clip(-longest, longest))
    means = means.clip(sample.y.min(), sample.y.max())  # or one odd row could decide
    return float(np.sqrt(np.average((sample.y - means) ** 2, weights=sample.weights)))
