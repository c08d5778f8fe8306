"""The interval of a difference between two estimates."""

import numpy as np

from hubbub_analysis.arrays import Floats


def difference_bounds(
    value: Floats,
    bounds: Floats,
    base: Floats,
    base_bounds: Floats,
    correlation: Floats | float = 0,
) -> Floats:
    """Return [side, figure]: the bounds of `value` minus `base`, from the bounds (l, u) of each.

    For independent estimates a and b they lie hypot(a - l_a, u_b - b) below a - b, and hypot(u_a -
    a, b - l_b) above it. See Newcombe, "Interval estimation for the difference between independent
    proportions", Statistics in Medicine (1998). A negative `correlation` r multiplies the variance
    by at most 1 - r.
    """
    reach = np.hypot(bounds - value, base_bounds[::-1] - base) * np.sqrt(1 - correlation)
    return np.asarray(value - base + [[-1], [1]] * reach)
