"""Pooling a feature's bins into the steps that the model stores.

Tables here are (regions, bins), and runs of bins are given by where they start.
"""

import numpy as np

from calmport.arrays import Floats, Ints
from calmport_trainer.data.binning import even_groups

# A curve moves by about this much of its standard error between stored steps, which adds under 1%
# to its variance, and by at most this much of its range, so that a line still looks straight.
_STEP_OF_ERROR = 0.5
_STEP_OF_RANGE = 0.02
_LEAST_STEP_OF_RANGE = 0.003  # however small the error, which bounds the size of the file
_MOST_PIECES = 300  # among which the best few steps are sought; that costs their square


def visible_steps(table: Floats, errors: Floats) -> Ints:
    """Runs within which no region's curve moves by enough to matter."""
    extent = np.ptp(table)
    if not extent:
        return np.zeros(1, dtype=np.intp)
    units = (_STEP_OF_ERROR * errors[:, 1:] / extent).clip(_LEAST_STEP_OF_RANGE, _STEP_OF_RANGE)
    moves = (abs(np.diff(table)) / extent / units).max(axis=0)
    travelled = np.minimum(moves, 1).cumsum() // 1
    return np.flatnonzero(np.append(True, (np.diff(travelled, prepend=0) > 0) | (moves >= 1)))


def best_steps(table: Floats, rows: Floats, starts: Ints, n_steps: int) -> Ints:
    """Of these runs' starts, the few that lose the least in squared error over the rows."""
    if len(starts) <= n_steps:
        return starts
    if len(starts) > _MOST_PIECES:
        moves = abs(np.diff(table[:, starts])).max(axis=0)
        even = even_groups(np.add.reduceat(rows.sum(axis=0), starts), _MOST_PIECES) + 1
        starts = starts[np.union1d([0, *even], np.argsort(-moves)[:n_steps] + 1)]
    rows = rows + 1e-9 * (rows.mean() or 1)
    masses, sums = (
        np.pad(np.add.reduceat(each, starts, axis=1).cumsum(axis=1), [(0, 0), (1, 0)])
        for each in (rows, rows * table / (abs(table).max() or 1))
    )
    spans = masses[:, None, :] - masses[:, :, None]
    kept = ((sums[:, None, :] - sums[:, :, None]) ** 2 / np.maximum(abs(spans), 1e-30)).sum(axis=0)
    kept[np.tril_indices(len(kept))] = -np.inf  # [first, end]: what one step over those keeps
    best, choices = kept[0], []
    for _ in range(min(n_steps, len(starts)) - 1):
        options = best[:, None] + kept
        choices.append(options.argmax(axis=0))
        best = options.max(axis=0)
    firsts = [len(starts)]
    for choice in reversed(choices):
        firsts.append(int(choice[firsts[-1]]))
    return starts[[0, *firsts[:0:-1]]]


def pooled(table: Floats, rows: Floats, starts: Ints) -> Floats:
    """Each bin with the mean of its run. A run that is level keeps its value to the bit."""
    sizes = np.diff(starts, append=table.shape[1])
    firsts = table[:, starts].repeat(sizes, axis=1)
    rows = rows + 1e-9 * (rows.mean() or 1)
    means = np.add.reduceat((table - firsts) * rows, starts, 1) / np.add.reduceat(rows, starts, 1)
    return np.asarray(firsts + means.repeat(sizes, axis=1))
