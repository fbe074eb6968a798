"""Two levels of splits at once, for an effect that neither condition shows alone."""

from calmport.spec.additive import Condition
from calmport_trainer.regions.histogram.candidates import (
    CandidatePool,
    ChosenSplit,
    strongest_first,
)
from calmport_trainer.regions.histogram.scan import Candidate, Site


def double_split(pool: CandidatePool, bar: float, rival: float) -> list[ChosenSplit]:
    """Empty unless its evidence passes `bar` and, per interaction it uses, a rival split's."""
    limits, fit, scanner = pool.limits, pool.fit, pool.scanner
    if limits.max_depth < 2 or pool.spare_interactions < 2 or pool.spare_partitions < 1:
        return []
    partitions = pool.partitions
    unsplit = [feature for feature in pool.open if len(partitions[feature]) == 1]
    score, feature, first, second = pool.screen.best_triple(fit, unsplit, limits.conditioning)
    if score < max(bar, rival):
        return []

    def divide(outer: Condition, inner: int) -> list[Candidate]:
        sites = [Site(feature, ((outer, side),), inner) for side in (False, True)]
        return strongest_first(
            [each for each in scanner.scan(fit, sites).values() if each.evidence > 0]
        )

    root = pool.screen.median_split(second)
    for inner in (first, second):  # each threshold is found given the other
        if not (candidates := divide(root, inner)):
            return []
        root = scanner.condition(fit, candidates[0])
    candidates = divide(root, first)
    if sum(candidate.evidence for candidate in candidates) < max(bar, 2 * rival):
        return []
    return [ChosenSplit(feature, (), root, 0.0), *map(pool.split, candidates)]
