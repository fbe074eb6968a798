"""A training column's cells as levels, and their order."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from calmport import InputError
from calmport.errors import quoted
from calmport_cli.tables.cells import MISSING, NO_TEXT, Column, among, as_text, spell
from calmport_cli.tables.names import fold


def read_levels(column: Column) -> pd.Categorical:
    """Trimmed cells. Words that may be real levels, such as NA and None, are kept."""
    text = pc.utf8_trim_whitespace(as_text(column.cells))
    encoded = pc.if_else(among(text, MISSING), NO_TEXT, text).dictionary_encode()
    return pd.Categorical.from_codes(
        encoded.indices.fill_null(-1).to_numpy(), pd.Index(encoded.dictionary.to_pylist())
    )


def merge_spellings(levels: pd.Categorical, name: str, case: str | None) -> pd.Categorical:
    """One level, in its commonest spelling, for those that look alike; sorted.

    `case` says whether to "merge" or "keep" levels that differ only by letter case.
    """
    spellings = levels.categories.tolist()
    counts = np.bincount(levels.codes[levels.codes >= 0], minlength=len(spellings))
    groups = defaultdict(list)
    for index in sorted(range(len(spellings)), key=lambda i: (-counts[i], spellings[i])):
        spelling = spellings[index]
        groups[fold(spelling) if case == "merge" else _look(spelling)].append(spelling)
    if case is None:
        _refuse_case_twins([group[0] for group in groups.values()], name)
    commonest = {spelling: group[0] for group in groups.values() for spelling in group}
    merged = pd.Index(sorted(set(commonest.values())))
    codes = np.append(merged.get_indexer([commonest[each] for each in spellings]), -1)
    return pd.Categorical.from_codes(codes[levels.codes], merged)


def in_order(levels: pd.Categorical, typed: str, name: str) -> pd.Categorical:
    """Ordered as `typed` lists them. It may list levels that no row has, but must omit none."""
    categories = levels.categories.tolist()
    find = _level_finder(categories)
    most_parts = 1 + max((str(level).count(",") for level in categories), default=0)
    parts, order = typed.split(","), []
    while parts:
        # A level may have commas of its own, so the longest run of parts that is one wins.
        runs = ((n, find(",".join(parts[:n]))) for n in range(most_parts, 0, -1))
        n_parts, level = next((run for run in runs if run[1] is not None), (1, None))
        level = _absent_level(parts[0].strip(), categories) if level is None else level
        if level in order:
            raise InputError(f"--order lists the level {_shown([level])} of {name!r} twice")
        order += [] if level is None else [level]
        del parts[:n_parts]
    if omitted := [level for level in categories if level not in order]:
        raise InputError(f"--order must list every level of {name!r}, but omits {_shown(omitted)}")
    return levels.set_categories(order, ordered=True)


def _absent_level(text: str, levels: list[Any]) -> Any:
    """One that no row has, of the same kind as the others. None if it cannot be."""
    if any(isinstance(level, str) for level in levels):
        return text or None
    with suppress(ValueError):
        return float(text) if isfinite(float(text)) else None
    return None


def _level_finder(levels: list[Any]) -> Callable[[str], Any]:
    """Matches numbers by value, and text exactly or, if that names just one level, loosely."""
    exact = {level: level for level in levels}
    folds = Counter(fold(level) for level in levels if isinstance(level, str))
    loose = {fold(level): level for level in levels if folds and folds[fold(level)] == 1}

    def find(text: str) -> Any:
        if folds:
            return exact.get(text.strip(), loose.get(fold(text)))
        try:
            return exact.get(float(text))
        except ValueError:
            return None

    return find


def _shown(levels: list[Any]) -> str:
    return quoted(list(map(spell, levels)))


def _look(text: str) -> str:
    """The same for texts that no reader could tell apart."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _refuse_case_twins(spellings: list[str], name: str) -> None:
    seen: dict[str, str] = {}
    for spelling in spellings:
        twin = seen.setdefault(spelling.casefold(), spelling)
        if twin != spelling:
            twins = quoted([twin, spelling])
            raise InputError(
                f"column {name!r} has levels that differ only by case ({twins}); "
                "give --level-case merge if they are one level, or --level-case keep if not"
            )
