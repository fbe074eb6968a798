"""The evidence for splits under the curves' own prior, with every other curve free to adapt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calmport.arrays import Floats
from calmport.spec.additive import Condition
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.posterior import best_evidence, inverse_root
from calmport_trainer.curves.smooth.terms import Component, Scope
from calmport_trainer.regions.histogram import tuning
from calmport_trainer.regions.histogram.scan import Site


@dataclass(eq=False)
class Trial:
    """A split with the components that its contrast would start from."""

    site: Site
    condition: Condition
    scope: Scope
    components: list[Component]
    cost: float  # of having chosen among the site's splits
    evidence: float = 0.0  # after the cost, with each row as noisy as its residual says
    worth: float = 0.0  # the same with all rows alike, which is nearer to the gain in fit

    @classmethod
    def of(cls, fit: CurveFit, site: Site, condition: Condition, cost: float = 0.0) -> Trial:
        term = fit.terms[site.feature]
        scope = Scope.of(term.shapes, (*site.leaf, (condition, True)), fit.sample.batch)
        # Where a curve jumps, its regions may jump by different amounts.
        details = [x.shape for x in term.within(term.scopes[0]) if x.shape.kind == "jump"]
        shapes = [*term.shapes.coarse, *details]
        components = [scope.component(shape, fit.priors.first_variance) for shape in shapes]
        return cls(site, condition, scope, components, cost)


class Contest:
    """Trials side by side. When one is taken, the others keep only what it leaves unexplained."""

    def __init__(self, fit: CurveFit, trials: Sequence[Trial]) -> None:
        self._noise, residuals, root = fit.noise, fit.residuals, fit.posterior.root
        tried = [each for trial in trials for each in trial.components]
        gram, known = fit.information.gram([*fit.design.components, *tried]), len(root)
        absorbed = root @ gram[:known, known:]
        self._information = gram[known:, known:] - absorbed.T @ absorbed
        self._gradient = np.zeros(len(self._information))
        self._blocks: dict[Trial, slice] = {}
        self._spreads: dict[Trial, tuple[Floats, Floats]] = {}
        start = 0
        for trial in trials:
            columns = np.concatenate([each.columns for each in trial.components])
            block = self._blocks[trial] = slice(start, start + len(columns))
            sums, masses, spreads = residuals.along(trial.scope)
            self._gradient[block] = columns @ sums
            exact, expected = (columns * masses) @ columns.T, (columns * spreads) @ columns.T
            self._spreads[trial], start = (exact, expected), block.stop
            # Make up for what the drawn rows miss of a small region.
            drawn = gram.diagonal()[known:][block]
            shortfall = np.maximum(exact.diagonal() - 1.2 * drawn, 0)
            self._information[block, block] += np.diag(shortfall + 1e-6 * drawn)
        for trial in trials:
            self.weigh(trial)

    def weigh(self, trial: Trial) -> None:
        """Set the trial's evidence, and its components' variance."""
        block, (exact, expected) = self._blocks[trial], self._spreads[trial]
        informations, turn = np.linalg.eigh(self._information[block, block])
        wholes = (turn * (exact @ turn)).sum(axis=0).clip(1e-9)
        # Each direction is as noisy as the rows that it rests on.
        noises = (turn * (expected @ turn)).sum(axis=0) / wholes
        sums, informations = (
            self._gradient[block] @ turn,
            informations.clip(0) + tuning.LEAST_FREE * wholes,
        )
        evidence, _ = best_evidence(sums / np.sqrt(noises.clip(self._noise)), informations)
        worth, ratio = best_evidence(sums / np.sqrt(self._noise), informations)
        trial.evidence = evidence - trial.cost
        trial.worth = min(worth - trial.cost, tuning.MOST_WORTH * max(trial.evidence, 0))
        for component in trial.components:
            component.variance = ratio * self._noise

    def take(self, trial: Trial) -> None:
        block = self._blocks[trial]
        precision = self._information[block, block] + tuning.LEAST_FREE * self._spreads[trial][0]
        precision.flat[:: len(precision) + 1] += self._noise / trial.components[0].variance
        root = inverse_root(precision)
        absorbed = root @ self._information[block]
        self._gradient -= (root @ self._gradient[block]) @ absorbed
        self._information -= absorbed.T @ absorbed
