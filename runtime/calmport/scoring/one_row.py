"""What a model says of one row: its prediction, its interval or set, and its ledger."""

from functools import cached_property
from typing import Any

import numpy as np

from calmport.arrays import Floats, Score
from calmport.scoring.ensemble import Ensembles
from calmport.scoring.ledger import LedgerValues, Line, read_cell
from calmport.scoring.row_scorer import Marked, Row, RowScorer, cells_of
from calmport.spec.additive import Path, walk
from calmport.spec.calibration import aggregate_folds
from calmport.spec.inputs import Input
from calmport.spec.model import ModelSpec
from calmport.spec.values import Label, as_number
from calmport.tables.batch import check_exposure, surprise, warn_unfamiliar


class OneRow:
    def __init__(self, model: ModelSpec, ensembles: Ensembles) -> None:
        self._model, self._ensembles = model, ensembles
        self._output, self._exposure_name = model.output, model.exposure
        self._input_names = [feature.input.name for feature in model.features]
        self._point = RowScorer(ensembles.point)

    def predict(self, row: Row) -> Label:
        marked: Marked = {}
        scores = self._point.scores(self._point.slots(row, marked))
        if marked:
            self._warn(marked)
        score = scores[0] if len(scores) == 1 else self._aggregate(scores)
        if self._output.offset is not None:
            score = self._output.with_offset(np.array([score]), self._offsets(row)).item()
        exposure = None if self._exposure_name is None else self._exposure(row)
        return self._output.predict_one(score, exposure)

    def uncertainty(self, row: Row, alpha: float, warn: bool = True) -> tuple[Any, ...]:
        marked: Marked = {}
        scores = self._folds.scores(self._folds.slots(row, marked))
        calibration = self._model.require_calibration()
        doubt = calibration.doubt(marked) if marked else None
        if marked and warn:
            self._warn(marked)
        exposure, offsets = self._exposure(row), self._offsets(row)
        return self._output.uncertainty_one(calibration, alpha, scores, exposure, doubt, offsets)

    def ledger[T: LedgerValues](self, kind: type[T], row: Row, alpha: float | None) -> T:
        """With an interval or a set, unless alpha is None. Its scores are of all classes."""
        model, slots = self._model, self._full.slots(row, {})
        cells = cells_of(row, self._input_names)
        off = {i for i in self._whole if _is_off_whole(model.features[i].input, cells[i])}
        exact = tuple(not off.isdisjoint(each.tested) for each in model.exact_rules)
        lines = tuple(
            self._line(cells[index], index, exact[index], *entry)
            for index, entry in enumerate(self._full.entries(slots))
        )
        (score,), adjustment = self._full.scores(slots), None
        if model.aggregate != "full":
            of_folds = self._aggregate(self._point.scores(self._point.slots(row, {})))
            score, adjustment = of_folds, of_folds - score
        offset = offset_contribution = None
        if self._output.offset is not None and (offsets := self._offsets(row)) is not None:
            offset, offset_contribution = offsets.item(), self._output.offset.scores(offsets).item()
            score += offset_contribution
        uncertainty = None if alpha is None else self.uncertainty(row, alpha, warn=False)
        return kind(
            link=model.link,
            baseline=model.baseline,
            lines=lines,
            score=score,
            adjustment=adjustment,
            offset=offset,
            offset_contribution=offset_contribution,
            base_rate=self._output.factor(model.baseline),
            alpha=alpha,
            **self._output.outcome(score, self._exposure(row), uncertainty),
            features=model.features,
            paths=self._paths,
            exact=exact,
            negligible=model.negligible,
            output=self._output,
            training=model.training,
        )

    def _warn(self, marked: Marked) -> None:
        inputs = {column.name: column for column in self._model.inputs}
        warn_unfamiliar({(name, surprise(inputs[name], mark)): 1 for name, mark in marked})

    def _aggregate(self, scores: list[Score]) -> Score:
        score = aggregate_folds(np.array(scores), self._model.aggregate)
        return score if self._output.score_shape else float(score)

    def _line(self, cell: Any, index: int, exact: bool, region: int, contribution: float) -> Line:
        model = self._model
        rule = (model.exact_rules[index].rules if exact else model.rules[index])[region]
        feature = model.features[index]
        value, status, unfamiliar = read_cell(feature, cell)
        factor = self._output.factor(contribution)
        return Line(feature.name, value, status, region, rule, contribution, factor, unfamiliar)

    def _exposure(self, row: Row) -> Floats | None:
        if (name := self._exposure_name) is None:
            return None
        return check_exposure(_number_in(row, name), name)

    def _offsets(self, row: Row) -> Floats | None:
        offset = self._output.offset
        return None if offset is None else offset.check(_number_in(row, offset.name))

    @cached_property
    def _whole(self) -> set[int]:
        """The features whose values decide how some rule is worded."""
        return {index for each in self._model.exact_rules for index in each.tested}

    @cached_property
    def _paths(self) -> tuple[tuple[Path, ...], ...]:
        return tuple(tuple(path for path, _ in walk(term.root)) for term in self._model.full.terms)

    @cached_property
    def _full(self) -> RowScorer:
        return self._point if self._model.aggregate == "full" else RowScorer(self._ensembles.full)

    @cached_property
    def _folds(self) -> RowScorer:
        return RowScorer(self._ensembles.folds)


def _number_in(row: Row, name: str) -> Floats:
    try:
        value = row[name]
    except LookupError:
        (value,) = cells_of(row, [name])
    return np.array([as_number(value, name)])


def _is_off_whole(column: Input, cell: Any) -> bool:
    return bool(column.is_off_whole(column.number(cell)))
