"""A model on labelled rows: its error, and whether its intervals or sets cover as they should."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from calmport.analysis.evaluation import Evaluation, Group
from calmport.analysis.fingerprint import fingerprint
from calmport.analysis.grouping import Grouping, by_column, by_fifth
from calmport.analysis.metrics import METRIC_NAMES, constant_means, error, wilson_interval
from calmport.arrays import Array, Bools, Floats, Ints
from calmport.errors import InputError, quoted
from calmport.scoring.predictor import Predictor
from calmport.spec.classification import Classification
from calmport.spec.guarantee import guarantee
from calmport.spec.inputs import Input, shown
from calmport.spec.many_classes import ManyClasses
from calmport.spec.order_statistic import check_alpha
from calmport.spec.values import as_text
from calmport.tables.batch import Batch, select_columns
from calmport.tables.columns import distinct_values, numbers_in


def evaluate(
    model: Predictor,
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
    batch = model.read(X, warn=True)
    actual = _labels(model, _column(X, y), len(batch))
    labelled = np.flatnonzero(~np.isnan(actual))
    if not len(labelled):
        raise InputError("there are no labelled rows to evaluate")
    trained_alpha = None if model.calibration is None else model.calibration.alpha
    alpha = trained_alpha if alpha is None else check_alpha(alpha)
    row_weights = _weights(_column(X, weights), labelled, len(batch))
    outcomes = _Outcomes(model, batch[labelled], actual[labelled], row_weights, alpha)

    def column_groups(name: str, column: Any) -> tuple[Group, ...]:
        known = next((each for each in model.inputs if each.name == name), Input(name))
        labels, codes = by_column(column, known)
        _check_length(codes, len(batch), f"column {name!r}")
        return outcomes.groups((labels, codes[labelled]))

    if not isinstance(by, Mapping):
        by = {name: _column(X, name) for name in _names(by)}
    by_class: tuple[Group, ...] = ()
    if isinstance(output := model.output, Classification):
        by_class = outcomes.groups((list(output.class_names), output.positions(outcomes.actual)))
    return Evaluation(
        target=model.training.target,
        metric=METRIC_NAMES[outcomes.objective],
        alpha=alpha,
        positive_class=as_text(model.positive, "y"),
        unlabelled=len(batch) - len(labelled),
        overall=outcomes.group("all rows", np.arange(len(labelled))),
        by_fifth=outcomes.groups(by_fifth(shown(outcomes.rates, model.target_display))),
        by_class=by_class,
        by_column={name: column_groups(name, column) for name, column in by.items()},
        exposure=model.exposure,
        offset=model.offset,
        on_training_rows=outcomes.are_training_rows,
        guarantee=guarantee(model) if alpha == trained_alpha else None,
        confusion=outcomes.confusion(),
        display=model.target_display,
    )


class _Outcomes:
    """Each row scored once, to be summarised over any number of groups."""

    def __init__(
        self, model: Predictor, batch: Batch, actual: Floats, weights: Floats, alpha: float | None
    ) -> None:
        self.model, self.actual, self.weights = model, actual, weights
        self.scores = model.decision_function(batch)
        self.objective = model.output.error_objective(model.training)
        self.predicted = model.output.mean(self.scores, batch.exposure)
        self.batch, self.power = batch, model.training.variance_power
        self.constant = constant_means(
            model.output, self.objective, self.power, actual, weights, batch, batch
        )
        output = model.output
        self.right = (
            output.winners(self.scores) == actual if isinstance(output, Classification) else None
        )
        # What the means are of: the target, or with many classes whether the prediction is right.
        self.found, self.expected = actual, self.predicted
        self.rates = output.headline(self.scores)
        if output.score_shape:
            self.found, self.expected = np.asarray(self.right, dtype=np.float64), self.rates
        self.covered: Bools | None = None
        if alpha is not None:
            uncertainty = model.predict_uncertainty(batch, alpha)
            self.covered = model.output.covers(uncertainty, actual)
            self.sizes = model.output.sizes(uncertainty)

    @property
    def are_training_rows(self) -> bool:
        model, known = self.model, self.model.training.fingerprint
        if known is None or len(self.batch) < model.training.rows:
            return False
        return known == fingerprint(self.batch, model.output, self.actual, self.weights)

    def confusion(self) -> dict[str, dict[str, int]] | None:
        if not isinstance(output := self.model.output, ManyClasses):
            return None
        names = output.class_names
        pairs = self.actual.astype(np.intp) * len(names) + output.winners(self.scores)
        counts = np.bincount(pairs, minlength=len(names) ** 2).reshape(len(names), -1).tolist()
        rows = (dict(zip(names, row, strict=True)) for row in counts)
        return dict(zip(names, rows, strict=True))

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
            for name, means in (("error", predicted), ("constant_error", self.constant[rows])):
                figures[name] = error(self.objective, self.power, actual, means, weights)
                if not is_classifier:
                    rmse = error("squared_error", None, actual, means, weights)
                    figures[name.replace("error", "rmse")] = rmse
            figures["mean_actual"] = float(np.average(self.found[rows], weights=weights))
            figures["mean_predicted"] = float(np.average(self.expected[rows], weights=weights))
            if self.batch.exposure is not None:
                figures["exposure"] = total = float(weights @ self.batch.exposure[rows])
                if total:
                    figures["actual_rate"] = float(weights @ actual) / total
                    figures["predicted_rate"] = float(weights @ predicted) / total
            if self.right is not None:
                figures["accuracy"] = float(np.average(self.right[rows], weights=weights))
        if self.covered is not None:
            hits = int(self.covered[rows].sum())
            figures["coverage"] = hits / len(rows)
            figures["coverage_interval"] = wilson_interval(hits, len(rows))
            figures["set_size" if is_classifier else "width"] = float(self.sizes[rows].mean())
        return Group(label, len(rows), **figures)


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


def _labels(model: Predictor, y: Any, n_rows: int) -> Floats:
    """The target as numbers, NaN where it is missing. A class goes by its code."""
    if isinstance(model.output, Classification):
        actual = _class_numbers(model.output.by_code, y, model.training.target)
    else:
        actual = _amounts(model, y)
    _check_length(actual, n_rows, "y")
    return actual


def _amounts(model: Predictor, y: Any) -> Floats:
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


def _class_numbers(classes: tuple[Any, ...], y: Any, name: str) -> Floats:
    # Labels match as levels do.
    target = Input(name, tuple(c if isinstance(c, str) else float(c) for c in classes))
    values, codes = distinct_values(y, name)
    slots = np.array([target.level_slot(value) for value in values], dtype=np.intp).take(codes)
    missing, unseen = len(classes), len(classes) + 1
    if (slots == unseen).any():
        raise InputError(
            f"the target {name!r} holds {values[codes[slots.argmax()]]!r:.80}, "
            f"but the model's classes are {quoted(classes[:-1])} and {classes[-1]!r}"
        )
    return np.where(slots == missing, np.nan, slots)


def _weights(weights: Any, labelled: Ints, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(len(labelled))
    values = numbers_in(weights, "weights")
    _check_length(values, n_rows, "weights")
    kept = values[labelled].astype(np.float64)
    if not (np.isfinite(kept) & (kept >= 0)).all() or not kept.any():
        raise InputError("weights must be finite, 0 or more, and not all 0")
    return kept
