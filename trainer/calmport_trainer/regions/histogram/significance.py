"""How much evidence a split needs before it is believed. Evidence is twice a log Bayes factor."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.candidates import CandidatePool
from calmport_trainer.regions.histogram.scan import Candidate


class EvidenceBar:
    """Set from a scan of all sites: the fewer of them look real, the higher it is."""

    def __init__(self, pool: CandidatePool, candidates: Sequence[Candidate]) -> None:
        self._pool, limits = pool, pool.limits
        n_pairs = max(2, len(limits.partitioned) * (len(limits.conditioning) - 1))
        any_found = any(len(partition) > 1 for partition in pool.partitions)
        share, margin = 1 / n_pairs, tuning.FIRST_PAIR_MARGIN
        if any_found:
            margin = tuning.LATER_PAIR_MARGIN
            others = [each.evidence for each in candidates if not self._within_pair(each)]
            share = _share_of_real_sites(others, max(n_pairs, len(others)))
        self.for_new_pair = 2 * log((1 - share) / share) + margin

    def needed(self, candidate: Candidate) -> float:
        return tuning.WITHIN_PAIR if self._within_pair(candidate) else self.for_new_pair

    def confirmed(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """Those that a few wild rows or a noisy corner would not explain, in the same order."""
        pool = self._pool
        for batch in (
            candidates[:3],
            candidates[3 : tuning.MOST_RETESTED],
        ):  # the first nearly always holds
            checks = pool.scanner.confirm(pool.fit, batch) if batch else []
            for candidate, check in zip(batch, checks, strict=True):
                breadth = min(
                    candidate.evidence * tuning.LEAST_SURVIVING_SHARE, tuning.BEYOND_DOUBT
                )
                if check >= max(self.needed(candidate), breadth) - tuning.SLACK:
                    yield candidate

    def _within_pair(self, candidate: Candidate) -> bool:
        feature, _, conditioner = candidate.site
        return conditioner in self._pool.fit.design.terms[feature].partition.conditioning


def _share_of_real_sites(evidence: Sequence[float], n_sites: int) -> float:
    """By maximum likelihood. A site that was not scanned counts a little against."""
    shares = np.geomspace(1 / n_sites, max(1 / n_sites, tuning.MOST_REAL), 20)
    odds = np.exp(np.minimum(evidence, 100) / 2)
    likelihoods = np.log1p(np.outer(shares, odds - 1)).sum(axis=1)
    likelihoods += (n_sites - len(odds)) * np.log1p(-shares / 2)
    return float(shares[likelihoods.argmax()])
