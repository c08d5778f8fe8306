"""Judging the noise that a partner released, by the lock's discrete Gaussian.

The lock's epsilon follows from two numbers for each metric: the noise's scale, and how far one
device can move the sum. Both are measured. Every bound here holds for any number of draws.
"""

import asyncio
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from hubbub import Plan
from hubbub.core.secure.shared import Shared
from hubbub_analysis.arrays import Floats
from hubbub_lab.audit._findings import NoiseFinding
from hubbub_lab.audit._inputs import Input
from hubbub_lab.audit._releases import RevealedSum, releases

_TESTS = 4  # of each metric: the scale, the shape, and independence in two directions
_SMOOTH = 20  # from this sigma on, the discrete Gaussian is a rounded one to within 1e-4
_MOST_DRAWS = 2_000_000
_MOST_SUMMANDS = 500


class _Gaussian(NamedTuple):
    sigma: float

    def moment(self, power: int) -> float:
        """Return the second or the fourth moment. If smooth, they are sigma**2 and 3 sigma**4."""
        if self.sigma >= _SMOOTH:
            return (power - 1) * self.sigma**power
        values, chances = self._table()
        return float(chances @ values**power)

    def up_to(self, limits: Floats) -> Floats:
        """Return the probability that a draw is at most each of `limits`."""
        if self.sigma >= _SMOOTH:
            return np.asarray(ndtr((limits + 0.5) / self.sigma))
        values, chances = self._table()
        return np.interp(limits, values, np.cumsum(chances))

    def _table(self) -> tuple[Floats, Floats]:
        values = np.arange(-10.0 * _SMOOTH, 10 * _SMOOTH + 1)
        weights = np.exp(-((values / self.sigma) ** 2) / 2)
        return values, weights / weights.sum()


def noise_findings(
    plan: Plan, inputs: Sequence[Input], most: int, seconds: float, risk: float
) -> dict[str, NoiseFinding]:
    """Have a partner reveal `most` batches, or as many as take `seconds`, and judge the noise of
    each secure metric. Raises `InvalidUpload`.
    """
    most = min(most, _MOST_DRAWS // sum(each.length for each in plan.shared.values()))
    released = asyncio.run(releases(plan, inputs, most, seconds))
    names, risk = list(plan.metrics), risk / len(plan.shared) / _TESTS
    return {names[at]: judge(each, released[at], risk) for at, each in plan.shared.items()}


def judge(mechanism: Shared, released: Sequence[RevealedSum], risk: float) -> NoiseFinding:
    """Test one metric's noise. Each test gives a false alarm with probability at most `risk`.

    Scale: the variance has an upper bound from `_most_variance`.

    Shape: with n draws, the seen and the claimed distribution functions differ by at most sqrt(ln(2
    / risk) / (2 n)), by the inequality of Dvoretzky, Kiefer and Wolfowitz.

    Independence: the difference of two independent draws with variance v and fourth moment m has
    variance 2 v and fourth moment 2 m + 6 v**2. Less variance means that noise cancels.
    """
    noise, claimed = np.array([each.noise for each in released], float), _Gaussian(mechanism.sigma)
    variance, fourth = claimed.moment(2), claimed.moment(4)
    summands = list(dict.fromkeys(each.summand for each in released))[:_MOST_SUMMANDS]
    flaw = None
    if _distance_of_shapes(noise.ravel(), claimed) > math.sqrt(math.log(2 / risk) / 2 / noise.size):
        flaw = "it does not have the shape of the lock's Gaussian"  # Dvoretzky, Kiefer, Wolfowitz
    for between, rows in {"batches": noise, "entries": noise.T}.items():
        differences = rows[1::2] - rows[::2][: len(rows) // 2]
        kurtosis = (2 * fourth + 6 * variance**2) / (2 * variance) ** 2
        if _most_variance(differences, kurtosis, risk) < 2 * variance:
            flaw = flaw or f"too much of it cancels between two {between}"
    return NoiseFinding(
        claim=math.sqrt(variance),
        measured=math.sqrt(np.mean(noise**2)),
        high=math.sqrt(_most_variance(noise, fourth / variance**2, risk)),
        draws=noise.size,
        claimed_distance=math.sqrt(mechanism.squared_sensitivity),
        distance=math.sqrt(pdist(np.array(summands, float), "sqeuclidean").max(initial=0)),
        flaw=flaw,
    )


def _most_variance(draws: Floats, kurtosis: float, risk: float) -> float:
    """Return an upper bound on the variance of `draws`, whose mean is 0.

    Squares are never negative, so the mean of n squares is below (1 - s) times the variance with
    probability at most exp(-n s**2 / (2 kurtosis)) (Maurer 2003). Setting that to `risk` gives s,
    and the bound is the mean square divided by 1 - s.
    """
    short = math.sqrt(2 * kurtosis * math.log(1 / risk) / draws.size) if draws.size else 1.0
    return float(np.mean(draws**2)) / (1 - short) if short < 1 else math.inf


def _distance_of_shapes(draws: Floats, claimed: _Gaussian) -> float:
    """The largest difference between the two distribution functions."""
    draws = np.sort(draws)
    limits = np.union1d(draws, draws - 1)
    seen = np.searchsorted(draws, limits, side="right") / len(draws)
    return float(np.abs(seen - claimed.up_to(limits)).max())
