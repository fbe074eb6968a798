"""How much a region's curve would gain from a split, for every threshold at once.

A histogram of residuals over (conditioning feature, own feature) gives, by cumulative sums, the
difference between the two sides in each bin. The evidence for a split is twice the log Bayes
factor of that difference being a random curve rather than zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from calmport.additive import Array, Bools, Condition, Ints, Path
from calmport.batch import Batch
from calmport_trainer.binning import Bins
from calmport_trainer.partitions import rows_on
from calmport_trainer.smoothing.priors import LEVEL_VARIANCE
from calmport_trainer.smoothing.smoother import Smoother

# Prior variances of the difference, in noise variances of one row.
_VARIANCES = np.array([[10.0], [1.0], [0.1], [0.01]], dtype=np.float32)
_OWN_BINS = 32
_LEVELS_PER_THRESHOLD = 8  # levels, unlike numbers, lose their meaning when they are pooled


@dataclass(frozen=True, eq=False)
class Axis:
    """A feature's slots, pooled into the few codes of one side of a histogram."""

    feature: int
    slot_codes: Ints
    row_codes: Ints
    size: int


class Site(NamedTuple):
    """Where a split could go: a region of a feature, and the feature that would divide it."""

    feature: int
    leaf: Path
    conditioner: int


@dataclass(frozen=True, eq=False)
class Finding:
    """The best split at a site: codes `order[cut:]` of `axis` go right."""

    site: Site
    evidence: float
    axis: Axis
    order: Ints
    cut: int

    @property
    def goes_right(self) -> Bools:
        """Per slot of the conditioning feature."""
        return np.argsort(self.order)[self.axis.slot_codes] >= self.cut


class Scanner:
    def __init__(
        self, batch: Batch, bins: Sequence[Bins], thresholds: int, least_rows: int
    ) -> None:
        self._batch, self._bins, self._least_rows = batch, bins, least_rows
        self._own = [self._axes(index, _OWN_BINS - 1, own=True)[0] for index in range(len(bins))]
        self._conditioning = [self._axes(index, thresholds) for index in range(len(bins))]
        self._rows: dict[Path, Ints | slice] = {(): slice(None)}
        self._sizes: dict[tuple[Path, Axis], Ints] = {}

    def scan(self, fit: Smoother, sites: Sequence[Site]) -> dict[Site, Finding]:
        """The best split at each site. Sites of one region should be next to each other."""
        trials = [(site, axis) for site in sites for axis in self._conditioning[site.conditioner]]
        findings = sorted(self._try(_moments(fit), trials), key=lambda finding: finding.evidence)
        return {finding.site: finding for finding in findings}

    def confirm(self, fit: Smoother, findings: Sequence[Finding]) -> list[float]:
        """The findings' evidence if each row is as noisy as its own residual.

        The scan assumes equal noise, so a few wild rows or a noisy corner can impress it.
        """
        axes = [self._axis(each.axis.feature, each.goes_right.astype(np.intp)) for each in findings]
        trials = [(each.site, axis) for each, axis in zip(findings, axes, strict=True)]
        checks = self._try(_moments(fit, robust=True), trials)
        return [
            check.evidence + self._search_cost(check.axis) - self._search_cost(each.axis)
            for each, check in zip(findings, checks, strict=True)
        ]

    def condition(self, fit: Smoother, finding: Finding) -> Condition:
        """The finding as a rule. Values that its region never met go to the larger side."""
        index, bins = finding.site.conditioner, self._bins[finding.site.conditioner]
        if not bins.feature.is_categorical:
            finding = self._refined(fit, finding)
        goes_right = finding.goes_right
        counts = np.bincount(bins.slots[self._rows_of(finding.site.leaf)], minlength=bins.n_slots)
        sides = np.where(counts > 0, goes_right, 2 * (counts @ goes_right) > counts.sum())
        missing = bool(sides[bins.n_bins])
        if bins.feature.is_categorical:
            levels = frozenset(np.flatnonzero(sides[:-2]).tolist())
            return Condition(index, None, levels, missing, bool(sides[-1]))
        return Condition(index, float(bins.cuts[goes_right.argmax() - 1]), missing_right=missing)

    def _refined(self, fit: Smoother, finding: Finding) -> Finding:
        """The best threshold among the fine bins on either side of a coarse one."""
        coarse = finding.axis.slot_codes
        near = np.flatnonzero(abs(coarse[:-1] - (finding.cut - 0.5)) < 1)
        if len(near) == 2:
            return finding
        codes = np.clip(np.arange(len(coarse)), near[0], near[-1]) - near[0]
        codes[-1] = codes[-1] if coarse[-1] else 0
        return self._try(_moments(fit), [(finding.site, self._axis(finding.axis.feature, codes))])[
            0
        ]

    def _try(self, moments: Array, trials: Sequence[tuple[Site, Axis]]) -> list[Finding]:
        sums, orders, allowed = [], [], []
        for (feature, leaf), group in groupby(trials, key=lambda trial: trial[0][:2]):
            rows = self._rows_of(leaf)
            own, values = self._own[feature].row_codes[rows], moments[rows]
            for site, axis in group:
                histogram = np.zeros((axis.size, _OWN_BINS), dtype=complex)
                np.add.at(histogram.ravel(), axis.row_codes[rows] * _OWN_BINS + own, values)
                if _alone(site):
                    totals = histogram.sum(axis=1, keepdims=True)
                    histogram.real -= histogram.imag * (totals.real / (totals.imag + 1e-12))
                orders.append(self._order(axis, histogram))
                sums.append(histogram[orders[-1]].cumsum(axis=0))
                on_left = self._code_sizes(leaf, axis)[orders[-1]].cumsum()
                allowed.append(np.minimum(on_left, on_left[-1] - on_left) >= self._least_rows)
        sizes = [axis.size for _, axis in trials]
        unordered = [self._bins[site.feature].feature.is_categorical for site, _ in trials]
        own_sizes = [self._own[site.feature].size for site, _ in trials]
        level_known = [_alone(site) for site, _ in trials]
        evidence = _evidence(sums, *np.repeat([unordered, own_sizes, level_known], sizes, axis=1))
        evidence[~np.concatenate(allowed)] = -np.inf
        findings = []
        pieces = np.split(evidence, np.cumsum(sizes)[:-1])
        for (site, axis), order, piece in zip(trials, orders, pieces, strict=True):
            best = int(piece.argmax())
            findings.append(
                Finding(site, piece[best] - self._search_cost(axis), axis, order, best + 1)
            )
        return findings

    def _order(self, axis: Axis, histogram: Array) -> Ints:
        """Numbers keep their order. Levels are lined up along the pattern that divides them most."""
        if axis.size <= 2 or not self._bins[axis.feature].feature.is_categorical:
            return np.arange(axis.size)
        residuals, curvatures = histogram.real, histogram.imag
        standard = residuals / np.sqrt(curvatures + 1)
        pattern = np.linalg.eigh(standard.T @ standard)[1][:, -1] / np.sqrt(
            curvatures.sum(axis=0) + 1
        )
        pattern *= np.sign(pattern[abs(pattern).argmax()])
        return np.argsort(residuals @ pattern / (curvatures @ pattern**2 + 1e-9), kind="stable")

    def _search_cost(self, axis: Axis) -> float:
        """The evidence that trying all of an axis's splits would find in noise."""
        if self._bins[axis.feature].feature.is_categorical:
            return float(np.log(4) * (axis.size - 2) + np.log(2))
        return float(np.log(axis.size))

    def _axes(self, feature: int, size: int, own: bool = False) -> list[Axis]:
        """One axis, or for a condition on numbers with gaps, one per side that missing may take."""
        bins = self._bins[feature]
        if bins.feature.is_categorical:
            size *= 1 if own else _LEVELS_PER_THRESHOLD
            by_size = np.argsort(np.argsort(-bins.counts, kind="stable"))
            return [
                self._axis(
                    feature, np.minimum(by_size, min(size, np.count_nonzero(bins.counts)) - 1)
                )
            ]
        groups = bins.groups(size)
        places = [groups[-1] + 1] if own else [0, groups[-1]]
        return [
            self._axis(feature, np.append(groups, at))
            for at in (places if bins.counts[-1] else [0])
        ]

    def _axis(self, feature: int, slot_codes: Ints) -> Axis:
        row_codes = slot_codes.take(self._bins[feature].slots)
        return Axis(feature, slot_codes, row_codes, int(slot_codes.max()) + 1)

    def _rows_of(self, leaf: Path) -> Ints | slice:
        if leaf not in self._rows:
            self._rows[leaf] = np.flatnonzero(rows_on(leaf, self._batch))
        return self._rows[leaf]

    def _code_sizes(self, leaf: Path, axis: Axis) -> Ints:
        if (leaf, axis) not in self._sizes:
            codes = axis.row_codes[self._rows_of(leaf)]
            self._sizes[leaf, axis] = np.bincount(codes, minlength=axis.size)
        return self._sizes[leaf, axis]


