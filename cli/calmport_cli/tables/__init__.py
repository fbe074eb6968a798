"""Table files in and out. Importing this package loads no table library."""

from dataclasses import dataclass
from pathlib import PurePath

TEXT_FORMATS = ["csv", "tsv", "jsonl"]
INPUT_FORMATS = [*TEXT_FORMATS, "parquet", "xlsx", *(f"{name}.gz" for name in TEXT_FORMATS)]
OUTPUT_FORMATS = [name for name in INPUT_FORMATS if name != "xlsx"]

_FORMAT_BY_SUFFIX = {
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
}


@dataclass(frozen=True)
class Layout:
    """What the user said about a data file. None means: tell it from the file."""

    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()


def format_of(path: str) -> str:
    """The format that a file's name gives; CSV if it gives none."""
    name = path.lower()
    plain = _FORMAT_BY_SUFFIX.get(PurePath(name.removesuffix(".gz")).suffix, "csv")
    return f"{plain}.gz" if name.endswith(".gz") else plain
