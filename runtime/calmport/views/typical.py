"""An example row made from the model's counts. It is not a training row."""

from math import ceil, floor, log10

import numpy as np

from calmport.additive import Term
from calmport.features import Feature, Level
from calmport.model import Model


def typical_row(model: Model) -> dict[str, Level]:
    """Each number near its median, each category at its most common level, and an exposure of 1."""
    pairs = zip(model.features, model.full.terms, strict=True)
    row = {feature.name: _typical(feature, term) for feature, term in pairs}
    return row if model.exposure is None else {model.exposure: 1.0} | row


def _typical(feature: Feature, term: Term) -> Level:
    rows = np.zeros(len(term.curves[0].scores))
    rows += sum(curve.rows for curve in term.curves if curve.rows is not None)
    if feature.levels is not None:
        return feature.levels[int(rows[:-2].argmax())]
    running = np.cumsum(rows[:-1])
    middle = int(np.searchsorted(running, running[-1] / 2))
    low, high = feature.span or (0.0, 0.0)
    edges = [min([low, *term.cuts[:1]]), *term.cuts, max([high, *term.cuts[-1:]])]
    return _roundest(float(edges[middle]), float(edges[middle + 1]), middle == len(term.cuts))


def _roundest(low: float, high: float, closed: bool) -> float:
    """The number with the fewest digits from `low` up to `high`."""
    coarsest = floor(log10(max(abs(low), abs(high)) or 1)) + 1
    for power in range(coarsest, max(coarsest - 16, -300), -1):
        number = round(ceil(low / 10.0**power) * 10.0**power, -power)
        if low <= number < high or (closed and number == high):
            return number + 0.0
    return low
