"""What curves are expected to look like, before the data speaks.

A curve is a sum of components. Each has a few weights, loadings that spread them over the
feature's slots, and a tridiagonal penalty whose strength is learned from the data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calmport.additive import Floats, Ints
from calmport_trainer.binning import Bins

_KNOTS = 5
# A weak pull toward zero, which leaves a curve's overall level to the intercept.
_LEVEL_PENALTY = 0.3
_INTERCEPT_PENALTY = 1e-12
# Of a category's levels, where a numeric feature's walk has variance 1 from end to end.
LEVEL_VARIANCE = 0.25


class Basis(NamedTuple):
    """One or more components. Weight `weights[i]` adds to `cells[i]`, times `loadings[i]`."""

    cells: Ints
    weights: Ints
    loadings: Floats
    next_loadings: Floats  # of the component's next weight, on the same cell
    diagonal: Floats  # of the penalty, one per weight
    coupling: Floats  # of the penalty, between each weight and the component's next
    sizes: Ints  # weights per component

    def repeated(self, first_cells: Ints, signs: Floats) -> "Basis":
        """The same weights acting on several regions' cells, in each times its sign."""
        return self._replace(
            cells=np.add.outer(first_cells, self.cells).ravel(),
            weights=np.tile(self.weights, len(signs)),
            loadings=np.outer(signs, self.loadings).ravel(),
            next_loadings=np.outer(signs, self.next_loadings).ravel(),
        )


def stack(bases: Sequence[Basis], first_cells: Sequence[int] | None = None) -> Basis:
    """All the components, each with weights of its own."""
    whole = Basis(*map(np.concatenate, zip(*bases, strict=True)))
    entries = [len(basis.cells) for basis in bases]
    whole.weights[:] += np.cumsum([0] + [len(basis.diagonal) for basis in bases[:-1]]).repeat(
        entries
    )
    if first_cells is not None:
        whole.cells[:] += np.repeat(first_cells, entries)
    return whole


def intercept(n_cells: int) -> Basis:
    return _component(np.arange(n_cells), 0, 1.0, _INTERCEPT_PENALTY)


def basis_of(bins: Bins) -> Basis:
    if bins.feature.is_categorical:
        slots = np.arange(bins.n_slots)
        return stack([_component(slots, each, 1.0, 1 / LEVEL_VARIANCE) for each in (slots, 0)])
    counts = bins.counts[: bins.n_bins] + 1e-9
    shares, slots = counts / counts.sum(), np.arange(bins.n_bins)
    components = [_walk(_component(slots, slots, 1.0), shares)]
    if bins.n_bins > _KNOTS:
        # Without these, a steady slope would be paid for at every step of the walk.
        positions = _positions(bins.centres, shares)
        components += [
            _component(slots, 0, positions - shares @ positions),
            _broken_line(positions),
        ]
    if bins.counts[bins.n_bins]:
        components.append(_component(np.array([bins.n_bins]), 0, 1.0, 1 / LEVEL_VARIANCE))
    return stack(components)


def _component(
    cells: Ints, weights: Ints | int, loadings: Floats | float, penalty: float = 1.0
) -> Basis:
    """Weights that are independent of each other."""
    size, zeros = np.max(weights) + 1, np.zeros(len(cells))
    penalties = np.full(size, penalty), np.zeros(size)
    return Basis(cells, weights + 0 * cells, loadings + zeros, zeros, *penalties, np.array([size]))


def _walk(component: Basis, shares: Floats) -> Basis:
    """Penalise steps between neighbours instead. A step may be larger beside a crowded bin."""
    stiffness = np.append(2 / ((shares[1:] + shares[:-1]) / 2 + 1 / len(shares)), 0)
    diagonal = _LEVEL_PENALTY * shares + stiffness + np.roll(stiffness, 1)
    return component._replace(diagonal=diagonal, coupling=-stiffness)


def _positions(centres: Floats, shares: Floats) -> Floats:
    """Each bin's value, from 0 to 1. Far outliers are pulled in, or the rest would be squeezed."""
    ranks, centres = np.cumsum(shares), np.clip(centres, -1e300, 1e300)
    low, high = centres[ranks.searchsorted([0.1, 0.9])]
    reach = 3 * (high - low) or np.inf
    values = np.clip(centres, low - reach, high + reach)
    spread = values[-1] - values[0]
    return (values - values[0]) / spread if spread > 0 else ranks


def _broken_line(positions: Floats) -> Basis:
    places = positions * (_KNOTS - 1)
    knots = np.minimum(places.astype(np.intp), _KNOTS - 2)
    slots, beyond = np.arange(len(places)), places - knots
    line = _component(np.tile(slots, 2), np.append(knots, knots + 1), np.append(1 - beyond, beyond))
    line.next_loadings[: len(slots)] = beyond
    return _walk(line, np.full(_KNOTS, 1 / _KNOTS))
