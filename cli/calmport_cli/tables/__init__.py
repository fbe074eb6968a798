"""Table files in and out. Importing this package loads no table library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """What the user said about a data file. None means: tell it from the file."""

    decimal: str | None = None
