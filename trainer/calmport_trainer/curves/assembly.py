"""Fitted tables to the runtime's model: centred, with neutral scores where no row was seen."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from calmport.arrays import Floats
from calmport.errors import InputError
from calmport.spec.additive import Additive, Curve, Term, map_curves
from calmport.spec.training import Direction
from calmport_trainer.curves.task import CurveFitter, CurveTask, nearest_monotone
from calmport_trainer.data.binning import bin_batch
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample

_LEVELLING_PASSES = 3  # features may condition on each other


def fit_additive(
    fitter: CurveFitter,
    sample: Sample,
    partitions: Sequence[Partition],
    monotone: Mapping[int, Direction],
) -> Additive:
    rules = [condition for partition in partitions for condition in partition.conditions]
    task = CurveTask(sample, bin_batch(sample.batch, fitter.max_bins, rules), partitions, monotone)
    baseline, tables = fitter.fit_curves(task)
    tables = [np.array(table, dtype=np.float64) for table in tables]
    if [table.shape for table in tables] != task.shapes:
        raise InputError(f"the curve fitter must return tables of the shapes {task.shapes}")
    if not (np.isfinite(baseline) and all(np.isfinite(table).all() for table in tables)):
        raise InputError("the curve fitter returned scores that are not finite")
    total = task.sample.weights.sum()
    shares = [task.totals(feature, task.sample.weights) / total for feature in range(len(tables))]
    for _ in range(_LEVELLING_PASSES):
        for feature in range(len(tables)):
            _return_levels(task, feature, tables, shares[feature])
    terms = []
    for feature, table in enumerate(tables):
        mean, term = _term(task, feature, table, shares[feature])
        baseline += mean
        terms.append(term)
    return Additive(float(baseline), tuple(terms))


def _return_levels(task: CurveTask, feature: int, tables: list[Floats], shares: Floats) -> None:
    """Move what depends on the first rule's feature alone into that feature's own curves.

    The fit can put such a step in either place, and no score changes. Left here, it would make
    a ledger credit humidity with what is due to the hour.
    """
    partition = task.partitions[feature]
    if len(partition) == 1:
        return
    owner = partition.conditions[0].feature
    bins = task.bins[owner]
    stems = (
        tuple(takewhile(lambda step: step[0].feature == owner, leaf)) for leaf in partition.leaves
    )
    for stem in dict.fromkeys(stems):
        regions = partition.under(stem)
        level = (shares * tables[feature])[regions].sum() / (shares[regions].sum() or 1)
        inside = [each.sides(bins.cuts, bins.n_bins) == right for each, right in stem]
        tables[feature][regions] -= level
        tables[owner][:, np.all(inside, axis=0)] += level


def _term(task: CurveTask, feature: int, table: Floats, shares: Floats) -> tuple[float, Term]:
    bins, rows = task.bins[feature], task.totals(feature)
    if feature in task.monotone:
        table = nearest_monotone(table, shares, task.monotone[feature])
    mean = float((shares * table).sum())
    table -= mean
    neutral = (shares * table).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-300)
    unmet = bins.counts == 0
    if not bins.feature.is_categorical:
        unmet[:-1] = unmet[:-1].all()
    table[:, unmet] = neutral[:, None]
    importances = (shares * abs(table)).sum(axis=1)
    cuts = bins.cuts
    if not bins.feature.is_categorical:
        # A cut at which no region's curve changes is dropped.
        changes = np.diff(table[:, :-1]).any(axis=0)
        starts = np.flatnonzero(np.concatenate([[True], changes, [True]]))
        cuts, table, rows = cuts[changes], table[:, starts], np.add.reduceat(rows, starts, axis=1)
    leaves = [Curve(*each) for each in zip(table, rows, importances.tolist(), strict=True)]
    return mean, Term(cuts, task.partitions[feature].tree(leaves))


def without_counts(model: Additive) -> Additive:
    """The model as a fold stores it: only what scoring needs."""
    terms = (
        Term(term.cuts, map_curves(term.root, lambda curve: Curve(curve.scores)))
        for term in model.terms
    )
    return Additive(model.baseline, tuple(terms))
