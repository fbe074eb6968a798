"""Shuffled folds flatter a forecast, so the latest rows are measured from a fit on the rest."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import _safe_indexing

from calmport import InputError, Model, evaluate
from calmport.arrays import Floats, Ints
from calmport.spec.inputs import Input
from calmport.spec.training import Comparison, LatestCheck
from calmport.tables.batch import Batch, select_columns
from calmport.tables.columns import has_date_type, seconds_in
from calmport.views.errors import latest_rows
from calmport_trainer.data.sample import Sample
from calmport_trainer.data.table import one_per_row, read_numbers, read_weights
from calmport_trainer.data.timeline import find_time, likeness_to_a_clock


class LatestCheckMixin:
    if TYPE_CHECKING:

        def to_model(self) -> Model: ...
        def _keep_model(self, model: Model) -> None: ...
        def _refitted(self, X: Any, y: Any, **columns: Any) -> LatestCheckMixin: ...
        def _compare(self, X: Any, y: Any, weights: Floats | None = None) -> Comparison: ...

    def check_latest(
        self, X: Any, y: Any, times: Any, groups: Any = None, sample_weight: Any = None
    ) -> LatestCheck:
        """Fit a copy on the earliest four fifths of the rows, and record how it does on the rest.

        `times` is the name of a column of X, or a number or a date per row.
        """
        name = times if isinstance(times, str) else getattr(times, "name", None)
        if isinstance(times, str):
            [times] = select_columns(X, [times], by_position=False)
        name, model = name if isinstance(name, str) and name else "time", self.to_model()
        known = next((x for x in model.inputs if x.name == name and x.is_date), None)
        times = _read_times(times, len(model.read(X)), known or Input(name, is_date=True))
        return self._check_latest(X, y, name, times, groups, sample_weight)

    def _check_latest(
        self, X: Any, y: Any, name: str, times: Floats, groups: Any, sample_weight: Any
    ) -> LatestCheck:
        model, n_rows = self.to_model(), len(times)
        weights = read_weights(sample_weight, n_rows)
        earlier, latest = _split(np.where(weights > 0, times, np.nan))

        labels = one_per_row(y, n_rows, "y")
        extras = {"groups": groups, "sample_weight": None if sample_weight is None else weights}
        columns = {
            key: one_per_row(values, n_rows, key)[earlier]
            for key, values in extras.items()
            if values is not None
        }
        copy = self._refitted(_rows(X, earlier), labels[earlier], **columns)
        batch = copy.to_model().read(_rows(X, latest))
        found = evaluate(copy.to_model(), batch, labels[latest])
        check = LatestCheck(
            name,
            len(latest),
            copy._compare(batch, labels[latest], weights[latest]),
            found.alpha,
            found.overall.coverage,
        )
        self._keep_model(replace(model, training=replace(model.training, latest=check)))
        if any(column.is_date and column.name == name for column in model.inputs):
            self._allow_for_later_dates(name, copy.to_model(), batch, labels[latest])
        return check

    def _allow_for_later_dates(self, name: str, earlier: Model, batch: Batch, y: Any) -> None:
        """Learn from how a model of the earlier rows did on the latest, if it has intervals."""

    def _check_any_time(self, sample: Sample, X: Any, y: Any, *columns: Any) -> None:
        """Make the check if a feature is time, and warn if it bodes ill or cannot be made."""
        numbers, levels, dates = {}, [], []
        for feature, values in zip(sample.features, sample.batch.columns, strict=True):
            if feature.is_categorical:
                levels.append(values)
            elif feature.part is None:
                dates += [feature.input.name] if feature.is_trend else []
                numbers[feature.input.name] = np.where(
                    sample.weights > 0, values.astype(np.float64), np.nan
                )
        name = max(dates, key=lambda each: likeness_to_a_clock(numbers[each]), default=None)
        if (name := name or find_time(numbers, sample.y, levels)) is None:
            return
        try:
            self._check_latest(X, y, name, numbers[name], *columns)
        except InputError as reason:
            warnings.warn(f"No check on the latest fifth by {name!r}: {reason}.", stacklevel=3)
        if (latest := latest_rows(self.to_model())) and latest.falls_short:
            warnings.warn(str(latest), stacklevel=3)


def _read_times(times: Any, n_rows: int, column: Input) -> Floats:
    values = one_per_row(times, n_rows, "times")
    is_date = (isinstance(each, date | str | np.datetime64) for each in values)
    if values.dtype.kind in "biuf" or not any(is_date):
        return read_numbers(values, n_rows, "times")
    seconds = seconds_in(times if has_date_type(times) else values, column)
    return np.where(np.isin(seconds, column.missing_numbers), np.nan, seconds)


def _split(times: Floats) -> tuple[Ints, Ints]:
    """The earlier rows and the latest fifth. Rows of one time stay together."""
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        raise InputError("the rows do not have two different times")
    last_earlier = distinct[np.abs(np.cumsum(counts)[:-1] - 0.8 * counts.sum()).argmin()]
    return np.flatnonzero(times <= last_earlier), np.flatnonzero(times > last_earlier)


def _rows(X: Any, rows: Ints) -> Any:
    if isinstance(X, Mapping):
        return {name: _safe_indexing(column, rows) for name, column in X.items()}
    return _safe_indexing(X, rows)
