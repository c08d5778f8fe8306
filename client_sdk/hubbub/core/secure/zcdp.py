"""Zero-concentrated differential privacy, from Canonne, Kamath and Steinke (2020).

Discrete Gaussian noise of scale sigma, on a sum that one device can move by an L2 distance of at
most s, costs rho = s**2 / (2 * sigma**2). The rhos of all metrics and periods add up.
"""

from __future__ import annotations

import math

_ROUNDING = 1e-12  # added to each epsilon, so that rounding never understates it


def epsilon_of(rho: float, delta: float) -> float:
    """Return the epsilon at `delta` that rho implies.

    Each order a > 1 gives a bound: a * rho + ln(1 - 1/a) + ln(1 / (a * delta)) / (a - 1). It is
    least where rho * (a - 1)**2 = ln(1 / (a * delta)), so a rough search errs only upwards.
    """
    if rho <= 0:
        return 0.0
    surprise = -math.log(delta)
    low, high = 0.0, math.sqrt(surprise / rho)
    for _ in range(24):
        excess = (low + high) / 2  # a - 1
        if rho * excess * excess + math.log1p(excess) < surprise:
            low = excess
        else:
            high = excess
    bound = (1 + high) * rho - math.log1p(1 / high) + (surprise - math.log1p(high)) / high
    return max(0.0, bound * (1 + _ROUNDING) + _ROUNDING)


def rho_for(epsilon: float, delta: float) -> float:
    """Return the largest rho that implies (`epsilon`, `delta`)."""
    low, high = 0.0, epsilon + 1
    for _ in range(60):
        middle = (low + high) / 2
        if epsilon_of(middle, delta) <= epsilon:
            low = middle
        else:
            high = middle
    return low
