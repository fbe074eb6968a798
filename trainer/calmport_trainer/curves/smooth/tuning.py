"""The smooth fitter's constants. Evidence is twice a log Bayes factor."""

import numpy as np

# Values that stand apart
FEW_ROWS = 4  # this many rows get no score of their own, and bend no curve
MASS = 0.1  # a value at zero or at an end that holds this share of the rows has its own score
MOST_STRAYS = 0.02  # of the rows, that may be set aside for a stray value; more are the norm

# The axis
WARP = 1.0  # in interquartile ranges: from here out, it is logarithmic
RANK = 0.5  # it is this far toward the ranks, so that curves bend where the rows are
RANK_KNOTS = 9  # through which those are smoothed, or their noise would roughen the curve
TAIL_ROWS = 0.2  # times the root of the rows: over these, at each end, a curve stops bending
SHORT_TAIL = 0.05  # of the range; a tail no longer than this cannot hold a cliff
SHOULDER = 10  # times the tail's rows: the stretch whose slope the tail may carry on
STEEPEST_TAIL = 1.5  # times that slope

# Shapes
FEW_VALUES = 30  # up to here each value is a thing in itself, as an hour is, and not a batch
# So is each of more values, if nearly all rows have one that this many rows share.
COMMON_ROWS, COMMON_SHARE = 500, 0.95
DECAY = 2.0  # a wave's size falls with this power of its speed, as under a cubic spline
FIRST_WAVES = 10  # more are added while they have evidence
CONTRAST_WAVES = 5  # two regions' curves differ in few ways
MOST_WAVES = 32  # anything quicker is fine detail
ROUGH_WAVES = 60  # as many as a plot can show
CYCLIC_ROUGH_WAVES = 104  # enough for a year to have a bend a week
YEARS_PER_BEND = 1.0  # of a date's trend; anything quicker is left to its yearly cycle
TWIN_CORRELATION = 0.99  # of ranks; above it, the rows can hardly tell two features' bends apart
MANY_LEVELS = 10  # enough to tell how far levels differ
HEAD_LEVELS = 64  # solved for with the other curves; rarer levels follow on their own
CONTRAST_LEVELS = 24  # rarer levels have too few rows to differ between regions

# Variances
UPDATES = 4  # per step; later steps go on from there
MOST_GROWTH = 30.0  # per step, since the approximation holds only nearby
CROWDED = 0.01  # features per row at which a table is half crowded
POOLING = 3.0  # degrees of freedom that a crowded table's components borrow from their kind
LARGE_VARIANCE = 10.0  # under a link; or separable classes would run away
LARGE_CONTRAST = 3.0  # the same, for the difference between two regions
ROOMY = 500  # rows per feature; with fewer, those two shrink in proportion
UNDETECTED = 3.0  # an effect this many times its own sampling variance is easily missed
LEAST_FREE_SHARE = 0.2  # keeps the estimate of noise finite when the curves could fit every row
NUGGET_DOUBT = 2.0  # standard errors, so that independent rows are not taken for batches
LEAST_BATCH_EFFECT = 0.5  # of the noise; batches that add less are ignored for other features

# The evidence that a component needs to stay
BAR = 2.0  # a feature with no effect is then exactly zero nine times in ten
CROWDED_BAR = -2.0  # in a crowded table, many effects too weak to prove still add up
RELATED = 3.0  # that goes only for a feature whose z², on its own, is this far above 1
LEAST_RELATED = 0.15  # and only if this share of the features are such: chance gives a third of it
CONTRAST_BAR = 0.0  # its split has passed a test already
DETAIL_BAR = 4.0  # a detail was chosen among many
# It costs turns, so it has to matter as well as be real: these are shares of all that is left
# unexplained. To be tried at all, it needs twice as much.
DETAIL_SHARES = {"jump": 0.00025, "spike": 0.0005, "rough": 0.001, "values": 0.001}
AMPLE_ROWS = 25_000  # the most that they are shares of: on a large book, small effects count

# The evidence that a detail needs to be tried
MORE_WAVES = 2.0  # they are cheap, and are shrunk with the waves before them
JUMP_HINT, ROUGH_HINT = 7.0, 2.0  # below these, a closer look is not worth its time
JUMP_BAR, SPIKE_BAR = 15.0, 25.0  # noise alone rarely passes these at any place
ROUGH_BAR = 5.0  # it has no place to choose
BATCHED_BAR = 20.0  # where values repeat, neighbours may be one batch that was rounded two ways
NEIGHBOURHOODS = 100  # runs of values, each of which fine detail must predict from the others
STIFFNESSES = (10.0, 300.0)  # a jump is also tried with the waves' penalty this much stronger
JUMP_ROWS = 20  # on each side of a jump, and in a spike
JUMP_GAP = 0.03  # the least share of rows between two jumps, and the most doubt about one's place

# Solving
INFORMATION_ROWS = 5000  # drawn for the information matrix; more on a very large table
PROBES = 5  # draws from the posterior, which tell the rows' leverages well enough to sample by
REGROWTH = 1.4  # the rows are drawn again when the weights have grown by this factor
DRIFT = 0.25  # or when the curvatures have changed by this share
JITTER = 2e-5  # covers float32's rounding, so that the matrix stays positive definite
OFFERED_COLUMNS = 600  # at a time, and
MOST_COLUMNS = 1500  # in all: solving costs their cube
ITERATIONS = 12  # of conjugate gradients per Newton step; the next step makes up any shortfall
TOLERANCE = 0.2  # they stop once a step could gain less than this many noise variances
# The most that a step may move any score. Further, the curvature is no guide: the deviance is
# so flat on one side that even a wild step would lower it.
LONGEST_STEP = {"identity": np.inf, "logit": 3.0, "log": 1.5}
SHORT_STEP = 0.2  # one that moves the scores less than this on average needs no sequel
MOST_PARTS = 12  # of a long step, each of which costs a solve
MONOTONE_POINTS = 64  # constrained per curve; what remains between them is levelled afterwards

# A log link has to lower the held-out error to this share. Regions would win some of it back.
LOG_LINK_MARGIN = 0.99

# Many classes
CLASS_SHARE = 0.5  # of the evidence summed over many classes, which counts each difference twice
SWEEPS = 1  # in which the classes answer each other before anything is pruned
LAST_SWEEPS = 4  # at the end, when only the weights still change
