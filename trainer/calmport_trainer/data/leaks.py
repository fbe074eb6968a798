"""Features that give the target away. A real cause seldom leaves so little unexplained."""

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.formatting import listed
from calmport.spec.training import Leak
from calmport_trainer.data.sample import Sample

_MOST_ROWS = 20_000
_FEWEST_ROWS = 30
_ROWS_PER_VALUE = 10  # with fewer, a column's values could match the target by chance
_UNEXPLAINED = 0.005  # of the variance of the target's ranks
_MISCLASSED = 0.05  # as a share of the rows outside the largest class
_EXACT = 1e-4  # of the target's spread, which leaves room for rounded cells
_MOST_SUMMANDS = 200


def find_leaks(sample: Sample) -> tuple[Leak, ...]:
    sample = sample.at_most(_MOST_ROWS, seed=0)
    if len(sample) < _FEWEST_ROWS or not np.ptp(sample.y):
        return ()
    target = _Classes(sample.y) if sample.target.output.classes else _Amounts(sample)
    pairs = zip(sample.features, sample.batch.columns, strict=True)
    columns = [pair for pair in pairs if not pair[0].input.is_date]  # a date is known in advance
    reasons = {
        feature.name: target.given_by(np.asarray(values, dtype=np.float64), feature.is_categorical)
        for feature, values in columns
    }
    if not any(reasons.values()) and isinstance(target, _Amounts):
        numbers = {each.name: values for each, values in columns if not each.is_categorical}
        return _summands(numbers, sample.y)
    return tuple(Leak(name, reason) for name, reason in reasons.items() if reason)


class _Classes:
    def __init__(self, y: Floats) -> None:
        self.y = np.unique(y, return_inverse=True)[1]
        self.rarer = len(y) - np.bincount(self.y).max()  # the rows of all classes but the largest

    def given_by(self, values: Floats, is_categorical: bool) -> str | None:
        if self.rarer < _ROWS_PER_VALUE:
            return None
        distinct, codes = np.unique(values, return_inverse=True)
        # Per value, the rows of each class. NaN is one value, and the last.
        counts = np.array([np.bincount(codes, self.y == each) for each in range(self.y.max() + 1)])
        few = len(distinct) * _ROWS_PER_VALUE <= len(values)
        if few and (is_categorical or len(distinct) <= 20):
            right = counts.max(axis=0).sum()
        elif is_categorical:
            return None
        else:
            known = ~np.isnan(distinct)
            right = _right_in_bands(counts[:, known]) + counts[:, ~known].max(axis=0).sum()
        wrong = len(values) - right
        if wrong > _MISCLASSED * self.rarer:
            return None
        return f"tells the class of {'nearly ' if wrong else ''}every row by itself"


def _right_in_bands(counts: Floats) -> float:
    """The most rows that one band of values for each class gets right, from (classes, values)."""
    below = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    medians = (below < below[:, -1:] / 2).sum(axis=1)
    best = np.zeros(below.shape[1])  # with the bands so far ending at each value
    for own in below[np.argsort(medians, kind="stable")]:
        best = own + np.maximum.accumulate(best - own)
    return float(best[-1])


class _Amounts:
    def __init__(self, sample: Sample) -> None:
        self.y, exposure = sample.y, sample.batch.exposure
        self.targets = {"it": self.y}
        if exposure is not None:
            self.targets["its rate"] = self.y / exposure
        self.ranks = {name: _ranks(values) for name, values in self.targets.items()}

    def given_by(self, values: Floats, is_categorical: bool) -> str | None:
        known = ~np.isnan(values)
        if not is_categorical and known.sum() >= max(_FEWEST_ROWS, len(values) / 2):
            own = _ranks(values[known])
            for name, target in self.targets.items():
                ranks = self.ranks[name] if known.all() else _ranks(target[known])
                if (own @ ranks) ** 2 > (1 - _UNEXPLAINED) * (own @ own) * (ranks @ ranks):
                    way = "rises and falls with" if own @ ranks > 0 else "moves against"
                    return f"{way} {name} almost exactly"
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) * _ROWS_PER_VALUE > len(values):
            return None
        ranks = self.ranks["it"]
        explained = np.sum(np.bincount(codes, ranks) ** 2 / np.bincount(codes))
        if (is_categorical or not known.all()) and explained > (1 - _UNEXPLAINED) * (ranks @ ranks):
            return "tells its value by itself"
        return "divides it into bands" if self._is_cut_by(codes, len(distinct)) else None

    def _is_cut_by(self, codes: Ints, count: int) -> bool:
        """Whether each code has a range of its own, next to the others'.

        A strong cause leaves gaps between them, and one that stops everything makes just two.
        """
        lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(lows, codes, self.y)
        np.maximum.at(highs, codes, self.y)
        order = np.argsort(lows)
        gaps = lows[order][1:] - highs[order][:-1]
        return count >= 3 and bool((gaps >= 0).all() and gaps.sum() < 0.05 * np.ptp(self.y))


def _summands(columns: dict[str, Floats], y: Floats) -> tuple[Leak, ...]:
    """The columns of which the target is an exact weighted sum, as a total is of its parts."""
    rows = slice(None, None, max(1, len(y) // 1000))
    parts = {name: np.asarray(each[rows], dtype=np.float64) for name, each in columns.items()}
    parts = {name: each for name, each in parts.items() if (abs(each) < 1e100).all() and each.std()}
    y = y[rows]
    if not 2 <= len(parts) <= min(_MOST_SUMMANDS, len(np.unique(y)) / 2):
        return ()
    matrix = np.column_stack([(each - each.mean()) / each.std() for each in parts.values()])
    y = (y - y.mean()) / y.std()
    weights = np.linalg.lstsq(matrix, y)[0]
    if (y - matrix @ weights).std() > _EXACT:
        return ()
    first, *rest = (name for name, w in zip(parts, weights, strict=True) if abs(w) > 10 * _EXACT)
    others = listed(f"{name!r:.80}" for name in rest)
    return (Leak(first, f"gives it exactly, in a sum with {others}"),) if rest else ()


def _ranks(values: Floats) -> Floats:
    """Centred on 0. Equal values share their mean rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2 - len(values) / 2)[codes])
