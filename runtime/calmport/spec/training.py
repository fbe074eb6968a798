"""What training reports about itself. Views show it; scoring never reads it."""

from dataclasses import dataclass
from typing import Literal

from calmport.formatting import aligned
from calmport.spec.immutable import Immutable
from calmport.spec.inputs import Display

Direction = Literal["increasing", "decreasing"]
Objective = Literal["squared_error", "log_loss", "poisson", "gamma", "tweedie"]


@dataclass(frozen=True)
class Decision(Immutable):
    """Why one feature's proposed partition was kept or rejected."""

    feature: str
    conditioning: tuple[str, ...]
    regions: int
    gain: float  # R² added on top of the partitions kept before it
    kept: bool
    reason: str


@dataclass(frozen=True)
class Chain(Immutable):
    """The selection log. R² is measured against `target`: "teacher" or "y"."""

    target: str
    gam_r2: float
    final_r2: float
    decisions: tuple[Decision, ...]

    def __str__(self) -> str:
        against = "the teacher's scores" if self.target == "teacher" else "the labels"
        lines = [
            f"R2 against {against}: {self.gam_r2:.4f} with no partition, "
            f"{self.final_r2:.4f} with those kept"
        ]
        rows = [
            (
                "kept    " if each.kept else "rejected",
                f"{each.feature} | {', '.join(each.conditioning)}",
                f"{each.regions} regions",
                f"{each.gain:+.4f}",
                each.reason,
            )
            for each in self.decisions
        ]
        table = aligned(rows or [["no partition was proposed"]], "<<>><", indent="  ")
        return "\n".join(lines + table)

    def show(self) -> None:
        print(self)


@dataclass(frozen=True)
class Comparison:
    """The error (lower is better) of the CALM and of its yardsticks, on the same held-out rows."""

    metric: str
    calm: float
    gam: float | None = None
    teacher: float | None = None  # if the fit had one
    constant: float | None = None  # one answer for all rows; with an exposure, one rate
    booster: float | None = None  # boosted trees, stopped early
    rmse: Comparison | None = None  # the same in the target's units, where `metric` is a deviance


@dataclass(frozen=True)
class LatestCheck:
    """How a fit on the earlier rows did on the latest ones."""

    column: str  # that put the rows in order of time
    rows: int
    errors: Comparison
    alpha: float | None = None  # None, like the coverage, without intervals or sets
    coverage: float | None = None


@dataclass(frozen=True)
class Leak:
    """A feature that gives the target away by itself."""

    feature: str
    reason: str


@dataclass(frozen=True)
class Training(Immutable):
    """The record of one fit."""

    target: str = "y"
    rows: int = 0
    objective: Objective = "squared_error"
    variance_power: float | None = None  # of the tweedie objective
    method: str = ""  # the stages that were used, in words
    display: Display | None = None
    monotone: tuple[tuple[str, Direction], ...] = ()
    chain: Chain | None = None
    out_of_fold: Comparison | None = None
    latest: LatestCheck | None = None
    leaks: tuple[Leak, ...] = ()
    release: str | None = None  # of calmport, whose defaults apply beside `options`
    options: tuple[tuple[str, str], ...] = ()  # names, with values as Python spells them
    fingerprint: str | None = None  # of the training rows
