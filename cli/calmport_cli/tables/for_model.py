"""A data file's cells as the kinds that a model takes. Kinds are never guessed from the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calmport import InputError, Model
from calmport.arrays import Array, Floats
from calmport.errors import quoted
from calmport.formatting import counted
from calmport.spec.features import inputs_of
from calmport.spec.inputs import Input
from calmport.tables.columns import seconds_in
from calmport_cli.messages import note
from calmport_cli.tables import Layout
from calmport_cli.tables.cells import MAYBE_MISSING, NO_TEXT, Column, as_text, flags, present
from calmport_cli.tables.dates import as_times, read_dates
from calmport_cli.tables.kinds import Kind, kind_of
from calmport_cli.tables.names import candidates, fold
from calmport_cli.tables.numerals import is_numeral, rounding_merges
from calmport_cli.tables.reading import Block, TableReader


@dataclass(frozen=True)
class Rows:
    X: pa.Table  # the inputs, under the model's names
    y: Any = None  # (rows,) numbers, or the model's class labels
    by: dict[str, Array] = field(default_factory=dict)
    weights: Floats | None = None


def read_rows(
    path: str,
    model: Model,
    layout: Layout,
    *,
    labelled: bool = False,
    target: str | None = None,
    by: Sequence[str] = (),
    weight: str | None = None,
) -> Rows:
    """All rows. With `labelled`, the target is read too, and rows without one are left out."""
    target = target or model.training.target
    amounts = [name for name in (target if labelled else None, weight) if name is not None]
    reader = ModelReader(path, model, layout, amounts, by)
    block = reader.table.whole()
    reader.settle(block, amounts)
    X = reader.inputs(block)
    if not labelled:
        return Rows(X)
    y, known = reader.labels(block.named[target])
    if not known.any():
        raise InputError(f"{reader.table.source} has no row with a value of {target!r}")
    if not known.all():
        note(f"Left out {counted(int((~known).sum()), 'row')} without a value of {target!r}.")
    groups = {name: reader.groups(column, X)[known] for name, column in block.pick(by).items()}
    weights = reader.table.amounts(block.named[weight], "weight", known)[known] if weight else None
    return Rows(X.filter(pa.array(known)), y[known], groups, weights)


def read_row(path: str, model: Model, layout: Layout, number: int) -> dict[str, Any]:
    """One row as a mapping. The first row under the header is number 1."""
    reader, rows = ModelReader(path, model, layout), 0
    for block in reader.table:
        reader.settle(block)
        if rows < number <= rows + len(block):
            index = number - rows - 1
            named = {
                name: Column(column.name, column.cells[index : index + 1], number)
                for name, column in block.named.items()
            }
            return dict(reader.inputs(replace(block, named=named)).to_pylist()[0])
        rows += len(block)
    raise InputError(
        f"there is no row {number}: {reader.table.source} has {counted(rows, 'row')}, "
        "numbered from 1"
    )


class ModelReader:
    """Turns the blocks of `table` into a model's inputs."""

    def __init__(
        self,
        path: str,
        model: Model,
        layout: Layout,
        wanted: Sequence[str] = (),
        others: Sequence[str] = (),
    ) -> None:
        self.model = model
        self.table = TableReader(path, layout, [*model.input_names, *wanted], others)
        self.levels = {each.name: _Levels(each) for each in model.inputs if each.takes_text}

    def settle(self, block: Block, others: Sequence[str] = ()) -> None:
        """Find the decimal mark, if this block shows it."""
        numeric = (each for each in self.model.inputs if not (each.takes_text or each.is_date))
        columns = [self._cells(block, each) for each in numeric]
        self.table.numbers.settle([*columns, *(block.named[name] for name in others)])

    def _cells(self, block: Block, model_input: Input) -> Column:
        return self.table.without_missing(block.named[model_input.name], model_input.missing_texts)

    def inputs(self, block: Block) -> pa.Table:
        columns = {}
        for model_input in inputs_of(self.model.features):
            column = self._cells(block, model_input)
            if model_input.is_date:
                columns[model_input.name] = pa.array(
                    as_times(self._seconds(column, model_input)), from_pandas=True
                )
            elif model_input.takes_text:
                columns[model_input.name] = self.levels[model_input.name].read(column)
            else:
                numbers = self.table.numbers.read(_without_labels(column, model_input))
                columns[model_input.name] = pa.array(numbers, mask=np.isnan(numbers))
        if (name := self.model.offset) is not None:
            columns[name] = pa.array(self.table.offsets(block.named[name], self.model.link))
        if (name := self.model.exposure) is not None:
            columns[name] = pa.array(self.table.amounts(block.named[name], "exposure"))
        return pa.table(columns)

    def _seconds(self, column: Column, model_input: Input) -> Floats:
        """A number is an epoch time only if training had those."""
        if model_input.epoch_unit is not None and kind_of(column) is Kind.NUMBER:
            return seconds_in(self.table.numbers.read(column), model_input)
        return read_dates(column, model_input.day_first)

    def labels(self, column: Column) -> tuple[Array, Array]:
        """The target's values, and which rows have one."""
        column, classes = self.table.without_missing(column), self.model.classes
        if classes is None:
            values = self.table.numbers.read(column)
            if np.isinf(values).any():
                raise column.reject(np.isinf(values), "cannot be a target, as it is infinite")
            return values, ~np.isnan(values)
        if isinstance(classes[0], str):
            text = _Levels(Input(column.name, tuple(map(str, classes)))).read(column)
            known = flags(text.is_valid())
            matches = np.array([flags(pc.equal(text, label)) for label in classes])
        else:
            binary = Input(column.name, (0.0, 1.0))
            values = self.table.numbers.read(_without_labels(column, binary))
            known = ~np.isnan(values)
            matches = np.array([values == label for label in classes])
        if (unknown := known & ~matches.any(axis=0)).any():
            raise column.reject(unknown, f"is not one of the model's classes, {quoted(classes)}")
        return np.array(classes).take(matches.argmax(axis=0)), known

    def groups(self, column: Column, inputs: pa.Table) -> Array:
        """A column to group rows by: as the model reads it, or else as numbers or text."""
        if same := candidates(inputs.column_names, [column.name])[column.name]:
            return np.asarray(inputs.column(same[0]).to_numpy())
        column = self.table.without_missing(column)
        text = pc.utf8_trim_whitespace(as_text(column.cells))
        values = present(text).drop_null()
        if is_numeral(values).all() and not flags(pc.match_substring_regex(values, r"^0\d")).any():
            self.table.numbers.settle([column])
            numbers = self.table.numbers.read(column)
            if not rounding_merges(column, numbers):
                return numbers
        text = pc.if_else(pc.equal(text, ""), NO_TEXT, text)
        return np.asarray(text.to_numpy(zero_copy_only=False))


