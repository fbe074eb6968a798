"""Rows derived from a model, which between them use every entry of its tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from math import inf, nan
from typing import Any

import numpy as np

from calmport import Model
from calmport.arrays import Bools, Floats, Ints
from calmport.spec.additive import Condition, Path, Term, shared_cuts, walk
from calmport.spec.features import Feature
from calmport.spec.inputs import Input
from calmport_templates.scorers.lowering import inputs_read
from calmport_templates.scorers.trial import Row
from calmport_templates.verification.dates import probing_dates

_FEWEST_ROWS = 200
_EXPOSURES = (1.0, 0.25, 0.0, 1234.5678)


@dataclass(frozen=True)
class _Pool:
    """The values that one input takes in probing rows."""

    column: Input
    cells: list[Any]
    encoded: Floats  # each cell's number, or its slot

    def seen_by(self, feature: Feature) -> _Pool:
        return _Pool(feature.column, self.cells, feature.sees(self.encoded))

    def goes_right(self, condition: Condition) -> Bools:
        if condition.threshold is None:
            sides = condition.sides(np.empty(0), len(self.column.exact_slots))
            return sides[self.encoded.astype(np.intp)]
        missing = np.isnan(self.encoded) & condition.missing_right
        return missing | (self.encoded >= condition.threshold)

    def slots(self, cuts: Floats) -> Ints:
        if self.column.is_categorical:
            return self.encoded.astype(np.intp)
        return np.append(cuts, nan).searchsorted(self.encoded, side="right")


def probing_rows(model: Model) -> list[Row]:
    """Every cut and threshold with its neighbouring doubles, and every slot of every region."""
    members = [model.full, *(model.calibration.members if model.calibration else ())]
    reads = inputs_read(model)
    grids = zip(model.features, reads, shared_cuts(model.features, members), strict=True)
    cuts = {read: each for feature, read, each in grids if feature.part is None}
    pools = [_pool(model.inputs[index], each) for index, each in cuts.items()]
    table = _Table(pools, reads, model.features)
    for member in members:
        for index, term in enumerate(member.terms):
            for path, _ in walk(term.root):
                table.cover(index, term, path)
    rows = [
        {pool.column.name: pool.cells[pick] for pool, pick in zip(pools, picks, strict=True)}
        for picks in table.picks.tolist()
    ]
    for column in model.output.inputs:
        values = _EXPOSURES if column.role == "exposure" else _offsets(model)
        for row, value in zip(rows, cycle(values), strict=False):
            row[column.name] = value
    return rows


def _offsets(model: Model) -> tuple[float, ...]:
    """Seven, so that each meets each exposure."""
    offset = model.output.offset
    assert offset is not None
    return *offset.limits, offset.median, offset.median, 0.5, 0.001, 0.987654321


def probing_alphas(model: Model, count: int) -> list[float]:
    """Half are the trained one. The rest reach other residuals, and the edges between ranks."""
    assert model.calibration is not None
    rng = np.random.default_rng(0)
    n = model.calibration.residuals[-1].n
    edges = rng.integers(1, n + 2, count) / (n + 1)
    kinds = [edges, np.nextafter(edges, 0), rng.random(count).round(2), rng.random(count) ** 8]
    others = np.choose(rng.integers(len(kinds), size=count), kinds)
    usable = (others > 0) & (others < 1) & (np.arange(count) % 2 == 1)
    return list(np.where(usable, others, model.calibration.alpha).tolist())


def _with_neighbours(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.sort([np.nextafter(values, -inf), values, np.nextafter(values, inf)], axis=None)


def _pool(column: Input, cuts: Floats) -> _Pool:
    cells: list[Any]
    if column.is_date:
        cells = probing_dates(column, cuts)
        return _Pool(column, cells, np.array(list(map(column.number, cells))))
    if column.levels is None:
        edges = np.concatenate([cuts, column.familiar or (), column.missing_numbers])
        cells = [*_with_neighbours(edges).tolist(), -inf, inf, -0.0, nan, None]
        if (span := column.whole_span) is not None:
            wholes = {*np.ceil(cuts).tolist(), *(np.ceil(cuts) - 1).tolist(), *span}
            cells += sorted({*wholes, span[0] - 1, span[1] + 1})
        return _Pool(column, cells, np.array(list(map(column.number, cells))))
    if column.takes_text:
        respelled = [f" {str(level).swapcase()}  " for level in column.levels]
        longest = max(map(str, column.levels), key=len)
        cells = [*column.levels, *respelled, f"{longest}\t", f"{longest}+", "", None]
        cells += [*column.missing_texts, *(f"{code}+" for code in column.missing_texts)]
    else:
        levels = np.array([*column.levels, *column.missing_numbers], dtype=np.float64)
        cells = [*_with_neighbours(levels).tolist(), -inf, -0.0, nan, None]
    return _Pool(column, cells, np.array([float(column.level_slot(cell)) for cell in cells]))


class _Table:
    """Rows as positions in the pools. It starts with every value once, and grows as needed."""

    def __init__(self, pools: list[_Pool], reads: list[int], features: Sequence[Feature]) -> None:
        self.pools = pools  # per input
        self.reads = reads  # per feature, its input
        self.seen = [pools[read].seen_by(x) for read, x in zip(reads, features, strict=True)]
        self.rng = np.random.default_rng(0)
        size = max(_FEWEST_ROWS, *(len(pool.cells) for pool in pools))
        columns = [self.rng.permutation(size) % len(pool.cells) for pool in pools]
        self.picks = np.column_stack(columns)

    def cover(self, index: int, term: Term, path: Path) -> None:
        """Add rows until a region has been met in each slot, and at each of its borders."""
        allowed: dict[int, Bools] = {}
        for condition, right in path:
            tested = self.reads[condition.feature]
            here = self.seen[condition.feature].goes_right(condition) == right
            allowed[tested] = here & allowed.get(tested, True)
        if not all(each.any() for each in allowed.values()):
            return  # its conditions contradict each other
        self._meet(allowed, self.reads[index], self.seen[index].slots(term.cuts))
        for tested in dict.fromkeys(each.feature for each, _ in path):
            limits = [each.threshold or 0.0 for each, _ in path if each.feature == tested]
            borders = _with_neighbours(np.array(limits))
            self._meet(allowed, self.reads[tested], self.seen[tested].slots(borders))
        self._meet_in_whole_numbers(term, allowed)

    def _meet_in_whole_numbers(self, term: Term, allowed: dict[int, Bools]) -> None:
        """A region's rule has its usual wording only in such a row."""
        pools = {self.reads[i]: self.pools[self.reads[i]] for i in term.conditioning_features}
        whole = {
            tested: ~pool.column.is_off_whole(pool.encoded) & allowed.get(tested, True)
            for tested, pool in pools.items()
            if pool.column.whole_span
        }
        if whole and all(each.any() for each in whole.values()):
            tested = min(whole)
            self._meet(allowed | whole, tested, np.zeros(len(whole[tested]), dtype=np.intp))

    def _meet(self, allowed: dict[int, Bools], varied: int, kinds: Ints) -> None:
        """Have a row inside the region for each kind of the input's values."""
        inside = np.ones(len(self.picks), dtype=bool)
        for other, values in allowed.items():
            inside &= values[self.picks[:, other]]
        met = np.zeros(kinds.max() + 1, dtype=bool)
        met[kinds[self.picks[inside, varied]]] = True
        unmet = np.flatnonzero(~met[kinds] & allowed.get(varied, True))
        wanted = unmet[np.unique(kinds[unmet], return_index=True)[1]]
        if len(wanted):
            sizes = [len(pool.cells) for pool in self.pools]
            rows = self.rng.integers(sizes, size=(len(wanted), len(sizes)))
            for other, values in allowed.items():
                rows[:, other] = self.rng.choice(np.flatnonzero(values), len(wanted))
            rows[:, varied] = wanted
            self.picks = np.vstack([self.picks, rows])
