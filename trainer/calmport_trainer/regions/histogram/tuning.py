"""The histogram search's constants. Evidence is twice a log Bayes factor."""

import numpy as np

# Resolution
THRESHOLD_BINS = 1024  # thresholds are refined on these, which are as fine as the final curves
CURVE_BINS = 128  # of the working model, which is refitted after every split
OWN_CODES = 32  # along the curve being split: enough for its shape, few enough to fill with rows
LEVELS_PER_THRESHOLD = 8  # levels, unlike numbers, lose their meaning when they are pooled

# Evidence
# Of the difference between two sides, in noise variances of one row. The best one counts.
PRIOR_VARIANCES = np.array([[6.0], [0.4], [0.025]], dtype=np.float32)
FIRST_PAIR_MARGIN = 5.0  # beyond even odds, since a table may have no interaction at all
LATER_PAIR_MARGIN = 2.0  # one real pair makes others likelier
WITHIN_PAIR = 2.0  # for another split of a pair that is known to interact: few sites compete
DOUBLE_MARGIN = 10.0  # pays for the three thresholds that a double split chooses
MOST_REAL = 0.15  # a larger share of promising sites is more likely due to a few wild rows

# The test against unequal noise
SLACK = 3.0  # it has less power, so it may fall this far short
LEAST_SURVIVING_SHARE = 0.2  # evidence that all but vanishes under it rests on a handful of rows
BEYOND_DOUBT = 40.0  # this much is enough, however large the share that vanished
MOST_RETESTED = 20  # candidates that may fail it before the search gives up

# Time
SHORTLIST = 200  # first splits that are scanned, when there are more pairs than this
MAX_PAIR_FEATURES = 1000  # screening pairs costs the square of this
MAX_TRIPLE_FEATURES = 24  # and triples the cube
SCREENED_ROWS = 20_000  # a screen only ranks, so a part of the rows will do
ROUNDS_PER_FULL_SCAN = 6  # one split changes the evidence elsewhere little
RESCANNED = 12  # so between full scans, only the sites that looked best are looked at again
COMPANION_SHARE = 0.3  # of the best split's evidence, for others to share its refit
REJECTIONS_LISTED = 10  # in the selection log; each costs a scan
