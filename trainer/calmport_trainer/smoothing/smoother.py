"""Penalised Newton steps for all curves at once, with each penalty's strength learned."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dptsv, dpttrf, dpttrs

from calmport.additive import Floats
from calmport_trainer.sample import Sample
from calmport_trainer.smoothing.design import Design

# Candidate strengths, in rows' worth of curvature. The last flattens a component.
_STRENGTHS = 10.0 ** np.array([*np.arange(-3.5, 4.1, 0.5), 5, 6, 8])
_FIRST_STRENGTH = 1.0
# Conjugate gradients stop once a step could gain less than this many noise variances.
_TOLERANCE = 0.02
_LEAST_FREE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Anchor:
    """An extra penalty of `pull * (cell - target)²` on each table cell."""

    pull: Floats
    target: Floats


class Smoother:
    """The state of a fit. `start` lends the weights and strengths of the components it shares."""

    def __init__(self, sample: Sample, design: Design, start: "Smoother | None" = None) -> None:
        self.sample, self.design = sample, design
        self.weights = np.zeros(len(design.diagonal))
        self.strengths = np.full(len(design.keys), _FIRST_STRENGTH)
        self.degrees_of_freedom: float = start.degrees_of_freedom if start else 0.0
        if start is None:
            self.weights[0] = sample.best_shift(np.zeros(len(sample)))
        else:
            self._inherit(start)
        self._move_to(design.cells_to_rows @ self.cells)
        self.row_curvature: float = start.row_curvature if start else self.curvatures.mean()
        # Keeps rounding errors from passing for signal when the target has no noise at all.
        rounding = (1e-13 * self.weights[0]) ** 2 * self.row_curvature + 1e-200
        self._least_noise: float = (
            start._least_noise if start else 1e-8 * self._dispersion + rounding
        )

    @property
    def cells(self) -> Floats:
        return np.asarray(self.design.weights_to_cells @ self.weights)

    @property
    def free_share(self) -> float:
        """The part of any pattern in the rows that the curves fitted so far cannot absorb."""
        return max(_LEAST_FREE_SHARE, 1 - self.degrees_of_freedom / len(self.sample))

    @property
    def noise(self) -> float:
        """The variance of a residual per unit of its curvature."""
        if self.sample.loss.link == "logit":
            # Known, not estimated: an estimate would shrink to zero on separable classes.
            weights = self.sample.weights
            return float(weights @ self.curvatures / self.curvatures.sum())
        return max(self._dispersion / self.free_share, self._least_noise)

    def settle(self, rounds: int, iterations: int) -> None:
        for _ in range(rounds):
            self.tune()
            self.step(iterations)

    def tune(self) -> None:
        """Give each component the strength with the highest marginal likelihood.

        The other components are held still. They could absorb part of what this one explains,
        so its information is discounted; without that, small tables are badly oversmoothed.
        """
        design = self.design
        diagonal, coupling = (self.free_share * band for band in self._information)
        evidence = self._gradient + _times_tridiagonal(diagonal, coupling, self.weights)
        fits, complexities = np.empty((2, len(_STRENGTHS), len(design.keys)))
        for index, strength in enumerate(_STRENGTHS * self.row_curvature):
            pivots, _, solution, _ = dptsv(
                diagonal + strength * design.diagonal,
                coupling + strength * design.coupling,
                evidence,
            )
            fits[index] = np.add.reduceat(solution * evidence, design.starts)
            complexities[index] = np.add.reduceat(np.log(pivots / strength), design.starts)
        best = (fits / self.noise - complexities).argmax(axis=0)
        self.strengths = _STRENGTHS[best]
        freedoms = -np.gradient(complexities, np.log(_STRENGTHS), axis=0)
        self.degrees_of_freedom = float(freedoms[best, np.arange(len(best))].sum())

    def step(self, iterations: int, anchor: Anchor | None = None) -> None:
        """One Newton step, solved by at most `iterations` of conjugate gradients."""
        design = self.design
        strengths = np.repeat(self.strengths * self.row_curvature, design.sizes)
        penalty = strengths * design.diagonal, strengths[:-1] * design.coupling
        change, score_change = self._newton_direction(penalty, iterations, anchor)

        def objective(length: float) -> float:
            weights = self.weights + length * change
            value = self.sample.deviance(self.scores + length * score_change)
            if anchor is not None:
                value += anchor.pull @ (design.weights_to_cells @ weights - anchor.target) ** 2
            return float(value + weights @ _times_tridiagonal(*penalty, weights))

        length = 1.0
        if self.sample.loss.link != "identity":  # there a full step can overshoot
            before = objective(0.0)
            length = next((0.5**k for k in range(30) if objective(0.5**k) <= before), 0.0)
        self.weights += length * change
        self._move_to(self.scores + length * score_change)

    def _newton_direction(
        self, penalty: tuple[Floats, Floats], iterations: int, anchor: Anchor | None
    ) -> tuple[Floats, Floats]:
        design, information = self.design, self._information
        remainder = self._gradient - _times_tridiagonal(*penalty, self.weights)
        if anchor is not None:
            remainder += design.cells_to_weights @ (anchor.pull * (anchor.target - self.cells))
            information = design.information(self.cell_curvatures + anchor.pull)
        factors = dpttrf(information[0] + penalty[0], information[1] + penalty[1])[:2]
        change, score_change = np.zeros_like(self.weights), np.zeros_like(self.scores)
        direction = dpttrs(*factors, remainder)[0]
        promise, negligible = remainder @ direction, _TOLERANCE * self.noise
        for _ in range(iterations):
            if not promise > negligible:
                break
            cells = design.weights_to_cells @ direction
            rows = design.cells_to_rows @ cells
            pushback = design.rows_to_cells @ (rows * self.curvatures)
            if anchor is not None:
                pushback += anchor.pull * cells
            response = design.cells_to_weights @ pushback + _times_tridiagonal(*penalty, direction)
            length = promise / (direction @ response)
            change += length * direction
            score_change += length * rows
            remainder -= length * response
            preconditioned = dpttrs(*factors, remainder)[0]
            previous, promise = promise, remainder @ preconditioned
            direction = preconditioned + promise / previous * direction
        return change, score_change

    def _move_to(self, scores: Floats) -> None:
        design = self.design
        first_visit = not hasattr(self, "scores")
        self.scores = scores
        self.residuals, self.curvatures = self.sample.derivatives(scores)
        self._gradient: Floats = design.cells_to_weights @ (design.rows_to_cells @ self.residuals)
        if first_visit or self.sample.loss.link != "identity":
            self.cell_curvatures: Floats = design.rows_to_cells @ self.curvatures
            self._information = design.information(self.cell_curvatures)

    @property
    def _dispersion(self) -> float:
        return float(self.residuals @ self.residuals / self.curvatures.sum())

    def _inherit(self, start: "Smoother") -> None:
        earlier = {key: index for index, key in enumerate(start.design.keys)}
        for index, key in enumerate(self.design.keys):
            if key in earlier:
                size, source = self.design.sizes[index], start.design.starts[earlier[key]]
                self.weights[self.design.starts[index] :][:size] = start.weights[source:][:size]
                self.strengths[index] = start.strengths[earlier[key]]


def _times_tridiagonal(diagonal: Floats, coupling: Floats, vector: Floats) -> Floats:
    product = diagonal * vector
    product[:-1] += coupling * vector[1:]
    product[1:] += coupling * vector[:-1]
    return product
