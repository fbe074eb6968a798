"""A fit in progress: penalised Newton steps for all curves at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.design import Design
from calmport_trainer.curves.smooth.information import Information, own_leverages
from calmport_trainer.curves.smooth.posterior import Posterior
from calmport_trainer.curves.smooth.priors import Priors
from calmport_trainer.curves.smooth.rare_levels import RareLevels
from calmport_trainer.curves.smooth.residuals import Residuals
from calmport_trainer.curves.smooth.shapes import Shapes
from calmport_trainer.curves.smooth.terms import TermDesign
from calmport_trainer.data.sample import Sample


class CurveFit:
    """Change `terms`, then call `settle`."""

    posterior: Posterior  # as of the last step
    information: Information
    _drawn_for: int  # the number of weights for which its rows were drawn

    def __init__(self, sample: Sample, terms: Sequence[TermDesign]) -> None:
        self.sample, self.terms = _without_strays(sample, terms), list(terms)
        sample = self.sample
        self.frozen: dict[int, Floats] = {}  # tables that stand in for their terms' components
        self.design_effects: dict[Shapes, float] = {}  # where they are above 1
        self.rare = {
            index: RareLevels(term.shapes)
            for index, term in enumerate(terms)
            if not term.shapes.bins.ordered and len(term.shapes.commonest) > tuning.HEAD_LEVELS
        }
        self._linked = sample.loss.link != "identity"
        self.intercept = sample.best_shift(np.zeros(len(sample)))
        self._unit = float(sample.derivatives(np.full(len(sample), self.intercept))[1].mean())
        self._freedom = self._least_noise = 0.0
        self._rivals: Floats | float = 0.0
        self.rescore()
        # Keeps rounding errors from passing for signal when the target has no noise at all.
        self._least_noise = 1e-7 * self.noise + (1e-13 * self.intercept) ** 2 + 1e-150
        if sample.loss.objective == "poisson" and sample.y.mean() < 1 and not (sample.y % 1).any():
            # Rare counts vary as Poisson's do, however closely a few of them can be fitted.
            self._least_noise = min(1 / self._unit, self.noise)
        self.rescore()
        self.priors = Priors(sample, self.noise, self.unexplained)
        self.first_deviance = self.deviance
        self._first_squares = self.residuals.squares.sum() or 1
        self._draw_information()

    @property
    def design(self) -> Design:
        return Design(self.terms)

    @property
    def noise(self) -> float:
        return self.residuals.noise

    @property
    def deviance(self) -> float:
        return self.sample.deviance(self.scores - self._rivals) / self._unit

    @property
    def unexplained(self) -> float:
        """About the evidence that a perfect fit would gain: the rows, or the events if rare."""
        mass = self.residuals.curvatures.sum()
        return float(min(len(self.sample), 4 * mass / self.noise if self._linked else np.inf))

    def table(self, feature: int) -> Floats:
        table = self.frozen[feature] if feature in self.frozen else self.terms[feature].table()
        return table + self.rare[feature].scores if feature in self.rare else table

    def settle(self, updates: int = tuning.UPDATES) -> None:
        """Update the variances this many times, and solve for the weights."""
        # A change of the terms can throw some scores far off, where the curvature is no guide.
        # So steps start from the last scores that were good, and close the gap as they go.
        design, gap = self.design, self.scores - self._summed_scores()
        self.posterior, gradient = self.approximate(gap, anew=updates >= tuning.UPDATES)
        large = self.priors.large_variances(design.components, self._explained)
        self.posterior.tune(updates, self.priors.pooling, large)
        self._freedom = self.posterior.freedoms.sum() + sum(x.freedom for x in self.rare.values())
        # Under a link a long step is taken in parts, each from fresh curvatures.
        longest = tuning.LONGEST_STEP[self.sample.loss.link]
        for _ in range(tuning.MOST_PARTS):
            change, score_change = design.newton_step(self.posterior, gradient, self.residuals)
            score_change -= gap
            length = 1 / max(1.0, abs(score_change).max() / longest)
            self.shift(length * change)
            self._move_to(self.scores + length * score_change)
            gap *= 1 - length
            moved = np.average(score_change**2, weights=self.residuals.curvatures)
            if length == 1 and not (self._linked and moved > tuning.SHORT_STEP**2):
                break
            gradient = design.to_weights(self.residuals.values + self.residuals.curvatures * gap)
        for levels in self.rare.values():
            self._move_to(self.scores + levels.update(self.residuals, longest))

    def prune(self) -> None:
        """Of a settled fit, drop the components that have too little evidence."""
        design, unexplained = self.design, self.unexplained
        bars = [self.priors.bar(each, unexplained) for each in design.components]
        dropped, change = self.posterior.unsupported(design.weights, bars)
        if dropped:
            self.shift(change)
            self.terms = [
                term.holding(each for each in term.components if each not in dropped)
                for term in self.terms
            ]
            self.settle(updates=1)

    def shift(self, change: Floats) -> None:
        """Add to the intercept and the weights. The scores are not yet updated."""
        self.intercept += float(change[0])
        start = 1
        for component in self.design.components:
            end = start + len(component.weights)
            component.weights, start = component.weights + change[start:end], end

    def face(self, rivals: Floats) -> None:
        """Under a softmax, a class's log-odds are its score less that of the others together."""
        self._rivals = rivals
        self._move_to(self.scores)

    def rescore(self) -> None:
        self._move_to(self._summed_scores())

    def approximate(self, gap: Floats | float = 0.0, anew: bool = True) -> tuple[Posterior, Floats]:
        """The posterior around the present weights, and the likelihood's gradient there."""
        design, noise = self.design, self.noise
        gradient = design.to_weights(self.residuals.values + self.residuals.curvatures * gap)
        drifted = self._linked and not self.information.still_fits(self.residuals.curvatures)
        design.measure(self.residuals, anew or drifted)
        diagonal = np.concatenate([[0], *(each.informations for each in design.components)])

        def posterior() -> Posterior:
            gram = self.information.gram(design.components)
            # Where the rows that were drawn miss most of a column, the rest is put back.
            gram.flat[:: len(gram) + 1] += np.maximum(diagonal - 2 * gram.diagonal(), 0)
            return Posterior(design.components, gram, gradient, noise)

        if self.information.is_exact:
            if drifted:
                self._draw_information()
        elif drifted or design.size > tuning.REGROWTH * self._drawn_for:
            self._draw_information(posterior())
        self._drawn_for = min(self._drawn_for, design.size)
        return posterior(), gradient

    @property
    def _explained(self) -> float:
        return float(1 - self.residuals.squares.sum() / self._first_squares)

    def _summed_scores(self) -> Floats:
        scores = np.full(len(self.sample), self.intercept)
        for index, term in enumerate(self.terms):
            if term.components or index in self.rare or index in self.frozen:
                scores += self.table(index).take(term.cells)
        return scores

    def _move_to(self, scores: Floats) -> None:
        free_share = max(tuning.LEAST_FREE_SHARE, 1 - self._freedom / len(self.sample))
        self.scores = scores
        self.residuals = Residuals(
            self.sample,
            scores - self._rivals,
            self._unit,
            free_share,
            self._least_noise,
            self.design_effects,
        )

    def _draw_information(self, posterior: Posterior | None = None) -> None:
        """A posterior from the last draw is widest where that missed rows, and so finds them."""
        shapes, curvatures = [term.shapes for term in self.terms], self.residuals.curvatures
        leverages, design = own_leverages(shapes, curvatures), self.design
        self._drawn_for = design.size if posterior else tuning.FIRST_WAVES * len(shapes)
        if posterior:
            normal = np.random.default_rng(0).normal(size=(tuning.PROBES, design.size))
            spreads = sum(design.to_rows(draw) ** 2 for draw in normal @ posterior.root)
            joint = np.minimum(curvatures * spreads / tuning.PROBES, 1)
            leverages = leverages / leverages.sum() + 2 * joint / joint.sum()
        self.information = Information(shapes, curvatures, leverages)


def _without_strays(sample: Sample, terms: Sequence[TermDesign]) -> Sample:
    """A row with a stray value has no score to fit for it, so it must not pull any other."""
    shapes = [term.shapes for term in terms if len(term.shapes.strays)]
    if not shapes:
        return sample
    stray = np.any([np.isin(each.bins.slots, each.strays) for each in shapes], axis=0)
    if stray.sum() > tuning.FEW_ROWS + tuning.MOST_STRAYS * len(sample) or not np.ptp(
        sample.y[~stray]
    ):
        return sample
    return replace(sample, weights=sample.weights * ~stray)
