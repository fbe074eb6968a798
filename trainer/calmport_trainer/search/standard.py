"""How much evidence a split needs before it is believed. Evidence is twice a log Bayes factor."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from calmport_trainer.search.scan import Finding
from calmport_trainer.search.survey import Survey

# Beyond even odds that a new pair of features interacts: for the first pair, and for later ones.
_MARGINS = 5.0, 2.0
# The test against unequal noise has less power, so it may fall this far short.
_SLACK = 3.0
# For another split within a pair that is known to interact. Few sites compete for this.
_WITHIN_PAIR = 2.0
# Evidence that all but vanishes under that test rests on a handful of rows.
_LEAST_SURVIVING_SHARE = 0.2
_BEYOND_DOUBT = 40.0
_MOST_REAL = 0.15  # a larger share of promising sites is more likely due to a few wild rows
_CANDIDATES = 20  # findings that are tested against unequal noise before the search gives up


class Standard:
    """Set from a scan of all sites: the fewer of them look real, the higher it is."""

    def __init__(self, survey: Survey, findings: Sequence[Finding]) -> None:
        self._survey, limits = survey, survey.limits
        n_pairs = max(2, len(limits.partitioned) * (len(limits.conditioning) - 1))
        any_found = any(len(partition) > 1 for partition in survey.partitions)
        share = 1 / n_pairs
        if any_found:
            others = [each.evidence for each in findings if not self._within_pair(each)]
            share = _share_of_real_sites(others, max(n_pairs, len(others)))
        self.for_new_pair = 2 * log((1 - share) / share) + _MARGINS[any_found]

    def needed(self, finding: Finding) -> float:
        return _WITHIN_PAIR if self._within_pair(finding) else self.for_new_pair

    def confirmed(self, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Those that a few wild rows or a noisy corner would not explain, in the same order."""
        survey = self._survey
        for batch in (findings[:3], findings[3:_CANDIDATES]):  # the first nearly always holds
            checks = survey.scanner.confirm(survey.fit, batch) if batch else []
            for finding, check in zip(batch, checks, strict=True):
                breadth = min(finding.evidence * _LEAST_SURVIVING_SHARE, _BEYOND_DOUBT)
                if check >= max(self.needed(finding), breadth) - _SLACK:
                    yield finding

    def _within_pair(self, finding: Finding) -> bool:
        feature, _, conditioner = finding.site
        return conditioner in self._survey.fit.design.terms[feature].partition.conditioning


def _share_of_real_sites(evidence: Sequence[float], n_sites: int) -> float:
    """By maximum likelihood. A site that was not scanned counts a little against."""
    shares = np.geomspace(1 / n_sites, max(1 / n_sites, _MOST_REAL), 20)
    odds = np.exp(np.minimum(evidence, 100) / 2)
    likelihoods = np.log1p(np.outer(shares, odds - 1)).sum(axis=1)
    likelihoods += (n_sites - len(odds)) * np.log1p(-shares / 2)
    return float(shares[likelihoods.argmax()])
