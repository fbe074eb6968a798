"""The options of `train` that choose an estimator."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from calmport import InputError

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

DEFAULT_ALPHA = 0.1
DEFAULT_FOLDS = 5

_ONLY_FOR = {
    "regression": ["objective", "variance_power", "adaptive", "no_adaptive", "jackknife"],
    "classification": ["positive", "pooled"],
}
_CALIBRATION = ["alpha", "folds", "jackknife", "adaptive", "no_adaptive", "pooled", "aggregate"]


@dataclass(frozen=True)
class EstimatorOptions:
    """None, and False for a flag with no opposite, stand for an option that was not given."""

    task: str | None
    positive: str | None
    objective: str | None
    variance_power: float | None
    max_interactions: int
    max_depth: int
    max_steps: int | None
    reference: bool
    alpha: float | None
    folds: int | None
    jackknife: bool
    adaptive: bool | None
    pooled: bool
    aggregate: str | None
    no_calibration: bool
    seed: int
    jobs: int | None

    def check(self, grouped: bool, exposed: bool) -> None:
        """Refuse options that contradict each other, so that none is ignored."""
        unused = self.given(_CALIBRATION) + (["--group"] if grouped else [])
        if self.no_calibration and unused:
            raise InputError(f"{unused[0]} has no effect with --no-calibration")
        if self.jackknife and (self.folds or grouped):
            raise InputError(
                "--jackknife holds out one row at a time, so it takes no --folds or --group"
            )
        if self.variance_power is not None and self.objective != "tweedie":
            raise InputError("--variance-power needs --objective tweedie")
        if exposed and self.objective == "squared_error":
            raise InputError("--exposure needs --objective auto, poisson, gamma or tweedie")
        if exposed and self.task == "classification":
            raise InputError("--exposure is for regression, but this is classification; see --task")

    def regression_objective(self, exposed: bool) -> str:
        """The published method has squared error, which cannot take an exposure."""
        return self.objective or ("squared_error" if self.reference and not exposed else "auto")

    def given(self, names: list[str]) -> list[str]:
        values = vars(self) | {"no_adaptive": self.adaptive is False}
        return [f"--{n.replace('_', '-')}" for n in names if values[n] not in (None, False)]

    def refuse_options_of_other_task(self, task: str) -> None:
        other = "regression" if task == "classification" else "classification"
        if unused := self.given(_ONLY_FOR[other]):
            raise InputError(f"{unused[0]} is for {other}, but this is {task}; see --task")

    def estimator(self, task: str, verbose: bool, **settled: Any) -> BaseEstimator:
        """`settled` are the CALM's parameters that depend on the table."""
        import calmport_trainer as trainer

        classify = task == "classification"
        kind: Any = trainer.CALMClassifier if classify else trainer.CALMRegressor
        optional = {"variance_power": self.variance_power, "max_steps": self.max_steps} | settled
        calm = (kind.reference if self.reference else kind)(
            max_conditional_interactions=self.max_interactions,
            max_partition_depth=self.max_depth,
            random_state=self.seed,
            verbose=int(verbose and self.no_calibration),
            **{name: value for name, value in optional.items() if value is not None},
        )
        if self.no_calibration:
            return calm
        shared: dict[str, Any] = {
            "alpha": self.alpha or DEFAULT_ALPHA,
            "aggregate": self.aggregate,
            "n_jobs": self.jobs or -1,
            "verbose": int(verbose),
            "time_check": False,  # the command makes it, by columns that are no features too
        }
        if self.jackknife:
            return trainer.JackknifePlusRegressor(calm, adaptive=self.adaptive, **shared)
        shared.update(cv=self.folds or DEFAULT_FOLDS, shuffle=True, random_state=self.seed)
        if classify:
            return trainer.CVPlusClassifier(calm, pooled=self.pooled, **shared)
        return trainer.CVPlusRegressor(calm, adaptive=self.adaptive, **shared)
