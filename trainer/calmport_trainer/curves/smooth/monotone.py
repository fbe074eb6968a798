"""Monotone curves: the nearest that the posterior allows, with the others fitted around them."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import nnls

from calmport.arrays import Floats
from calmport.spec.training import Direction
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.curves.smooth.tails import limit_tails
from calmport_trainer.curves.task import nearest_monotone


def constrain(joint: JointFit, monotone: Mapping[int, Direction], rounds: int) -> None:
    (fit,) = joint.fits
    rises = _rises(fit, monotone)
    if (rises @ fit.design.weights >= 0).all():
        return
    for _ in range(1 if fit.sample.loss.link == "identity" else 3):
        posterior, _ = fit.approximate()
        # The dual of the quadratic programme, in coordinates in which the posterior is round.
        root = posterior.root
        pushes = root @ rises.T
        pushes /= np.linalg.norm(pushes, axis=0)
        centre = np.linalg.solve(root.T, posterior.mean)
        forces, _ = nnls(pushes, -centre, maxiter=30 * len(rises))
        fit.shift(root.T @ (centre + pushes @ forces) - fit.design.weights)
        fit.rescore()
    for index, direction in monotone.items():
        term = fit.terms[index]
        limit_tails(term)
        masses = term.totals(fit.residuals.curvatures)
        table = nearest_monotone(term.table(), masses, term.shapes.bins.n_bins, direction)
        fit.frozen[index], fit.terms[index] = table, term.holding([])
    fit.settle()
    joint.refine(rounds)


def _rises(fit: CurveFit, monotone: Mapping[int, Direction]) -> Floats:
    """(constraints, weights): the steps between points of each curve, which must not be below 0."""
    design, rises = fit.design, []
    for index, direction in monotone.items():
        term, bins = fit.terms[index], fit.terms[index].shapes.bins
        points = np.flatnonzero(np.diff(bins.groups(tuning.MONOTONE_POINTS), prepend=-1, append=-1))
        steps = np.diff(term.columns[:, points.clip(max=bins.n_bins - 1)]).T
        own = np.concatenate([steps * signs for signs in term.signs])
        own = own[abs(own).max(axis=1, initial=0) > 1e-9] * (1 if direction == "increasing" else -1)
        block = design.blocks[index]
        rises.append(np.pad(own, [(0, 0), (block.start, design.size - block.stop)]))
    return np.concatenate(rises)
