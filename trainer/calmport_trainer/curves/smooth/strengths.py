"""How strongly to penalise each component: by its marginal likelihood, given the others."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dptsv

from calmport.arrays import Floats, Ints
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.design import Design

Bands = tuple[Floats, Floats]  # a symmetric tridiagonal matrix: its diagonal, and the one beside


def best_strengths(
    design: Design,
    information: Bands,
    evidence: Floats,
    noise: float,
    cost: Callable[[Floats], Floats],
) -> tuple[Floats, float]:
    """Each component's strength, and the degrees of freedom that they then have together.

    `cost` gives minus twice the log prior of strengths.
    """

    def assess(strengths: Floats) -> Floats:
        """(3, components): the strengths, twice their log posterior, and their complexity."""
        each = strengths.repeat(design.sizes)
        diagonal, coupling = each * design.diagonal, each[:-1] * design.coupling
        pivots, _, solution, _ = dptsv(
            information[0] + diagonal, information[1] + coupling, evidence
        )
        fit = np.add.reduceat(solution * evidence, design.starts) / noise
        complexity = np.add.reduceat(np.log(pivots / each), design.starts)
        return np.array([strengths, fit - complexity - cost(strengths), complexity])

    def best_of(trials: Floats) -> tuple[Floats, Ints]:
        best = trials[:, 1].argmax(axis=0)
        return trials[best, :, np.arange(len(best))].T, best

    coarse, _ = best_of(
        np.array([assess(np.full(len(design.sizes), each)) for each in tuning.STRENGTHS])
    )
    nearby = np.array(
        [assess(coarse[0] / tuning.REFINEMENT), coarse, assess(coarse[0] * tuning.REFINEMENT)]
    )
    fine, side = best_of(nearby)
    # Degrees of freedom are the slope of the complexity against the log of the strength.
    lower, upper = -np.diff(nearby[:, 2], axis=0) / np.log(tuning.REFINEMENT)
    freedoms = np.maximum(lower + (upper - lower) * (side - 0.5), 0)
    return tuning.LOOSENING * fine[0], float(freedoms.sum())


def times_tridiagonal(bands: Bands, vector: Floats) -> Floats:
    diagonal, coupling = bands
    product = diagonal * vector
    product[:-1] += coupling * vector[1:]
    product[1:] += coupling * vector[:-1]
    return product
