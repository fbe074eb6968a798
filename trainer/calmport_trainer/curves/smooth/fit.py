"""A fit in progress: penalised Newton steps for all curves at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from calmport.arrays import Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.information import Information, own_leverages
from calmport_trainer.curves.smooth.posterior import Posterior, inverse_root
from calmport_trainer.curves.smooth.rare_levels import RareLevels
from calmport_trainer.curves.smooth.residuals import Residuals
from calmport_trainer.curves.smooth.terms import Component, TermDesign
from calmport_trainer.data.sample import Sample


class CurveFit:
    """Change `terms`, then call `settle`."""

    posterior: Posterior  # as of the last step
    information: Information
    _drawn_for: int  # the number of weights for which its rows were drawn

    def __init__(self, sample: Sample, terms: Sequence[TermDesign]) -> None:
        self.sample, self.terms = sample, list(terms)
        self.frozen: dict[int, Floats] = {}  # tables that stand in for their terms' components
        self.rare = {
            index: RareLevels(term.shapes)
            for index, term in enumerate(terms)
            if not term.shapes.bins.ordered and len(term.shapes.commonest) > tuning.HEAD_LEVELS
        }
        self.intercept = sample.best_shift(np.zeros(len(sample)))
        scores = np.full(len(sample), self.intercept)
        self._unit = float(sample.derivatives(scores)[1].mean())
        self._freedom = self._least_noise = 0.0
        self._move_to(scores)
        # Keeps rounding errors from passing for signal when the target has no noise at all.
        self._least_noise = 1e-7 * self.noise + (1e-13 * self.intercept) ** 2 + 1e-150
        self._move_to(scores)
        self._first_noise = self.noise
        self.null_deviance = self.deviance or 1.0
        self._linked = sample.loss.link != "identity"
        self.first_variance = (1.0 if self._linked else self.noise) / (1 + len(terms))
        self._draw_information()

    @property
    def components(self) -> list[Component]:
        return [component for term in self.terms for component in term.components]

    @property
    def noise(self) -> float:
        return self.residuals.noise

    @property
    def deviance(self) -> float:
        return self.sample.deviance(self.scores) / self._unit

    @property
    def unexplained(self) -> float:
        """About the evidence that a perfect fit would gain: the rows, or the events if rare."""
        mass = self.residuals.curvatures.sum()
        return float(min(len(self.sample), 4 * mass / self.noise if self._linked else np.inf))

    @property
    def crowding(self) -> float:
        """From 0 with many rows for each feature, to 1 with few."""
        features = len(self.terms)
        return features / (features + tuning.CROWDED * len(self.sample))

    def table(self, feature: int) -> Floats:
        table = self.frozen[feature] if feature in self.frozen else self.terms[feature].table()
        return table + self.rare[feature].scores if feature in self.rare else table

    def settle(self, updates: int | None = None, prune: bool = False) -> None:
        """Choose the variances, drop what has too little evidence if asked, and solve."""
        self.rescore()
        posterior, gradient = self.approximate()
        ceilings = [
            tuning.LARGE_CONTRAST if each.scope.node else tuning.LARGE_VARIANCE
            for each in posterior.components
        ]
        posterior.tune(
            tuning.UPDATES if updates is None else updates,
            tuning.POOLING * self.crowding,
            np.array(ceilings) * (1 if self._linked else np.inf),
        )
        if prune and (dropped := posterior.unsupported(list(map(self._bar, self.components)))):
            self.shift(posterior.mean - self.weights)
            self.terms = [
                term.holding(each for each in term.components if each not in dropped)
                for term in self.terms
            ]
            self.rescore()
            posterior, gradient = self.approximate()
        self._solve(posterior, gradient)

    def rescore(self) -> None:
        scores = np.full(len(self.sample), self.intercept)
        for index, term in enumerate(self.terms):
            if term.components or index in self.rare or index in self.frozen:
                scores += self.table(index).take(term.cells)
        self._move_to(scores)

    def approximate(self) -> tuple[Posterior, Floats]:
        """The posterior around the present weights, and the likelihood's gradient there."""
        residuals, components = self.residuals, self.components
        parts = [np.array([[residuals.values.sum()], [0.0], [0.0]])]
        for term in self._active:
            sums, masses, variances = residuals.moments(term)
            parts.append(
                np.array([term.products(sums), *map(term.square_products, (masses, variances))])
            )
        gradient, diagonal, spread = np.hstack(parts)
        owners = np.arange(len(components)).repeat([len(each.weights) for each in components])
        expected = self.noise * (np.bincount(owners, diagonal[1:]) + 1e-12)
        inflations = np.maximum(np.bincount(owners, spread[1:]) / expected, 1)

        def posterior() -> Posterior:
            gram = self.information.gram(components)
            # Where the rows that were drawn miss most of a column, the rest is put back.
            gram.flat[:: len(gram) + 1] += np.maximum(diagonal - 2 * gram.diagonal(), 0)
            return Posterior(
                components, gram, self._coupling(gram), gradient, self.noise, inflations
            )

        drifted = self._linked and not self.information.still_fits(residuals.curvatures)
        if self.information.is_exact:
            if drifted:
                self._draw_information()
        elif drifted or len(gradient) > tuning.REGROWTH * self._drawn_for:
            self._draw_information(posterior())
        self._drawn_for = min(self._drawn_for, len(gradient))
        return posterior(), gradient

    def shift(self, change: Floats) -> None:
        """Add to the intercept and the weights. The scores are not yet updated."""
        self.intercept += float(change[0])
        start = 1
        for component in self.components:
            end = start + len(component.weights)
            component.weights, start = component.weights + change[start:end], end

    @property
    def weights(self) -> Floats:
        return np.concatenate([[0], *(each.weights for each in self.components)])

    @property
    def _active(self) -> Iterator[TermDesign]:
        return (term for term in self.terms if term.components)

    def _coupling(self, gram: Floats) -> Floats:
        """A penalty on bends of one feature that bends of another cancel.

        Near twins, such as a length and a width, would otherwise get huge opposite waves for a
        tiny gain. Features that are independent don't feel it, and lines are left free.
        """
        owners = [
            -1 if component.shape.kind == "line" else index
            for index, term in enumerate(self.terms)
            for component in term.components
        ]
        places = np.repeat([-1, *owners], [1, *(len(each.weights) for each in self.components)])
        lines = places < 0
        straight = inverse_root(gram[lines][:, lines] + 1e-9 * np.eye(lines.sum())) @ gram[lines]
        across = (places[:, None] != places) & np.outer(~lines, ~lines)
        strength = min(tuning.CANCELLING, self.noise / self._first_noise)
        return np.asarray(-strength * across * (gram - straight.T @ straight))

    def _bar(self, component: Component) -> float:
        if component.pinned:
            return -np.inf
        if component.shape.kind in ("jump", "spike", "rough"):
            return tuning.DETAIL_BAR
        if component.scope.node:
            return tuning.CONTRAST_BAR
        return tuning.BAR + (tuning.CROWDED_BAR - tuning.BAR) * self.crowding

    def _solve(self, posterior: Posterior, gradient: Floats) -> None:
        """A Newton step. Under a link, a long one is taken in parts, each from fresh curvatures."""
        self.posterior, longest = posterior, tuning.LONGEST_STEP[self.sample.loss.link]
        self._freedom = posterior.freedoms.sum() + sum(x.freedom for x in self.rare.values())
        for _ in range(tuning.MOST_PARTS):
            change, score_change = self._newton_step(posterior, gradient)
            length = 1 / max(1.0, abs(score_change).max() / longest)
            self.shift(length * change)
            self._move_to(self.scores + length * score_change)
            if length == 1:
                break
            gradient = self._to_weights(self.residuals.values)
        for levels in self.rare.values():
            self._move_to(self.scores + levels.update(self.residuals, longest))

    def _newton_step(self, posterior: Posterior, gradient: Floats) -> tuple[Floats, Floats]:
        """By conjugate gradients on all rows, which the posterior preconditions."""
        remainder = gradient - posterior.pushback(self.weights)
        change, score_change = np.zeros_like(remainder), np.zeros_like(self.scores)
        direction = posterior.solve(remainder)
        promise = remainder @ direction
        for _ in range(tuning.ITERATIONS):
            if not promise > tuning.TOLERANCE * self.noise:
                break
            rows = self._to_rows(direction)
            response = self._to_weights(rows * self.residuals.curvatures)
            response += posterior.pushback(direction)
            length = promise / (direction @ response)
            change += length * direction
            score_change += length * rows
            remainder -= length * response
            preconditioned = posterior.solve(remainder)
            previous, promise = promise, remainder @ preconditioned
            direction = preconditioned + promise / previous * direction
        return change, score_change

    def _to_rows(self, weights: Floats) -> Floats:
        rows, start = np.full(len(self.sample), weights[0]), 1
        for term in self._active:
            end = start + len(term.columns)
            rows += term.table(weights[start:end]).take(term.cells)
            start = end
        return rows

    def _to_weights(self, rows: Floats) -> Floats:
        products = (term.products(term.totals(rows)) for term in self._active)
        return np.concatenate([[rows.sum()], *products])

    def _move_to(self, scores: Floats) -> None:
        free_share = max(tuning.LEAST_FREE_SHARE, 1 - self._freedom / len(self.sample))
        self.scores = scores
        self.residuals = Residuals(self.sample, scores, self._unit, free_share, self._least_noise)

    def _draw_information(self, posterior: Posterior | None = None) -> None:
        """A posterior from the last draw is widest where that missed rows, and so finds them."""
        shapes, curvatures = [term.shapes for term in self.terms], self.residuals.curvatures
        leverages = own_leverages(shapes, curvatures)
        self._drawn_for = len(self.weights) if posterior else 8 * len(shapes)
        if posterior:
            normal = np.random.default_rng(0).normal(size=(tuning.PROBES, len(posterior.root)))
            spreads = sum(self._to_rows(draw) ** 2 for draw in normal @ posterior.root)
            joint = np.minimum(curvatures * spreads / tuning.PROBES, 1)
            leverages = leverages / leverages.sum() + 2 * joint / joint.sum()
        self.information = Information(shapes, curvatures, leverages)