def _alone(site: Site) -> bool:
    """Whether the conditioner alone would decide the region, so that its curve has any step."""
    return all(condition.feature == site.conditioner for condition, _ in site.leaf)


def _moments(fit: Smoother, robust: bool = False) -> Array:
    """Each row's residual and information as one complex number, so that one pass sums both."""
    moments = np.empty(len(fit.sample), dtype=complex)
    moments.real = fit.residuals / np.sqrt(fit.noise)
    moments.imag = fit.free_share * fit.curvatures
    if robust:
        moments.imag = np.maximum(moments.real**2, moments.imag / 4)
    return moments


def _evidence(sums: list[Array], unordered: Array, own_sizes: Ints, level_known: Array) -> Array:
    """Per threshold, from (thresholds, own bins) cumulative histograms.

    A Kalman filter runs along the own feature's bins, for all thresholds and variances together.
    """
    left = np.concatenate(sums, dtype=np.complex64).T
    whole = np.array([each[-1] for each in sums], dtype=np.complex64).T
    whole = whole.repeat([len(each) for each in sums], axis=1)
    share = left.imag / (whole.imag + np.float32(1e-12))
    contrasts = np.ascontiguousarray(left.real - share * whole.real)
    precisions = np.ascontiguousarray(share * (whole.imag - left.imag))
    memory = (1 - unordered).astype(np.float32)
    drift = _VARIANCES * np.where(unordered, LEVEL_VARIANCE, 1 / own_sizes).astype(np.float32)
    variance = _VARIANCES * memory
    mean, total = np.zeros((2, *drift.shape), dtype=np.float32)
    for contrast, precision in zip(contrasts[: own_sizes.max()], precisions, strict=False):
        mean *= memory
        variance *= memory
        variance += drift
        surprise, spread = contrast - precision * mean, 1 + precision * variance
        variance /= spread
        update = variance * surprise
        total += mean * (contrast + surprise) + update * surprise - np.log(spread)
        mean += update
    # A difference in level alone is no interaction where the conditioner's curve could hold it.
    level_variance = np.where(unordered, drift / own_sizes, _VARIANCES + drift)
    spread = 1 + level_variance * precisions.sum(axis=0)
    total -= level_known * (level_variance * contrasts.sum(axis=0) ** 2 / spread - np.log(spread))
    return np.asarray(total.max(axis=0), dtype=np.float64)
