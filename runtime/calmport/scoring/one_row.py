"""What a model says of one row: its prediction, its interval or set, and its ledger."""

from functools import cached_property
from itertools import compress
from math import exp
from typing import TYPE_CHECKING, Any

import numpy as np

from calmport.arrays import Floats
from calmport.scoring.ledger import Ledger, Line, read_cell
from calmport.scoring.row_scorer import Row, RowScorer
from calmport.spec.calibration import aggregate_folds
from calmport.spec.links import expected_value, probability
from calmport.spec.order_statistic import bounds_one, plausible_classes
from calmport.spec.values import Label, as_number
from calmport.tables.batch import absent_columns, check_exposure

if TYPE_CHECKING:
    from calmport.model import Model


class OneRow:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, row: Row) -> Label:
        score = self._score(row)
        return score if self._model.link == "identity" else self._prediction(score, row)

    def interval(self, row: Row, alpha: float, warn: bool = True) -> tuple[float, float]:
        model, calibration = self._model, self._model._calibrated
        scores = self._folds.scores(self._folds.slots(row, warn))
        centres, widths = scores[: len(calibration.folds)], scores[len(calibration.folds) :]
        scales = [max(w, scale.floor) for w, scale in zip(widths, calibration.scales, strict=True)]
        if model.link == "log":
            centres = expected_value("log", np.array(centres), self._exposure(row)).tolist()
        lower, upper = bounds_one(calibration.residuals[0], alpha, centres, scales)
        return (max(0.0, lower) if model.link == "log" else lower), upper

    def ledger(self, row: Row, alpha: float | None) -> Ledger:
        """With an interval or a set, unless alpha is None."""
        model, slots = self._model, self._full.slots(row, warn=False)
        entries = enumerate(self._full.entries(slots))
        score, exposure = self._score(row, warn=False), self._exposure(row)
        extras: dict[str, Any] = {}
        if self._point is not self._full:
            extras["adjustment"] = score - self._full.scores(slots)[0]
        if model.link == "log":
            extras["base_rate"] = exp(model.baseline)
            extras["exposure"] = None if exposure is None else float(exposure[0])
        if model.classes is not None:
            extras["positive_class"] = model.classes[1]
            extras["probability"] = float(probability(np.array([score]))[0])
        if alpha is not None and model.classes is not None:
            extras["prediction_set"] = tuple(compress(model.classes, self._plausible(row, alpha)))
        elif alpha is not None:
            extras["interval"] = self.interval(row, alpha, warn=False)
        return Ledger(
            link=model.link,
            baseline=model.baseline,
            lines=tuple(self._line(row, index, *entry) for index, entry in entries),
            score=score,
            prediction=self._prediction(score, row),
            features=model.features,
            training=model.training,
            alpha=alpha,
            **extras,
        )

    def _score(self, row: Row, warn: bool = True) -> float:
        scorer = self._point
        scores = scorer.scores(scorer.slots(row, warn))
        if len(scores) == 1:
            return scores[0]
        return float(aggregate_folds(np.array(scores), self._model._calibrated.aggregate))

    def _prediction(self, score: float, row: Row) -> Label:
        if self._model.classes is not None:
            return self._model.classes[score > 0]
        return float(expected_value(self._model.link, np.array([score]), self._exposure(row))[0])

    def _plausible(self, row: Row, alpha: float) -> list[bool]:
        scores = np.array([self._folds.scores(self._folds.slots(row, warn=False))])
        return list(plausible_classes(self._model._calibrated.residuals, alpha, scores.T)[0])

    def _line(self, row: Row, index: int, region: int, contribution: float) -> Line:
        feature, rule = self._model.features[index], self._model.rules[index][region]
        value, status = read_cell(feature, row[feature.name])
        factor = exp(contribution) if self._model.link == "log" else None
        return Line(feature.name, value, status, region, rule, contribution, factor)

    def _exposure(self, row: Row) -> Floats | None:
        name = self._model.exposure
        if name is None:
            return None
        try:
            value = row[name]
        except LookupError:
            raise absent_columns([name]) from None
        return check_exposure(np.array([as_number(value, name)]), name)

    @cached_property
    def _full(self) -> RowScorer:
        return RowScorer(self._model._full)

    @cached_property
    def _point(self) -> RowScorer:
        model = self._model
        return self._full if model._point is model._full else RowScorer(model._point)

    @cached_property
    def _folds(self) -> RowScorer:
        return RowScorer(self._model._folds)
