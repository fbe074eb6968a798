"""The smooth fitter's constants. A strength is in rows' worth of curvature."""

import numpy as np

# Priors
KNOTS = 5  # of the broken line: enough for a bend or two, and the walk does the rest
LEVEL_PENALTY = 0.3  # a weak pull toward zero, which leaves a curve's height to the intercept
INTERCEPT_PENALTY = 1e-12  # only keeps the system solvable
LEVEL_VARIANCE = 0.25  # of a category's levels, where a walk has variance 1 from end to end
LARGE_SCORE = 20.0  # under a link, a curve that spans more than this is implausible

# Choosing strengths
STRENGTHS = [*(3e-4 * 27.0 ** np.arange(6)), 1e10]  # the last flattens a component
REFINEMENT = 3.0  # the best is tried again at a third and at three times its size
FLAT = 1e8  # from this strength on, a component counts as absent
# Real effects are rougher than any prior, and held-out error is lowest a little below the peak.
LOOSENING = 0.7
LEAST_FREE_SHARE = 0.2  # keeps the estimate of noise finite when the curves could fit every row

# Solving
ITERATIONS = 12  # of conjugate gradients per Newton step; the next step makes up any shortfall
TOLERANCE = 0.02  # they stop once a step could gain less than this many noise variances
# The most that a step may move any score. Further, the curvature is no guide: the deviance is
# so flat on one side that even a wild step would lower it.
LONGEST_STEP = {"identity": np.inf, "logit": 3.0, "log": 1.5}
MOST_PARTS = 4  # of a longer step, each of which costs a solve
MONOTONE_PULLS = np.geomspace(0.1, 4, 25)  # gentle while the fit moves, then firm so that it ends

# Steps below this part of the noise, and of the feature's range, are not worth a cut.
STEP_OF_NOISE = 0.1
STEP_OF_RANGE = 0.02
