"""What a curve fitter is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.optimize import isotonic_regression

from calmport.arrays import Array, Floats, Ints
from calmport.spec.training import Direction
from calmport_trainer.data.binning import BinnedFeature, bin_batch
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample

# An intercept, and per feature a (regions, slots) table; perhaps also their standard errors.
Curves = tuple[float, list[Floats]] | tuple[float, list[Floats], list[Floats]]


@dataclass(frozen=True, eq=False)
class CurveTask:
    """Row i's score is `intercept + sum(tables[j][regions[j][i], bins[j].slots[i]])`."""

    sample: Sample
    bins: Sequence[BinnedFeature]
    partitions: Sequence[Partition]
    monotone: Mapping[int, Direction]

    @classmethod
    def of(
        cls,
        sample: Sample,
        partitions: Sequence[Partition],
        max_bins: int,
        monotone: Mapping[int, Direction] | None = None,
        cuts: Mapping[int, Floats] | None = None,
    ) -> CurveTask:
        rules = [condition for partition in partitions for condition in partition.conditions]
        return cls(
            sample, bin_batch(sample.batch, max_bins, rules, cuts), partitions, monotone or {}
        )

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [(len(p), bins.n_slots) for p, bins in zip(self.partitions, self.bins, strict=True)]

    @cached_property
    def regions(self) -> list[Array]:
        return [each.regions(self.sample.batch).astype(np.uint8) for each in self.partitions]

    def cells(self, feature: int) -> Ints:
        """Each row's place in the feature's flattened table."""
        bins = self.bins[feature]
        return np.asarray(self.regions[feature].astype(np.intp) * bins.n_slots + bins.slots)

    def totals(self, feature: int, values: Floats | None = None) -> Array:
        """A (regions, slots) table of the sums of one value per row, or of the row counts."""
        shape = self.shapes[feature]
        return np.bincount(self.cells(feature), values, shape[0] * shape[1]).reshape(shape)

    def scores(self, curves: Curves) -> Floats:
        intercept, tables = curves[:2]
        scores = np.full(len(self.sample), intercept)
        for feature, table in enumerate(tables):
            scores += table.take(self.cells(feature))
        return scores


@runtime_checkable
class CurveFitter(Protocol):
    @property
    def max_bins(self) -> int: ...

    def fit_curves(self, task: CurveTask) -> Curves: ...


def nearest_monotone(table: Floats, weights: Floats, n_bins: int, direction: Direction) -> Floats:
    """An ordered feature's table with each region's curve made monotone. Missing has no order."""
    result = table.copy()
    for curve, masses in zip(result[:, :n_bins], weights[:, :n_bins], strict=True):
        masses = masses + 1e-9 * (masses.mean() or 1)
        curve[:] = isotonic_regression(
            curve, weights=masses, increasing=direction == "increasing"
        ).x
    return result
