"""interpret's EBM as a curve fitter: one of its features per feature and region."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from calmport.arrays import Array, Floats
from calmport.errors import InputError
from calmport_trainer.curves.task import Curves, CurveTask

# Many times faster than interpret's defaults, at nearly the same error.
_QUICK = {"outer_bags": 2, "max_rounds": 10_000, "smoothing_rounds": 100}
_REGRESSION_RATE, _CLASSIFICATION_RATE = 0.2, 0.06  # learning rates
_SET_HERE = (
    "interactions",
    "feature_names",
    "feature_types",
    "objective",
    "monotone_constraints",
    "exclude",
)


class EBMFitter:
    """`curve_fitter="ebm"`. After a fit, `ebm_` is the EBM."""

    def __init__(self, max_bins: int = 1024, **settings: Any) -> None:
        if settings.get("interactions") == 0:
            del settings["interactions"]
        if fixed := sorted(set(settings) & set(_SET_HERE)):
            raise InputError(f"curve_fitter_params: the EBM's {fixed[0]} is set by calmport")
        if not isinstance(max_bins, int) or max_bins < 2:
            raise InputError(f"curve_fitter_params: max_bins must be 2 or more, not {max_bins!r}")
        self.max_bins, self.settings = max_bins, settings

    def fit_curves(self, task: CurveTask) -> Curves:
        sample, features = task.sample, range(len(task.bins))
        described = [each for feature in features for each in _describe(task, feature)]
        kinds, directions = map(list, zip(*described, strict=True))
        self.ebm_ = self._model(task, kinds, directions if task.monotone else None)
        columns = self.columns(task, task.regions, [bins.slots for bins in task.bins])
        # Under a log link the EBM starts from a mean of 1, and diverges if that is far off.
        start = sample.best_shift(np.zeros(len(sample))) if sample.loss.link == "log" else 0.0
        offset = sample.offset + start if start or sample.offset.any() else None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Missing values detected")  # they mark other regions
            self.ebm_.fit(columns, sample.y, sample.weights, init_score=offset)
        tables, first = [], 0
        for feature, shape in enumerate(task.shapes):
            # Outside its region, a column still adds its score for "missing": read whole rows.
            own = _columns(task, feature, *np.indices(shape).reshape(2, -1))
            probe = np.full((len(own[0]), len(kinds)), np.nan)
            probe[:, first : first + len(own)] = np.transpose(own)
            tables.append(
                self.ebm_.eval_terms(probe)[:, first : first + len(own)].sum(axis=1).reshape(shape)
            )
            first += len(own)
        return start + float(np.ravel(self.ebm_.intercept_)[0]), tables

    def columns(self, task: CurveTask, regions: Sequence[Array], slots: Sequence[Array]) -> Floats:
        """The EBM's input for rows with these regions and slots, each listed per feature."""
        rows = enumerate(zip(regions, slots, strict=True))
        return np.transpose([each for index, row in rows for each in _columns(task, index, *row)])

    def _model(self, task: CurveTask, kinds: list[Any], directions: list[int] | None) -> Any:
        from interpret import glassbox

        loss = task.sample.loss
        settings: dict[str, Any] = _QUICK | {
            "interactions": 0,
            "feature_types": kinds,
            "monotone_constraints": directions,
            "n_jobs": 1,
        }
        if loss.link == "logit":
            return glassbox.ExplainableBoostingClassifier(
                **settings | {"learning_rate": _CLASSIFICATION_RATE} | self.settings
            )
        if loss.link == "log":
            power = f":variance_power={loss.variance_power}" if loss.variance_power else ""
            settings["objective"] = f"{loss.objective}_deviance{power}"
        return glassbox.ExplainableBoostingRegressor(
            **settings | {"learning_rate": _REGRESSION_RATE} | self.settings
        )


def _is_nominal(task: CurveTask, feature: int) -> bool:
    """Monotone levels go in as numbers, since the EBM leaves a constrained nominal one flat."""
    return task.bins[feature].feature.is_categorical and feature not in task.monotone


def _columns(task: CurveTask, feature: int, regions: Array, slots: Array) -> list[Floats]:
    """Per region, the slot, or NaN elsewhere. Missing numbers get a flag per region."""
    bins, inside = task.bins[feature], [regions == each for each in range(task.shapes[feature][0])]
    if _is_nominal(task, feature):
        return [np.where(rows, slots, np.nan) for rows in inside]
    missing = slots == bins.n_bins
    flags = (
        [(rows & missing).astype(np.float64) for rows in inside] if bins.counts[bins.n_bins] else []
    )
    return [np.where(rows & ~missing, slots, np.nan) for rows in inside] + flags


def _describe(task: CurveTask, feature: int) -> Iterator[tuple[Any, int]]:
    """Each column's feature type and monotone direction."""
    bins = task.bins[feature]
    direction = {"increasing": 1, "decreasing": -1, None: 0}[task.monotone.get(feature)]
    for counts in task.totals(feature):
        cuts = (np.flatnonzero(counts[: bins.n_bins])[1:] - 0.5).tolist()
        yield "nominal" if _is_nominal(task, feature) else cuts or [0.5], direction
    if not _is_nominal(task, feature) and bins.counts[bins.n_bins]:
        yield from [([0.5], 0)] * task.shapes[feature][0]
