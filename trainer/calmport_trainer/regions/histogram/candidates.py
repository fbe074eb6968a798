"""Which splits the limits allow, and the best one known at each such site."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calmport.spec.additive import Condition, Path
from calmport_trainer.curves.smooth.smoother import Smoother
from calmport_trainer.data.partitions import Partition
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.scan import Candidate, Scanner, Site
from calmport_trainer.regions.histogram.screening import Screen
from calmport_trainer.regions.limits import Limits


class ChosenSplit(NamedTuple):
    feature: int
    leaf: Path
    condition: Condition
    evidence: float


class CandidatePool:
    def __init__(self, fit: Smoother, scanner: Scanner, limits: Limits) -> None:
        self.fit, self.scanner, self.limits = fit, scanner, limits
        self.screen = Screen(fit)
        self.open = list(limits.partitioned)  # the features that may still be split
        self.candidates: dict[Site, Candidate] = {}
        self._partners: dict[int, Sequence[int]] = dict.fromkeys(self.open, limits.conditioning)

    @property
    def partitions(self) -> list[Partition]:
        return [term.partition for term in self.fit.design.terms]

    @property
    def spare_interactions(self) -> float:
        return self.limits.max_interactions - sum(
            len(each.conditioning) for each in self.partitions
        )

    @property
    def spare_partitions(self) -> float:
        return self.limits.max_partitions - sum(len(each) > 1 for each in self.partitions)

    def scan_all(self) -> list[Candidate]:
        if (
            len(self.open) * len(self.limits.conditioning) > tuning.SHORTLIST
            and self.spare_interactions
        ):
            self._shortlist()
        return self.scan(self._sites())

    def scan_promising(self) -> list[Candidate]:
        sites = self._sites()
        known = [self.candidates[site] for site in sites if site in self.candidates]
        stale = {each.site for each in strongest_first(known)[tuning.RESCANNED :]}
        return self.scan([site for site in sites if site not in stale])

    def scan(self, sites: Sequence[Site]) -> list[Candidate]:
        """Fresh candidates, the strongest first."""
        found = self.scanner.scan(self.fit, sites) if sites else {}
        self.candidates.update(found)
        return strongest_first(list(found.values()))

    def split(self, candidate: Candidate) -> ChosenSplit:
        condition = self.scanner.condition(self.fit, candidate)
        return ChosenSplit(
            candidate.site.feature, candidate.site.leaf, condition, candidate.evidence
        )

    def _sites(self) -> list[Site]:
        sites, partitions, limits = [], self.partitions, self.limits
        may_add_pair = self.spare_interactions >= 1
        may_add_partition = may_add_pair and self.spare_partitions >= 1
        for feature in self.open:
            partition = partitions[feature]
            if len(partition) > 1:
                others = limits.conditioning if may_add_pair else partition.conditioning
            else:
                others = self._partners[feature] if may_add_partition else []
            leaves = [leaf for leaf in partition.leaves if len(leaf) < limits.max_depth]
            sites += [
                Site(feature, leaf, other)
                for leaf in leaves
                for other in others
                if other != feature
            ]
        return sites

    def _shortlist(self) -> None:
        conditioning = np.array(self.limits.conditioning)
        scores = self.screen.pairs(self.fit)[self.open][:, conditioning]
        chosen = np.zeros(scores.shape, dtype=bool)
        chosen.flat[np.argpartition(-scores, tuning.SHORTLIST, axis=None)[: tuning.SHORTLIST]] = (
            True
        )
        self._partners = {
            feature: conditioning[row].tolist()
            for feature, row in zip(self.open, chosen, strict=True)
        }


def strongest_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.evidence)
