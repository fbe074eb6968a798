"""Fitted tables to the runtime's model: centred, in steps, and neutral where no row was seen."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.errors import InputError
from calmport.spec.additive import Additive, Curve, Term, map_curves
from calmport_trainer.curves.steps import best_steps, pooled, visible_steps
from calmport_trainer.curves.task import Curves, CurveTask, nearest_monotone
from calmport_trainer.data.partitions import rows_on

_NEGLIGIBLE = 1e-9  # of a table's size: what rounding alone would leave
_ERROR_DIGITS = 3


def assemble(task: CurveTask, curves: Curves) -> Additive:
    (additive,) = assemble_scores(task, [curves], max_steps=None)
    return additive


def assemble_scores(
    task: CurveTask, scores: Sequence[Curves], max_steps: int | None
) -> list[Additive]:
    """The scores of several classes step at the same places, so that their cuts are few."""
    baselines = [float(curves[0]) for curves in scores]
    tables = [_checked(task, curves[1], curves[0]) for curves in scores]
    errors = [_checked(task, curves[2], 0.0) for curves in scores if len(curves) == 3]
    for own in tables:
        for feature in range(len(own)):
            _return_average_effect(task, feature, own)
    weights = task.sample.weights / task.sample.weights.sum()
    terms: list[list[Term]] = [[] for _ in scores]
    for feature in range(len(task.bins)):
        shares = task.totals(feature, weights)
        table = np.concatenate([own[feature] for own in tables])
        error = np.concatenate([own[feature] for own in errors]) if errors else None
        _into_steps(task, feature, table, error, np.tile(shares, (len(scores), 1)), max_steps)
        for score, own in enumerate(tables):
            rows = slice(score * len(shares), (score + 1) * len(shares))
            own[feature] = table[rows]
            mean, term = _term(
                task, feature, own[feature], None if error is None else error[rows], shares
            )
            baselines[score] += mean
            terms[score].append(term)
    if errors and task.sample.loss.link != "logit":
        # The fit's predictions added up to the observed total, and so shall the stored ones.
        baselines = [task.sample.best_shift(task.scores((0.0, tables[0])))]
    return [Additive(baseline, tuple(own)) for baseline, own in zip(baselines, terms, strict=True)]


def _checked(task: CurveTask, given: Sequence[Floats], intercept: float) -> list[Floats]:
    tables = [np.array(table, dtype=np.float64) for table in given]
    if [table.shape for table in tables] != task.shapes:
        raise InputError(f"the curve fitter must return tables of the shapes {task.shapes}")
    if not (np.isfinite(intercept) and all(np.isfinite(table).all() for table in tables)):
        raise InputError("the curve fitter returned scores that are not finite")
    return tables


def _return_average_effect(task: CurveTask, feature: int, tables: list[Floats]) -> None:
    """Move what the first rule's feature does on average into that feature's own curves.

    The fit can put such a step in either place, and no score changes. Left here, it would make
    a ledger credit humidity with what is due to the hour.
    """
    partition, table, sample = task.partitions[feature], tables[feature], task.sample
    if len(partition) == 1:
        return
    owner = partition.conditions[0].feature
    bins, slots = task.bins[owner], task.bins[feature].slots
    stems = {
        tuple(takewhile(lambda step: step[0].feature == owner, leaf)): 0.0
        for leaf in partition.leaves
    }
    thresholds = {condition.threshold for stem in stems for condition, _ in stem} - {None}
    if not thresholds <= set(bins.cuts.tolist()):
        return  # the modeller's cuts have no step there
    for stem in stems:
        for region in partition.under(stem):  # as if every row had been sent down this stem
            inside = rows_on(partition.leaves[region][len(stem) :], sample.batch)
            stems[stem] += table[region].take(slots) @ (inside * sample.weights) / len(sample)
    if np.ptp(list(stems.values())) > _NEGLIGIBLE * abs(table).max():
        for stem, level in stems.items():
            sides = [each.sides(bins.cuts, bins.n_bins) == right for each, right in stem]
            table[partition.under(stem)] -= level
            tables[owner][:, np.all(sides, axis=0)] += level


def _into_steps(
    task: CurveTask,
    feature: int,
    table: Floats,
    errors: Floats | None,
    shares: Floats,
    max_steps: int | None,
) -> None:
    """Change the table, and widen the errors by what that moves."""
    bins = task.bins[feature]
    if feature in task.monotone:
        table[:] = nearest_monotone(table, shares, bins.n_bins, task.monotone[feature])
    if bins.given or (bins.feature.is_categorical and max_steps is None):
        return
    order = np.arange(bins.n_bins)
    if not bins.ordered:
        order = np.argsort(shares.sum(axis=1) @ table[:, order], kind="stable")
    scores, masses, starts = table[:, order], shares[:, order], np.arange(bins.n_bins)
    if errors is not None and not bins.feature.is_categorical:
        starts = visible_steps(scores, errors[:, order])
    if max_steps is not None:
        starts = best_steps(scores, masses, starts, max_steps)
    table[:, order] = pooled(scores, masses, starts)
    if errors is not None:
        errors[:, order] = np.hypot(errors[:, order], table[:, order] - scores)
    if feature in task.monotone:  # means can be out of order in their last bit
        extreme = np.maximum if task.monotone[feature] == "increasing" else np.minimum
        table[:, order] = extreme.accumulate(table[:, order], axis=1)


def _term(
    task: CurveTask, feature: int, table: Floats, errors: Floats | None, shares: Floats
) -> tuple[float, Term]:
    bins, rows = task.bins[feature], task.totals(feature)
    met = bins.counts > 0
    mean = float((shares * table).sum()) if np.ptp(table[:, met]) else float(table[0, met][0])
    table -= mean
    if bins.ordered:
        met[: bins.n_bins] = met[: bins.n_bins].any()
    neutral = (shares * table).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-300)
    table[:, ~met] = neutral[:, None]
    importances = (shares * abs(table)).sum(axis=1).tolist()
    starts: Ints = np.arange(bins.n_slots)
    cuts = bins.cuts
    if not (bins.feature.is_categorical or bins.given):
        # A cut at which no region's curve changes is dropped.
        changes = np.diff(table[:, :-1]).any(axis=0)
        cuts, starts = cuts[changes], np.flatnonzero(np.concatenate([[True], changes, [True]]))
    spreads = [None] * len(table) if errors is None else _step_errors(errors, shares, starts)
    parts = zip(
        table[:, starts], np.add.reduceat(rows, starts, 1), importances, spreads, strict=True
    )
    return mean, Term(cuts, task.partitions[feature].tree([Curve(*each) for each in parts]))


def _step_errors(errors: Floats, shares: Floats, starts: Ints) -> list[Floats]:
    steps = np.sqrt(pooled(errors**2, shares, starts)[:, starts].clip(0))
    return [np.array([float(f"{x:.{_ERROR_DIGITS}g}") for x in row]) for row in steps.tolist()]


def without_counts(model: Additive) -> Additive:
    """The model as a fold stores it: only what scoring needs."""
    terms = (
        Term(term.cuts, map_curves(term.root, lambda curve: Curve(curve.scores)))
        for term in model.terms
    )
    return Additive(model.baseline, tuple(terms))
