"""A data file as features and a target, with a line for each thing that was decided."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from calmport import InputError
from calmport.arrays import Array, Bools
from calmport.errors import quoted
from calmport.spec.inputs import Input
from calmport.spec.limits import MAX_FEATURES
from calmport.spec.links import Link
from calmport.tables.columns import seconds_in
from calmport_cli.tables import Layout
from calmport_cli.tables.cells import MAYBE_MISSING, Column, as_text, flags, present
from calmport_cli.tables.dates import as_times, day_comes_first, read_dates
from calmport_cli.tables.kinds import (
    AN_IDENTIFIER,
    Kind,
    is_identifier,
    is_named_identifier,
    kind_of,
    reason_to_skip,
)
from calmport_cli.tables.levels import in_order, merge_spellings, read_levels
from calmport_cli.tables.names import locate_assigned, locate_pair
from calmport_cli.tables.numerals import EXACT_WHOLE_NUMBERS, rounding_merges
from calmport_cli.tables.reading import TableReader
from calmport_trainer.data.timeline import (
    counts_from_1970,
    find_time,
    holds_dates,
    numbers_the_rows,
)

_LEAST_REPEATED = 0.02  # the share of rows that must repeat an identifier for it to make groups


@dataclass(frozen=True)
class Roles:
    """What the options say about columns."""

    target: str
    group: str | None = None
    weight: str | None = None
    exposure: str | None = None
    offset: str | None = None
    date: str | None = None
    day_first: bool | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    level_case: str | None = None


@dataclass(frozen=True)
class _LeftOut:
    reason: str


@dataclass
class TrainingTable:
    """Holds only the rows that have a target, which `labelled` marks among the file's."""

    X: pd.DataFrame  # the features, then the exposure and the offset
    y: pd.Series
    labelled: Bools
    groups: pd.Series | None = None
    weights: pd.Series | None = None
    exposure: str | None = None
    offset: str | None = None
    dates: list[Column] = field(default_factory=list)  # text, a date type or numbers
    left_out: dict[str, str] = field(default_factory=dict)
    date_inputs: dict[str, Input] = field(default_factory=dict)  # with how the file wrote them
    unlabelled_words: list[str] = field(default_factory=list)  # that could have been classes
    repeated_id: pd.Series | None = None  # an identifier that was left out, and that rows share

    @property
    def features(self) -> dict[str, pd.Series]:
        return {name: x for name, x in self.X.items() if name not in (self.exposure, self.offset)}


