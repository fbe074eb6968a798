"""Finding the header row, and the wanted columns in it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from calmport import InputError
from calmport.errors import lacks_columns, quoted

HEADER_WITHIN_ROWS = 50


def fold(text: str) -> str:
    """One spelling for texts that differ in letter case, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split()).strip('"')


def _fold_name(name: str) -> str:
    return fold(re.sub("[_-]", " ", name)) or name


def candidates(header: Sequence[str], wanted: Sequence[str]) -> dict[str, list[int]]:
    """Per wanted name, the columns that have just that name or, failing that, a like one."""
    exact, alike = defaultdict(list), defaultdict(list)
    taken = set(wanted)
    for index, name in enumerate(header):
        spelling = name if name in taken else name.strip()
        if spelling in taken:
            exact[spelling].append(index)
        else:
            alike[_fold_name(name)].append(index)
    return {name: exact.get(name) or alike.get(_fold_name(name), []) for name in wanted}


def locate(header: Sequence[str], wanted: Sequence[str], source: str) -> dict[str, int]:
    """The position of each wanted column."""
    found = candidates(header, wanted)
    if absent := [name for name, positions in found.items() if not positions]:
        raise InputError(f"{lacks_columns(source, absent)}; its header has {quoted(header, 15)}")
    for name, positions in found.items():
        if len(positions) > 1:
            twins = quoted([header[index] for index in positions])
            raise InputError(f"column {name!r} appears {len(positions)} times in {source}: {twins}")
    return {name: positions[0] for name, positions in found.items()}


def locate_typed(header: Sequence[str], typed: Sequence[str], source: str) -> dict[str, int]:
    """The same for names from the command line, where "a,b" is two unless a column has it."""
    found = candidates(header, typed)
    names = [
        part
        for name in typed
        for part in ([name] if found[name] else map(str.strip, name.split(",")))
    ]
    return locate(header, names, source)


def locate_pair(header: Sequence[str], typed: str, source: str) -> list[int]:
    """The two columns of "a,b", either of which may have commas in its own name."""
    ways = [[a.strip(), b.strip()] for a, b in _splits(typed, ",")]
    if len(ways) > 1:
        ways = [way for way in ways if all(candidates(header, way).values())]
    if len(ways) != 1:
        problem = (
            "can be read in several ways" if ways else "is not two columns with a comma between"
        )
        raise InputError(f"{typed!r} {problem}; the header of {source} has {quoted(header, 15)}")
    positions = locate(header, ways[0], source)
    return [positions[name] for name in ways[0]]


def locate_assigned(header: Sequence[str], typed: str, source: str) -> tuple[int, str]:
    """The column and the text of "a=text". Both may hold "=", so the longest name wins."""
    ways = _splits(typed, "=")
    known = (way for way in reversed(ways) if count_named(header, way[:1]))
    name, text = next(known, ways[0])
    return locate(header, [name], source)[name], text


def _splits(text: str, mark: str) -> list[tuple[str, str]]:
    return [(text[:at], text[at + 1 :]) for at, each in enumerate(text) if each == mark]


def count_named(row: Sequence[str], wanted: Sequence[str]) -> int:
    return sum(map(bool, candidates(row, wanted).values()))


def header_row(rows: Sequence[Sequence[str]], wanted: Sequence[str], source: str) -> int:
    """The first row that names the most wanted columns. What stands above it is a title."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(widths):
        raise InputError(f"{source} is empty")
    widest, best, best_rank = max(widths), 0, (-1, False)
    for index, row in enumerate(rows):
        rank = (count_named(row, wanted), 2 * widths[index] > widest)
        if rank == (len(set(wanted)), True):
            return index
        if rank > best_rank:
            best, best_rank = index, rank
    return best
