"""The best way to split a region by a given feature, from a histogram of the residuals.

Cumulative sums along the conditioning feature give, for every threshold, the difference between
its two sides along the curve. The evidence is that of this being a contrast rather than zero.
It ignores what other features could explain, so it only ranks the candidates for a trial.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.spec.additive import Condition, Path
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.data.partitions import condition_of, rows_on
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.axes import Axis, conditioning_axes, directions, own_axis


class Site(NamedTuple):
    """Where a split could go: a region of a feature, and the feature that would divide it."""

    feature: int
    leaf: Path
    conditioner: int


@dataclass(frozen=True, eq=False)
class Candidate:
    """The best split at a site: codes `order[cut:]` of `axis` go right."""

    site: Site
    evidence: float  # after the cost
    cost: float  # of having chosen among the site's splits
    axis: Axis
    order: Ints
    cut: int

    @property
    def goes_right(self) -> Bools:
        """Per slot of the conditioning feature."""
        return np.argsort(self.order)[self.axis.slot_codes] >= self.cut


class _Region(NamedTuple):
    rows: Ints | slice
    own_codes: Ints
    moments: Array


class Scanner:
    def __init__(self, fit: CurveFit, thresholds: int, min_rows: int) -> None:
        self._fit, self.min_rows = fit, min_rows
        shapes = [term.shapes for term in fit.terms]
        self._own = [own_axis(each.bins) for each in shapes]
        self._directions = np.array(
            list(map(directions, shapes, self._own, strict=True)), dtype=np.float32
        )
        self._conditioning = [conditioning_axes(each.bins, thresholds) for each in shapes]
        self._sizes: dict[tuple[Path, Axis], Ints] = {}

    def scan(self, sites: Sequence[Site]) -> dict[Site, Candidate]:
        """The best split at each site. Sites of one region should be next to each other."""
        residuals = self._fit.residuals
        # Each row's residual and information as one complex number, so that one pass sums both.
        moments = np.empty(len(residuals.values), dtype=np.complex64)
        moments.real = residuals.values / np.sqrt(residuals.noise)
        # A wild row counts as a noisy one.
        moments.imag = (residuals.curvatures + residuals.squares / residuals.noise) / 2
        by_axis: dict[Axis, list[tuple[Site, Array, Ints]]] = defaultdict(list)
        place, region = None, None
        for site in sites:
            if region is None or place != site[:2]:
                place, region = site[:2], self._region(site, moments)
            for axis in self._conditioning[site.conditioner]:
                by_axis[axis].append((site, *self._histogram(site, region, axis)))
        found = [each for axis, group in by_axis.items() for each in self._best(axis, group)]
        return {each.site: each for each in sorted(found, key=lambda each: each.evidence)}

    def condition(self, candidate: Candidate) -> Condition:
        index = candidate.site.conditioner
        return condition_of(index, self._fit.terms[index].shapes.bins, candidate.goes_right)

    def _region(self, site: Site, moments: Array) -> _Region:
        batch = self._fit.sample.batch
        rows = np.flatnonzero(rows_on(site.leaf, batch)) if site.leaf else slice(None)
        return _Region(rows, self._own[site.feature].row_codes[rows].astype(np.intp), moments[rows])

    def _histogram(self, site: Site, region: _Region, axis: Axis) -> tuple[Array, Ints]:
        codes = axis.row_codes[region.rows]
        cells = np.multiply(codes, tuning.OWN_CODES, dtype=np.intp)
        cells += region.own_codes
        histogram = np.zeros((axis.size, tuning.OWN_CODES), dtype=np.complex64)
        np.add.at(histogram.ravel(), cells, region.moments)
        if (sizes := self._sizes.get(key := (site.leaf, axis))) is None:
            sizes = self._sizes[key] = np.bincount(codes, minlength=axis.size)
        return histogram, sizes

    def _best(self, axis: Axis, group: Sequence[tuple[Site, Array, Ints]]) -> Iterator[Candidate]:
        """Arrays here run over sites, then the conditioner's codes, then along the curve."""
        sites, histograms, sizes = (
            [each[0] for each in group],
            *map(np.array, list(zip(*group, strict=True))[1:]),
        )
        masses = histograms.imag
        whole = masses.sum(axis=1, keepdims=True) + np.float32(1e-9)
        total = whole.sum(axis=2, keepdims=True)
        bases = self._directions[[site.feature for site in sites]]
        bases -= whole @ bases / total
        # The shared curve takes what both sides have in common.
        sums = (
            histograms.real - masses / whole * histograms.real.sum(axis=1, keepdims=True)
        ) @ bases
        orders = np.broadcast_to(np.arange(axis.size), sizes.shape)
        if axis.unordered and axis.size > 2:
            orders = _by_leading_pattern(sums, masses @ bases**2)
            places = np.arange(len(sites))[:, None], orders
            sums, masses, sizes = sums[places], masses[places], sizes[places]
        left = masses.cumsum(axis=1)
        informations = np.maximum(left * (1 - left / whole), 0) @ bases**2
        variances = tuning.SCAN_VARIANCES[:, None, None, None] * 4 / total
        spreads = 1 + variances * informations
        fits = variances * sums.cumsum(axis=1) ** 2 / spreads - np.log(spreads)
        evidence = (fits @ np.ones(tuning.DIRECTIONS, dtype=np.float32)).max(axis=0)
        on_left = sizes.cumsum(axis=1)
        evidence[np.minimum(on_left, on_left[:, -1:] - on_left) < self.min_rows] = -np.inf
        costs = axis.search_costs(np.count_nonzero(sizes, axis=1))
        bests, cuts = evidence.max(axis=1) - costs, evidence.argmax(axis=1) + 1
        for site, best, cost, order, cut in zip(sites, bests, costs, orders, cuts, strict=True):
            yield Candidate(site, float(best), float(cost), axis, order, int(cut))


def _by_leading_pattern(sums: Floats, informations: Floats) -> Ints:
    """Per site, the levels lined up along the way in which their curves differ most."""
    sizes = informations.sum(axis=2, keepdims=True) + 1
    scaled = sums / np.sqrt(sizes)
    pattern = np.linalg.eigh(scaled.transpose(0, 2, 1) @ scaled)[1][:, :, -1:]
    pattern *= np.sign(np.take_along_axis(pattern, abs(pattern).argmax(1, keepdims=True), 1))
    slopes = sums @ pattern / (informations @ pattern**2 + 1)
    return np.argsort(slopes[:, :, 0], axis=1, kind="stable")
