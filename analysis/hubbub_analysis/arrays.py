"""The types of array that pass between packages."""

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Reports = NDArray[np.uint8]  # one report to a row
