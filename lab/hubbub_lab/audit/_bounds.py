"""Lower bounds on the privacy loss, from how often something was seen under two inputs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from hubbub_analysis.arrays import Floats

_NORMAL_SCORE = 4.0  # about as strict as the exact test, so that both rank candidates alike


class Seen(NamedTuple):
    """A pattern was seen `times` times among `among` uploads."""

    times: int
    among: int


def loss_bound(likelier: Seen, rarer: Seen, risk: float) -> float:
    """Return a lower bound on ln(p / q), where p and q are the true rates behind the two counts.

    The bound is too high with probability at most `risk`. It takes the exact binomial bounds of
    Clopper and Pearson (1934), each at half of the risk. For k times among n uploads:

        p is at least the risk / 2 quantile of Beta(k, n - k + 1)
        q is at most the 1 - risk / 2 quantile of Beta(k + 1, n - k)
    """
    if likelier.times == 0 or rarer.times == rarer.among:
        return 0.0
    low = betaincinv(likelier.times, likelier.among - likelier.times + 1, risk / 2)
    high = betaincinv(rarer.times + 1, rarer.among - rarer.times, 1 - risk / 2)
    return max(math.log(low / high), 0.0)


def rough_bound(
    likelier: ArrayLike, among_likelier: int, rarer: ArrayLike, among_rarer: int
) -> Floats:
    """Approximate `loss_bound` for many candidates at once, in order to rank them.

    It uses the score bounds of Wilson (1927). For k times among n, at the normal score z:

        (k + z**2 / 2 + z * sqrt(k * (1 - k / n) + z**2 / 4)) / (n + z**2)
    """

    def bound(times: ArrayLike, among: int, score: float) -> Floats:
        seen = np.asarray(times, dtype=float)
        spread = np.sqrt(seen * (1 - seen / max(among, 1)) + score**2 / 4)
        rate = (seen + score**2 / 2 + score * spread) / (among + score**2)
        return np.asarray(np.maximum(rate, 1e-300))

    ratio = bound(likelier, among_likelier, -_NORMAL_SCORE) / bound(
        rarer, among_rarer, _NORMAL_SCORE
    )
    return np.asarray(np.log(ratio))
