"""The default search: grow all features' regions together, the best splits first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calmport.spec.training import Chain, Decision
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.data.partitions import Partition, with_default_sides
from calmport_trainer.regions import limits as reasons
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.candidates import CandidatePool, strongest_first
from calmport_trainer.regions.histogram.choice import Chooser
from calmport_trainer.regions.histogram.moves import move_splits
from calmport_trainer.regions.histogram.scan import Scanner, Site
from calmport_trainer.regions.histogram.trials import Trial
from calmport_trainer.regions.limits import Limits, Selection


@dataclass(frozen=True)
class HistogramSearch:
    """`partitioner="histogram"`; the fields are its `partitioner_params`."""

    min_samples_leaf: int = 20
    max_thresholds: int = 32
    max_rows: int | None = None

    def select(self, fit: JointFit, limits: Limits, target: str, rounds: int) -> Selection:
        """From a plain fit with no regions, which ends as the fit of those that are found."""
        fit.finish_details(rounds)
        scanner = Scanner(fit, self.max_thresholds, self.min_samples_leaf)
        growth = _Growth(CandidatePool(fit, scanner, limits))
        growth.grow()
        while growth.drop_weakest():
            growth.grow()
        growth.finish(rounds)
        partitions = [_with_default_sides(each, fit) for each in growth.pool.partitions]
        return Selection(partitions, None if limits.keep_all else growth.chain(target))


class _Growth:
    def __init__(self, pool: CandidatePool) -> None:
        self.pool, self.fit, self.limits = pool, pool.fit, pool.limits
        self.chooser, self.gam_r2 = Chooser(pool), pool.fit.r2
        self.gains: dict[int, float] = defaultdict(float)  # in R², of each partition
        self.dropped: list[Decision] = []
        for pair in self.limits.demanded:
            self._make([self.chooser.demanded(*pair)])
        self.fresh = pool.scan_all()
        # A feature's heterogeneity is the R² that its best split would add.
        heterogeneity = self.chooser.heterogeneity
        for candidate in reversed(self.fresh):
            heterogeneity[candidate.site.feature] = (
                max(candidate.evidence, 0) * self.fit.r2_per_evidence
            )
        if self.limits.heterogeneous_only and pool.open:
            median = np.median([heterogeneity[index] for index in pool.open])
            pool.open = [index for index in pool.open if heterogeneity[index] >= median]
            self.fresh = pool.scan_all()

    def grow(self) -> None:
        """Split until a scan of all sites finds nothing convincing within the limits."""
        since_full_scan = 0
        while (
            splits := self.chooser.next_splits(self.fresh, not since_full_scan)
        ) or since_full_scan:
            if splits:
                self._make(splits)
            since_full_scan = (since_full_scan + 1) % tuning.ROUNDS_PER_FULL_SCAN if splits else 0
            self.fresh = self.pool.scan_promising() if since_full_scan else self.pool.scan_all()

    def drop_weakest(self) -> bool:
        """Undo the partition that added least, if that is too little. Its budget is free again."""
        optional = self.gains.keys() - {feature for feature, _ in self.limits.demanded}
        if self.limits.keep_all or not optional:
            return False
        feature = min(sorted(optional), key=self.gains.__getitem__)
        if self.gains[feature] >= self.limits.least_gain(self.fit.r2 - self.gains[feature]):
            return False
        self.dropped.append(self._decision(feature, reasons.TOO_LITTLE))
        self.pool.open.remove(feature)
        self._repartition(feature, Partition())
        self.fit.settle(tuning.UPDATES)
        self.fresh = self.pool.scan_all()
        return True

    def finish(self, rounds: int) -> None:
        """Give the curves their details, and undo any split whose two sides came out alike."""
        if not self.gains and not self.dropped:
            return
        self._move(list(self.gains))
        self.fit.refine(rounds)
        for feature in list(self.gains):
            term = self.fit.terms[feature]
            partition = term.partition
            for scope in reversed(term.scopes[1:]):
                used = any(each.terms[feature].within(scope) for each in self.fit.fits)
                if not used and len(partition.under(scope.node[:-1])) == 2:
                    partition = partition.changed(scope.node, None)
            self._repartition(feature, partition)

    def chain(self, target: str) -> Chain:
        by_gain = sorted(self.gains, key=self.gains.__getitem__, reverse=True)
        kept = [self._decision(feature, reasons.KEPT) for feature in by_gain]
        return Chain(target, self.gam_r2, self.fit.r2, (*kept, *self.dropped, *self._runners_up()))

    def _make(self, splits: Sequence[Trial]) -> None:
        fit, before = self.fit, self.fit.r2
        features = list(dict.fromkeys(split.site.feature for split in splits))
        for feature in features:
            own = [split for split in splits if split.site.feature == feature]
            fit.repartition(feature, self.pool.partitions[feature], [x.scope for x in own])
            for score in fit.fits:
                term = score.terms[feature]
                added = [each for split in own for each in split.components_for(score)]
                score.terms[feature] = term.holding([*term.components, *added])
        fit.settle(tuning.UPDATES)
        self._move(features)
        bar = tuning.STRONG * fit.unexplained
        strong = {split.site.feature for split in splits if split.worth > bar}
        curves = {scope for feature in strong for scope in fit.terms[feature].scopes}
        fit.add_details(curves, tuning.DETAIL_ROUNDS)
        worths = np.maximum([split.worth for split in splits], 1e-9)
        for split, gain in zip(splits, (fit.r2 - before) * worths / worths.sum(), strict=True):
            self.gains[split.site.feature] += gain

    def _move(self, features: Sequence[int]) -> None:
        moved = [move_splits(self.fit, each, self.pool.scanner.min_rows) for each in features]
        if any(moved):
            self.pool.partitions = [term.partition for term in self.fit.terms]
            self.fit.settle(tuning.UPDATES)

    def _repartition(self, feature: int, partition: Partition) -> None:
        self.pool.partitions[feature] = partition
        self.fit.repartition(feature, partition)
        if len(partition) == 1:
            del self.gains[feature]

    def _decision(self, feature: int, reason: str) -> Decision:
        partition, features = self.pool.partitions[feature], self.fit.sample.features
        conditioning = tuple(features[index].name for index in partition.conditioning)
        gain, kept = float(self.gains[feature]), reason == reasons.KEPT
        if kept and any(feature == demanded for demanded, _ in self.limits.demanded):
            reason = reasons.DEMANDED
        return Decision(features[feature].name, conditioning, len(partition), gain, kept, reason)

    def _runners_up(self) -> Iterator[Decision]:
        """The best first split of the features that got none, and what kept it out."""
        pool, names = self.pool, [feature.name for feature in self.fit.sample.features]
        unsplit = set(pool.open) - set(self.gains)
        best: dict[int, Site] = {}
        for candidate in strongest_first(pool.candidates.values()):
            if candidate.site.feature in unsplit and not candidate.site.leaf:
                best.setdefault(candidate.site.feature, candidate.site)
        for candidate in pool.scan(list(best.values())[: tuning.REJECTIONS_LISTED]):
            reason = reasons.CHANCE
            if self.chooser.convinces(candidate) and pool.spare_interactions < 1:
                reason = reasons.TOO_MANY_INTERACTIONS
            elif self.chooser.convinces(candidate) and pool.spare_partitions < 1:
                reason = reasons.TOO_MANY_PARTITIONS
            feature, _, conditioner = candidate.site
            gain = float(max(candidate.evidence, 0) * self.fit.r2_per_evidence)
            yield Decision(names[feature], (names[conditioner],), 2, gain, False, reason)


def _with_default_sides(partition: Partition, fit: JointFit) -> Partition:
    for node in reversed(partition.splits):
        condition = with_default_sides(node[-1][0], node[:-1], fit.sample.batch)
        partition = partition.changed(node, condition)
    return partition
