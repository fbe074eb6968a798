"""What curves are expected to look like, before the data speaks.

A curve is a sum of components. Each has a few weights, loadings that spread them over the
feature's slots, and a tridiagonal penalty whose strength is learned from the data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calmport.arrays import Floats, Ints
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.data.binning import BinnedFeature


class Basis(NamedTuple):
    """One or more components. Each weight in turn adds to its run of cells, times loadings."""

    cells: Ints
    loadings: Floats
    next_loadings: Floats  # of the component's next weight, on the same cell
    runs: Ints  # cells per weight
    diagonal: Floats  # of the penalty, one per weight
    coupling: Floats  # of the penalty, between each weight and the component's next
    sizes: Ints  # weights per component

    def repeated(self, first_cells: Ints, signs: Floats) -> Basis:
        """The same weights acting on several regions' cells, in each times its sign."""
        return self._replace(
            cells=np.add.outer(first_cells, self.cells).T.ravel(),
            loadings=np.outer(signs, self.loadings).T.ravel(),
            next_loadings=np.outer(signs, self.next_loadings).T.ravel(),
            runs=self.runs * len(signs),
        )

    def shifted(self, first_cell: int) -> Basis:
        return self._replace(cells=self.cells + first_cell)


def stack(bases: Sequence[Basis]) -> Basis:
    return Basis(*map(np.concatenate, zip(*bases, strict=True)))


def intercept(n_cells: int) -> Basis:
    return _single(np.arange(n_cells), 1.0, tuning.INTERCEPT_PENALTY)


def basis_of(bins: BinnedFeature) -> Basis:
    if bins.feature.is_categorical:
        slots = np.arange(bins.n_slots)
        return stack(
            [
                _one_each(slots, 1 / tuning.LEVEL_VARIANCE),
                _single(slots, 1.0, 1 / tuning.LEVEL_VARIANCE),
            ]
        )
    counts = bins.counts[: bins.n_bins] + 1e-9
    shares, slots = counts / counts.sum(), np.arange(bins.n_bins)
    components = [_walk(_one_each(slots), shares)]
    if bins.n_bins > tuning.KNOTS:
        # Without these, a steady slope would be paid for at every step of the walk.
        values = _without_outliers(bins.centres)
        components += [_line(values, shares), _broken_line(_positions(values, shares))]
    if bins.counts[bins.n_bins]:
        components.append(_one_each(np.array([bins.n_bins]), 1 / tuning.LEVEL_VARIANCE))
    return stack(components)


def _single(cells: Ints, loadings: Floats | float, penalty: float = 1.0) -> Basis:
    """One weight for all the cells."""
    return _independent(cells, loadings, np.array([len(cells)]), penalty)


def _one_each(cells: Ints, penalty: float = 1.0) -> Basis:
    return _independent(cells, 1.0, np.ones_like(cells), penalty)


def _independent(cells: Ints, loadings: Floats | float, runs: Ints, penalty: float = 1.0) -> Basis:
    zeros, size = np.zeros(len(cells)), len(runs)
    penalties = np.full(size, penalty), np.zeros(size)
    return Basis(cells, loadings + zeros, zeros, runs, *penalties, np.array([size]))


def _walk(component: Basis, shares: Floats) -> Basis:
    """Penalise steps between neighbours instead. A step may be larger beside a crowded bin."""
    stiffness = np.append(2 / ((shares[1:] + shares[:-1]) / 2 + 1 / len(shares)), 0)
    diagonal = tuning.LEVEL_PENALTY * shares + stiffness + np.roll(stiffness, 1)
    return component._replace(diagonal=diagonal, coupling=-stiffness)


def _without_outliers(centres: Floats) -> Floats:
    """An end bin that lies far beyond all others is put beside them."""
    centres = np.clip(centres, -1e150, 1e150)
    low, high = centres[1], centres[-2]
    far = abs(centres - (low + high) / 2) > 5 * (high - low)
    return np.where(far, centres.clip(low, high), centres)


def _line(centres: Floats, shares: Floats) -> Basis:
    centred = centres - shares @ centres
    # As widely spread as values that are even from 0 to 1.
    return _single(np.arange(len(centres)), centred / (np.sqrt(12 * shares @ centred**2) or 1))


def _positions(centres: Floats, shares: Floats) -> Floats:
    """Each bin's value, from 0 to 1. Long tails are pulled in, or the rest would be squeezed."""
    ranks = np.cumsum(shares)
    low, high = centres[ranks.searchsorted([0.1, 0.9])]
    reach = 3 * (high - low) or np.inf
    values = np.clip(centres, low - reach, high + reach)
    spread = values[-1] - values[0]
    return (values - values[0]) / spread if spread > 0 else ranks


def _broken_line(positions: Floats) -> Basis:
    heights = np.maximum(
        1 - abs(positions * (tuning.KNOTS - 1) - np.arange(tuning.KNOTS + 1)[:, None]), 0
    )
    knots, slots = np.nonzero(heights[:-1])
    line = _independent(slots, heights[knots, slots], np.bincount(knots, minlength=tuning.KNOTS))
    line = line._replace(next_loadings=heights[knots + 1, slots])
    return _walk(line, np.full(tuning.KNOTS, 1 / tuning.KNOTS))
