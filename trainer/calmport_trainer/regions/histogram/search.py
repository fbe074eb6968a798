"""The default search: grow all features' regions together, the best split first."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np

from calmport.spec.training import Chain, Decision
from calmport_trainer.curves.smooth.design import Design, TermDesign
from calmport_trainer.curves.smooth.smoother import Smoother
from calmport_trainer.data.binning import bin_batch
from calmport_trainer.data.partitions import Partition
from calmport_trainer.data.sample import Sample
from calmport_trainer.regions import limits as reasons
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.candidates import (
    CandidatePool,
    ChosenSplit,
    strongest_first,
)
from calmport_trainer.regions.histogram.look_ahead import double_split
from calmport_trainer.regions.histogram.scan import Candidate, Scanner, Site
from calmport_trainer.regions.histogram.significance import EvidenceBar
from calmport_trainer.regions.limits import Limits, Selection


@dataclass(frozen=True)
class HistogramSearch:
    """`partitioner="histogram"`; the fields are its `partitioner_params`."""

    min_samples_leaf: int = 20
    max_thresholds: int = 32
    max_rows: int = 100_000

    def select(self, sample: Sample, limits: Limits, target: str, seed: int) -> Selection:
        sample = sample.at_most(self.max_rows, seed)
        bins = bin_batch(sample.batch, tuning.THRESHOLD_BINS)
        coarse = [each.coarsened(tuning.CURVE_BINS) for each in bins]
        fit = Smoother(sample, Design([TermDesign(x, Partition(), sample.batch) for x in coarse]))
        null_deviance = fit.deviance or 1.0
        fit.step(8)
        fit.settle(rounds=2, iterations=8)
        scanner = Scanner(sample.batch, bins, self.max_thresholds, self.min_samples_leaf)
        growth = _Growth(CandidatePool(fit, scanner, limits), null_deviance)
        growth.grow()
        while growth.drop_weakest():
            growth.grow()
        chain = None if limits.keep_all else growth.chain(target)
        return Selection(growth.pool.partitions, chain)


class _Growth:
    def __init__(self, pool: CandidatePool, null_deviance: float) -> None:
        self.pool, self.fit, self.limits = pool, pool.fit, pool.limits
        self.null_deviance = null_deviance
        self.gam_r2 = self._r2
        self.gains: dict[int, float] = defaultdict(float)  # in R², of each partition
        self.dropped: list[Decision] = []
        self._scan_all()
        # A feature's heterogeneity is the evidence for its best first split.
        self.heterogeneity = dict.fromkeys(pool.open, 0.0)
        for candidate in reversed(self.fresh):
            self.heterogeneity[candidate.site.feature] = max(candidate.evidence, 0)
        if self.limits.heterogeneous_only and pool.open:
            median = np.median(list(self.heterogeneity.values()))
            pool.open = [index for index in pool.open if self.heterogeneity[index] >= median]
            self._scan_all()

    def grow(self) -> None:
        """ChosenSplit until a scan of all sites finds nothing convincing within the limits."""
        since_full_scan = 0
        while (splits := self._next_splits(look_ahead=not since_full_scan)) or since_full_scan:
            if splits:
                self._make(splits)
            since_full_scan = (since_full_scan + 1) % tuning.ROUNDS_PER_FULL_SCAN if splits else 0
            if since_full_scan:
                self.fresh = self.pool.scan_promising()
            else:
                self._scan_all()

    def drop_weakest(self) -> bool:
        """Undo the partition that added least, if that is too little. Its budget is free again."""
        if self.limits.keep_all or not self.gains:
            return False
        feature = min(self.gains, key=self.gains.__getitem__)
        if self.gains[feature] >= self.limits.least_gain(self._r2 - self.gains[feature]):
            return False
        self.dropped.append(self._decision(feature, reasons.TOO_LITTLE))
        del self.gains[feature]
        self.pool.open.remove(feature)
        self._refit({feature: Partition()})
        self._scan_all()
        return True

    def chain(self, target: str) -> Chain:
        by_gain = sorted(self.gains, key=self.gains.__getitem__, reverse=True)
        kept = [self._decision(feature, reasons.KEPT) for feature in by_gain]
        return Chain(target, self.gam_r2, self._r2, (*kept, *self.dropped, *self._runners_up()))

    @property
    def _r2(self) -> float:
        return 1 - self.fit.deviance / self.null_deviance

    def _scan_all(self) -> None:
        self.fresh = self.pool.scan_all()
        self.bar = EvidenceBar(self.pool, self.fresh)

    def _next_splits(self, look_ahead: bool) -> list[ChosenSplit]:
        convincing = [each for each in self.fresh if self._convinces(each)]
        best = next(self.bar.confirmed(convincing), None)
        if look_ahead:
            third_feature = 2 * log(len(self.fit.sample.features))
            bar = max(self.bar.for_new_pair, 0) + third_feature + tuning.DOUBLE_MARGIN
            if double := double_split(self.pool, bar, best.evidence if best else 0.0):
                return double
        if best is None:
            return []
        chosen = [best, *self.bar.confirmed(self._companions(best, convincing))]
        return [self.pool.split(candidate) for candidate in chosen]

    def _convinces(self, candidate: Candidate) -> bool:
        share = self.limits.min_heterogeneity_drop * self.heterogeneity[candidate.site.feature]
        return candidate.evidence >= max(self.bar.needed(candidate), share)

    def _companions(self, best: Candidate, candidates: list[Candidate]) -> list[Candidate]:
        """Splits that can share a refit with the best: strong, free, and about something else."""
        partitions, chosen, leaves = self.pool.partitions, [best], {best.site[:2]}
        for candidate in candidates:
            feature, leaf, conditioner = candidate.site
            if (
                candidate.evidence < tuning.COMPANION_SHARE * best.evidence
                or (feature, leaf) in leaves
            ):
                continue
            leaves.add((feature, leaf))  # a leaf's second-best split is never made in its place
            mirrored = any(each.site[::2] == (conditioner, feature) for each in chosen)
            if conditioner in partitions[feature].conditioning and not mirrored:
                chosen.append(candidate)
        return chosen[1:]

    def _make(self, splits: list[ChosenSplit]) -> None:
        before, partitions, changed = self._r2, self.pool.partitions, {}
        for feature, leaf, condition, _ in splits:
            changed[feature] = partitions[feature] = partitions[feature].split(leaf, condition)
        self._refit(changed)
        gain_per_evidence = (self._r2 - before) / sum(split.evidence for split in splits)
        for split in splits:
            self.gains[split.feature] += gain_per_evidence * split.evidence

    def _refit(self, changed: dict[int, Partition]) -> None:
        terms = list(self.fit.design.terms)
        for feature, partition in changed.items():
            terms[feature] = terms[feature].with_partition(partition, self.fit.sample.batch)
        self.fit.redesign(Design(terms))
        self.fit.settle(rounds=1, iterations=4)

    def _decision(self, feature: int, reason: str) -> Decision:
        partition, features = self.pool.partitions[feature], self.fit.sample.features
        conditioning = tuple(features[index].name for index in partition.conditioning)
        gain, kept = float(self.gains[feature]), reason == reasons.KEPT
        return Decision(features[feature].name, conditioning, len(partition), gain, kept, reason)

    def _runners_up(self) -> Iterator[Decision]:
        """The best first split of the features that got none, and what kept it out."""
        pool, names = self.pool, [feature.name for feature in self.fit.sample.features]
        unsplit = set(pool.open) - set(self.gains)
        best: dict[int, Site] = {}
        for candidate in strongest_first(list(pool.candidates.values())):
            if candidate.site.feature in unsplit:
                best.setdefault(candidate.site.feature, candidate.site)
        for candidate in pool.scan(list(best.values())[: tuning.REJECTIONS_LISTED]):
            reason = reasons.CHANCE
            if self._convinces(candidate) and pool.spare_interactions < 1:
                reason = reasons.TOO_MANY_INTERACTIONS
            elif self._convinces(candidate) and pool.spare_partitions < 1:
                reason = reasons.TOO_MANY_PARTITIONS
            feature, _, conditioner = candidate.site
            gain = float(max(candidate.evidence, 0) * self.fit.noise / self.null_deviance)
            yield Decision(names[feature], (names[conditioner],), 2, gain, False, reason)
