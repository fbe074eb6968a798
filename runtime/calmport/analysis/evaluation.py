"""A model on labelled rows: its error, and whether its intervals or sets cover as they should."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import isfinite, sqrt
from typing import Any

import numpy as np

from calmport.analysis.grouping import Grouping, by_column, by_fifth
from calmport.analysis.metrics import METRIC_NAMES, error
from calmport.arrays import Array, Bools, Floats, Ints
from calmport.errors import InputError
from calmport.model import Model
from calmport.spec.features import Feature
from calmport.spec.links import expected_value
from calmport.spec.order_statistic import check_alpha
from calmport.spec.training import Objective
from calmport.spec.values import as_text
from calmport.tables.batch import Batch, select_columns, warn_unfamiliar
from calmport.tables.columns import distinct_values, numbers_in

_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Group:
    """Figures for some rows. A figure that does not apply to the model is None."""

    label: str
    rows: int
    error: float | None  # None, like both means and accuracy, if the rows' weights are all zero
    mean_actual: float | None  # for a classifier, the share of the positive class
    mean_predicted: float | None
    accuracy: float | None = None
    coverage: float | None = None
    coverage_interval: tuple[float, float] | None = None  # 95%, Wilson's
    width: float | None = None  # mean
    set_size: float | None = None  # mean

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values. Figures that don't apply are left out; an infinite one is None."""
        fields = {key: value for key, value in asdict(self).items() if value is not None}
        if self.coverage_interval is not None:
            fields["coverage_interval"] = list(self.coverage_interval)
        infinite = [k for k, v in fields.items() if isinstance(v, float) and not isfinite(v)]
        return fields | dict.fromkeys(infinite)


@dataclass(frozen=True)
class Evaluation:
    target: str
    metric: str
    alpha: float | None  # None for a model with no intervals or sets
    positive_class: str | None
    unlabelled: int  # rows left out
    overall: Group
    by_fifth: tuple[Group, ...]  # of the prediction; fewer than five where predictions tie
    by_class: tuple[Group, ...]
    by_column: Mapping[str, tuple[Group, ...]]

    def falls_short(self, group: Group) -> bool:
        """Whether the group's coverage is below 1 - alpha by more than chance explains."""
        if self.alpha is None or group.coverage_interval is None:
            return False
        return group.coverage_interval[1] < 1 - self.alpha

    def to_dict(self) -> dict[str, Any]:
        def listed(groups: Sequence[Group]) -> list[dict[str, Any]]:
            return [group.to_dict() for group in groups]

        return vars(self) | {
            "overall": self.overall.to_dict(),
            "by_fifth": listed(self.by_fifth),
            "by_class": listed(self.by_class),
            "by_column": {name: listed(groups) for name, groups in self.by_column.items()},
            "falls_short": self.falls_short(self.overall),
        }

    def __str__(self) -> str:
        from calmport.analysis.text import evaluation_text

        return evaluation_text(self)


def evaluate(
    model: Model,
    X: Any,
    y: Any,
    *,
    alpha: float | None = None,
    by: str | Sequence[str] | Mapping[str, Any] | None = None,
    weights: Any = None,
) -> Evaluation:
    """Error, coverage and width or set size: overall, by fifth, by class and by column.

    `y` and `weights` are one value per row, or the name of a column of X. `by` is one or more
    names of columns of X, or a mapping from names to values. Rows without a label are left out.
    Weights apply to the error and the means; coverage counts rows, as the guarantee does.
    """
    batch = model.read(X)
    actual = _labels(model, _column(X, y), len(batch))
    labelled = np.flatnonzero(~np.isnan(actual))
    if not len(labelled):
        raise InputError("there are no labelled rows to evaluate")
    if batch is not X:
        warn_unfamiliar(batch.unfamiliar())
    if alpha is not None:
        alpha = check_alpha(alpha)
    elif model.calibration is not None:
        alpha = model.calibration.alpha
    row_weights = _weights(_column(X, weights), labelled, len(batch))
    outcomes = _Outcomes(model, batch[labelled], actual[labelled], row_weights, alpha)

    def column_groups(name: str, column: Any) -> tuple[Group, ...]:
        feature = next((each for each in model.features if each.name == name), Feature(name))
        labels, codes = by_column(column, feature)
        _check_length(codes, len(batch), f"column {name!r}")
        return outcomes.groups((labels, codes[labelled]))

    if not isinstance(by, Mapping):
        by = {name: _column(X, name) for name in _names(by)}
    classes = [str(as_text(label, "y")) for label in model.classes or ()]
    return Evaluation(
        target=model.training.target,
        metric=METRIC_NAMES[_objective(model)],
        alpha=alpha,
        positive_class=classes[1] if classes else None,
        unlabelled=len(batch) - len(labelled),
        overall=outcomes.group("all rows", np.arange(len(labelled))),
        by_fifth=outcomes.groups(by_fifth(outcomes.predicted)),
        by_class=outcomes.groups((classes, outcomes.actual.astype(np.intp))) if classes else (),
        by_column={name: column_groups(name, column) for name, column in by.items()},
    )


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """A 95% confidence interval for a share, which stays sound near 0 and 1."""
    centre = hits + _Z_95**2 / 2
    spread = _Z_95 * sqrt(hits * (trials - hits) / trials + _Z_95**2 / 4)
    total = trials + _Z_95**2
    low = (centre - spread) / total if hits else 0.0
    return low, (centre + spread) / total if hits < trials else 1.0


