"""All features' components end to end: weights to rows and back, and the Newton step."""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.posterior import Posterior
from calmport_trainer.curves.smooth.residuals import Residuals
from calmport_trainer.curves.smooth.terms import TermDesign


class Design:
    """Place 0 of a vector of weights is a change of the intercept."""

    def __init__(self, terms: Sequence[TermDesign]) -> None:
        self.components = [component for term in terms for component in term.components]
        ends = (1 + np.cumsum([term.sizes.sum() for term in terms])).tolist()
        self.blocks = list(map(slice, [1, *ends[:-1]], ends, strict=True))  # one per term
        self.size: int = ends[-1]
        self._n_rows = len(terms[0].cells)
        self._active = [each for each in zip(terms, self.blocks, strict=True) if each[0].components]

    @property
    def weights(self) -> Floats:
        return np.concatenate([[0], *(each.weights for each in self.components)])

    def to_rows(self, weights: Floats) -> Floats:
        rows = np.full(self._n_rows, weights[0])
        for term, block in self._active:
            rows += term.table(weights[block]).take(term.cells)
        return rows

    def to_weights(self, rows: Floats) -> Floats:
        products = (term.products(term.totals(rows)) for term, _ in self._active)
        return np.concatenate([[rows.sum()], *products])

    def measure(self, residuals: Residuals, anew: bool) -> None:
        """Set the components' information and noise: those of all, or of the terms that changed."""
        for term, _ in self._active:
            if not anew and all(each.informations.size for each in term.components):
                continue
            diagonal, spread = map(term.square_products, residuals.spreads(term))
            starts = term.sizes.cumsum() - term.sizes
            expected = residuals.noise * (np.add.reduceat(diagonal, starts) + 1e-12)
            inflations = np.maximum(np.add.reduceat(spread, starts) / expected, 1).tolist()
            for each, start, inflation in zip(term.components, starts, inflations, strict=True):
                each.inflation = inflation
                each.informations = diagonal[start : start + len(each.weights)]

    def newton_step(
        self, posterior: Posterior, gradient: Floats, residuals: Residuals
    ) -> tuple[Floats, Floats]:
        """The changes of the weights and of the rows' scores.

        It is found by conjugate gradients on all rows, which the posterior preconditions.
        """
        remainder = gradient - posterior.penalties * self.weights
        change, score_change = np.zeros(self.size), np.zeros(self._n_rows)
        direction = posterior.solve(remainder)
        promise = remainder @ direction
        for _ in range(tuning.ITERATIONS):
            if not promise > tuning.TOLERANCE * residuals.noise:
                break
            rows = self.to_rows(direction)
            response = self.to_weights(rows * residuals.curvatures)
            response += posterior.penalties * direction
            length = promise / (direction @ response)
            change += length * direction
            score_change += length * rows
            remainder -= length * response
            preconditioned = posterior.solve(remainder)
            previous, promise = promise, remainder @ preconditioned
            direction = preconditioned + promise / previous * direction
        return change, score_change
