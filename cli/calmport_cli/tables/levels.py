"""A training column's cells as text levels."""

import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from calmport import InputError
from calmport.errors import quoted
from calmport_cli.tables.cells import MISSING, NO_TEXT, Column, among, as_text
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
