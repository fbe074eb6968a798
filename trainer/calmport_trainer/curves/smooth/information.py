"""The information matrix of the weights, kept from one step to the next.

On a large table it is estimated from a part of the rows. That only guides the steps and the
variances: gradients are summed over all rows, so the fit ends at the same place.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.curves.smooth.terms import Component

_SEED = 0x9E3779B97F4A7C15  # an odd choice, since a table simulated from the same would mislead


class Information:
    """Place 0 is the intercept's."""

    def __init__(self, shapes: Sequence[Shapes], curvatures: Floats, leverages: Floats) -> None:
        self._curvatures = curvatures
        self.rows, chances = _telling_rows(leverages, len(shapes))
        self.is_exact = len(self.rows) == len(curvatures)
        self._roots = np.sqrt(curvatures[self.rows] / chances).astype(np.float32)
        self._slots = {each: each.bins.slots[self.rows] for each in shapes}
        self._places: dict[Component, Ints] = {}
        self._design = self._roots[None].copy()  # (places, rows), with room to grow
        self._gram = self._design @ self._design.T

    def still_fits(self, curvatures: Floats) -> bool:
        return bool(abs(curvatures - self._curvatures).sum() <= tuning.DRIFT * curvatures.sum())

    def gram(self, components: Sequence[Component]) -> Floats:
        """The matrix for these components. Only products that are new are worked out."""
        known = [each for each in components if each in self._places]
        if len(known) < len(components):
            self._keep(known)
            self._add([each for each in components if each not in self._places])
        places = self._places_of(components)
        gram: Floats = self._gram.take(places, axis=0).take(places, axis=1).astype(np.float64)
        gram.flat[:: len(gram) + 1] *= 1 + tuning.JITTER
        return gram

    def leverages(self, components: Sequence[Component], root: Floats) -> Floats:
        """Of `rows`, each also standing for those like it that were left out."""
        whitened = root.astype(np.float32) @ self._design[self._places_of(components)]
        return np.asarray(np.einsum("ij,ij->j", whitened, whitened), dtype=np.float64)

    def _places_of(self, components: Sequence[Component]) -> Ints:
        return np.concatenate([[0], *(self._places[each] for each in components)])

    def _keep(self, components: Sequence[Component]) -> None:
        """Drop the others, and fill their places from the end."""
        places = self._places_of(components)
        size = len(places)
        leaving, free = places[places >= size], np.setdiff1d(np.arange(size), places, True)
        self._design[free] = self._design[leaving]
        sources, targets = np.arange(size), np.arange(len(self._gram))
        sources[free], targets[leaving] = leaving, free
        self._gram = self._gram.take(sources, axis=0).take(sources, axis=1)
        self._places = {each: targets[self._places[each]] for each in components}

    def _add(self, components: Sequence[Component]) -> None:
        start = end = len(self._gram)
        size = start + sum(len(each.weights) for each in components)
        if size > len(self._design):
            grown: Array = np.empty((2 * size, len(self.rows)), dtype=np.float32)
            grown[:start] = self._design[:start]
            self._design = grown
        for scope, group in groupby(components, key=lambda each: each.scope):
            first, slots = end, self._slots[scope.shapes]
            for each in group:
                self._places[each] = np.arange(end, end + len(each.weights))
                block = self._design[end : end + len(each.weights)]
                each.columns.astype(np.float32).take(slots, axis=1, out=block, mode="wrap")
                end += len(block)
            signs = scope.signs.astype(np.float32).take(scope.sides[self.rows])
            self._design[first:end] *= signs * self._roots
        old, new = self._design[:start], self._design[start:end]
        across = new @ old.T
        self._gram = np.block([[self._gram, across.T], [across, new @ new.T]])


def rows_wanted(n_rows: int, n_features: int) -> int:
    wanted = max(tuning.INFORMATION_ROWS, 8 * np.sqrt(n_rows * n_features))
    return n_rows if n_rows <= 1.25 * wanted else int(wanted)


def own_leverages(shapes: Sequence[Shapes], curvatures: Floats) -> Floats:
    """Each row's share of the information about its values, summed over the features."""
    leverages = np.zeros(len(curvatures))
    for each in shapes:
        masses = np.bincount(each.bins.slots, curvatures, each.bins.n_slots)
        pooled = np.bincount(each.neighbourhoods, masses)[each.neighbourhoods]
        leverages += (1 / np.maximum(pooled, 1e-12)).take(each.bins.slots)
    return leverages * curvatures


def _telling_rows(leverages: Floats, n_features: int) -> tuple[Ints, Floats]:
    """Rows drawn by their leverage, and their chances. A rare level's rows are all among them."""
    n_rows = len(leverages)
    wanted = rows_wanted(n_rows, n_features)
    chances = np.ones(n_rows)
    if wanted < n_rows:
        chances = leverages
        for _ in range(4):
            chances = np.minimum(1, chances * (wanted / chances.sum()))
    rows = np.flatnonzero(np.random.default_rng(_SEED).random(n_rows) < chances)
    return rows, chances[rows]
