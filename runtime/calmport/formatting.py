"""Numbers, names and tables as a person reads them."""

import unicodedata
from collections.abc import Iterable, Sequence
from math import floor, inf, isfinite, log10

SIGNIFICANT_DIGITS = 4
MOST_DECIMALS = 8  # beyond these two, scientific notation is shorter
LARGEST_FIXED = 1e15
# Control and direction characters move a terminal's cursor or reorder the text around them.
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # ordinary spelling in Persian, in Indic scripts and in emoji


def decimals_for(values: Iterable[float], digits: int = SIGNIFICANT_DIGITS) -> int:
    """The decimals that give the largest of `values` its significant digits."""
    largest = max((abs(value) for value in values if isfinite(value)), default=0.0)
    return max(0, digits - 1 - floor(log10(largest))) if largest else 0


def decimals_around(baseline: float, moves: Sequence[float]) -> int:
    """Decimals that show what is added to a baseline, unless that is nothing or rounding noise."""
    largest = max(map(abs, moves))
    return decimals_for([largest if largest > 1e-6 * abs(baseline) else baseline])


def fixed(value: float, decimals: int, sign: str = "") -> str:
    """One number of a column whose numbers share their decimals. `sign` is "" or "+"."""
    if abs(value) == inf:
        return "infinity" if value > 0 else "-infinity"
    if decimals > MOST_DECIMALS:
        decimals = decimals_for([value])
    if decimals > MOST_DECIMALS or abs(value) >= LARGEST_FIXED:
        return f"{value:{sign}.{SIGNIFICANT_DIGITS - 1}e}"
    rounded = round(value, decimals)
    return f"{rounded:{sign},.{decimals}f}" if rounded else f"{0:.{decimals}f}"


def figure(value: float, digits: int = SIGNIFICANT_DIGITS, sign: str = "") -> str:
    """A number that stands alone."""
    return fixed(value, decimals_for([value], digits), sign)


def reading(value: float) -> str:
    """A feature's value: no separators, as it may be a year or a code, and no float noise."""
    return f"{value + 0.0:.12g}"


def rounded_reading(value: float) -> str:
    """Six significant digits, or all those before the point."""
    return reading(float(f"{value:.6g}") if abs(value) < 1e5 else round(value, 1))


def percent(share: float) -> str:
    """A share that is only 0% or 100% when it is exactly that."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def confidence(alpha: float) -> str:
    """1 - alpha with just the digits that were typed: "90%", "97.5%"."""
    from decimal import Decimal  # slow to import, and scoring does not need it

    return f"{(100 - 100 * Decimal(repr(float(alpha)))).normalize():f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], conjunction: str = "and", most: int = 6) -> str:
    """Such as "a, b and c". A long list ends in a count."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} others"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def visible(name: object, most: int | None = None) -> str:
    """A user's text on one line. Past `most` characters its middle goes, as names often differ
    only at one end."""
    text = str(name)
    if not text.isprintable():
        text = "".join(map(_escaped, text))
    if most is None or len(text) <= most:
        return text
    tail = (most - 3) // 3
    return f"{text[: most - 3 - tail]}...{text[len(text) - tail :]}"


def level_text(name: str, most: int | None = None) -> str:
    """In quotes if it is empty or has a space at an end, which could not be seen otherwise."""
    return visible(name if name and name == name.strip() else f'"{name}"', most)


def columns(text: str) -> int:
    """Width on a terminal: two for an East Asian character, none for a combining accent."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def aligned(rows: Sequence[Sequence[str]], sides: str, indent: str = "") -> list[str]:
    """A table as lines. `sides` has "<" or ">" for each column. A row of one cell is a heading."""
    table = [row for row in rows if len(row) > 1]
    widths = [max(map(columns, column)) for column in zip(*table, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - columns(cell))
        return cell + space if side == "<" else space + cell

    def line(row: Sequence[str]) -> str:
        cells = map(padded, row, widths, sides, strict=True) if len(row) > 1 else row
        return (indent + "  ".join(cells)).rstrip()

    return list(map(line, rows))


def _escaped(character: str) -> str:
    hidden = unicodedata.category(character) in _INVISIBLE and character not in _JOINERS
    return ascii(character)[1:-1] if hidden else character
