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
from calmport.spec.training import Comparison, LatestCheck
from calmport.tables.batch import select_columns
from calmport.views.errors import latest_rows
from calmport_trainer.data.sample import Sample
from calmport_trainer.data.table import one_per_row, read_numbers, read_weights
from calmport_trainer.data.timeline import find_time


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
        times = _read_times(times, len(self.to_model().read(X)))
        name = name if isinstance(name, str) and name else "time"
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
        return check

    def _check_any_time(self, sample: Sample, X: Any, y: Any, *columns: Any) -> None:
        """Make the check if a feature is time, and warn if it bodes ill or cannot be made."""
        numbers, levels = {}, []
        for feature, values in zip(sample.features, sample.batch.columns, strict=True):
            if feature.is_categorical:
                levels.append(values)
            else:
                numbers[feature.name] = np.where(
                    sample.weights > 0, values.astype(np.float64), np.nan
                )
        if (name := find_time(numbers, sample.y, levels)) is None:
            return
        try:
            self._check_latest(X, y, name, numbers[name], *columns)
        except InputError as reason:
            warnings.warn(f"No check on the latest fifth by {name!r}: {reason}.", stacklevel=3)
        if (latest := latest_rows(self.to_model())) and latest.falls_short:
            warnings.warn(str(latest), stacklevel=3)


def _read_times(times: Any, n_rows: int) -> Floats:
    values = one_per_row(times, n_rows, "times")
    if values.dtype.kind == "M" or (
        values.dtype.kind == "O" and any(isinstance(each, date) for each in values)
    ):
        import pandas as pd

        return np.asarray(pd.Series(pd.to_datetime(values, utc=True)).rank(method="dense"))
    return read_numbers(values, n_rows, "times")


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
