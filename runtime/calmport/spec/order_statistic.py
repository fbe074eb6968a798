"""The order statistic behind CV+ bounds and cross-conformal sets.

Both ask for the k-th largest of `centre[fold] + scale[fold] * residual` over all residuals. Each
fold's values are a sorted list, so the answer is found without forming them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf, log

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.errors import InputError
from calmport.spec.immutable import Immutable
from calmport.spec.values import is_number

_BLOCK_CELLS = 2**16  # the working values of one block of rows, which stay in the cache
_FEW_LISTS = 10  # beyond this, numpy is quicker even for one row
_ROUND_COST = 2500  # numpy's overhead for one round of dropping, counted in values handled


def check_alpha(alpha: float) -> float:
    if not is_number(alpha) or not 0 < alpha < 1:
        raise InputError(f"alpha must be a number between 0 and 1, not {alpha!r}")
    return float(str(alpha))  # via text, so that a float32 0.1 is 0.1


@lru_cache(maxsize=256, typed=True)
def rank(alpha: float, n: int) -> int:
    """floor(alpha * (n + 1)), exactly, for the shortest decimal that spells alpha."""
    from fractions import Fraction

    return int(Fraction(repr(check_alpha(alpha))) * (n + 1))


@lru_cache(maxsize=256)
def drop_schedule(k: int, n_lists: int) -> tuple[int, ...]:
    """How many items each round drops, until the k-th largest is at the head of a list.

    Look `step` items deep into every list and take the list whose item there is largest. At most
    `n_lists * (step - 1)` items can precede that one, so it and those above it can go.
    """
    steps = []
    remaining = k - 1
    while remaining > 0:
        steps.append(-(-remaining // n_lists))
        remaining -= steps[-1]
    return tuple(steps)


@dataclass(frozen=True, eq=False)
class Residuals(Immutable):
    """Held-out residuals, from which bounds are selected."""

    lists: Sequence[Floats]  # one per fold, ascending

    @cached_property
    def n(self) -> int:
        return sum(map(len, self.lists))

    def kth_largest(self, k: int, centres: Floats, scales: Floats | None = None) -> Floats:
        """Per row, from (folds, rows) centres and positive scales. Infinite if k is 0."""
        result = np.full(centres.shape[1], inf)
        if k == 0:
            return result
        dense = self._prefers_dense(k, centres.shape[1])
        select = self._partition if dense else self._drop
        block = max(1, _BLOCK_CELLS // (self.n if dense else len(self.lists)))
        for start in range(0, len(result), block):
            rows = slice(start, start + block)
            result[rows] = select(k, centres[:, rows], None if scales is None else scales[:, rows])
        return result

    def kth_largest_one(self, k: int, centres: list[float], scales: list[float] | None) -> float:
        """The same for one row, in plain Python."""
        if k == 0:
            return inf
        if len(centres) > _FEW_LISTS:
            column = None if not scales else np.array([scales]).T
            return float(self.kth_largest(k, np.array([centres]).T, column)[0])
        values, heads = self._descending[0].data, self._descending[1].tolist()
        scales = scales or [1.0] * len(heads)
        best = 0.0
        for step in (*drop_schedule(k, len(heads)), 1):
            best, winner, depth = -inf, 0, step - 1
            for fold, head in enumerate(heads):
                item = centres[fold] + scales[fold] * values[head + depth]
                if item > best:
                    best, winner = item, fold
            heads[winner] += step
        return best

    def _prefers_dense(self, k: int, n_rows: int) -> bool:
        """Many short lists (jackknife+), or very few rows, are quicker to partition outright."""
        n_lists = len(self.lists)
        rounds = min(k, 1 + n_lists * (1 + log(max(1, k / n_lists))))
        return n_rows * self.n < rounds * (n_rows * n_lists + _ROUND_COST)

    def _partition(self, k: int, centres: Floats, scales: Floats | None) -> Floats:
        residuals = self._joined
        if scales is not None:
            residuals = scales.T.repeat(self._sizes, axis=1) * residuals
        items = centres.T.repeat(self._sizes, axis=1) + residuals
        items.partition(self.n - k, axis=1)
        return items[:, self.n - k]

    def _drop(self, k: int, centres: Floats, scales: Floats | None) -> Floats:
        values, starts = self._descending
        heads = np.repeat(starts[:, None], centres.shape[1], axis=1)
        # Ties go to one list only: the one with the highest tag.
        tags = np.arange(1, len(starts) + 1, dtype=np.min_scalar_type(len(starts)))[:, None]
        items = np.empty(centres.shape)
        for step in (*drop_schedule(k, len(starts)), 1):
            values[step - 1 :].take(heads, out=items, mode="clip")
            if scales is not None:
                items *= scales
            items += centres
            best = items.max(axis=0)
            winners = ((items == best) * tags).max(axis=0) == tags
            heads += winners if step == 1 else winners * step
        return np.asarray(best)

    @cached_property
    def _descending(self) -> tuple[Floats, np.ndarray]:
        """All lists end to end, each padded so that a look past its end never wins."""
        padding = np.full(self.n // len(self.lists) + 1, -inf)
        padded = [np.concatenate([values[::-1], padding]) for values in self.lists]
        lengths = self._sizes + len(padding)
        return np.concatenate(padded), np.cumsum(lengths) - lengths

    @cached_property
    def _sizes(self) -> Ints:
        return np.array([len(values) for values in self.lists])

    @cached_property
    def _joined(self) -> Floats:
        return np.concatenate(self.lists)


def bounds(
    residuals: Residuals, alpha: float, lows: Floats, highs: Floats, scales: Floats | None
) -> Floats:
    """(rows, 2) CV+ bounds. `lows` and `highs` are the (folds, rows) centres of each."""
    k = rank(alpha, residuals.n)
    # Negation is exact, so the k-th smallest of c - r is minus the k-th largest of -c + r.
    both_scales = None if scales is None else np.hstack([scales, scales])
    negated, upper = residuals.kth_largest(k, np.hstack([-lows, highs]), both_scales).reshape(2, -1)
    return np.column_stack([0.0 - negated, upper])


def bounds_one(
    residuals: Residuals, alpha: float, lows: list[float], highs: list[float], scales: list[float]
) -> tuple[float, float]:
    k = rank(alpha, residuals.n)
    lower = 0.0 - residuals.kth_largest_one(k, [-centre for centre in lows], scales)
    return lower, residuals.kth_largest_one(k, highs, scales)


def plausible_classes(by_class: Sequence[Residuals], alpha: float, leads: Floats) -> np.ndarray:
    """(rows, classes) cross-conformal sets from each class's lead, as (folds, rows, classes).

    A residual is minus the lead of the true class. A class is kept when at least k residuals are
    as large as the row's own would be.
    """
    return np.column_stack(
        [
            residuals.kth_largest(rank(alpha, residuals.n), leads[..., index]) >= 0
            for index, residuals in enumerate(by_class)
        ]
    )