class TrainingReader:
    def __init__(self, path: str, layout: Layout, roles: Roles) -> None:
        self.roles = roles
        special = [
            roles.target,
            roles.group,
            roles.weight,
            roles.exposure,
            roles.offset,
            roles.date,
        ]
        self.table = TableReader(path, layout, [name for name in special if name], None)
        self.block = self.table.whole()
        if len(self.block.columns) > MAX_FEATURES + len(special) and not roles.features:
            raise InputError(
                f"a model takes up to {MAX_FEATURES:,} features; pick some with --features"
            )
        self.orders = self._orders()
        categorical, target = self.names(roles.categorical), self.block.named[roles.target].name
        self.spelled_classes = target in categorical
        self.categorical = [*(name for name in categorical if name != target), *self.orders]
        self.numeric = self.names(roles.numeric)
        self.asked_for = {*self.names(roles.features), *self.categorical, *self.numeric}
        self.dates: list[Column] = []
        self.date_inputs: dict[str, Input] = {}

    def names(self, typed: tuple[str, ...]) -> list[str]:
        """The file's spelling of names from the command line."""
        return [column.name for column in self.block.pick(typed).values()]

    def pair(self, typed: str) -> list[str]:
        """The same for exactly two names."""
        block = self.block
        return [block.columns[at].name for at in locate_pair(block.header, typed, block.source)]

    def read(self) -> TrainingTable:
        target = self.table.without_missing(self.block.named[self.roles.target])
        labelled = _has_label(target, self.spelled_classes)
        if not labelled.any():
            raise InputError(f"{self.table.source} has no row with a value of {target.name!r}")
        # Blanking the other rows keeps each row's number for messages.
        columns = [self.table.without_missing(c).blanked(~labelled) for c in self.block.columns]
        words = _words_in(target.blanked(labelled))
        target = target.blanked(~labelled)
        left_out = self._left_out_by_options()
        kinds = [kind_of(column) for column in columns]
        amounts = self._special_names(
            self.roles.target, self.roles.weight, self.roles.exposure, self.roles.offset
        )
        unread = {*left_out, *self.categorical}.difference(amounts)
        numeric = (
            column for column, kind in zip(columns, kinds, strict=True) if kind is Kind.NUMBER
        )
        self.table.numbers.settle([column for column in numeric if column.name not in unread])
        y = pd.Series(self._target(target)[labelled], name=target.name)
        features, unused = {}, []
        with_roles = [*amounts, *self._special_names(self.roles.group)]
        for position, (column, kind) in enumerate(zip(columns, kinds, strict=True), 1):
            if kind is Kind.DATE:
                self.dates.append(column)
            if column.name in left_out:
                if kind is Kind.NUMBER and column.name not in with_roles:
                    unused.append(column)
                continue
            values = self._feature(column, kind) if column.name else _LeftOut("it has no name")
            if isinstance(values, _LeftOut):
                left_out[column.name or f"column {position}"] = values.reason
                unused += [column] if kind is Kind.NUMBER and column.name else []
            elif column.name in features:
                raise InputError(f"column {column.name!r} appears twice in {self.table.source}")
            else:
                features[column.name] = values[labelled]
        del left_out[target.name]
        if not features:
            reasons = "; ".join(f"{name!r}: {why}" for name, why in list(left_out.items())[:5])
            raise InputError(
                f"no column is left to predict {target.name!r} from"
                + (f" ({reasons}). --features names the ones to use" if reasons else "")
            )
        table = TrainingTable(
            pd.DataFrame(features), y, labelled, left_out=left_out, date_inputs=self.date_inputs
        )
        table.unlabelled_words = words
        self._add_special_columns(table)
        table.repeated_id = _repeated_id(table, columns)
        table.dates = table.dates or self._time_among_numbers(table, columns, unused)
        return table

    def add_offset(self, table: TrainingTable, link: Link) -> None:
        """Its range depends on the link, which is known only once the target has been read."""
        if self.roles.offset:
            column = self.block.named[self.roles.offset]
            table.offset = column.name
            table.X[column.name] = self.table.offsets(column, link, table.labelled)[table.labelled]

    def _add_special_columns(self, table: TrainingTable) -> None:
        roles, named, labelled = self.roles, self.block.named, table.labelled
        if roles.exposure:
            table.exposure = named[roles.exposure].name
            exposure = self.table.amounts(named[roles.exposure], "exposure", labelled)
            table.X[table.exposure] = exposure[labelled]
        if roles.weight:
            weights = self.table.amounts(named[roles.weight], "weight", labelled)
            table.weights = pd.Series(weights[labelled], name=named[roles.weight].name)
        if roles.group:
            column = self.table.without_missing(named[roles.group])
            groups = merge_spellings(read_levels(column), column.name, roles.level_case).codes
            if (unplaced := labelled & (groups < 0)).any():
                raise column.reject(unplaced, "leaves the row without a group")
            table.groups = pd.Series(groups[labelled], name=column.name)
        table.dates = [self.table.without_missing(named[roles.date])] if roles.date else self.dates

    def _time_among_numbers(
        self, table: TrainingTable, columns: list[Column], unused: list[Column]
    ) -> list[Column]:
        """The column that stands for time, if one does. It need not be a feature."""
        features = table.features
        numbers = {name: x.to_numpy() for name, x in features.items() if x.dtype.kind == "f"}
        others = [pd.factorize(x)[0] for name, x in features.items() if name not in numbers]
        for column in unused:
            with suppress(InputError):
                numbers[column.name] = self.table.numbers.read(column)[table.labelled]
        y = table.y if table.y.dtype.kind == "f" else pd.factorize(table.y)[0]
        name = find_time(numbers, np.asarray(y, dtype=np.float64), others)
        return [column for column in columns if column.name == name][:1]

    def _orders(self) -> dict[str, str]:
        """Each ordered column's levels, as they were typed."""
        orders: dict[str, str] = {}
        for typed in self.roles.order:
            position, levels = locate_assigned(self.block.header, typed, self.block.source)
            name = self.block.columns[position].name
            if orders.setdefault(name, levels) != levels:
                raise InputError(f"--order names {name!r} twice, with different values")
        return orders

    def _special_names(self, *typed: str | None) -> list[str]:
        return [self.block.named[name].name for name in typed if name]

    def _left_out_by_options(self) -> dict[str, str]:
        roles = self.roles
        reasons: dict[str, str] = {}
        for role in ("target", "exposure", "offset", "weight", "group"):
            for name in self._special_names(getattr(roles, role)):
                if role == "group" and name in self.asked_for and name not in reasons:
                    continue
                if name in reasons or name in self.asked_for:
                    other = reasons.get(name, "it is named as a feature")
                    raise InputError(f"column {name!r} cannot be the {role}, as {other}")
                reasons[name] = f"it is the {role}"
        dropped = self.names(roles.drop)
        if both := sorted(self.asked_for.intersection(dropped)):
            raise InputError(f"{quoted(both)} cannot be both dropped and used")
        if both := sorted(set(self.categorical).intersection(self.numeric)):
            raise InputError(f"{quoted(both)} cannot be both categorical and numeric")
        for column in self.block.columns:
            if column.name in dropped:
                reasons.setdefault(column.name, "--drop names it")
            elif roles.features and column.name not in self.asked_for:
                reasons.setdefault(column.name, "--features does not name it")
        return reasons

    def _target(self, column: Column) -> Array | pd.Categorical:
        kind = Kind.TEXT if self.spelled_classes else kind_of(column)
        if kind is Kind.BOOLEAN:
            return _truths(column).to_numpy(dtype=bool, na_value=False)
        if kind is Kind.TEXT or (kind is Kind.CODE and len(read_levels(column).categories) <= 2):
            return merge_spellings(read_levels(column), column.name, self.roles.level_case)
        values = self.table.numbers.read(column)
        if np.isinf(values).any():
            raise column.reject(np.isinf(values), "cannot be a target, as it is infinite")
        known = values[~np.isnan(values)]
        if (abs(known) >= EXACT_WHOLE_NUMBERS).any() and len(np.unique(known)) <= 2:
            return _class_names(column)
        return values

    def _feature(self, column: Column, kind: Kind) -> Array | pd.Categorical | _LeftOut:
        name, asked_for = column.name, column.name in self.asked_for
        if name in self.numeric:
            return self.table.numbers.read(column)
        if name in self.orders:
            if kind is Kind.BOOLEAN:
                raise InputError(f"{name!r} needs no --order: false comes before true")
            return in_order(self._categories(column, kind), self.orders[name], name)
        if name in self.categorical and kind is not Kind.BOOLEAN:
            return self._categories(column, kind)
        if kind is Kind.EMPTY:
            return _LeftOut("it is empty")
        if kind is Kind.BOOLEAN:
            return _truths(column)
        if kind is Kind.WITH_UNIT:
            raise column.reject(
                flags(present(column.cells).is_valid()),
                "is a number with a unit; remove the units, or give --categorical or --drop",
            )
        if kind is Kind.NUMBER:
            values = self._measurements(column, asked_for)
            if (
                isinstance(values, _LeftOut)
                or name in self.date_inputs
                or not rounding_merges(column, values)
            ):
                return values
        if kind is Kind.DATE:
            day_first = day_comes_first(column, self.roles.day_first)
            self.date_inputs[name] = Input(name, is_date=True, day_first=day_first)
            return as_times(read_dates(column, day_first))
        if kind is Kind.OTHER and not asked_for:
            return _LeftOut(f"it holds {column.cells.type}")
        levels = read_levels(column)
        rows = int(levels.notna().sum())
        if not asked_for and is_identifier(name, len(levels.categories), rows):
            return _LeftOut(AN_IDENTIFIER)
        return merge_spellings(levels, name, self.roles.level_case)

    def _measurements(self, column: Column, asked_for: bool) -> Array | _LeftOut:
        remedy = "; mend it, or see --missing, --categorical and --drop"
        values = self.table.numbers.read(column, remedy)
        known = values[~np.isnan(values)]
        if not len(known):
            return _LeftOut("it is empty")
        if holds_dates(known):
            self.dates.append(column)
            if unit := counts_from_1970(known):
                self.date_inputs[column.name] = Input(column.name, is_date=True, epoch_unit=unit)
                return as_times(seconds_in(values, self.date_inputs[column.name]))
            return values if asked_for else _LeftOut("it holds dates as plain numbers")
        if asked_for:
            return values
        if reason := reason_to_skip(column.name, known, len(values)):
            return _LeftOut(reason)
        return _LeftOut("it is a serial number") if numbers_the_rows(known) else values

    def _categories(self, column: Column, kind: Kind) -> pd.Categorical:
        """Levels that match by value if all are numbers, so that 1 and 1.0 are one."""
        if kind is Kind.NUMBER:
            text = present(as_text(column.cells))
            numbers = self.table.numbers.parse(text) if column.is_text else text.cast("float64")
            exact = pc.all(pc.less(pc.abs(numbers), EXACT_WHOLE_NUMBERS)).as_py()
            if exact and numbers.null_count == text.null_count:
                return pd.Categorical(numbers.to_numpy(zero_copy_only=False))
        return merge_spellings(read_levels(column), column.name, self.roles.level_case)


