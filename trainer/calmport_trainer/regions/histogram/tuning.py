"""The histogram search's constants. Evidence is twice a log Bayes factor."""

import numpy as np

# Scans
OWN_CODES = 24  # along the curve being split: enough for its shape, few enough to fill with rows
DIRECTIONS = 10  # in which a scan lets two curves differ
LEVELS_PER_THRESHOLD = 8  # levels, unlike numbers, lose their meaning when they are pooled
# Of a contrast, over the sampling variance that it has at an even split. The best one counts.
SCAN_VARIANCES = np.array([6.0, 60.0, 2000.0], dtype=np.float32)

# Evidence
FIRST_PAIR_MARGIN = 3.0  # beyond even odds, since a table may have no interaction at all
LATER_PAIR_MARGIN = 2.0  # one real pair makes others likelier
WITHIN_PAIR = 2.0  # for another split of a pair that is known to interact: few sites compete
DOUBLE_MARGIN = 10.0  # pays for the three thresholds that a double split chooses
MOST_REAL = 0.15  # a larger share of promising sites is more likely due to a few wild rows
LEAST_SIGN = 0.5  # for one class of many to get a contrast at once; the others may follow
MOVE_GAIN = 2.0  # in noise variances; a threshold or a level does not move for less
LEAST_FREE = 0.01  # of a contrast's information, however much other curves could absorb

# Order
MOST_WORTH = 3.0  # times a split's evidence; any gain beyond that rests on a handful of rows
CROSS_PRIORITY = 0.5  # a new pair deep in a partition spends the budget on one split alone
COMPANION_SHARE = 0.35  # of the best split's priority, for others to share its refit

# Time
SHORTLIST = 200  # first splits that are scanned, when there are more pairs than this
MAX_PAIR_FEATURES = 1000  # screening pairs costs the square of this
MAX_TRIPLE_FEATURES = 24  # and triples the cube
SCREENED_ROWS = 20_000  # a screen only ranks, so a part of the rows will do
ROUNDS_PER_FULL_SCAN = 3  # a few splits change the evidence elsewhere little
RESCANNED = 40  # so between full scans, only the sites that looked best are looked at again
TRIED = 20  # candidates per round that get a trial
UPDATES = 2  # of the variances after a split, which come from its trial nearly right
# Details of a split this strong, as a share of what is unexplained, are fitted at once, or later
# splits would be spent on mending them.
STRONG = 0.01
DETAIL_ROUNDS = 2
REJECTIONS_LISTED = 10  # in the selection log; each costs a scan