class _Outcomes:
    """Each row scored once, to be summarised over any number of groups."""

    def __init__(
        self, model: Model, batch: Batch, actual: Floats, weights: Floats, alpha: float | None
    ) -> None:
        self.model, self.actual, self.weights = model, actual, weights
        self.scores = model.decision_function(batch)
        self.predicted = expected_value(model.link, self.scores, batch.exposure)
        self.covered: Bools | None = None
        if alpha is not None and model.classes is not None:
            sets = model.predict_set(batch, alpha)
            self.covered = np.where(actual == 1, sets[:, 1], sets[:, 0])
            self.sizes: Array = sets.sum(axis=1)
        elif alpha is not None:
            lower, upper = model.predict_interval(batch, alpha).T
            self.covered = (lower <= actual) & (actual <= upper)
            self.sizes = upper - lower

    def groups(self, grouping: Grouping) -> tuple[Group, ...]:
        labels, codes = grouping
        ends = np.cumsum(np.bincount(codes, minlength=len(labels)))
        members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        return tuple(
            self.group(label, rows)
            for label, rows in zip(labels, members, strict=True)
            if len(rows)
        )

    def group(self, label: str, rows: Ints) -> Group:
        is_classifier = self.model.classes is not None
        actual, predicted, weights = self.actual[rows], self.predicted[rows], self.weights[rows]
        figures: dict[str, Any] = dict.fromkeys(["error", "mean_actual", "mean_predicted"])
        if weights.any():
            power = self.model.training.variance_power
            figures["error"] = error(_objective(self.model), power, actual, predicted, weights)
            figures["mean_actual"] = float(np.average(actual, weights=weights))
            figures["mean_predicted"] = float(np.average(predicted, weights=weights))
            if is_classifier:
                right = (self.scores[rows] > 0) == actual
                figures["accuracy"] = float(np.average(right, weights=weights))
        if self.covered is not None:
            hits = int(self.covered[rows].sum())
            figures["coverage"] = hits / len(rows)
            figures["coverage_interval"] = wilson_interval(hits, len(rows))
            figures["set_size" if is_classifier else "width"] = float(self.sizes[rows].mean())
        return Group(label, len(rows), **figures)


def _objective(model: Model) -> Objective:
    return "log_loss" if model.classes is not None else model.training.objective


def _names(by: str | Sequence[str] | None) -> list[str]:
    names = [] if by is None else [by] if isinstance(by, str) else by
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError("by takes column names, or a mapping from a name to one value per row")
    return list(names)


def _column(X: Any, column: Any) -> Any:
    if not isinstance(column, str):
        return column
    if isinstance(X, Batch):
        raise InputError(f"a Batch has no column {column!r}; pass the values themselves")
    return select_columns(X, [column], by_position=False)[0]


def _check_length(values: Array, n_rows: int, what: str) -> None:
    if len(values) != n_rows:
        raise InputError(f"{what} has {len(values)} values, but X has {n_rows} rows")


def _labels(model: Model, y: Any, n_rows: int) -> Floats:
    """The target as numbers, NaN where it is missing. A classifier's are 0 and 1."""
    name = model.training.target
    actual = _amounts(model, y) if model.classes is None else _class_numbers(model.classes, y, name)
    _check_length(actual, n_rows, "y")
    return actual


def _amounts(model: Model, y: Any) -> Floats:
    name, objective = model.training.target, model.training.objective
    actual = numbers_in(y, name).astype(np.float64)
    invalid, need = np.isinf(actual), "finite"
    if objective == "gamma":
        invalid, need = invalid | (actual <= 0), "finite and above 0"
    elif objective in ("poisson", "tweedie"):
        invalid, need = invalid | (actual < 0), "finite and 0 or more"
    if invalid.any():
        row = int(invalid.argmax())
        raise InputError(f"the target {name!r} must be {need}, but row {row} has {actual[row]}")
    return actual


def _class_numbers(classes: tuple[Any, Any], y: Any, name: str) -> Floats:
    # Labels match as levels do.
    feature = Feature(name, tuple(c if isinstance(c, str) else float(c) for c in classes))
    values, codes = distinct_values(y, name)
    slots = np.array([feature.level_slot(value) for value in values], dtype=np.intp).take(codes)
    if (slots == 3).any():
        raise InputError(
            f"the target {name!r} holds {values[codes[slots.argmax()]]!r:.80}, "
            f"but the model's classes are {classes[0]!r} and {classes[1]!r}"
        )
    return np.where(slots == 2, np.nan, slots)


def _weights(weights: Any, labelled: Ints, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(len(labelled))
    values = numbers_in(weights, "weights")
    _check_length(values, n_rows, "weights")
    kept = values[labelled].astype(np.float64)
    if not (np.isfinite(kept) & (kept >= 0)).all() or not kept.any():
        raise InputError("weights must be finite, 0 or more, and not all 0")
    return kept
