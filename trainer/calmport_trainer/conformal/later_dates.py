"""The margin of a date past the last one in training.

Every forecast has that mark, so the worst case that other marks get would make all their intervals
as wide as the whole trend. It gets the margin that a fit on the earlier rows needed on the latest.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from calmport import Model, evaluate
from calmport.spec.calibration import Margin, Stops
from calmport.tables.batch import Batch

_MOST_ROWS = 5_000
_WIDEST_LOG = 8.0  # under a link
_NARROWEST = 1e-5  # of the widest
_HALVINGS = 10  # of the logarithms between those two, which then differ by about 1%


def margin_needed(model: Model, name: str, batch: Batch, y: Any) -> float:
    """The least that brings the coverage of these rows up to the model's level."""
    rows = slice(None, None, -(-len(batch) // _MOST_ROWS))
    level = 1 - model.require_calibration().alpha

    def suffices(margin: float) -> bool:
        found = evaluate(with_margin(model, name, margin), batch[rows], y[rows])
        return (found.overall.coverage or 0.0) >= level

    if suffices(0.0):
        return 0.0
    high = _WIDEST_LOG
    if model.output.predicts_score:
        high = 2 * float(abs(np.asarray(y, dtype=np.float64) - model.predict(batch)).max())
    low = _NARROWEST * high
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def with_margin(model: Model, name: str, size: float) -> Model:
    """The stops give way by as much, since a trend may well leave the range of the past."""
    if not size:
        return model
    calibration = model.require_calibration()
    places = [(column.name, mark) for column in model.inputs for mark in column.marks]
    down = 0.0 if model.output.score_shape else size  # many classes have only leads to raise
    margins = [*calibration.margins, Margin(name, "above", down, size)]
    margins.sort(key=lambda each: places.index((each.input, each.mark)))
    stops = calibration.stops
    if model.output.uncertainty_kind == "interval":
        stops = stops or Stops(-(reach := max(x.reach for x in calibration.members)), reach, reach)
        stops = replace(stops, low=stops.low - size, high=stops.high + size)
    return replace(model, calibration=replace(calibration, margins=tuple(margins), stops=stops))