class _Levels:
    """Cells as an input's own text levels; those that name none stay as they are."""

    def __init__(self, model_input: Input) -> None:
        self.model_input = model_input
        self.levels = model_input.levels or ()
        folded = [fold(str(level)) for level in self.levels]
        counts = Counter(folded)
        pairs = zip(folded, self.levels, strict=True)
        self.by_fold = {spelling: level for spelling, level in pairs if counts[spelling] == 1}

    def read(self, column: Column) -> pa.Array:
        encoded = as_text(column.cells).dictionary_encode()
        matched = pa.array(map(self._match, encoded.dictionary.to_pylist()), pa.string())
        return matched.take(encoded.indices)

    def _match(self, cell: str) -> Any:
        for spelling in (cell, cell.strip()):
            slot = self.model_input.level_slot(spelling)
            if slot <= len(self.levels):
                return self.levels[slot] if slot < len(self.levels) else None
        folded = fold(cell)
        return self.by_fold.get(folded, None if folded in MAYBE_MISSING else cell)


def _without_labels(column: Column, model_input: Input) -> Column:
    """Text such as "true" as its number, where the input's values are codes or only 0 and 1."""
    if not column.is_text or (model_input.levels is None and model_input.span != (0, 1)):
        return column
    digits = {"false": "0", "true": "1"}
    encoded = column.cells.dictionary_encode()
    words = pc.ascii_lower(pc.utf8_trim_whitespace(encoded.dictionary))
    spelled = encoded.dictionary
    for word, digit in digits.items():
        spelled = pc.if_else(pc.equal(words, word), digit, spelled)
    return replace(column, cells=spelled.take(encoded.indices))
