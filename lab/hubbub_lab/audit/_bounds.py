"""Lower bounds on the privacy loss, from how often something was seen under two inputs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from hubbub_analysis.arrays import Floats

_NORMAL_SCORE = 4.0  # a normal score near that of the test, so that what looks best tests best


class Seen(NamedTuple):
    times: int
    among: int


def loss_bound(likelier: Seen, rarer: Seen, risk: float) -> float:
    """A bound on the logarithm of the ratio of two chances, too high with chance `risk` at most.

    Clopper and Pearson's exact bounds, below for the first and above for the second.
    """
    if likelier.times == 0 or rarer.times == rarer.among:
        return 0.0
    low = betaincinv(likelier.times, likelier.among - likelier.times + 1, risk / 2)
    high = betaincinv(rarer.times + 1, rarer.among - rarer.times, 1 - risk / 2)
    return max(math.log(low / high), 0.0)


def rough_bound(
    likelier: ArrayLike, among_likelier: int, rarer: ArrayLike, among_rarer: int
) -> Floats:
    """Roughly the `loss_bound` of many candidates at once (Wilson's bounds). It only ranks them."""

    def bound(times: ArrayLike, among: int, score: float) -> Floats:
        seen = np.asarray(times, dtype=float)
        spread = np.sqrt(seen * (1 - seen / max(among, 1)) + score**2 / 4)
        rate = (seen + score**2 / 2 + score * spread) / (among + score**2)
        return np.asarray(np.maximum(rate, 1e-300))

    ratio = bound(likelier, among_likelier, -_NORMAL_SCORE) / bound(
        rarer, among_rarer, _NORMAL_SCORE
    )
    return np.asarray(np.log(ratio))
