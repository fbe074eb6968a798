"""The additive models of many classes, which have the same rules, as one."""

from collections.abc import Sequence

import numpy as np

from calmport import Model
from calmport.arrays import Array, Ints
from calmport.spec.additive import Additive, Curve, Term, map_curves
from calmport.spec.grid import Grid
from calmport.tables.batch import Batch


def joined(by_class: Sequence[Additive], batch: Batch) -> Additive:
    """Each term gets every class's cuts, between which the training rows are counted anew."""
    if len(by_class) == 1:
        return by_class[0]
    regions = Model(batch.features, by_class[0]).regions(batch)
    terms = (
        _term([each.terms[index] for each in by_class], feature.is_categorical, *columns)
        for index, (feature, *columns) in enumerate(
            zip(batch.features, batch.columns, regions.T, strict=True)
        )
    )
    return Additive(np.array([each.baseline for each in by_class]), tuple(terms))


def _term(by_class: list[Term], is_categorical: bool, values: Array, regions: Ints) -> Term:
    grid = Grid(np.unique(np.concatenate([term.cuts for term in by_class])))
    slots = values if is_categorical else grid.slots(values)
    own = [slice(None) if is_categorical else grid.slots_in(term.cuts) for term in by_class]

    def curve(region: int) -> Curve:
        parts = [(term.curves[region], at) for term, at in zip(by_class, own, strict=True)]
        scores = np.column_stack([part.scores[at] for part, at in parts])
        errors = [part.errors[at] for part, at in parts if part.errors is not None]
        return Curve(
            scores,
            np.bincount(slots[regions == region], minlength=len(scores)),
            float(np.mean([part.importance for part, _ in parts])),
            np.column_stack(errors) if errors else None,
        )

    curves = map(curve, range(len(by_class[0].curves)))
    return Term(grid.cuts, map_curves(by_class[0].root, lambda _: next(curves)))
