"""How far a model can be trusted: its errors beside its yardsticks', and what casts doubt."""

from dataclasses import dataclass

from calmport.analysis.metrics import below_target, error_scale
from calmport.formatting import confidence, counted, decimals_for, figure, fixed, percent, visible
from calmport.spec.model import ModelSpec
from calmport.spec.training import Comparison, Leak

# Who is compared, from the simplest up: each field's name, and its note in a table.
CONTENDERS = {
    "constant": ("constant", "the same for every row"),
    "gam": ("GAM", "one curve per feature"),
    "calm": ("CALM", "this model"),
    "booster": ("booster", "boosted trees, stopped early"),
    "teacher": ("teacher", "the black box"),
}


@dataclass(frozen=True)
class ErrorComparison:
    """Errors on the same rows, in display units; lower is better."""

    metric: str
    out_of_fold: bool
    constant: float | None
    gam: float | None
    calm: float
    booster: float | None
    teacher: float | None
    covered: float | None  # the share of the way from the GAM's error to the black box's
    rmse: ErrorComparison | None = None  # beside a deviance

    @property
    def by_metric(self) -> list[ErrorComparison]:
        return [self] if self.rmse is None else [self, self.rmse]

    @property
    def known(self) -> dict[str, float]:
        """The errors that were measured, by their key in CONTENDERS."""
        return {key: error for key in CONTENDERS if (error := getattr(self, key)) is not None}

    def text_of(self, key: str) -> str:
        """One contender's error for a table, in which all have the same decimals."""
        return fixed(self.known[key], decimals_for([self.calm])) if key in self.known else ""

    @property
    def beats_constant(self) -> bool:
        return self.constant is None or self.calm < self.constant

    @property
    def verdict(self) -> str:
        if not self.beats_constant:
            return "CALM is no better than a constant."
        box = "teacher" if self.booster is None else "booster"
        if self.gam is None or box not in self.known:
            return ""
        if self.covered is None:
            return f"The {box} is no better than the GAM, so there is no distance to cover."
        if self.covered < 0:
            return f"CALM covers none of the distance from the GAM to the {box}: it trails the GAM."
        share = f"{self.covered:.0%}" if self.covered <= 2 else "over 200%"
        beyond = f": it beats the {box}" if self.covered > 1 else ""
        return f"CALM covers {share} of the distance from the GAM to the {box}{beyond}."

    @property
    def yardsticks(self) -> str:
        others = ((key, error) for key, error in self.known.items() if key != "calm")
        return "; ".join(f"{CONTENDERS[key][0]} {figure(error)}" for key, error in others)

    def __str__(self) -> str:
        return figure(self.calm) + (f" ({self.yardsticks})" if self.yardsticks else "")


@dataclass(frozen=True)
class LatestRows:
    """How a fit on the earlier rows did on the latest ones."""

    column: str
    rows: int
    errors: ErrorComparison
    alpha: float | None
    coverage: float | None
    falls_short: bool  # of 1 - alpha, by more than chance explains
    widened: bool  # whether later dates have the margin that would have covered these rows

    @property
    def heading(self) -> str:
        rows = counted(self.rows, "row")
        return f"On the latest fifth by {self.column!r} ({rows}), from a fit on the rest"

    @property
    def remedy(self) -> str:
        level = confidence(self.alpha or 0.0)
        return f"Later dates get the margin that it took to cover {level} of these rows."

    def __str__(self) -> str:
        metrics = self.errors.by_metric
        error = ", ".join(f"{visible(each.metric)} {figure(each.calm)}" for each in metrics)
        coverage = "" if self.coverage is None else f", coverage {percent(self.coverage)}"
        lines = [f"{self.heading}: {error}{coverage}."]
        for each in metrics:
            if each.yardsticks:
                name = "error" if len(metrics) == 1 else visible(each.metric)
                lines.append(f"  Beside that {name}: {each.yardsticks}.")
        if self.widened:
            lines.append(f"  {self.remedy}")
        elif self.falls_short and self.alpha:
            lines.append(f"  Expect to cover fewer than {confidence(self.alpha)} of later rows.")
        return "\n".join(lines)


def compare_errors(
    model: ModelSpec, comparison: Comparison | None = None
) -> ErrorComparison | None:
    """`comparison` is one on the user's data; the default is the stored out-of-fold one."""
    errors = comparison or model.training.out_of_fold
    return None if errors is None else _shown(model, errors, out_of_fold=comparison is None)


def latest_rows(model: ModelSpec) -> LatestRows | None:
    check = model.training.latest
    if check is None:
        return None
    alpha, coverage = check.alpha, check.coverage
    short = alpha is not None and coverage is not None and below_target(coverage, check.rows, alpha)
    errors = _shown(model, check.errors, out_of_fold=False)
    dates = {column.name for column in model.inputs if column.is_date}
    margins = model.calibration.margins if model.calibration and check.column in dates else ()
    widened = any((each.input, each.mark) == (check.column, "above") for each in margins)
    return LatestRows(check.column, check.rows, errors, alpha, coverage, short, widened)


def leak_text(leak: Leak) -> str:
    return f"Likely leak of the target: {leak.feature!r} {visible(leak.reason)}."


def _shown(model: ModelSpec, errors: Comparison, out_of_fold: bool) -> ErrorComparison:
    scale = error_scale(errors.metric, model.target_display)
    constant, gam, booster, teacher = (
        None if each is None else each * scale
        for each in (errors.constant, errors.gam, errors.booster, errors.teacher)
    )
    calm, box, covered = errors.calm * scale, teacher if booster is None else booster, None
    if gam is not None and box is not None and box < gam:
        covered = (gam - calm) / (gam - box)
    rmse = None if errors.rmse is None else _shown(model, errors.rmse, out_of_fold)
    return ErrorComparison(
        errors.metric, out_of_fold, constant, gam, calm, booster, teacher, covered, rmse
    )
