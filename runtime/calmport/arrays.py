"""Short names for numpy's array types."""

from typing import Any

import numpy as np

# numpy.typing has this as NDArray, but importing it would slow every start.
type _ArrayOf[Scalar: np.generic] = np.ndarray[tuple[Any, ...], np.dtype[Scalar]]

type Floats = _ArrayOf[np.float64]
type Ints = _ArrayOf[np.intp]
type Bools = _ArrayOf[np.bool_]
type Array = _ArrayOf[Any]

# A baseline, a contribution or their sum: a float, or with many classes an array of one per class.
type Score = Any
