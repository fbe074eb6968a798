"""The default search: grow all features' regions together, one best split at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import log

import numpy as np

from calmport.additive import Condition, Path
from calmport.record import Chain, Decision
from calmport_trainer.binning import bin_batch
from calmport_trainer.partitions import Partition
from calmport_trainer.sample import Sample
from calmport_trainer.search import limits as reasons
from calmport_trainer.search.limits import Limits, Selection
from calmport_trainer.search.scan import Finding, Scanner, Site
from calmport_trainer.search.screening import Screen
from calmport_trainer.smoothing.design import Design, TermDesign
from calmport_trainer.smoothing.smoother import Smoother

_THRESHOLD_BINS = 1024  # thresholds are refined on these
_CURVE_BINS = 128  # the working model's curves have these
_SHORTLIST = 200  # first splits that are scanned, when there are more pairs than this
_RESCANNED = 12  # after a split, only the sites that looked best are looked at again
_SPLITS_PER_FULL_SCAN = 5
_REJECTIONS_LISTED = 10
_CHANCE = "no stronger than noise could produce"
BAR = [5, 4, 2]

Splits = list[tuple[Path, Condition]]


@dataclass(frozen=True)
class HistogramSearch:
    """`partitioner="histogram"`; the fields are its `partitioner_params`."""

    min_samples_leaf: int = 10
    max_thresholds: int = 64
    max_rows: int = 100_000

    def select(self, sample: Sample, limits: Limits, target: str, seed: int) -> Selection:
        growth = _Growth(self, sample.at_most(self.max_rows, seed), limits)
        growth.grow()
        while growth.drop_weakest():
            growth.grow()
        return Selection(growth.partitions, None if limits.keep_all else growth.chain(target))


class _Growth:
    def __init__(self, settings: HistogramSearch, sample: Sample, limits: Limits) -> None:
        self.sample, self.limits = sample, limits
        bins = bin_batch(sample.batch, _THRESHOLD_BINS)
        terms = [
            TermDesign(each.coarsened(_CURVE_BINS), Partition(), sample.batch) for each in bins
        ]
        self.fit = Smoother(sample, Design(terms))
        self.null_deviance = sample.deviance(self.fit.scores) or 1.0
        self.fit.step(8)
        self.fit.settle(rounds=2, iterations=8)
        self.gam_r2 = self.r2
        self.scanner = Scanner(
            sample.batch, bins, settings.max_thresholds, settings.min_samples_leaf
        )
        self.screen = Screen(self.fit)
        self.open = list(limits.partitioned)  # features that may still be split
        self.gains: Counter[int] = Counter()
        self.dropped: list[Decision] = []
        self.findings: dict[Site, Finding] = {}
        self.shortlist: set[tuple[int, int]] | None = None
        self._scan_all()
        self.heterogeneity = dict.fromkeys(self.open, 0.0)
        for site, finding in self.findings.items():
            self.heterogeneity[site.feature] = max(
                self.heterogeneity[site.feature], finding.evidence
            )
        if limits.heterogeneous_only and self.open:
            median = np.median(list(self.heterogeneity.values()))
            self.open = [index for index in self.open if self.heterogeneity[index] >= median]

    @property
    def partitions(self) -> list[Partition]:
        return [term.partition for term in self.fit.design.terms]

    @property
    def r2(self) -> float:
        return 1 - self.sample.deviance(self.fit.scores) / self.null_deviance

    def grow(self) -> None:
        """Split until nothing convincing fits the limits. Expects a fresh scan of all sites."""
        since_full_scan, fresh = 0, self._sites()
        while True:
            move = self._best_move(fresh, look_ahead=since_full_scan == 0)
            if move is None and since_full_scan == 0:
                return
            if move is not None:
                feature, splits = move
                partition = self.partitions[feature]
                for leaf, condition in splits:
                    partition = partition.split(leaf, condition)
                self.gains[feature] += self._refit(feature, partition)
            since_full_scan = (since_full_scan + 1) % _SPLITS_PER_FULL_SCAN if move else 0
            fresh = self._scan_promising() if since_full_scan else self._scan_all()

    def drop_weakest(self) -> bool:
        """Undo the partition that added least, if that is too little. Its budget is free again."""
        if self.limits.keep_all or not self.gains:
            return False
        feature = min(self.gains, key=self.gains.__getitem__)
        if self.gains[feature] >= self.limits.least_gain(self.r2 - self.gains[feature]):
            return False
        self.dropped.append(self._decision(feature, kept=False, reason=reasons.TOO_LITTLE))
        del self.gains[feature]
        self.open.remove(feature)
        self._refit(feature, Partition())
        self._scan_all()
        return True

    def chain(self, target: str) -> Chain:
        kept = [
            self._decision(feature, True, reasons.KEPT) for feature, _ in self.gains.most_common()
        ]
        return Chain(target, self.gam_r2, self.r2, (*kept, *self.dropped, *self._runners_up()))

    def _best_move(self, sites: list[Site], look_ahead: bool) -> tuple[int, Splits] | None:
        convincing = [self.findings[site] for site in sites if self._convinces(self.findings[site])]
        best = max(convincing, key=lambda finding: finding.evidence, default=None)
        double = self._double_split(best.evidence if best else 0.0) if look_ahead else None
        if double or best is None:
            return double
        return best.site.feature, [(best.site.leaf, self.scanner.condition(self.fit, best))]

    def _convinces(self, finding: Finding) -> bool:
        share = self.limits.min_heterogeneity_drop * self.heterogeneity[finding.site.feature]
        return finding.evidence >= max(self._bar, share)

    @property
    def _bar(self) -> float:
        """The evidence a split needs: more if many pairs compete, less once real ones are found."""
        n_pairs = max(1, len(self.limits.partitioned) * (len(self.limits.conditioning) - 1))
        n_splits = sum(len(self.fit.design.terms[feature].partition) - 1 for feature in self.gains)
        return max(BAR[2], 2 * log(n_pairs) + BAR[0] - BAR[1] * log(1 + n_splits))

    def _double_split(self, rival: float) -> tuple[int, Splits] | None:
        """Two levels of splits at once, for an effect that neither condition shows alone."""
        if self.limits.max_depth < 2 or self._spare_interactions < 2 or self._spare_partitions < 1:
            return None
        unsplit = [feature for feature in self.open if feature not in self.gains]
        score, feature, first, second = self.screen.best_triple(
            self.fit, unsplit, self.limits.conditioning
        )
        bar = self._bar + 2 * log(len(self.sample.features)) + 10
        if score < max(bar, rival):
            return None

        def divide(outer: Condition, inner: int) -> list[Finding]:
            sites = [Site(feature, ((outer, side),), inner) for side in (False, True)]
            return [
                each for each in self.scanner.scan(self.fit, sites).values() if each.evidence > 0
            ]

        root = self._median_split(second)
        for inner in (first, second):  # each threshold is found given the other
            if not (findings := divide(root, inner)):
                return None
            root = self.scanner.condition(self.fit, max(findings, key=lambda each: each.evidence))
        findings = divide(root, first)
        if sum(finding.evidence for finding in findings) < max(bar, 2 * rival):
            return None
        below = [(each.site.leaf, self.scanner.condition(self.fit, each)) for each in findings]
        return feature, [((), root), *below]

    def _median_split(self, feature: int) -> Condition:
        bins, upper = self.fit.design.terms[feature].bins, self.screen.upper_half(feature)
        if bins.feature.is_categorical:
            return Condition(feature, None, frozenset(np.flatnonzero(upper[:-2]).tolist()))
        return Condition(feature, float(bins.centres[min(upper.argmax(), bins.n_bins - 1)]))

    def _refit(self, feature: int, partition: Partition) -> float:
        """Give a feature a new partition, and return the change in R²."""
        before, terms = self.r2, list(self.fit.design.terms)
        terms[feature] = TermDesign(terms[feature].bins, partition, self.sample.batch)
        self.fit = Smoother(self.sample, Design(terms), start=self.fit)
        self.fit.settle(rounds=1, iterations=4)
        return self.r2 - before

    @property
    def _spare_interactions(self) -> float:
        used = sum(len(self.fit.design.terms[each].partition.conditioning) for each in self.gains)
        return self.limits.max_interactions - used

    @property
    def _spare_partitions(self) -> float:
        return self.limits.max_partitions - len(self.gains)

    def _sites(self) -> list[Site]:
        """Every split that the limits allow now."""
        sites, may_add_pair = [], self._spare_interactions >= 1
        for feature in self.open:
            partition = self.fit.design.terms[feature].partition
            if feature in self.gains:
                others = self.limits.conditioning if may_add_pair else partition.conditioning
            else:
                others = (
                    self._partners(feature) if may_add_pair and self._spare_partitions >= 1 else []
                )
            leaves = [leaf for leaf in partition.leaves if len(leaf) < self.limits.max_depth]
            sites += [
                Site(feature, leaf, other)
                for leaf in leaves
                for other in others
                if other != feature
            ]
        return sites

    def _partners(self, feature: int) -> list[int]:
        return (
            list(self.limits.conditioning)
            if self.shortlist is None
            else self.shortlist.get(feature, [])
        )

    def _scan_all(self) -> list[Site]:
        if (
            len(self.open) * len(self.limits.conditioning) > _SHORTLIST
            and self._spare_interactions >= 1
        ):
            scores = self.screen.pairs(self.fit)
            np.fill_diagonal(scores, 0)
            scores = scores[np.ix_(self.open, self.limits.conditioning)]
            best = np.sort(np.argpartition(-scores, _SHORTLIST, axis=None)[:_SHORTLIST])
            self.shortlist = {}
            for row, column in zip(*np.unravel_index(best, scores.shape), strict=True):
                self.shortlist.setdefault(self.open[row], []).append(
                    self.limits.conditioning[column]
                )
        return self._scan(self._sites())

    def _scan_promising(self) -> list[Site]:
        sites = self._sites()
        known = sorted(
            (site for site in sites if site in self.findings),
            key=lambda site: self.findings[site].evidence,
        )
        stale = set(known[:-_RESCANNED])
        return self._scan(site for site in sites if site not in stale)

    def _scan(self, sites: Iterable[Site]) -> list[Site]:
        listed = list(sites)
        if listed:
            self.findings.update(self.scanner.scan(self.fit, listed))
        return listed

    def _decision(self, feature: int, kept: bool, reason: str) -> Decision:
        partition, names = self.partitions[feature], [each.name for each in self.sample.features]
        conditioning = tuple(names[index] for index in partition.conditioning)
        return Decision(
            names[feature], conditioning, len(partition), self.gains[feature], kept, reason
        )

    def _runners_up(self) -> list[Decision]:
        """The best first split of the features that got none, and what kept it out."""
        best: dict[int, Finding] = {}
        for finding in sorted(self.findings.values(), key=lambda each: -each.evidence):
            feature = finding.site.feature
            if feature in self.open and feature not in self.gains and finding.evidence > 0:
                best.setdefault(feature, finding)
        sites = self._scan(each.site for each in list(best.values())[:_REJECTIONS_LISTED])
        full = (
            reasons.TOO_MANY_PARTITIONS
            if self._spare_partitions < 1
            else reasons.TOO_MANY_INTERACTIONS
        )
        decisions = []
        for finding in sorted(
            map(self.findings.__getitem__, sites), key=lambda each: -each.evidence
        ):
            feature, conditioner = (self.sample.features[finding.site[at]].name for at in (0, 2))
            gain = max(finding.evidence, 0) * self.fit.noise / self.null_deviance
            reason = full if self._convinces(finding) else _CHANCE
            decisions.append(Decision(feature, (conditioner,), 2, gain, False, reason))
        return decisions
