"""The levels of a category beyond its commonest, which are too many to solve for together."""

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.posterior import best_evidence
from calmport_trainer.curves.smooth.residuals import Residuals
from calmport_trainer.curves.smooth.shapes import Shapes


class RareLevels:
    """Each is fitted to its own rows' residuals, and shrunk by a variance that they share."""

    def __init__(self, shapes: Shapes) -> None:
        self._bins, self._levels = shapes.bins, shapes.commonest[tuning.HEAD_LEVELS :]
        self.scores, self.variances = np.zeros((2, shapes.bins.n_slots))  # per slot
        self.freedom = 0.0

    def update(self, residuals: Residuals, longest_step: float) -> Floats:
        """Take a Newton step, and return the change of each row's score."""
        bins, levels, noise = self._bins, self._levels, residuals.noise
        sums, masses = (
            np.bincount(bins.slots, each, bins.n_slots)[levels]
            for each in (residuals.values, residuals.curvatures)
        )
        sums += masses * self.scores[levels]
        evidence, ratio = best_evidence(sums / np.sqrt(noise), masses)
        spreads = 1 / (masses + 1 / ratio)
        real = evidence > tuning.DETAIL_BAR
        scores = real * spreads * (sums - masses * (spreads @ sums) / (spreads @ masses))
        change = np.zeros(bins.n_slots)
        change[levels] = (scores - self.scores[levels]).clip(-longest_step, longest_step)
        self.scores = self.scores + change
        self.variances[levels], self.freedom = noise * spreads, real * float(spreads @ masses)
        return change.take(bins.slots)
