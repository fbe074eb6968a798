"""An estimator together with its training rows, so that it can be fitted on any part of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, indexable

from calmport.arrays import Floats, Ints
from calmport.errors import InputError
from calmport.spec.many_classes import classes_output
from calmport.spec.output import Output
from calmport.spec.regression import Amount
from calmport.tables.batch import Batch
from calmport_trainer.data.copies import find_originals
from calmport_trainer.data.losses import Loss
from calmport_trainer.data.sample import Sample
from calmport_trainer.data.schema import Schema
from calmport_trainer.data.table import (
    one_per_row,
    read_labels,
    read_numbers,
    read_table,
    read_weights,
    target_name,
)
from calmport_trainer.estimators.base import CALM, mean_of
from calmport_trainer.teacher.black_box import class_scores, fit_with_weights, flat, log_odds
from calmport_trainer.teacher.fitting import is_ready

_LEAST_CHANCE = 1e-15  # keeps log-odds finite, and makes as few ties as float64 allows


@dataclass(frozen=True, eq=False)
class CalmRefitter:
    """The rows are encoded once. Folds share the list of levels, and nothing that is learned."""

    estimator: CALM
    sample: Sample
    n_threads: int  # that one fit may use

    @property
    def y(self) -> Floats:
        return self.sample.y

    @property
    def name(self) -> str:
        return self.sample.target.name

    @property
    def weights(self) -> Floats:
        return self.sample.weights

    @property
    def output(self) -> Output:
        return self.sample.target.output

    @property
    def batch(self) -> Batch:
        return self.sample.batch

    @property
    def originals(self) -> Ints:
        return self.sample.originals

    @cached_property
    def merged(self) -> Sample:
        return self.sample.merged()

    def fit(self, rows: Ints | None = None) -> Any:
        """On some original rows and their copies, or on all."""
        sample = self.merged if rows is None else self.merged[rows]
        return clone(self.estimator).fit_sample(sample, self.n_threads)

    def predict(self, fitted: Any, rows: Ints) -> Floats:
        """Predictions of a regressor, or scores of a classifier."""
        model, batch = fitted.model_, self.batch[rows]
        return model.decision_function(batch) if self.output.classes else mean_of(model, batch)


@dataclass(frozen=True, eq=False)
class PlainRefitter:
    """Any scikit-learn estimator, which gets X and y as the user gave them."""

    estimator: Any
    X: Any
    targets: Any
    y: Floats
    weights: Floats
    weighted: bool
    output: Output
    name: str  # of the target

    @classmethod
    def read(cls, estimator: Any, X: Any, y: Any, weights: Any, classifier: bool) -> PlainRefitter:
        if isinstance(X, Mapping):
            raise InputError("only a CALM takes a mapping of columns; pass a frame or an array")
        (X,) = indexable(X)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        targets = one_per_row(y, n_rows, "y")
        name = target_name(y, Schema())
        output: Output = Amount()
        if classifier:
            values, classes = read_labels(targets, n_rows, name, None)
            output = classes_output(classes)
        else:
            values = read_numbers(targets, n_rows, "y")
            Loss().check(values, "y")
        return cls(
            estimator,
            X,
            targets,
            values,
            read_weights(weights, n_rows),
            weights is not None,
            output,
            name,
        )

    @cached_property
    def batch(self) -> Batch:
        return read_table(self.X, Schema())

    @cached_property
    def originals(self) -> Ints:
        """As for a `Sample`. Copies are found only in an X that is a table."""
        try:
            return find_originals(self.batch.columns, self.y, self.weights > 0)
        except InputError:
            return np.where(self.weights > 0, np.arange(len(self.y)), -1)

    def fit(self, rows: Ints | None = None) -> Any:
        """On some original rows and their copies, or on all."""
        is_used = self.originals >= 0 if rows is None else np.isin(self.originals, rows)
        rows = np.flatnonzero(is_used)
        fitted = clone(self.estimator, safe=False)
        weights = self.weights[rows] if self.weighted else None
        fit_with_weights(fitted, _safe_indexing(self.X, rows), self.targets[rows], weights)
        return fitted

    def predict(self, fitted: Any, rows: Ints) -> Floats:
        return plain_scores(fitted, _safe_indexing(self.X, rows), self.output)


Refitter = CalmRefitter | PlainRefitter


def plain_scores(fitted: Any, X: Any, output: Output) -> Floats:
    if output.score_shape:
        return class_scores(fitted, X, _LEAST_CHANCE)
    return log_odds(fitted, X, _LEAST_CHANCE) if output.classes else flat(fitted.predict(X))


def refuse_prior_knowledge(estimator: Any) -> None:
    """A part that cloning does not reset may have seen the rows that a fold holds out."""
    fresh = clone(estimator, safe=False)
    nested = fresh.get_params().values() if hasattr(fresh, "get_params") else ()
    for part in (fresh, *nested):
        if type(part).__name__ == "FrozenEstimator":
            raise InputError(
                "CV+ refits its estimator in every fold, so no part of it can be frozen"
            )
        if isinstance(part, CALM) and (
            is_ready(part.teacher) or not isinstance(part.effect, str | None)
        ):
            raise InputError(
                "inside CV+, a callable teacher or a fitted effect may have seen the held-out "
                "rows; pass a name, a class or a scikit-learn model, which each fold fits anew"
            )
