"""The normal approximation to the weights' posterior, and what it says of each component."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.terms import Component

_VARIANCES = np.geomspace(0.1, 1e7, 25)[:, None]  # over the least sampling variance


def inverse_root(matrix: Floats) -> Floats:
    """A triangular R with R.T @ R the inverse of a positive definite matrix."""
    factor, failed = dpotrf(matrix.T, lower=True, clean=True)
    if failed:  # rounding has taken an eigenvalue below zero
        values, vectors = np.linalg.eigh(matrix)
        mended = vectors * np.maximum(abs(values), 1e-12 * abs(values).max() + 1e-300) @ vectors.T
        factor = np.linalg.cholesky(mended)
    return np.asarray(dtrtri(factor, lower=True, overwrite_c=True)[0])


def best_evidence(scores: Floats, informations: Floats) -> tuple[float, float]:
    """For independent weights that share a variance: the most evidence, and the variance for it."""
    variances = _VARIANCES / max(informations.max(), 1e-300)
    spreads = 1 + variances * informations
    evidences = (variances * scores**2 / spreads - np.log(spreads)).sum(axis=1)
    return float(evidences.max()), float(variances[evidences.argmax(), 0])


class Posterior:
    """Place 0 is the change of the intercept, which has no penalty."""

    def __init__(
        self,
        components: Sequence[Component],
        gram: Floats,
        gradient: Floats,
        noise: float,
    ) -> None:
        self.components, self.noise = components, noise
        self.inflations = np.array([each.inflation for each in components])
        self.sizes = np.array([len(each.weights) for each in components], dtype=np.intp)
        self.starts = 1 + np.cumsum(self.sizes) - self.sizes
        self._gram = gram
        self._pull = gradient + gram @ np.concatenate([[0], *(x.weights for x in components)])
        self._factorise(np.array([each.variance for each in components]))

    def solve(self, vector: Floats) -> Floats:
        return np.asarray(self.root.T @ (self.root @ vector))

    @property
    def freedoms(self) -> Floats:
        """Per weight, from 0 if the prior decides it to 1 if the rows do."""
        variances: Floats = np.einsum("ij,ij->j", self.root, self.root)
        return (1 - self.penalties * variances).clip(1e-9)

    def tune(self, updates: int, pooling: float, largest: Floats) -> None:
        """Move the variances toward the peak of the marginal likelihood (MacKay's update).

        Each also leans on the others of its kind, by `pooling` degrees of freedom, and is held
        back from growing far beyond `largest`.
        """
        if not self.components:
            return
        labels = [f"{each.shape.kind} {bool(each.scope.node)}" for each in self.components]
        kinds = np.unique(labels, return_inverse=True)[1]
        ceilings = tuning.MOST_GROWTH * self._variances
        for _ in range(updates):
            squares = np.add.reduceat(self.mean**2, self.starts) / self.inflations
            freedoms = np.add.reduceat(self.freedoms, self.starts)
            typical = np.exp(np.bincount(kinds, np.log(self._variances)) / np.bincount(kinds))
            squares, freedoms = squares + pooling * typical[kinds], freedoms + pooling
            variances = 2 * squares / (freedoms + np.sqrt(freedoms**2 + 4 * (squares / largest)))
            self._factorise(np.minimum(variances, ceilings).clip(1e-12 * self.noise))
        for component, variance in zip(self.components, self._variances.tolist(), strict=True):
            component.variance = variance

    def unsupported(self, weights: Floats, bars: Sequence[float]) -> tuple[set[Component], Floats]:
        """The components whose evidence is below their bar, and how the weights change without.

        They go one at a time, since of two that say the same, each looks needless beside the other.
        """
        covariance, mean, dropped = self.root.T @ self.root, weights.copy(), set()
        lost = np.empty((0, len(mean)))  # the covariance is less by lost.T @ lost

        def margin(index: int) -> tuple[float, slice, Floats]:
            """By the Savage-Dickey ratio of the prior's and the posterior's densities at zero."""
            block = slice(self.starts[index], self.starts[index] + self.sizes[index])
            whitener = inverse_root(covariance[block, block] - lost[:, block].T @ lost[:, block])
            fit = np.sum((whitener @ mean[block]) ** 2) / (self.noise * self.inflations[index])
            complexity = np.log(whitener.diagonal() ** 2 / self.penalties[block]).sum()
            return float(fit - complexity - bars[index]), block, whitener

        margins = [margin(index)[0] for index in range(len(bars))]
        for index in np.argsort(margins, kind="stable").tolist():
            excess, block, whitener = margin(index)
            if excess < 0:
                rows = whitener @ (covariance[block] - lost[:, block].T @ lost)
                mean -= rows.T @ (whitener @ mean[block])
                lost = np.concatenate([lost, rows])
                dropped.add(self.components[index])
        return dropped, mean - weights

    def _factorise(self, variances: Floats) -> None:
        self._variances = variances
        self.penalties: Floats = np.append(0, (self.noise / variances).repeat(self.sizes))
        precision = self._gram.copy()
        precision.flat[:: len(precision) + 1] += self.penalties
        self.root = inverse_root(precision)
        self.mean = self.solve(self._pull)
