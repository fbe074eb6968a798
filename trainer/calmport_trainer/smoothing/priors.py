"""What curves are expected to look like, before the data speaks.

A curve is a sum of components. Each has a few weights, a basis that spreads them over the
feature's slots, and a tridiagonal penalty whose strength is learned from the data.
"""

from dataclasses import dataclass

import numpy as np

from calmport.additive import Floats, Ints
from calmport_trainer.binning import Bins

_TREND_KNOTS = 5
# A weak pull toward zero, which leaves a curve's overall level to the intercept.
_LEVEL_PENALTY = 0.3
# Levels of a category differ about as much as a quarter of the range of a numeric feature.
LEVEL_VARIANCE = 0.25


@dataclass(frozen=True, eq=False)
class Component:
    """Weight `weights[i]` adds to slot `slots[i]`, times `loadings[i]`."""

    slots: Ints
    weights: Ints
    loadings: Floats
    diagonal: Floats  # of the penalty, one per weight
    coupling: Floats  # of the penalty, between each weight and the next; the last is 0


def components(bins: Bins) -> list[Component]:
    if bins.feature.is_categorical:
        slots = np.arange(bins.n_slots)
        return [_independent(slots, slots), _independent(slots, np.zeros_like(slots))]
    counts = bins.counts[: bins.n_bins] + 1e-9
    shares, slots = counts / counts.sum(), np.arange(bins.n_bins)
    found = [Component(slots, slots, np.ones(bins.n_bins), *_random_walk(shares))]
    if bins.n_bins > _TREND_KNOTS:
        found.append(_trend(bins.centres, shares))
    if bins.counts[bins.n_bins]:
        found.append(_independent(np.array([bins.n_bins]), np.array([0])))
    return found


def _independent(slots: Ints, weights: Ints) -> Component:
    size = weights.max() + 1
    penalty = np.full(size, 1 / LEVEL_VARIANCE)
    return Component(slots, weights, np.ones(len(slots)), penalty, np.zeros(size))


def _random_walk(shares: Floats) -> tuple[Floats, Floats]:
    """Penalises steps between neighbours. A step may be larger beside a crowded bin."""
    stiffness = 2 / ((shares[1:] + shares[:-1]) / 2 + 1 / len(shares))
    diagonal = _LEVEL_PENALTY * shares + np.append(stiffness, 0) + np.append(0, stiffness)
    return diagonal, np.append(-stiffness, 0)


def _trend(centres: Floats, shares: Floats) -> Component:
    """A broken line, so that a steady slope is not paid for at every step of the walk."""
    ranks = np.cumsum(shares) - shares / 2
    quartiles = np.interp([0.1, 0.9], ranks, centres / 2)
    # Far outliers are pulled in, or the rest of the values would share one piece of the line.
    reach = 3 * (quartiles[1] - quartiles[0]) or np.inf
    values = np.clip(centres / 2, quartiles[0] - reach, quartiles[1] + reach)
    spread = values[-1] - values[0]
    position = (values - values[0]) / spread if spread > 0 else ranks
    position *= _TREND_KNOTS - 1
    knot = np.minimum(position.astype(np.intp), _TREND_KNOTS - 2)
    return Component(
        np.tile(np.arange(len(shares)), 2),
        np.concatenate([knot, knot + 1]),
        np.concatenate([knot + 1 - position, position - knot]),
        *_random_walk(np.full(_TREND_KNOTS, 1 / _TREND_KNOTS)),
    )
