"""What a fit leaves unexplained, and how much of that is noise."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.curves.smooth.terms import Scope, TermDesign
from calmport_trainer.data.sample import Sample

_WEIGHT_POWERS = np.linspace(0, 1, 5)  # from weights that say nothing of noise, to precisions


class Residuals:
    """Per row, in a unit in which the average curvature starts at 1."""

    def __init__(
        self,
        sample: Sample,
        scores: Floats,
        unit: float,
        free_share: float,
        least_noise: float,
        design_effects: Mapping[Shapes, float],
    ) -> None:
        values, curvatures = sample.derivatives(scores)
        self.values, self.curvatures = values / unit, curvatures / unit
        errors = self.values
        if sample.labels is not None:
            # A teacher's scores are smooth, and its quirks would pass for signal.
            errors = replace(sample, y=sample.labels).derivatives(scores)[0] / unit
            errors -= self.curvatures * (errors.sum() / self.curvatures.sum())
        self._design_effects = design_effects
        self._nuggets: dict[Shapes, tuple[float, float]] = {}
        self.squares = errors**2 / free_share
        self.noise = max(self._noise(sample, unit), least_noise)  # per unit of curvature

    def _noise(self, sample: Sample, unit: float) -> float:
        weights, curvatures, total = sample.weights, self.curvatures, self.curvatures.sum()
        if sample.loss.link == "logit":
            # Known, not estimated: an estimate would shrink to zero on separable classes.
            return float(weights @ curvatures / total / unit)
        plain = float(self.squares.sum() / total)
        if not sample.is_weighted or not plain:
            return plain
        # Heavy rows rule that estimate, and may be fitted closely. So the light ones, which are
        # many, say how the noise goes with the weight.
        counted = weights > 0
        weights, logs = weights[counted], np.log(weights[counted])
        squares, curvatures = self.squares[counted] / weights**2, curvatures[counted] / weights
        scales = np.array([squares @ weights**power for power in _WEIGHT_POWERS]) / curvatures.sum()
        best = (np.log(scales) - _WEIGHT_POWERS * logs.mean()).argmin()
        expected = scales[best] * curvatures @ weights ** (2 - _WEIGHT_POWERS[best])
        return max(plain, float(expected / total))

    def spreads(self, term: TermDesign) -> tuple[Floats, Floats]:
        """Tables of the curvatures' sums, and of the variances of the residuals' sums."""
        return self._spreads(term.shapes, term.totals)

    def along(self, scope: Scope) -> tuple[Floats, Floats, Floats]:
        """Per slot the residuals' sum and those two, for a contrast that is in no term yet."""
        bins = scope.shapes.bins
        cells = np.multiply(scope.sides, bins.n_slots, dtype=np.intp) + bins.slots

        def totals(values: Floats) -> Floats:
            return np.bincount(cells, values, 3 * bins.n_slots).reshape(3, -1)

        masses, variances = (scope.signs**2 @ x for x in self._spreads(scope.shapes, totals))
        return scope.signs @ totals(self.values), masses, variances

    def _spreads(self, shapes: Shapes, totals: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        masses, squares = (
            totals(self.curvatures),
            totals(self.squares) * self._design_effects.get(shapes, 1),
        )
        if shapes.few_values or shapes.detail == "fine":
            return masses, squares
        if shapes not in self._nuggets:
            moments = totals(self.values), masses, squares
            self._nuggets[shapes] = _nugget(*(each.sum(axis=0)[shapes.body] for each in moments))
        nugget, most = self._nuggets[shapes]
        return masses, squares + nugget * masses * np.minimum(masses, most)


def _nugget(sums: Floats, masses: Floats, squares: Floats) -> tuple[float, float]:
    """The variance of what a value's rows share with each other, but not with their neighbours.

    It comes from the day or the batch that the value happens to identify, and counts as noise.
    It does so up to the mass that is also returned, or the commonest values would drown the rest.
    """
    masses = masses + 1e-12
    means, variances = sums / masses, squares / masses**2
    weights = 1 / (1 / masses[1:] + 1 / masses[:-1])
    excesses = weights * (np.diff(means) ** 2 - variances[1:] - variances[:-1])
    largest = abs(excesses).max() or 1
    # Less its standard errors, so that neither chance nor a single jump or spike counts.
    doubt = tuning.NUGGET_DOUBT * largest * np.linalg.norm(excesses / largest)
    nugget = max(0, excesses.sum() - doubt) / (2 * weights.sum())
    return float(nugget), float(np.sort(masses)[-len(masses) // 10])
