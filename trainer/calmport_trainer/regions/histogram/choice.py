"""Which splits to make next."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from math import log

from calmport.errors import InputError
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.candidates import CandidatePool
from calmport_trainer.regions.histogram.look_ahead import double_split
from calmport_trainer.regions.histogram.scan import Candidate, Site
from calmport_trainer.regions.histogram.significance import bar_for_new_pair
from calmport_trainer.regions.histogram.trials import Contest, Trial


class Chooser:
    """The splits that it returns are already in the pool's partitions, but not yet in the fit."""

    def __init__(self, pool: CandidatePool) -> None:
        self.pool, self.fit = pool, pool.fit
        self.bar = 0.0  # for a new pair
        self.heterogeneity: dict[int, float] = defaultdict(float)  # in R², per feature
        self._trust: dict[Site, float] = {}  # a trial's evidence over the scan's

    def demanded(self, feature: int, conditioner: int) -> Trial:
        """The best split for a pair that the modeller asks for, however weak."""
        pool, names = self.pool, [each.name for each in self.fit.sample.features]
        leaves = [x for x in pool.partitions[feature].leaves if len(x) < pool.limits.max_depth]
        candidates = pool.scan([Site(feature, leaf, conditioner) for leaf in leaves])
        pair = f"the interaction ({names[feature]!r}, {names[conditioner]!r})"
        if not leaves:
            raise InputError(f"{pair} needs a larger max_partition_depth")
        if not self.fit.terms[feature].shapes.coarse:
            raise InputError(f"{pair} has no curve to split: {names[feature]!r} hardly varies")
        if not candidates:
            raise InputError(
                f"{pair} needs a rule on {names[conditioner]!r} with at least "
                f"{pool.scanner.min_rows} rows on each side, and there is none"
            )
        trial = pool.trial(candidates[0])
        Contest(self.fit, [trial])
        trial.evidence = max(trial.evidence, 0)
        for component in chain.from_iterable(trial.components.values()):
            component.pinned = True
        return self._entered(trial)

    def next_splits(self, candidates: Sequence[Candidate], complete: bool) -> list[Trial]:
        """`complete` says that the candidates come from a scan of all sites."""
        if complete:
            self.bar = bar_for_new_pair(self.pool, candidates)
        trials = self._shortlist(candidates)
        contest = Contest(self.fit, list(trials)) if trials else None
        for trial, candidate in trials.items():
            self._trust[trial.site] = _excess(trial) / _excess(candidate)
        waiting = [trial for trial in trials if self.convinces(trial)]
        if complete:
            rival = max((trial.evidence for trial in waiting), default=0.0)
            bar = max(self.bar, 0) + 2 * log(len(self.fit.terms)) + tuning.DOUBLE_MARGIN
            if double := double_split(self.pool, bar, rival):
                return list(map(self._entered, double))
        return self._best_of(contest, waiting) if contest else []

    def convinces(self, split: Trial | Candidate) -> bool:
        least = self.pool.limits.min_heterogeneity_drop * self.heterogeneity[split.site.feature]
        needed = tuning.WITHIN_PAIR if self.pool.is_free(split.site) else self.bar
        return split.evidence >= max(needed, least / self.fit.r2_per_evidence)

    def _shortlist(self, candidates: Sequence[Candidate]) -> dict[Trial, Candidate]:
        def promise(candidate: Candidate) -> float:
            expected = _excess(candidate) * self._trust.get(candidate.site, 1.0) - candidate.cost
            return expected * (tuning.CROSS_PRIORITY if self._crosses(candidate.site) else 1)

        hopeful = [x for x in candidates if x.evidence > (-2 if self.pool.is_free(x.site) else 1)]
        best = sorted(hopeful, key=promise, reverse=True)[: tuning.TRIED]
        return {self.pool.trial(candidate): candidate for candidate in best}

    def _best_of(self, contest: Contest, waiting: list[Trial]) -> list[Trial]:
        """The best, and then those that are nearly as good and explain something else."""
        chosen: list[Trial] = []
        first = 0.0
        while waiting:
            priorities = {trial: self._priority(trial, waiting) for trial in waiting}
            best = max(waiting, key=priorities.__getitem__)
            if chosen and priorities[best] < tuning.COMPANION_SHARE * first:
                break
            first = first or priorities[best]
            contest.take(best)
            chosen.append(self._entered(best))
            mirror = best.site.conditioner, best.site.feature
            waiting = [x for x in waiting if self.pool.allows(x.site) and x.site[::2] != mirror]
            for trial in waiting:
                contest.weigh(trial)
            waiting = list(filter(self.convinces, waiting))
        return chosen

    def _priority(self, trial: Trial, rivals: Sequence[Trial]) -> float:
        """A pair's first split brings free ones with it, unless it is made deep in a partition."""
        if not self._crosses(trial.site):
            return trial.worth
        same_leaf = (x for x in rivals if x.site[:2] == trial.site[:2])
        displaced = max((x.worth for x in same_leaf if self.pool.is_free(x.site)), default=0)
        return tuning.CROSS_PRIORITY * (trial.worth - displaced)

    def _crosses(self, site: Site) -> bool:
        return bool(site.leaf) and not self.pool.is_free(site)

    def _entered(self, trial: Trial) -> Trial:
        feature, leaf, _ = trial.site
        self.pool.partitions[feature] = self.pool.partitions[feature].split(leaf, trial.condition)
        return trial


def _excess(split: Trial | Candidate) -> float:
    """The evidence before the search's cost, kept above zero."""
    return max(split.evidence + split.cost, 0) + 1
