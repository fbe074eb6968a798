"""Which splits the limits allow, and the best one known at each such site."""

from collections.abc import Iterable, Sequence

import numpy as np

from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.data.partitions import Partition
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.scan import Candidate, Scanner, Site
from calmport_trainer.regions.histogram.screening import Screen
from calmport_trainer.regions.histogram.trials import Trial
from calmport_trainer.regions.limits import Limits


class CandidatePool:
    def __init__(self, fit: JointFit, scanner: Scanner, limits: Limits) -> None:
        self.fit, self.scanner, self.limits = fit, scanner, limits
        self.screen = Screen(fit)
        self.partitions: list[Partition] = [term.partition for term in fit.terms]
        # The features that may still be split.
        self.open = [index for index in limits.partitioned if fit.terms[index].shapes.coarse]
        self.candidates: dict[Site, Candidate] = {}
        # Rules on a twin would bend a curve by the back door.
        twins = enumerate(term.shapes.twin for term in fit.terms)
        self._families = [index if twin is None else twin for index, twin in twins]
        self._partners: dict[int, Sequence[int]] = dict.fromkeys(self.open, limits.conditioning)

    @property
    def spare_interactions(self) -> float:
        used = sum(len(each.conditioning) for each in self.partitions)
        return self.limits.max_interactions - used

    @property
    def spare_partitions(self) -> float:
        return self.limits.max_partitions - sum(len(each) > 1 for each in self.partitions)

    def is_free(self, site: Site) -> bool:
        """Whether a split there uses a pair that the model already has."""
        return site.conditioner in self.partitions[site.feature].conditioning

    def allows(self, site: Site) -> bool:
        partition = self.partitions[site.feature]
        if site.leaf not in partition.leaves:
            return False
        within_count = len(partition) > 1 or self.spare_partitions >= 1
        return self.is_free(site) or (self.spare_interactions >= 1 and within_count)

    def scan_all(self) -> list[Candidate]:
        n_pairs = len(self.open) * len(self.limits.conditioning)
        if n_pairs > tuning.SHORTLIST and self.spare_interactions:
            self._shortlist()
        return self.scan(self._sites())

    def scan_promising(self) -> list[Candidate]:
        sites = self._sites()
        known = [self.candidates[site] for site in sites if site in self.candidates]
        stale = {each.site for each in strongest_first(known)[tuning.RESCANNED :]}
        return self.scan([site for site in sites if site not in stale])

    def scan(self, sites: Sequence[Site]) -> list[Candidate]:
        """Fresh candidates, the strongest first. A site with no allowed split has none."""
        found = self.scanner.scan(sites)
        self.candidates.update(found)
        return strongest_first(each for each in found.values() if each.evidence > -np.inf)

    def trial(self, candidate: Candidate) -> Trial:
        condition = self.scanner.condition(candidate)
        return Trial.of(self.fit, candidate.site, condition, candidate.cost)

    def _sites(self) -> list[Site]:
        sites, limits = [], self.limits
        may_add_pair = self.spare_interactions >= 1
        may_add_partition = may_add_pair and self.spare_partitions >= 1
        for feature in self.open:
            partition = self.partitions[feature]
            if len(partition) > 1:
                others = limits.conditioning if may_add_pair else partition.conditioning
            else:
                others = self._partners[feature] if may_add_partition else []
            leaves = [leaf for leaf in partition.leaves if len(leaf) < limits.max_depth]
            sites += [
                Site(feature, leaf, other)
                for leaf in leaves
                for other in others
                if self._families[other] != self._families[feature]
            ]
        return sites

    def _shortlist(self) -> None:
        conditioning = np.array(self.limits.conditioning)
        scores = self.screen.pairs(self.fit)[self.open][:, conditioning]
        chosen = np.zeros(scores.shape, dtype=bool)
        best = np.argpartition(-scores, tuning.SHORTLIST, axis=None)[: tuning.SHORTLIST]
        chosen.flat[best] = True
        self._partners = {
            feature: conditioning[row].tolist()
            for feature, row in zip(self.open, chosen, strict=True)
        }


def strongest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.evidence)
