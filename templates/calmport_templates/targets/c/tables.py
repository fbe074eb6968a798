"""The tables that let the C scorer search without allocating."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from calmport_templates.scorers.lowering import TermTable


@dataclass(frozen=True)
class CutIndex:
    """Equal-width cells over a term's cuts, so that a search starts beside its answer."""

    low: float
    high: float
    density: float  # cells per unit
    nan_cell: int  # the last
    first_slots: Sequence[int] = ()  # per cell
    cuts: Sequence[float] = ()  # padded with NaN, which no value reaches; none if cells are slots
    step: int = 0  # the first of the binary search that finishes the job


def indexed(term: TermTable) -> tuple[TermTable, CutIndex | None]:
    """A term as C stores it, and how a number finds its slot."""
    if term.feature.is_categorical:
        return term, None
    cuts, high = term.cuts, max(term.cuts, default=0.0)
    # Counts and codes have their cuts on whole or half numbers. Scaling by 1 or 2 is exact, so
    # with a score per cell no search is needed.
    for density in (1.0, 2.0):
        on_cells = all(cut > 0 and (cut * density).is_integer() for cut in cuts)
        if on_cells and high * density <= 4 * len(cuts) + 8:
            cells = range(int(high * density) + 1)
            slots = [*(bisect_right(cuts, cell / density) for cell in cells), len(cuts) + 1]
            by_slot = np.reshape(term.curves, (len(term.curves), term.n_slots, -1))
            curves = by_slot[:, slots].reshape(len(by_slot), -1).tolist()
            return replace(term, curves=curves), CutIndex(0.0, high, density, len(cells))
    options = (_guided(cuts, cells_per_cut * len(cuts)) for cells_per_cut in (1, 2, 4, 8))
    return term, min(options, key=lambda bins: bins.step)


def _guided(cuts: list[float], n_cells: int) -> CutIndex:
    low, high = cuts[0], cuts[-1]
    if not 1e-290 < high - low < 1e290:
        high, n_cells = low, 0
    density = n_cells / (high - low) if n_cells else 1.0
    # The same operations as in C. They never decrease with the value, whatever the rounding.
    cells = ((np.minimum(cuts, high) - low) * density).astype(np.intp)
    crowding = np.bincount(cells, minlength=n_cells + 1)
    step = 1 << (int(crowding.max()).bit_length() - 1)
    first_slots = [*(np.cumsum(crowding) - crowding).tolist(), len(cuts) + 1]
    return CutIndex(low, high, density, n_cells + 1, first_slots, cuts + [nan] * (step + 1), step)


def ordered(entries: Iterable[tuple[Any, int]]) -> list[tuple[Any, int]]:
    """Python orders text by code point, which is the order of its UTF-8 bytes too."""
    return sorted((key if isinstance(key, str) else float(key), slot) for key, slot in entries)


def block_rows(n_scores: int) -> int:
    """A row takes a few stack cells for each of its folds' scores, but under 16 rows is slow."""
    return max(1, min(256, 1280 // n_scores), min(16, 16384 // n_scores))
