"""The best way to split a region by a given feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from calmport.arrays import Array, Bools, Ints
from calmport.spec.additive import Condition, Path
from calmport.tables.batch import Batch
from calmport_trainer.curves.smooth.smoother import Smoother
from calmport_trainer.data.binning import BinnedFeature
from calmport_trainer.data.partitions import level_condition, rows_on, with_default_sides
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.axes import Axis, conditioning_axes, own_axis
from calmport_trainer.regions.histogram.evidence import row_moments, split_evidence


class Site(NamedTuple):
    """Where a split could go: a region of a feature, and the feature that would divide it."""

    feature: int
    leaf: Path
    conditioner: int

    @property
    def level_known(self) -> bool:
        """Whether the conditioner alone decides the sides, so that its curve holds any step."""
        return all(condition.feature == self.conditioner for condition, _ in self.leaf)


@dataclass(frozen=True, eq=False)
class Candidate:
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
        self, batch: Batch, bins: Sequence[BinnedFeature], thresholds: int, min_rows: int
    ) -> None:
        self._batch, self._bins, self._min_rows = batch, bins, min_rows
        self._own = [own_axis(each) for each in bins]
        self._conditioning = [conditioning_axes(each, thresholds) for each in bins]
        self._rows: dict[Path, Ints | slice] = {(): slice(None)}
        self._sizes: dict[tuple[Path, Axis], Ints] = {}

    def scan(self, fit: Smoother, sites: Sequence[Site]) -> dict[Site, Candidate]:
        """The best split at each site. Sites of one region should be next to each other."""
        trials = [(site, axis) for site in sites for axis in self._conditioning[site.conditioner]]
        candidates = sorted(self._try(row_moments(fit), trials), key=lambda each: each.evidence)
        return {candidate.site: candidate for candidate in candidates}

    def confirm(self, fit: Smoother, candidates: Sequence[Candidate]) -> list[float]:
        """The candidates' evidence without assuming that all rows are equally noisy."""
        trials = [self._trial(each.site, each.goes_right.astype(np.intp)) for each in candidates]
        checks = self._try(row_moments(fit, robust=True), trials)
        return [
            check.evidence + check.axis.search_cost - each.axis.search_cost
            for each, check in zip(candidates, checks, strict=True)
        ]

    def condition(self, fit: Smoother, candidate: Candidate) -> Condition:
        _, leaf, index = candidate.site
        if candidate.axis.unordered:
            rule = level_condition(index, candidate.goes_right)
        else:
            sides = self._refined(fit, candidate).goes_right
            threshold = float(self._bins[index].cuts[sides.argmax() - 1])
            rule = Condition(index, threshold, missing_right=bool(sides[-1]))
        return with_default_sides(rule, leaf, self._batch)

    def _refined(self, fit: Smoother, candidate: Candidate) -> Candidate:
        """The best threshold among the fine bins on either side of a coarse one."""
        coarse, index = candidate.axis.slot_codes, candidate.site.conditioner
        bins, working = self._bins[index], fit.design.terms[index].bins
        if bins.n_bins == candidate.axis.size:
            return candidate
        near = np.flatnonzero(abs(coarse[:-1] - (candidate.cut - 0.5)) < 2)
        codes = np.clip(np.arange(len(coarse)), near[0], near[-1]) - near[0]
        codes[-1] = codes[-1] if coarse[-1] else 0  # missing stays on its side
        site, axis = self._trial(candidate.site, codes)
        # A step at the threshold locates it best, but the conditioner's own curve has already
        # taken that step, blurred. Put what it took back into the residuals.
        curve = fit.design.tables(fit.cells)[index].mean(axis=0)
        rise = curve[working.cuts.searchsorted(bins.centres[near], side="right")]
        moments = row_moments(fit)
        moments.real += (rise - rise[0]).take(axis.row_codes) * fit.curvatures / np.sqrt(fit.noise)
        return self._try(moments, [(site, axis)], levels_count=True)[0]

    def _trial(self, site: Site, slot_codes: Ints) -> tuple[Site, Axis]:
        return site, Axis.of(self._bins[site.conditioner], slot_codes)

    def _try(
        self, moments: Array, trials: Sequence[tuple[Site, Axis]], levels_count: bool = False
    ) -> list[Candidate]:
        sums, orders, allowed, facts = [], [], [], []
        for (feature, leaf), group in groupby(trials, key=lambda trial: trial[0][:2]):
            rows, own = self._rows_of(leaf), self._own[feature]
            own_codes, values = own.row_codes[rows], moments[rows]
            for site, axis in group:
                histogram = np.zeros((axis.size, tuning.OWN_CODES), dtype=complex)
                np.add.at(
                    histogram.ravel(), axis.row_codes[rows] * tuning.OWN_CODES + own_codes, values
                )
                if level_known := site.level_known and not levels_count:
                    totals = histogram.sum(axis=1, keepdims=True)
                    histogram.real -= histogram.imag * (totals.real / (totals.imag + 1e-12))
                orders.append(axis.order(histogram))
                sums.append(histogram[orders[-1]].cumsum(axis=0))
                on_left = self._code_sizes(leaf, axis)[orders[-1]].cumsum()
                allowed.append(np.minimum(on_left, on_left[-1] - on_left) >= self._min_rows)
                facts.append((own.unordered, own.size, level_known))
        sizes = [axis.size for _, axis in trials]
        evidence = split_evidence(sums, *np.repeat(facts, sizes, axis=0).T)
        evidence[~np.concatenate(allowed)] = -np.inf
        pieces = np.split(evidence, np.cumsum(sizes)[:-1])
        return [
            Candidate(site, piece.max() - axis.search_cost, axis, order, int(piece.argmax()) + 1)
            for (site, axis), order, piece in zip(trials, orders, pieces, strict=True)
        ]

    def _rows_of(self, leaf: Path) -> Ints | slice:
        if leaf not in self._rows:
            self._rows[leaf] = np.flatnonzero(rows_on(leaf, self._batch))
        return self._rows[leaf]

    def _code_sizes(self, leaf: Path, axis: Axis) -> Ints:
        if (leaf, axis) not in self._sizes:
            codes = axis.row_codes[self._rows_of(leaf)]
            self._sizes[leaf, axis] = np.bincount(codes, minlength=axis.size)
        return self._sizes[leaf, axis]
