"""Standard errors of the centred curves, from the posterior of their weights."""

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.growth import absent_shapes
from calmport_trainer.curves.smooth.terms import TermDesign


def standard_errors(fit: CurveFit) -> list[Floats]:
    """Per feature, a (regions, slots) table."""
    posterior = fit.posterior
    scales = np.sqrt(posterior.noise * np.append(1, posterior.inflations.repeat(posterior.sizes)))
    errors = []
    for index, (term, block) in enumerate(zip(fit.terms, fit.design.blocks, strict=True)):
        root = posterior.root[block.start :, block] * scales[block]
        variances = _of_present(term, root.T @ root) + _of_absent(fit, term)
        errors.append(np.sqrt(variances + (fit.rare[index].variances if index in fit.rare else 0)))
    return errors


def _of_present(term: TermDesign, covariance: Floats) -> Floats:
    means = term.products(term.totals()) / len(term.cells)
    centred = term.signs[:, :, None] * term.columns - means[:, None]
    variances = np.maximum((centred * (covariance @ centred)).sum(axis=1), 0)
    for jump in (each for each in term.components if each.shape.kind == "jump"):
        # Where its place is in doubt, a slot may lie on either side of it.
        body, heights = term.shapes.body, jump.shape.columns[0]
        passed = (heights[body] - heights[body[0]]).clip(0, 1)
        sizes = jump.weights * jump.scope.region_signs(term.partition)
        variances[:, body] += np.outer(sizes**2, passed * (1 - passed))
    return np.asarray(variances)


def _of_absent(fit: CurveFit, term: TermDesign) -> Floats:
    """A shape that was dropped is not known to be zero, only too small to show."""
    masses, spreads = fit.residuals.spreads(term)
    variances = np.zeros(masses.shape)
    for scope in term.scopes:
        signs = scope.region_signs(term.partition) ** 2
        absent = absent_shapes(term, scope)
        for shape in absent:
            # One line is as good as another.
            lines = [x.shape for x in term.within(scope) if x.shape.kind == "line"]
            if shape.kind == "line" and (lines or shape is not absent[0]):
                continue
            squares = scope.component(shape, 0.0).columns ** 2
            informations = squares @ (signs @ masses) + 1e-12
            noise = max(fit.noise, (squares @ (signs @ spreads)).sum() / informations.sum())
            penalty = np.linalg.norm(informations) / tuning.UNDETECTED
            variances += np.outer(signs, noise / (informations + penalty) @ squares)
    return variances
