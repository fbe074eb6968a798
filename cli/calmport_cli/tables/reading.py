"""The one reader: any supported file as blocks of rows, in order and in bounded memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import nan

import pyarrow as pa
import pyarrow.compute as pc

from calmport.arrays import Bools, Floats
from calmport.spec.limits import MAX_EXPOSURE
from calmport.spec.links import Link
from calmport.spec.offset import Offset
from calmport_cli.messages import note
from calmport_cli.tables import Layout
from calmport_cli.tables.cells import Column, among, as_text, flags, join, plain
from calmport_cli.tables.names import locate, locate_typed
from calmport_cli.tables.numerals import NumberReader
from calmport_cli.tables.sources import Source

_TOTALS = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    source: str
    header: list[str]
    columns: list[Column]
    named: dict[str, Column]  # the wanted ones, by the name that was asked for

    def ends_in_totals(self) -> bool:
        return any(_ends_in_total(column.cells) for column in self.columns)

    def pick(self, typed: Sequence[str]) -> dict[str, Column]:
        """The columns that an option names."""
        positions = locate_typed(self.header, typed, self.source) if typed else {}
        return {name: self.columns[index] for name, index in positions.items()}

    def __len__(self) -> int:
        return len(self.columns[0].cells)


class TableReader:
    """Iterate over it for blocks; there is at least one. Row 1 is the first under the header."""

    def __init__(
        self, path: str, layout: Layout, wanted: Sequence[str], others: Sequence[str] | None
    ) -> None:
        self.layout = layout
        self.tables = Source(path, layout, wanted, others)
        self.source = self.tables.name
        self.numbers = NumberReader(layout.decimal)

    def __iter__(self) -> Iterator[Block]:
        first_row = 1
        for table in self.tables:
            self.numbers.expects_commas = self.tables.has_semicolons
            yield self._block(table.column_names, map(plain, table.columns), first_row)
            first_row += len(table)

    def whole(self) -> Block:
        """All rows at once, but for a last one that only totals the others."""
        blocks = list(self)
        names = blocks[-1].header
        # JSON Lines may bring new keys in any block; they come after the earlier ones.
        cells = [
            join([b.columns[i].cells if i < len(b.columns) else pa.nulls(len(b)) for b in blocks])
            for i in range(len(names))
        ]
        block = self._block(names, cells, 1)
        if not block.ends_in_totals():
            return block
        note(f"Left out row {len(block)} of {self.source}, which seems to hold totals.")
        return self._block(names, [column[:-1] for column in cells], 1)

    def without_missing(self, column: Column, stored: Sequence[str] = ()) -> Column:
        """The column with null for the cells that the user, or a model, says are missing."""
        spellings = frozenset(spelling.strip() for spelling in (*self.layout.missing, *stored))
        if not spellings:
            return column
        missing = among(pc.utf8_trim_whitespace(as_text(column.cells)), spellings)
        # -999 also stands for -999.0.
        whole = [f"{each}[.,]0{{1,2}}" for each in spellings if re.fullmatch(r"-?\d+", each)]
        if whole and column.is_text:
            padded = pc.match_substring_regex(column.cells, rf"^\s*({'|'.join(whole)})\s*$")
            missing = pc.or_(missing, padded)
        return column.blanked(flags(missing))

    def amounts(self, column: Column, role: str, needed: Bools | bool = True) -> Floats:
        """A column of weights or exposures, which the `needed` rows must have."""
        values = self._required(column, role, needed)
        bad = needed & ~((values >= 0) & (values <= MAX_EXPOSURE))
        if bad.any():
            raise column.reject(bad, f"cannot be the {role}, which is a number of 0 or more")
        return values

    def offsets(self, column: Column, link: Link, needed: Bools | bool = True) -> Floats:
        """A column of existing predictions, which the `needed` rows must have."""
        values, offset = self._required(column, "offset", needed), Offset(column.name, link, nan)
        if (bad := needed & ~offset.takes(values)).any():
            raise column.reject(bad, f"cannot be the offset, which is {offset.requirement}")
        return values

    def _required(self, column: Column, role: str, needed: Bools | bool) -> Floats:
        """A column's numbers. A missing code may look like a good one, so its error says why."""
        kept = self.without_missing(column)
        if (coded := needed & flags(column.cells.is_valid()) & flags(kept.cells.is_null())).any():
            raise column.reject(coded, f"cannot be the {role}, as --missing names it")
        return self.numbers.read(kept)

    def _block(self, names: list[str], cells: Iterable[pa.Array], first_row: int) -> Block:
        positions = locate(names, self.tables.wanted, self.source)
        columns = [
            Column(name.strip(), each, first_row) for name, each in zip(names, cells, strict=True)
        ]
        named = {name: columns[index] for name, index in positions.items()}
        return Block(self.source, names, columns, named)


def _ends_in_total(cells: pa.Array) -> bool:
    last = cells[-1].as_py() if cells.type == pa.string() and len(cells) > 2 else None
    return bool(
        last and _TOTALS.fullmatch(last.strip()) and not flags(pc.equal(cells[:-1], last)).any()
    )
