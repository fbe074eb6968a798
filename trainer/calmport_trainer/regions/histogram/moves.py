"""Moving a rule's threshold, or its levels, to where the curves on its two sides fit best."""

import numpy as np

from calmport.arrays import Bools, Floats
from calmport.spec.additive import Condition, Path
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.data.partitions import condition_of, goes_right, rows_on
from calmport_trainer.regions.histogram import tuning


def move_splits(fit: JointFit, feature: int, min_rows: int) -> bool:
    """Whether any of the feature's splits moved. If so, the fit has to settle again."""
    batch, term = fit.sample.batch, fit.terms[feature]
    tables, partition = [each.terms[feature].table() for each in fit.fits], term.partition
    for place in reversed(range(len(partition) - 1)):  # children first, so their paths stay valid
        node = term.partition.splits[place]
        if condition := _better_condition(fit, feature, tables, node):
            moved = partition.changed(node, condition)
            regions = moved.regions(batch)
            if np.bincount(regions, minlength=len(moved)).min() >= min_rows:
                partition = moved
    if partition is term.partition:
        return False
    fit.repartition(feature, partition)
    return True


def _better_condition(
    fit: JointFit, feature: int, tables: list[Floats], node: Path
) -> Condition | None:
    batch, term, (condition, _) = fit.sample.batch, fit.terms[feature], node[-1]
    rows = np.flatnonzero(rows_on(node[:-1], batch))
    right = goes_right(condition, batch)
    # Each row's region if it went the other way here.
    others = np.zeros(len(batch), dtype=np.intp)
    for region in term.partition.under(node[:-1]):
        leaf = term.partition.leaves[region]
        others += region * (rows_on(leaf[len(node) :], batch) & (right != leaf[len(node) - 1][1]))
    crossed = others[rows] * term.shapes.bins.n_slots + term.shapes.bins.slots[rows]
    by_row, bins = np.zeros(len(rows)), fit.shapes[condition.feature].bins
    for score, table in zip(fit.fits, tables, strict=True):
        changes, residuals = table.take(crossed) - table.take(term.cells[rows]), score.residuals
        pulls = 2 * residuals.values[rows] - changes * residuals.curvatures[rows]
        by_row += changes * pulls / score.noise
    gains = np.bincount(bins.slots[rows], by_row, bins.n_slots)
    sides = condition.sides(bins.cuts, bins.n_bins)
    better = sides ^ (gains > tuning.MOVE_GAIN)
    if bins.ordered and bins.n_bins > 1:
        better[: bins.n_bins] = _best_range(sides[: bins.n_bins], gains[: bins.n_bins], bins.cuts)
    return condition_of(condition.feature, bins, better) if (better != sides).any() else None


def _best_range(sides: Bools, gains: Floats, cuts: Floats) -> Bools:
    """Of thresholds that fit about as well, the roundest."""
    totals = np.where(sides, gains, -gains).cumsum()[:-1]
    near = np.flatnonzero(totals >= totals.max() - tuning.MOVE_GAIN).tolist()
    present = np.count_nonzero(~sides) - 1
    digits = [len(f"{cuts[each]:e}".split("e")[0].rstrip("0")) if len(cuts) else 0 for each in near]
    *_, best = min(zip(digits, np.not_equal(near, present), -totals[near], near, strict=True))
    return np.arange(len(sides)) > best
