"""One column of a file, and its cells as text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport import InputError
from calmport.arrays import Bools
from calmport.spec.values import spell_number

NO_TEXT = pa.scalar(None, pa.string())

# These mean "missing" in any column.
MISSING = frozenset(["", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"])
# These do too, in any letter case, unless they can be a level: NA is also North America.
MAYBE_MISSING = frozenset(
    [*map(str.lower, MISSING), "na", "n.a.", "none", "nil", "missing", ".", "-", "--", "–", "—"]
)


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.Array  # text, or the type that the file gave them
    first_row: int = 1

    @property
    def is_text(self) -> bool:
        return bool(self.cells.type == pa.string())

    def blanked(self, rows: Bools) -> Column:
        if not rows.any():
            return self
        return replace(self, cells=self.cells.take(pa.array(np.arange(len(rows)), mask=rows)))

    def reject(self, bad: Bools, problem: str) -> InputError:
        """The error for the first of the `bad` cells."""
        index = int(bad.argmax())
        value = self.cells[index].as_py()
        shown = "an empty cell" if value in (None, "") else f"{value!r:.80}"
        return InputError(f"row {self.first_row + index}, column {self.name!r}: {shown} {problem}")


def flags(condition: pa.Array) -> Bools:
    """An Arrow condition in numpy, with null as false."""
    return np.asarray(condition.fill_null(False).to_numpy(zero_copy_only=False))


def among(text: pa.Array, spellings: frozenset[str]) -> pa.Array:
    return pc.is_in(text, pa.array(sorted(spellings), pa.string()))


def present(text: pa.Array) -> pa.Array:
    """Trimmed cells, with null for every spelling of "missing"."""
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(among(pc.ascii_lower(trimmed), MAYBE_MISSING), NO_TEXT, trimmed)


def spell(value: Any) -> str | None:
    """Any value as the text that a CSV file would hold."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else spell_number(value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else str(value)


def as_text(cells: pa.Array) -> pa.Array:
    if cells.type == pa.string():
        return cells
    if pa.types.is_nested(cells.type) or isinstance(cells.type, pa.BaseExtensionType):
        return pa.array(map(spell, cells.to_pylist()), pa.string())
    if pa.types.is_floating(cells.type):
        # Arrow's spelling is ours from 0.001 to a billion, and it is many times quicker.
        numbers = cells.cast(pa.float64())
        size = pc.abs(numbers)
        odd = pc.invert(pc.and_(pc.greater_equal(size, 1e-3), pc.less(size, 1e9))).fill_null(False)
        spelled = pa.array(map(spell, numbers.filter(odd).to_pylist()), pa.string())
        return pc.replace_with_mask(numbers.cast(pa.string()), odd, spelled)
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:  # such as bytes that are not text
        return pa.array(map(spell, cells.to_pylist()), pa.string())


def from_values(values: Sequence[Any], decimal: str | None) -> pa.Array:
    """Cells that each have a type of their own, as in JSON or a workbook, as one column."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        try:
            return pa.array(values)
        except OverflowError, pa.ArrowInvalid:
            pass  # a long whole number, which text keeps exact
    if decimal == ",":
        values = [spell_number(v).replace(".", ",") if type(v) is float else v for v in values]
    return pa.array(map(spell, values), pa.string())


def plain(cells: pa.ChunkedArray) -> pa.Array:
    """One array, with text of any Arrow type as `string`."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if kind in (pa.large_string(), pa.string_view()):
        kind = pa.string()
    cast = cells.cast(kind)
    return cast.chunk(0) if cast.num_chunks == 1 else cast.combine_chunks()


def join(parts: Sequence[pa.Array]) -> pa.Array:
    """One column from its blocks, whose types differ where a file types each value."""
    kinds = {part.type for part in parts} - {pa.null()}
    if len(kinds) > 1 and kinds != {pa.int64(), pa.float64()}:
        return pa.concat_arrays([as_text(part) for part in parts])
    kind = pa.float64() if len(kinds) > 1 else next(iter(kinds), pa.null())
    return pa.concat_arrays([part.cast(kind, safe=False) for part in parts])
