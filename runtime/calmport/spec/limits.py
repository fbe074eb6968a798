"""Limits on a model, set well above real use. docs/format.md lists them."""

MAX_FILE_BYTES = 256 * 2**20
MAX_VALUES = 16_000_000  # counted as commas
MAX_BRACKETS = 2_000_000  # opening ones: each costs the parser far more memory than a number
MAX_FEATURES = 10_000
MAX_CLASSES = 50
MAX_LEVELS = 100_000
MAX_MISSING_VALUES = 100
MAX_CUTS = 10_000
MAX_FOLDS = 5_000
MAX_RULE_DEPTH = 8
MAX_TEXT_LENGTH = 10_000
MAX_CURVES = 250_000
# All folds' curves are expanded onto shared grids to be scored; this bounds that memory.
MAX_TABLE_CELLS = 50_000_000

# Together these keep every sum, product and exponential of scoring finite.
MAX_MAGNITUDE = 1e100
MAX_LOG_SCORE = 500.0
MAX_EXPOSURE = 1e30
MIN_OFFSET, MAX_OFFSET = 1e-30, 1e30
MAX_HALF_WIDTH = 1e300
MIN_SCALE = 1e-300
