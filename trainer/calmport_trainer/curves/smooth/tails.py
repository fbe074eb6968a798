"""A curve's last few rows may carry its trend on, but may not reverse it or make a cliff."""

import numpy as np

from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.terms import TermDesign


def limit_tails(term: TermDesign) -> None:
    shapes, shared = term.shapes, term.within(term.scopes[0])
    tails = [each for each in shared if each.shape.kind == "tail"]
    smooth = (x.weights @ x.columns for x in shared if x.shape.kind in ("line", "waves", "rough"))
    heights = sum(smooth, np.zeros(shapes.bins.n_slots))[shapes.body]
    for tail in tails:
        axis, side = shapes.axis, tail.shape.place
        bins = [axis.shoulders[side], axis.ends[side]]
        slope = np.diff(heights[bins])[0] / (np.ptp(axis.straight[bins]) or 1)
        furthest = tuning.STEEPEST_TAIL * slope * axis.beyond[side].max()
        tail.weights = tail.weights.clip(min(0, furthest), max(0, furthest))
