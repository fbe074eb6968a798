"""The options of `train` that ask something of particular features."""

from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from typing import TYPE_CHECKING, Any

import click

from calmport import InputError
from calmport.spec.dates import as_seconds, looks_iso

if TYPE_CHECKING:
    import pandas as pd

    from calmport_cli.tables.for_training import TrainingReader, TrainingTable

DETAILS = ("auto", "smooth", "fine")

type Setting[T] = tuple[str, T]  # columns as they were typed, and what they are given


def parse_detail(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> list[Setting[str]]:
    """With no columns, a setting is for all features that no other names."""
    settings = []
    for value in values:
        columns, sign, detail = value.rpartition("=")
        if detail not in DETAILS or (sign and not columns):
            raise click.BadParameter(f"give auto, smooth or fine, or COL=fine; not {value!r}")
        settings.append((columns, detail))
    if len({detail for columns, detail in settings if not columns}) > 1:
        raise click.BadParameter("only one value can be for all features")
    return settings


def parse_cuts(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> list[Setting[list[float | str]]]:
    """Dates stay as they were typed, so that none is taken for a number."""
    settings = []
    for value in values:
        columns, _, numbers = value.rpartition("=")
        try:
            cuts = [x if looks_iso(x) else float(x) for x in numbers.split(",")]
            places = [as_seconds(x, columns) if isinstance(x, str) else x for x in cuts]
        except InputError as error:
            raise click.BadParameter(str(error)) from None
        except ValueError:
            places = []
        if not (columns and places and all(map(isfinite, places))):
            raise click.BadParameter(
                f"give a column and numbers or ISO dates, as in age=25,35; not {value!r}"
            )
        # Numbers out of order are most likely ones with commas of their own, such as 1,500.
        if any(low >= high for low, high in pairwise(places)):
            raise click.BadParameter(f"cuts must rise, and have no commas within them: {value!r}")
        settings.append((columns, cuts))
    return settings


@dataclass(frozen=True)
class FeatureOptions:
    increasing: tuple[str, ...]
    decreasing: tuple[str, ...]
    detail: list[Setting[str]]
    cuts: list[Setting[list[float | str]]]
    interaction: tuple[str, ...]

    def check(self, reference: bool) -> None:
        if reference and (self.detail or self.interaction):
            unused = "--detail" if self.detail else "--interaction"
            raise InputError(f"{unused} is not part of the published method; leave out --reference")

    def parameters(self, reader: TrainingReader, table: TrainingTable) -> dict[str, Any]:
        """The CALM's parameters for those options that were given."""
        features = _Features(reader, table)
        given = {
            "monotone": self._monotone(features),
            "detail": self._detail(features),
            "cuts": features.numeric_settings("--cuts", self.cuts),
            "interactions": list(dict.fromkeys(map(features.pair, self.interaction))),
        }
        return {name: value for name, value in given.items() if value}

    def _monotone(self, features: _Features) -> dict[str, str]:
        directions: dict[str, str] = {}
        for direction, typed in (("increasing", self.increasing), ("decreasing", self.decreasing)):
            for name in features.named(f"--{direction}", typed):
                if not _has_order(features.values[name]):
                    raise InputError(
                        f"--{direction} names {name!r}, whose levels have no order; "
                        "give one with --order"
                    )
                if directions.setdefault(name, direction) != direction:
                    raise InputError(f"{name!r} cannot be both increasing and decreasing")
        return directions

    def _detail(self, features: _Features) -> str | dict[str, str] | None:
        general = dict(self.detail).get("")
        own = features.numeric_settings("--detail", [each for each in self.detail if each[0]])
        if general and own:
            return dict.fromkeys(features.numeric, general) | own
        return own or general


class _Features:
    """Finds the features that options name, and says why a column is not one."""

    def __init__(self, reader: TrainingReader, table: TrainingTable) -> None:
        self.reader, self.left_out = reader, table.left_out
        self.values = table.features
        self.numeric = [name for name, values in self.values.items() if values.dtype.kind in "fM"]

    def named(self, option: str, typed: tuple[str, ...]) -> list[str]:
        return [self._feature(option, name) for name in self.reader.names(typed)]

    def pair(self, typed: str) -> tuple[str, ...]:
        return tuple(self._feature("--interaction", name) for name in self.reader.pair(typed))

    def numeric_settings[T](self, option: str, settings: list[Setting[T]]) -> dict[str, T]:
        found: dict[str, T] = {}
        for typed, value in settings:
            for name in self.named(option, (typed,)):
                if name not in self.numeric:
                    raise InputError(f"{option} is for numeric features, but {name!r} has levels")
                if found.setdefault(name, value) != value:
                    raise InputError(f"{option} names {name!r} twice, with different values")
        return found

    def _feature(self, option: str, name: str) -> str:
        if name not in self.values:
            why = self.left_out.get(name, "it is the target")
            raise InputError(f"{option} names {name!r}, which is no feature: {why}")
        return name


def _has_order(values: pd.Series) -> bool:
    return bool(values.dtype != "category" or values.cat.ordered)
