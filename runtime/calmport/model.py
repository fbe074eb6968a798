"""The model that everything downstream of training reads."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from calmport.arrays import Array, Bools, Floats, Ints
from calmport.atomic import PathLike, write_text
from calmport.errors import InputError
from calmport.scoring.ensemble import Ensemble
from calmport.scoring.ledger import Ledger
from calmport.scoring.one_row import OneRow
from calmport.scoring.row_scorer import Row
from calmport.spec.additive import Additive
from calmport.spec.calibration import Calibration, aggregate_folds
from calmport.spec.features import Feature
from calmport.spec.links import Link, class_probabilities, expected_value
from calmport.spec.order_statistic import bounds, check_alpha, plausible_classes
from calmport.spec.rules import region_rules
from calmport.spec.training import Training
from calmport.spec.values import Label
from calmport.tables.batch import Batch, read_batch, warn_unfamiliar


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted CALM, with CV+ calibration if it has any. Immutable and safe across threads.

    `X` is a pandas or Polars frame, an Arrow table, a mapping of columns, a list of row mappings,
    a 2-D array, or a `Batch` from `read`. Named columns are matched by name.
    """

    features: tuple[Feature, ...]
    full: Additive
    link: Link = "identity"
    classes: tuple[Label, Label] | None = None  # the score is the log-odds of the second
    exposure: str | None = None  # the column that multiplies a log-link prediction
    calibration: Calibration | None = None
    training: Training = field(default_factory=Training)

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def input_names(self) -> list[str]:
        """The columns that scoring reads: the features, then the exposure if there is one."""
        return self.feature_names + ([] if self.exposure is None else [self.exposure])

    @property
    def baseline(self) -> float:
        return float(self.full.baseline)

    @property
    def predicting_members(self) -> list[Additive]:
        """The models whose aggregate is the point prediction."""
        if self.calibration is None or self.calibration.aggregate == "full":
            return [self.full]
        return [fold.model for fold in self.calibration.folds]

    @cached_property
    def rules(self) -> list[list[str]]:
        """Per feature, each region's rule in words."""
        return [region_rules(self.features, term) for term in self.full.terms]

    @cached_property
    def content_hash(self) -> str:
        from calmport.format.writing import to_document

        return str(to_document(self)["content_hash"])

    def importances(self) -> Floats:
        """(features,) mean |contribution| over the training rows."""
        return np.array([term.importance for term in self.full.terms])

    def to_json(self) -> str:
        from calmport.format.writing import dumps

        return dumps(self)

    def save(self, path: PathLike) -> None:
        """Write the model file. A failure leaves an earlier file as it was."""
        write_text(path, self.to_json())

    def read(self, X: Any) -> Batch:
        """Match and check rows once, to score them several times. Counts replace the warning."""
        if isinstance(X, Batch):
            if X.features is not self.features and X.features != self.features:
                raise InputError("this batch was read for another model")
            return X
        return read_batch(X, self.features, self.exposure)

    def decision_function(self, X: Any) -> Floats:
        """(rows,) scores: predictions, log-odds or log rates, according to the link."""
        return self._scores(self._batch(X))

    def predict(self, X: Any) -> Array:
        """(rows,) predictions, or a classifier's labels."""
        batch = self._batch(X)
        scores = self._scores(batch)
        if self.classes is not None:
            return np.array(self.classes).take(scores > 0)
        return expected_value(self.link, scores, batch.exposure)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, 2) probabilities in the order of `classes`."""
        if self.classes is None:
            raise InputError("predict_proba needs a classifier; this model is a regressor")
        return class_probabilities(self.decision_function(X))

    def contributions(self, X: Any) -> Floats:
        """(rows, features) of the full-data model, on the scale of the score."""
        return self._contributions(self._batch(X))

    def regions(self, X: Any) -> Ints:
        """(rows, features) region numbers, which index `rules`."""
        batch = self.read(X)
        regions = np.empty((len(batch), len(self.features)), dtype=np.intp, order="F")
        for rows, block in batch.blocks():
            for index, region in enumerate(self._full.regions(self._full.slots(block.columns))):
                regions[rows, index] = region
        return regions

    def predict_interval(self, X: Any, alpha: float | None = None) -> Floats:
        """(rows, 2) CV+ bounds; infinite when there are too few residuals for alpha."""
        alpha = self._alpha(alpha, classifier=False)
        return self._intervals(self._batch(X), alpha)

    def predict_set(self, X: Any, alpha: float | None = None) -> Bools:
        """(rows, 2) whether each of `classes` is plausible. Neither, one or both may be."""
        alpha = self._alpha(alpha, classifier=True)
        return self._sets(self._batch(X), alpha)

    def scale_contributions(self, X: Any) -> Floats:
        """(rows, features) what each feature adds to the expected error, averaged over folds.

        Large entries are the features that make a row's adaptive interval wide.
        """
        folds = len(self._calibrated.folds)
        if not self._calibrated.scales:
            raise InputError("this model's intervals are not adaptive; train with adaptive=True")
        batch = self._batch(X)
        total = np.zeros((len(batch), len(self.features)), order="F")
        for rows, block in batch.blocks():
            slots = self._folds.slots(block.columns)
            for member in range(folds, 2 * folds):
                for index, values in enumerate(self._folds.contributions(slots, member)):
                    total[rows, index] += values
        return total / folds

    def predict_one(self, row: Row) -> Label:
        """The prediction for one mapping from feature names to values."""
        return self._one.predict(row)

    def interval_one(self, row: Row, alpha: float | None = None) -> tuple[float, float]:
        """(lower, upper) for one mapping."""
        return self._one.interval(row, self._alpha(alpha, classifier=False))

    def ledger(self, row: Row, alpha: float | None = None) -> Ledger:
        """Why one mapping gets its prediction. Printable, and has `to_dict` and `reasons`."""
        if self.calibration is not None or alpha is not None:
            alpha = self._alpha(alpha, classifier=self.classes is not None)
        return self._one.ledger(row, alpha)

    def print_summary(self, *, max_features: int = 20) -> None:
        """Print the model card."""
        from calmport.views import text

        text.show(text.model_card(self, max_features=max_features))

    def print_prediction(
        self, x: Any, alpha: float | None = None, *, max_features: int = 10
    ) -> None:
        """Print the ledger of one row: a mapping, a Series, a flat array or a one-row table."""
        from calmport.views import text

        text.show(text.prediction_text(self, x, alpha, max_features))

    def curves(self) -> dict[str, list[dict[str, Any]]]:
        """The curves as arrays, per feature and region."""
        from calmport import views

        return views.curves(self)

    # The four methods below are all the batch arithmetic; a native model replaces them.

    def _scores(self, batch: Batch) -> Floats:
        def score(block: Batch) -> Floats:
            return self._aggregate(self._point.scores(block.columns))

        return _by_block(np.empty(len(batch)), batch, self._point, score)

    def _contributions(self, batch: Batch) -> Floats:
        result = np.empty((len(batch), len(self.features)), order="F")
        for rows, block in batch.blocks():
            for index, values in enumerate(
                self._full.contributions(self._full.slots(block.columns))
            ):
                result[rows, index] = values
        return result

    def _intervals(self, batch: Batch, alpha: float) -> Floats:
        calibration = self._calibrated
        floors = np.array([[scale.floor] for scale in calibration.scales])

        def interval(block: Batch) -> Floats:
            scores, n_folds = self._folds.scores(block.columns), len(calibration.folds)
            centres = expected_value(self.link, scores[:n_folds], block.exposure)
            scales = np.maximum(scores[n_folds:], floors) if len(floors) else None
            limits = bounds(calibration.residuals[0], alpha, centres, scales)
            return np.maximum(limits, 0.0) if self.link == "log" else limits

        return _by_block(np.empty((len(batch), 2)), batch, self._folds, interval)

    def _sets(self, batch: Batch, alpha: float) -> Bools:
        def plausible(block: Batch) -> Bools:
            scores = self._folds.scores(block.columns)
            return plausible_classes(self._calibrated.residuals, alpha, scores)

        return _by_block(np.empty((len(batch), 2), dtype=bool), batch, self._folds, plausible)

    def _batch(self, X: Any) -> Batch:
        batch = self.read(X)
        if batch is not X:
            warn_unfamiliar(batch.unfamiliar())
        return batch

    def _aggregate(self, scores: Floats) -> Floats:
        if len(scores) == 1:
            return np.asarray(scores[0])
        return aggregate_folds(scores, self._calibrated.aggregate)

    def _alpha(self, alpha: float | None, classifier: bool) -> float:
        if classifier != (self.classes is not None):
            raise InputError(
                "a classifier has prediction sets (predict_set), and a regressor has intervals "
                f"(predict_interval); this model is a {'regressor' if classifier else 'classifier'}"
            )
        trained = self._calibrated.alpha
        return trained if alpha is None else check_alpha(alpha)

    @property
    def _calibrated(self) -> Calibration:
        if self.calibration is None:
            raise InputError("this model has no intervals or sets; train it inside CV+")
        return self.calibration

    @cached_property
    def _full(self) -> Ensemble:
        return Ensemble(self.features, [self.full])

    @cached_property
    def _folds(self) -> Ensemble:
        return Ensemble(self.features, self._calibrated.members)

    @cached_property
    def _point(self) -> Ensemble:
        """The members whose aggregate is the point prediction."""
        if self.calibration is None or self.calibration.aggregate == "full":
            return self._full
        if not self.calibration.scales:
            return self._folds
        return Ensemble(self.features, self.predicting_members)

    @cached_property
    def _one(self) -> OneRow:
        return OneRow(self)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __repr__(self) -> str:
        folds = f", {len(self.calibration.folds)} folds" if self.calibration else ""
        shape = f"{len(self.features)} features, {self.link} link{folds}"
        return f"<calmport.Model of {self.training.target!r}: {shape}>"


def _by_block(
    result: Array, batch: Batch, ensemble: Ensemble, compute: Callable[[Batch], Array]
) -> Array:
    for rows, block in batch.blocks(len(ensemble.members)):
        result[rows] = compute(block)
    return result
