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
from calmport_trainer.curves.smooth.joint import JointFit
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
    def __init__(self, fit: JointFit, thresholds: int, min_rows: int) -> None:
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
        # Each row's residual and information as one complex number, so that one pass sums both.
        moments = np.empty((len(self._fit.fits), len(self._fit.sample)), dtype=np.complex64)
        for layer, fit in zip(moments, self._fit.fits, strict=True):
            layer.real = fit.residuals.values / np.sqrt(fit.noise)
            # A wild row counts as a noisy one.
            layer.imag = (fit.residuals.curvatures + fit.residuals.squares / fit.noise) / 2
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
        return _Region(
            rows,
            self._own[site.feature].row_codes[rows].astype(np.intp),
            np.ascontiguousarray(moments[:, rows]),
        )

    def _histogram(self, site: Site, region: _Region, axis: Axis) -> tuple[Array, Ints]:
        codes = axis.row_codes[region.rows]
        cells = np.multiply(codes, tuning.OWN_CODES, dtype=np.intp)
        cells += region.own_codes
        histogram = np.zeros((len(region.moments), axis.size, tuning.OWN_CODES), np.complex64)
        for layer, moments in zip(histogram, region.moments, strict=True):
            np.add.at(layer.ravel(), cells, moments)
        if (sizes := self._sizes.get(key := (site.leaf, axis))) is None:
            sizes = self._sizes[key] = np.bincount(codes, minlength=axis.size)
        return histogram, sizes

    def _best(self, axis: Axis, group: Sequence[tuple[Site, Array, Ints]]) -> Iterator[Candidate]:
        """Arrays here run over sites, scores, the conditioner's codes, then along the curve."""
        sites = [site for site, _, _ in group]
        histograms, sizes = (np.array([each[part] for each in group]) for part in (1, 2))
        sums, masses = histograms.real, histograms.imag
        whole = masses.sum(axis=2, keepdims=True) + np.float32(1e-9)
        total = whole.sum(axis=3, keepdims=True)
        bases = self._directions[[site.feature for site in sites], None]
        bases = bases - whole @ bases / total
        # The shared curve takes what both sides have in common.
        sums = (sums - masses / whole * sums.sum(axis=2, keepdims=True)) @ bases
        orders = np.broadcast_to(np.arange(axis.size), sizes.shape)
        if axis.unordered and axis.size > 2:
            orders = _by_leading_pattern(
                *(np.dstack(x.swapaxes(0, 1)) for x in (sums, masses @ bases**2))
            )
            sums, masses = (
                np.take_along_axis(x, orders[:, None, :, None], 2) for x in (sums, masses)
            )
            sizes = np.take_along_axis(sizes, orders, 1)
        left = masses.cumsum(axis=2)
        informations = np.maximum(left * (1 - left / whole), 0) @ bases**2
        variances = tuning.SCAN_VARIANCES.reshape(-1, 1, 1, 1, 1) * 4 / total
        spreads = 1 + variances * informations
        fits = variances * sums.cumsum(axis=2) ** 2 / spreads - np.log(spreads)
        by_score = (fits @ np.ones(tuning.DIRECTIONS, dtype=np.float32)).max(axis=0)
        evidence = self._fit.combined(by_score.swapaxes(0, 1))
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
