"""A model's scoring methods."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.errors import InputError
from calmport.scoring.ensemble import Ensemble, Ensembles
from calmport.scoring.ledger import LedgerValues, of_one_class
from calmport.scoring.one_row import OneRow
from calmport.scoring.row_scorer import Row
from calmport.scoring.widths import scale_contributions
from calmport.spec.calibration import aggregate_folds
from calmport.spec.features import inputs_of
from calmport.spec.model import ModelSpec
from calmport.spec.order_statistic import check_alpha
from calmport.spec.values import Label
from calmport.tables.batch import Batch, read_batch, warn_unfamiliar


class Predictor(ModelSpec):
    """A model that scores.

    `X` is a pandas or Polars frame, an Arrow table, a mapping of columns, a list of row mappings,
    a 2-D array, or a `Batch` from `read`. Named columns are matched by name.
    """

    def read(self, X: Any, *, warn: bool = False) -> Batch:
        """Match and check rows once, to score them several times.

        The batch counts its unfamiliar values. With `warn`, rows that are read here also warn.
        """
        if isinstance(X, Batch):
            if X.features is self.features or X.features == self.features:
                return X
            if inputs_of(X.features) != inputs_of(self.features):
                raise InputError("this batch was read for another model")
            return X.seen_by(self.features)
        batch = read_batch(X, self.features, self.exposure, self.output.offset)
        if warn:
            warn_unfamiliar(batch.unfamiliar())
        return batch

    def decision_function(self, X: Any) -> Floats:
        """(rows,) scores: predictions, log-odds or log rates, according to the link.

        With many classes, (rows, classes).
        """
        return self._scores(self.read(X, warn=True))

    def predict(self, X: Any) -> Array:
        """(rows,) predictions, or a classifier's labels."""
        batch = self.read(X, warn=True)
        return self.output.predict(self._scores(batch), batch.exposure)

    def predict_mean(self, X: Any) -> Floats:
        """(rows,) predictions, or a classifier's probabilities of its positive class.

        With many classes, (rows, classes).
        """
        batch = self.read(X, warn=True)
        return self.output.mean(self._scores(batch), batch.exposure)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) probabilities in the order of `classes`."""
        return self.output.probabilities(self.decision_function(X))

    def contributions(self, X: Any) -> Floats:
        """(rows, features) of the full-data model, on the scale of the score.

        With many classes, (rows, features, classes).
        """
        return self._contributions(self.read(X, warn=True))

    def regions(self, X: Any) -> Ints:
        """(rows, features) region numbers, which index `rules`."""
        batch, full = self.read(X), self._ensembles.full
        regions = np.empty((len(batch), len(self.features)), dtype=np.intp, order="F")
        for rows, block in batch.blocks():
            for index, region in enumerate(full.regions(full.slots(block.columns))):
                regions[rows, index] = region
        return regions

    def predict_uncertainty(self, X: Any, alpha: float | None = None) -> Array:
        """Intervals or sets, whichever the model has."""
        alpha = self._alpha(alpha)
        return self._uncertainty(self.read(X, warn=True), alpha)

    def predict_interval(self, X: Any, alpha: float | None = None) -> Floats:
        """(rows, 2) CV+ bounds; infinite when there are too few residuals for alpha."""
        self._require("interval")
        return self.predict_uncertainty(X, alpha)

    def predict_set(self, X: Any, alpha: float | None = None) -> Bools:
        """(rows, classes) whether each of `classes` is plausible. Any number of them may be."""
        self._require("set")
        return self.predict_uncertainty(X, alpha)

    def scale_contributions(self, X: Any) -> Floats:
        """(rows, features) what each feature adds to the expected error, averaged over folds.

        Large entries are the features that make a row's adaptive interval wide.
        """
        scales = self.require_calibration().scales
        if not scales:
            raise InputError("this model's intervals are not adaptive; train with adaptive=True")
        batch, folds = self.read(X, warn=True), self._ensembles.folds
        result = np.empty((len(batch), len(self.features)), order="F")
        return _by_block(
            result, batch, folds, partial(scale_contributions, self.output, scales, folds)
        )

    def predict_one(self, row: Row) -> Label:
        """The prediction for one mapping from input names to values."""
        return self._one.predict(row)

    def interval_one(self, row: Row, alpha: float | None = None) -> tuple[float, float]:
        """(lower, upper) for one mapping."""
        self._require("interval")
        return self._one.uncertainty(row, self._alpha(alpha))

    def ledger(
        self, row: Row, alpha: float | None = None, *, for_class: Label | None = None
    ) -> LedgerValues:
        """Why one mapping gets its prediction; of many classes, perhaps another one's score."""
        return self._ledger(LedgerValues, row, alpha, for_class)

    def sums(self, batch: Batch) -> Floats:
        """The scores before any offset."""
        if self.offset is None:
            return self._scores(batch)
        return Predictor._scores(self, replace(batch, offsets=None))

    def _ledger[T: LedgerValues](
        self, kind: type[T], row: Row, alpha: float | None, for_class: Label | None
    ) -> T:
        if self.calibration is not None or alpha is not None:
            alpha = self._alpha(alpha)
        return of_one_class(self._one.ledger(kind, row, alpha), for_class)

    # The three methods below are all the batch arithmetic; a native model replaces them.

    def _scores(self, batch: Batch) -> Floats:
        point = self._ensembles.point

        def score(block: Batch) -> Floats:
            sums = aggregate_folds(point.scores(block.columns), self.aggregate)
            return self.output.with_offset(sums, block.offsets)

        return _by_block(np.empty((len(batch), *self.output.score_shape)), batch, point, score)

    def _contributions(self, batch: Batch) -> Floats:
        full = self._ensembles.full
        result = self._empty_contributions(len(batch))
        for rows, block in batch.blocks():
            for index, values in enumerate(full.contributions(full.slots(block.columns))):
                result[rows, index] = values
        return result

    def _uncertainty(self, batch: Batch, alpha: float) -> Array:
        calibration, folds = self.require_calibration(), self._ensembles.folds

        def uncertainty(block: Batch) -> Array:
            scores = folds.scores(block.columns)
            doubt = calibration.doubt(block.marked()) if calibration.margins else None
            return self.output.uncertainty(
                calibration, alpha, scores, block.exposure, doubt, block.offsets
            )

        return _by_block(self._empty_uncertainty(len(batch)), batch, folds, uncertainty)

    def _empty_contributions(self, n_rows: int) -> Floats:
        """Each feature's are in one piece."""
        return np.empty((len(self.features), n_rows, *self.output.score_shape)).swapaxes(0, 1)

    def _empty_uncertainty(self, n_rows: int) -> Array:
        return np.empty((n_rows, self.output.uncertainty_width), self.output.uncertainty_dtype)

    def _require(self, uncertainty_kind: str) -> None:
        if self.output.uncertainty_kind != uncertainty_kind:
            actual = "regressor" if uncertainty_kind == "set" else "classifier"
            raise InputError(
                "a classifier has prediction sets (predict_set), and a regressor has intervals "
                f"(predict_interval); this model is a {actual}"
            )

    def _alpha(self, alpha: float | None) -> float:
        trained = self.require_calibration().alpha
        return trained if alpha is None else check_alpha(alpha)

    @cached_property
    def _ensembles(self) -> Ensembles:
        return Ensembles(self)

    @cached_property
    def _one(self) -> OneRow:
        return OneRow(self, self._ensembles)


def _by_block(
    result: Array, batch: Batch, ensemble: Ensemble, compute: Callable[[Batch], Array]
) -> Array:
    for rows, block in batch.blocks(len(ensemble.members) * np.size(ensemble.members[0].baseline)):
        result[rows] = compute(block)
    return result
