"""How strongly to penalise each component: by its marginal likelihood, given the others."""

import numpy as np
from scipy.linalg.lapack import dptsv

from calmport.additive import Floats
from calmport_trainer.smoothing.design import Design

Bands = tuple[Floats, Floats]  # a symmetric tridiagonal matrix: its diagonal, and the one beside

# Candidates, in rows' worth of curvature. A parabola finds the peak between them, and the last
# flattens a component.
_LOG_STEP = np.log(20)
STRENGTHS = np.append(np.exp(_LOG_STEP * np.arange(7)) * 3e-4, 1e10)


def best_strengths(
    design: Design, information: Bands, evidence: Floats, noise: float, costs: Floats
) -> tuple[Floats, float]:
    """Each component's strength, and the degrees of freedom that they then have together.

    `costs` is minus twice the log prior, per candidate and component.
    """
    fits, complexities = np.empty((2, *costs.shape))
    for index, strength in enumerate(STRENGTHS):
        diagonal, coupling = strength * design.diagonal, strength * design.coupling
        pivots, _, solution, _ = dptsv(information[0] + diagonal, information[1] + coupling, evidence)
        fits[index] = np.add.reduceat(solution * evidence, design.starts)
        complexities[index] = np.add.reduceat(np.log(pivots / strength), design.starts)
    likelihoods = fits / noise - complexities - costs
    best, each = likelihoods.argmax(axis=0), np.arange(costs.shape[1])
    middle = best.clip(1, len(STRENGTHS) - 3)
    below, at, above = (likelihoods[middle + step, each] for step in (-1, 0, 1))
    shift = (above - below) / np.maximum(2 * (2 * at - below - above), 1e-12) * (best == middle)
    # Degrees of freedom are the slope of the complexity, which is near exponential in between.
    slopes = np.log(np.maximum(-np.diff(complexities[:-1], axis=0) / _LOG_STEP, 1e-9))
    before, after = slopes[middle - 1, each], slopes[middle, each]
    freedoms = np.exp(before + (after - before) * np.clip(0.5 + best - middle + shift, 0, 2))
    freedoms[best == len(STRENGTHS) - 1] = 0
    return STRENGTHS[best] * np.exp(shift * _LOG_STEP), float(freedoms.sum())


def times_tridiagonal(bands: Bands, vector: Floats) -> Floats:
    diagonal, coupling = bands
    product = diagonal * vector
    product[:-1] += coupling * vector[1:]
    product[1:] += coupling * vector[:-1]
    return product
