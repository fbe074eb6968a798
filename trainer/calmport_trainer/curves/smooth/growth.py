"""Adding to curves: the plain shapes that they lack, and details."""

from collections.abc import Collection, Sequence

import numpy as np

from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.details import with_details
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.shapes import Shape
from calmport_trainer.curves.smooth.terms import Component, Scope, TermDesign
from calmport_trainer.data.sample import Sample


def fit_lines(sample: Sample, terms: Sequence[TermDesign]) -> CurveFit:
    """Lines are cheap, and bring the noise and a link's curvatures near their final values."""
    fit = CurveFit(sample, terms)
    offer(fit, bends=False)
    fit.settle(updates=2)
    return fit


def add_details(fit: CurveFit, growing: Collection[Scope], rounds: int) -> None:
    """To these curves, for as long as each goes on growing."""
    for _ in range(rounds):
        before, design = _sizes(fit), fit.design
        for index, term in enumerate(fit.terms):
            scopes = [scope for scope in term.scopes if scope in growing]
            if scopes and index not in fit.frozen and design.size < tuning.MOST_COLUMNS:
                fit.terms[index] = with_details(fit, term, scopes)
        if fit.design.components == design.components:
            return
        growing = {scope for scope, size in _sizes(fit).items() if size > before[scope]}
        fit.settle()


def absent_shapes(term: TermDesign, scope: Scope) -> list[Shape]:
    """The plain shapes that a curve lacks."""
    present = [each.shape for each in term.within(scope)]
    bent = any(shape.kind == "waves" for shape in present)
    plain = term.shapes.coarse if scope.node else term.shapes.plain
    return [x for x in plain if x not in present and not (bent and x.kind == "waves")]


def _sizes(fit: CurveFit) -> dict[Scope, int]:
    return {
        scope: sum(len(each.weights) for each in term.within(scope))
        for term in fit.terms
        for scope in term.scopes
    }


def offer(fit: CurveFit, bends: bool = True) -> None:
    """The absent shapes; or on a wide table, as many of the most promising as can be solved for."""
    offers: list[tuple[float, int, Component]] = []
    for index, term in enumerate(fit.terms):
        absent = [
            (scope, shape)
            for scope in term.scopes
            for shape in absent_shapes(term, scope)
            if index not in fit.frozen and (bends or shape.kind != "waves")
        ]
        if not absent:
            continue
        sums, masses = term.totals(fit.residuals.values), term.totals(fit.residuals.curvatures)
        for scope, shape in absent:
            signs, component = scope.region_signs(term.partition), scope.component(shape, 0.0)
            squares = ((component.columns @ (signs @ sums)) ** 2).sum()
            informations = component.columns**2 @ (signs**2 @ masses) + 1e-12
            chance = fit.noise * informations.sum()
            # Start from what the residuals show, but high enough to find what they hide.
            variance = (squares + tuning.UNDETECTED * chance) / (informations @ informations)
            component.variance = min(variance, 10 * fit.priors.first_variance)
            score = (squares - chance) / (fit.noise * np.linalg.norm(informations))
            if not bends and shape.kind != "tail" and score > tuning.RELATED:
                fit.priors.related.add(term.shapes)
            offers.append((score, index, component))
    if len(fit.priors.related) < tuning.LEAST_RELATED * len(fit.terms):
        fit.priors.related.clear()
    room = min(tuning.OFFERED_COLUMNS, tuning.MOST_COLUMNS - fit.design.size)
    taken: dict[int, list[Component]] = {}
    for _, index, component in sorted(offers, key=lambda offer: -offer[0]):
        if (room := room - len(component.weights)) >= 0:
            taken.setdefault(index, []).append(component)
    for index, components in taken.items():
        fit.terms[index] = fit.terms[index].holding([*fit.terms[index].components, *components])
