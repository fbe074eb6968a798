"""The evidence for splits under the curves' own prior, with every other curve free to adapt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from calmport.arrays import Floats
from calmport.spec.additive import Condition
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.curves.smooth.posterior import best_evidence, inverse_root
from calmport_trainer.curves.smooth.terms import Component, Scope
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.scan import Site


@dataclass(eq=False)
class Trial:
    """A split, with the components that its contrast would start from in each score."""

    site: Site
    condition: Condition
    scope: Scope
    components: dict[CurveFit, list[Component]]
    cost: float  # of having chosen among the site's splits
    evidence: float = 0.0  # after the cost, with each row as noisy as its residual says
    worth: float = 0.0  # the same with all rows alike, which is nearer to the gain in fit
    idle: Collection[CurveFit] = ()  # the classes that show no sign of it

    @classmethod
    def of(cls, joint: JointFit, site: Site, condition: Condition, cost: float = 0.0) -> Trial:
        shapes = joint.shapes[site.feature]
        scope = Scope.of(shapes, (*site.leaf, (condition, True)), joint.sample.batch)
        components = {}
        for fit in joint.fits:
            term = fit.terms[site.feature]
            # Where a curve jumps, its regions may jump by different amounts.
            jumps = [x.shape for x in term.within(term.scopes[0]) if x.shape.kind == "jump"]
            variance = fit.priors.first_variance
            components[fit] = [scope.component(each, variance) for each in shapes.coarse + jumps]
        return cls(site, condition, scope, components, cost)

    def components_for(self, fit: CurveFit) -> list[Component]:
        return [each for each in self.components[fit] if each.pinned or fit not in self.idle]


class Contest:
    """Trials side by side. When one is taken, the others keep only what it leaves unexplained."""

    def __init__(self, joint: JointFit, trials: Sequence[Trial]) -> None:
        self._joint, self._scores = joint, [_ScoreContest(fit, trials) for fit in joint.fits]
        for trial in trials:
            self.weigh(trial)

    def weigh(self, trial: Trial) -> None:
        """Set the trial's evidence, and its components' variances."""
        by_score = np.array([each.weigh(trial) for each in self._scores])
        evidence, worth = self._joint.combined(by_score) - trial.cost
        trial.evidence, trial.worth = evidence, min(worth, tuning.MOST_WORTH * max(evidence, 0))
        least = min(tuning.LEAST_SIGN, by_score[:, 0].max())
        trial.idle = list(compress(self._joint.fits, by_score[:, 0] < least))

    def take(self, trial: Trial) -> None:
        for each in self._scores:
            each.take(trial)


class _ScoreContest:
    def __init__(self, fit: CurveFit, trials: Sequence[Trial]) -> None:
        self._fit, root = fit, fit.posterior.root
        tried = [each for trial in trials for each in trial.components[fit]]
        gram, known = fit.information.gram([*fit.design.components, *tried]), len(root)
        absorbed = root @ gram[:known, known:]
        self._information = gram[known:, known:] - absorbed.T @ absorbed
        self._gradient = np.zeros(len(self._information))
        self._blocks: dict[Trial, slice] = {}
        self._spreads: dict[Trial, tuple[Floats, Floats]] = {}
        start = 0
        for trial in trials:
            columns = np.concatenate([each.columns for each in trial.components[fit]])
            block = self._blocks[trial] = slice(start, start + len(columns))
            sums, masses, spreads = fit.residuals.along(trial.scope)
            self._gradient[block] = columns @ sums
            exact, expected = (columns * masses) @ columns.T, (columns * spreads) @ columns.T
            self._spreads[trial], start = (exact, expected), block.stop
            # Make up for what the drawn rows miss of a small region.
            drawn = gram.diagonal()[known:][block]
            shortfall = np.maximum(exact.diagonal() - 1.2 * drawn, 0)
            self._information[block, block] += np.diag(shortfall + 1e-6 * drawn)

    def weigh(self, trial: Trial) -> tuple[float, float]:
        """The evidence with each direction as noisy as the rows it rests on, and with all alike."""
        block, (exact, expected), noise = self._blocks[trial], self._spreads[trial], self._fit.noise
        informations, turn = np.linalg.eigh(self._information[block, block])
        wholes = (turn * (exact @ turn)).sum(axis=0).clip(1e-9)
        noises = (turn * (expected @ turn)).sum(axis=0) / wholes
        sums = self._gradient[block] @ turn
        informations = informations.clip(0) + tuning.LEAST_FREE * wholes
        evidence, _ = best_evidence(sums / np.sqrt(noises.clip(noise)), informations)
        worth, ratio = best_evidence(sums / np.sqrt(noise), informations)
        for component in trial.components[self._fit]:
            component.variance = ratio * noise
        return evidence, worth

    def take(self, trial: Trial) -> None:
        block, variance = self._blocks[trial], trial.components[self._fit][0].variance
        precision = self._information[block, block] + tuning.LEAST_FREE * self._spreads[trial][0]
        precision.flat[:: len(precision) + 1] += self._fit.noise / variance
        root = inverse_root(precision)
        absorbed = root @ self._information[block]
        self._gradient -= (root @ self._gradient[block]) @ absorbed
        self._information -= absorbed.T @ absorbed
