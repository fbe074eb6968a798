"""How much evidence a split needs before it is believed. Evidence is twice a log Bayes factor."""

from collections.abc import Sequence
from math import log

import numpy as np

from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.candidates import CandidatePool
from calmport_trainer.regions.histogram.scan import Candidate


def bar_for_new_pair(pool: CandidatePool, candidates: Sequence[Candidate]) -> float:
    """From a scan of all sites: the fewer of them look real, the higher it is."""
    limits = pool.limits
    n_pairs = max(2, len(limits.partitioned) * (len(limits.conditioning) - 1))
    share, margin = 1 / n_pairs, tuning.FIRST_PAIR_MARGIN
    if any(len(partition) > 1 for partition in pool.partitions):
        margin = tuning.LATER_PAIR_MARGIN
        others = [each.evidence for each in candidates if not pool.is_free(each.site)]
        share = _share_of_real_sites(others, max(n_pairs, len(others)))
    return 2 * log((1 - share) / share) + margin


def _share_of_real_sites(evidence: Sequence[float], n_sites: int) -> float:
    """By maximum likelihood. A site that was not scanned counts a little against."""
    shares = np.geomspace(1 / n_sites, max(1 / n_sites, tuning.MOST_REAL), 20)
    odds = np.exp(np.minimum(evidence, 100) / 2)
    likelihoods = np.log1p(np.outer(shares, odds - 1)).sum(axis=1)
    likelihoods += (n_sites - len(odds)) * np.log1p(-shares / 2)
    return float(shares[likelihoods.argmax()])
