"""Two levels of splits at once, for an effect that neither condition shows alone."""

from calmport.spec.additive import Condition
from calmport_trainer.regions.histogram.candidates import CandidatePool
from calmport_trainer.regions.histogram.scan import Candidate, Site
from calmport_trainer.regions.histogram.trials import Contest, Trial


def double_split(pool: CandidatePool, bar: float, rival: float) -> list[Trial]:
    """Empty unless its evidence passes `bar` and, per interaction it uses, a rival split's."""
    limits, fit = pool.limits, pool.fit
    if limits.max_depth < 2 or pool.spare_interactions < 2 or pool.spare_partitions < 1:
        return []
    unsplit = [feature for feature in pool.open if len(pool.partitions[feature]) == 1]
    score, feature, first, second = pool.screen.best_triple(fit, unsplit, limits.conditioning)
    if score < max(bar, rival):
        return []

    def divide(outer: Condition, inner: int) -> list[Candidate]:
        sites = [Site(feature, ((outer, side),), inner) for side in (False, True)]
        return [each for each in pool.scan(sites) if each.evidence > 0]

    root = pool.screen.median_split(second)
    for inner in (first, second):  # each threshold is found given the other
        if not (candidates := divide(root, inner)):
            return []
        root = pool.scanner.condition(candidates[0])
    trials = [Trial.of(fit, Site(feature, (), second), root), *map(pool.trial, divide(root, first))]
    contest = Contest(fit, trials)
    for trial in trials:
        contest.weigh(trial)
        contest.take(trial)
        trial.evidence = max(trial.evidence, 0)
    return trials if sum(each.evidence for each in trials) >= max(bar, 2 * rival) else []