def _repeated_id(table: TrainingTable, columns: list[Column]) -> pd.Series | None:
    """Of several, the one with the fewest values, as customers are fewer than their orders."""
    found = []
    for column in columns:
        if table.left_out.get(column.name) == AN_IDENTIFIER and is_named_identifier(column.name):
            codes = read_levels(column).codes[table.labelled]
            alone = -1 - np.arange(len(codes))  # for rows that have none
            found.append(pd.Series(np.where(codes < 0, alone, codes), name=column.name))
    repeated = [each for each in found if each.duplicated().mean() >= _LEAST_REPEATED]
    return min(repeated, key=pd.Series.nunique, default=None)


def _class_names(column: Column) -> pd.Categorical:
    """Long numbers as text, which keeps every digit."""
    return pd.Categorical(present(as_text(column.cells)).to_pylist())


def _truths(column: Column) -> pd.arrays.BooleanArray:
    words = pc.ascii_lower(present(as_text(column.cells)))
    return pd.arrays.BooleanArray(flags(pc.equal(words, "true")), flags(words.is_null()))


def _words_in(column: Column) -> list[str]:
    return list(read_levels(column).categories) if column.is_text else []


def _has_label(target: Column, as_spelled: bool) -> Bools:
    """A word such as "NA" is a class where it is one of just two, and so is "None" among many."""
    known = flags(present(as_text(target.cells)).is_valid())
    if as_spelled or kind_of(target) is Kind.TEXT:
        levels = read_levels(target)
        spellings = {level.casefold() for level in levels.categories}
        if as_spelled or len(spellings) == 2:
            return np.asarray(levels.notna())
        if len(spellings - MAYBE_MISSING) > 2:
            nones = [level for level in levels.categories if level.casefold() in ("none", "nil")]
            return np.asarray(known | levels.isin(nones))
    return known
