"""Penalised Newton steps for all curves at once."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.design import Design
from calmport_trainer.curves.smooth.strengths import Bands, best_strengths, times_tridiagonal
from calmport_trainer.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Anchor:
    """An extra penalty of `pull * (cell - target)²` on each table cell."""

    pull: Floats
    target: Floats


class Smoother:
    """A fit in progress. Residuals and curvatures are scaled so that an average row's is 1."""

    def __init__(self, sample: Sample, design: Design) -> None:
        self.sample, self.design = sample, design
        self.weights = np.zeros(len(design.diagonal))
        self.weights[0] = sample.best_shift(np.zeros(len(sample)))
        self.degrees_of_freedom = 0.0
        scores = np.full(len(sample), self.weights[0])
        self._unit = float(sample.derivatives(scores)[1].mean())
        self._move_to(scores, new_design=True)
        # Keeps rounding errors from passing for signal when the target has no noise at all.
        self._least_noise = 1e-8 * self._dispersion + (1e-13 * self.weights[0]) ** 2 + 1e-200
        # Tuning escapes from too rough a start, but not from one that has memorised the rows,
        # as it would with many features, a few heavy rows, or a noisy target under a link.
        crowding = 100 * len(design.terms) ** 2 / len(sample)
        caution = {
            "identity": float(np.mean(sample.weights**2)),
            "logit": self.noise,
            "log": 10 * self.noise,
        }
        self._first_strength = max(1.0, crowding, caution[sample.loss.link])
        self.strengths = np.full(len(design.sizes), self._first_strength)

    def redesign(self, design: Design) -> None:
        """Go on with other partitions, keeping the curves that the two designs share."""
        known = {name: (self.strengths[a], self.weights[b]) for name, a, b in self.design.curves()}
        self.design, self.weights = design, np.zeros(len(design.diagonal))
        self.strengths = np.full(len(design.sizes), self._first_strength)
        for name, components, weights in design.curves():
            if name in known:
                self.strengths[components], self.weights[weights] = known[name]
        self._move_to(design.cells_to_rows @ self.cells, new_design=True)

    @property
    def cells(self) -> Floats:
        return np.asarray(self.design.weights_to_cells @ self.weights)

    @property
    def deviance(self) -> float:
        return self.sample.deviance(self.scores) / self._unit

    @property
    def free_share(self) -> float:
        """The part of any pattern in the rows that the curves fitted so far cannot absorb."""
        return max(tuning.LEAST_FREE_SHARE, 1 - self.degrees_of_freedom / len(self.sample))

    @property
    def noise(self) -> float:
        """The variance of a residual per unit of its curvature."""
        if self.sample.loss.link == "logit":
            # Known, not estimated: an estimate would shrink to zero on separable classes.
            return float(self.sample.weights @ self.curvatures / self.curvatures.sum()) / self._unit
        return float(max(self._dispersion / self.free_share, self._least_noise))

    def settle(self, rounds: int, iterations: int, anchor: Anchor | None = None) -> None:
        for _ in range(rounds):
            self._tune()
            self.step(iterations, anchor)

    def step(self, iterations: int, anchor: Anchor | None = None) -> None:
        """A Newton step, solved by at most `iterations` of conjugate gradients.

        Under a link, a long step is taken in parts, each from fresh curvatures.
        """
        strengths = np.repeat(self.strengths, self.design.sizes)
        penalty = strengths * self.design.diagonal, strengths[:-1] * self.design.coupling
        for _ in range(tuning.MOST_PARTS):
            change, score_change = self._newton_direction(penalty, iterations, anchor)
            reach = abs(score_change).max() / tuning.LONGEST_STEP[self.sample.loss.link]
            length = 1 / max(1.0, reach)
            self.weights += length * change
            self._move_to(self.scores + length * score_change)
            if length == 1:
                return

    def _tune(self) -> None:
        # The other curves could absorb part of what a component explains. Without this
        # discount of its information, small tables are badly oversmoothed.
        information = self.free_share * self._information[0], self.free_share * self._information[1]
        evidence = self._gradient + times_tridiagonal(information, self.weights)
        self.strengths, self.degrees_of_freedom = best_strengths(
            self.design, information, evidence, self.noise, self._prior_cost
        )
        self.strengths[0] = 1.0

    def _prior_cost(self, strengths: Floats) -> Floats:
        # With many features for the rows, most are expected to do nothing.
        cost = (
            (strengths < tuning.FLAT) * 2 * np.log1p(10 * len(self.design.terms) / len(self.sample))
        )
        if self.sample.loss.link != "identity":  # or separable classes would run away
            cost += self.noise / strengths / tuning.LARGE_SCORE**2
        return np.asarray(cost)

    def _newton_direction(
        self, penalty: Bands, iterations: int, anchor: Anchor | None
    ) -> tuple[Floats, Floats]:
        design, information = self.design, self._information
        remainder = self._gradient - times_tridiagonal(penalty, self.weights)
        if anchor is not None:
            remainder += design.cells_to_weights @ (anchor.pull * (anchor.target - self.cells))
            information = design.information(self.cell_curvatures + anchor.pull)
        factors = dpttrf(information[0] + penalty[0], information[1] + penalty[1])[:2]
        change, score_change = np.zeros_like(self.weights), np.zeros_like(self.scores)
        direction = dpttrs(*factors, remainder)[0]
        promise, negligible = remainder @ direction, tuning.TOLERANCE * self.noise
        for _ in range(iterations):
            if not promise > negligible:
                break
            cells = design.weights_to_cells @ direction
            rows = design.cells_to_rows @ cells
            pushback = design.rows_to_cells @ (rows * self.curvatures)
            if anchor is not None:
                pushback += anchor.pull * cells
            response = design.cells_to_weights @ pushback + times_tridiagonal(penalty, direction)
            length = promise / (direction @ response)
            change += length * direction
            score_change += length * rows
            remainder -= length * response
            preconditioned = dpttrs(*factors, remainder)[0]
            previous, promise = promise, remainder @ preconditioned
            direction = preconditioned + promise / previous * direction
        return change, score_change

    def _move_to(self, scores: Floats, new_design: bool = False) -> None:
        design, self.scores = self.design, scores
        residuals, curvatures = self.sample.derivatives(scores)
        self.residuals, self.curvatures = residuals / self._unit, curvatures / self._unit
        self._dispersion = self._measure_dispersion()
        self._gradient: Floats = design.cells_to_weights @ (design.rows_to_cells @ self.residuals)
        if new_design or self.sample.loss.link != "identity":
            self.cell_curvatures: Floats = design.rows_to_cells @ self.curvatures
            self._information = design.information(self.cell_curvatures)

    def _measure_dispersion(self) -> float:
        sample, residuals, curvatures = self.sample, self.residuals, self.curvatures
        if sample.labels is not None:
            # A teacher's scores are smooth, and its quirks would pass for signal.
            residuals = replace(sample, y=sample.labels).derivatives(self.scores)[0] / self._unit
            residuals -= curvatures * (residuals.sum() / curvatures.sum())
        # Heavy rows rule the first estimate, and may be fitted closely; the second counts rows.
        squares, inverse = residuals**2, 1 / sample.weights
        return float(
            max(squares.sum() / curvatures.sum(), squares @ inverse / (curvatures @ inverse))
        )
