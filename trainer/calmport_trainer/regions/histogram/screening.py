"""Quick tests of all pairs and triples of features, to choose the few that are worth a scan."""

from collections.abc import Sequence

import numpy as np

from calmport.arrays import Array, Floats, Ints
from calmport.spec.additive import Condition
from calmport_trainer.curves.smooth.joint import JointFit
from calmport_trainer.data.partitions import condition_of
from calmport_trainer.regions.histogram import tuning


class Screen:
    """Correlates residuals with products of a few simple shapes of each feature."""

    def __init__(self, gam: JointFit) -> None:
        self._rows = slice(None, None, -(-len(gam.sample) // tuning.SCREENED_ROWS))
        curves = [
            max((fit.table(index)[0] for fit in gam.fits), key=np.ptp)
            for index in range(len(gam.terms))
        ]
        bins = self._bins = [term.shapes.bins for term in gam.terms]
        spreads = [
            np.cov(curve, fweights=each.counts, ddof=0)
            for curve, each in zip(curves, bins, strict=True)
        ]
        # Features that matter on their own come first; very wide tables keep only those.
        self._features = np.argsort(-np.array(spreads), kind="stable")[: tuning.MAX_PAIR_FEATURES]
        self._ranks: dict[int, Floats] = {}
        shapes = []
        for index in self._features.tolist():
            counts, curve = bins[index].counts, curves[index]
            order = np.arange(len(curve)) if bins[index].ordered else np.argsort(curve)
            ranks = self._ranks[index] = np.empty(len(curve))
            ranks[order] = (np.cumsum(counts[order]) - counts[order] / 2) / counts.sum()
            by_slot = _orthonormal(np.array([ranks, np.cos(2 * np.pi * ranks), curve]), counts)
            shapes.append(by_slot.astype(np.float32).take(bins[index].slots[self._rows], axis=1))
        self._shapes = np.array(shapes)  # (features, shapes, rows)

    def pairs(self, fit: JointFit) -> Floats:
        """(features, features) scores; higher is more likely to interact."""
        n_features, n_shapes, _ = self._shapes.shape
        shapes = self._shapes.reshape(n_features * n_shapes, -1)
        products = np.zeros((len(shapes),) * 2, dtype=shapes.dtype)
        for residuals in self._standard_residuals(fit):
            products += ((shapes * residuals) @ shapes.T) ** 2
        scores = np.zeros((len(fit.terms),) * 2)
        by_pair = products.reshape(n_features, n_shapes, n_features, n_shapes).sum(axis=(1, 3))
        scores[np.ix_(self._features, self._features)] = by_pair
        np.fill_diagonal(scores, 0)
        return scores

    def best_triple(
        self, fit: JointFit, partitioned: Sequence[int], conditioning: Sequence[int]
    ) -> tuple[float, int, int, int]:
        """A z² and (feature, conditioner, conditioner) for an effect that no pair would show."""
        features = self._features[: tuning.MAX_TRIPLE_FEATURES]
        shapes = self._shapes[: len(features)]
        slopes = np.ascontiguousarray(shapes[:, 0])
        may_condition = np.isin(features, conditioning)
        distinct = np.triu(np.outer(may_condition, may_condition), 1)
        # Of many classes only the worst fitted is read, since this costs the features' cube.
        worst = np.argmax([each.unexplained for each in fit.fits])
        residuals, squares = self._standard_residuals(fit)[worst], slopes**2
        best = (0.0, 0, 0, 0)
        for place in np.flatnonzero(np.isin(features, partitioned)):
            scores = np.zeros(distinct.shape)
            for shape in shapes[place, :2]:
                signal = residuals * shape
                # Correlated features make some products far larger than others.
                scores += ((slopes * signal) @ slopes.T) ** 2 / (
                    (squares * signal**2) @ squares.T + 1e-6
                )
            scores *= distinct
            scores[place] = scores[:, place] = 0
            first, second = np.unravel_index(scores.argmax(), scores.shape)
            found = features[[place, first, second]].tolist()
            best = max(best, (float(scores[first, second]), found[0], found[1], found[2]))
        return best

    def median_split(self, feature: int) -> Condition:
        return condition_of(feature, self._bins[feature], self._ranks[feature] > 0.5)

    def _standard_residuals(self, fit: JointFit) -> Array:
        """(scores, rows)"""
        residuals = np.array([each.residuals.values[self._rows] for each in fit.fits])
        sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
        return np.asarray(residuals / sizes.clip(1e-300), dtype=np.float32)


def _orthonormal(shapes: Floats, counts: Ints) -> Floats:
    """Over the rows: mean 0, variance 1 and uncorrelated. A shape that adds nothing becomes 0."""
    shares = counts / counts.sum()
    done = [np.ones(len(shares))]
    for shape in shapes:
        size = np.sqrt(shares @ shape**2)
        for other in done:
            shape = shape - other * (shares @ (shape * other))
        rest = np.sqrt(shares @ shape**2)
        done.append(shape / rest if rest > 1e-3 * size else np.zeros_like(shape))
    return np.array(done[1:])
