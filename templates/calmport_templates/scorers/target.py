"""What a target declares about itself. Exporting, verifying and the commands know only this."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from calmport_templates.scorers.lowering import Capability, Plan
from calmport_templates.scorers.origin import FIRST_RELEASE, Origin, ScorerFile, read_header
from calmport_templates.scorers.result_table import ResultTable
from calmport_templates.scorers.trial import Trial

type Files = dict[str, bytes]


@dataclass(frozen=True)
class Option:
    """A keyword of `export`, and an option of the command. Targets may share a name."""

    name: str
    help: str
    kind: type = str  # or bool for a flag, float for a share, list for names of columns
    default: Any = None
    choices: tuple[str, ...] = ()  # if there are any, and no default, one must be chosen
    from_file_name: Callable[[PurePath], Any] = lambda path: None  # comes before the default
    normalise: Callable[[Any], Any] = lambda value: value  # gives a value of the kind

    @property
    def is_required(self) -> bool:
        return bool(self.choices) and self.default is None

    def accepts(self, value: Any) -> bool:
        if value is None:
            return not self.is_required
        if self.choices:
            return value in self.choices
        return isinstance(value, self.kind) and (
            not isinstance(value, list) or all(isinstance(name, str) for name in value)
        )


@dataclass(frozen=True)
class Limit:
    """Export refuses a model that has more than `most` of something."""

    most: int
    noun: str
    count: Callable[[Plan], int]
    reason: str


@dataclass(frozen=True)
class Runner:
    """Runs a scorer on its real toolchain, and gives one answer for each case of a trial.

    With `table`, an answer maps result columns to values. Without, each case has its own alpha,
    and an answer is a driver's (see `drivers.py`).
    """

    run: Callable[[Trial], list[Any]]
    table: Callable[[Origin], ResultTable] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # keywords of `verify`, with defaults


@dataclass(frozen=True)
class KnownFault:
    """Something that released scorers get wrong, which `verify` tells their owners."""

    description: str
    applies: Callable[[Plan, Origin], bool]
    remedy: str  # it advises a new export only if that helps
    releases: Collection[str] = (FIRST_RELEASE,)
    # The same trial, but so that the fault cannot act. Differences that then vanish are its doing.
    avoid: Callable[[Trial], Trial | None] = lambda trial: None

    def __str__(self) -> str:
        return f"{self.description} {self.remedy}"


@dataclass(frozen=True, kw_only=True)
class ExportTarget:
    """A language or format. It takes its name from its folder."""

    title: str
    suffixes: tuple[str, ...]  # of the scorer's file; none for a folder
    # Files by their path from the output's parent, the scorer first. The last argument is the
    # output's name, or None for a stream, which takes just one file.
    emit: Callable[[Plan, Origin, PurePath | None], Files]
    runner: Runner
    can: Collection[Capability]
    options: Sequence[Option] = ()
    limits: Sequence[Limit] = ()
    find_origin: Callable[[ScorerFile], Origin | None] = read_header
    faults: Sequence[KnownFault] = ()

    @property
    def defaults(self) -> dict[str, Any]:
        return {option.name: option.default for option in self.options}
