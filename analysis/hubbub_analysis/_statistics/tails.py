"""Confidence bounds that hold at small counts too.

An estimate's error is a sum of many small independent jumps. When few of them happen, as at a
high epsilon or for a rare item, a normal curve understates its tails badly. Here the error is
modelled as jumps of one size, up and down, at two Poisson rates that match its variance and third
cumulant. That has the tails of a binomial count or heavier ones, and becomes the normal curve when
jumps are many. A bound is the nearest true value under which the observed error would be rare.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from hubbub_analysis.arrays import Counts, Floats

# Rows of the arrays that `reach` works on: the true value lies below the estimate, or above it.
SIDES = np.array([-1.0, 1.0])[:, None, None]
_TINY = 1e-12
_MAX_DOUBLINGS = 64
_HALVINGS = 4
# How far one stratum's figure is expected to lie from the pooled one, as a variance.
_BETWEEN_STRATA = 0.05


def critical_score(confidence: float, figures: int = 1) -> float:
    """The normal score at which two-sided intervals on that many figures all hold together."""
    return float(critical_scores(confidence, np.array(figures)))


def critical_scores(confidence: float, figures: Counts) -> Floats:
    return np.asarray(-ndtri((1 - confidence) / (2 * np.maximum(figures, 1))))


def trust_in(variance: Floats) -> Floats:
    """How far a stratum's noise is judged at its own estimate, and not at the pooled one."""
    return _BETWEEN_STRATA / (_BETWEEN_STRATA + variance)


def tail_score(excess: Floats, variance: Floats, third: Floats, jump: Floats) -> Floats:
    """The normal score z for which an error of at least `excess` has chance Phi(-z).

    This is the saddlepoint approximation r* = w + ln(u / w) / w with a continuity correction of
    half a jump. In units of jumps the cumulant function is
    K(s) = up (e^s - 1 - s) + down (e^-s - 1 + s), and K'(s) = excess is a quadratic in e^s.
    """
    corrected = excess / jump - 0.5
    spread = np.maximum(variance / jump**2, _TINY)
    skew = np.clip(third / jump**3, spread * (1e-9 - 1), spread * (1 - 1e-9))
    deviation = np.sqrt(spread)
    # Next to the mean r* is 0/0, and no bound lies there.
    near = corrected < 0.01 * deviation
    beyond = np.where(near, deviation, corrected)
    net, twice_up, twice_down = beyond + skew, spread + skew, spread - skew
    curvature = np.sqrt(net * net + twice_up * twice_down)
    stable = np.abs(net) + curvature
    growth = np.where(net > 0, stable / twice_up, twice_down / stable)  # e^s
    exponent = np.log(growth) * net - beyond * (net + skew) / (curvature + spread)
    root = np.sqrt(np.maximum(2 * exponent, _TINY))
    score = root + np.log(np.maximum(growth - 1, _TINY) * np.sqrt(curvature / growth) / root) / root
    return np.where(near, np.maximum(corrected / deviation, -1.0), score)


def reach(score: Callable[[Floats], Floats], guess: Floats, critical: Floats | float) -> Floats:
    """The distances at which `score`, which rises with distance, meets `critical`."""
    inner, inner_score = np.zeros_like(guess), np.zeros_like(guess)
    outer, outer_score = guess.copy(), score(guess)
    for _ in range(_MAX_DOUBLINGS):
        short = outer_score < critical
        if not short.any():
            break
        inner, inner_score = (
            np.where(short, outer, inner),
            np.where(short, outer_score, inner_score),
        )
        outer = np.where(short, 2 * outer, outer)
        outer_score = score(outer)
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        short = (middle_score := score(middle)) < critical
        for ends, scores, where in ((inner, inner_score, short), (outer, outer_score, ~short)):
            np.copyto(ends, middle, where=where)
            np.copyto(scores, middle_score, where=where)
    # A score that leaps, as where there is next to no noise, can't be interpolated.
    rise = outer_score - inner_score
    along = np.where(rise > 1, 1.0, (critical - inner_score) / np.maximum(rise, _TINY))
    return inner + (outer - inner) * along


def anchors(estimate: Floats, std_error: Floats) -> Floats:
    """Where to measure the lower and the upper bound from, for a figure within [0, 1].

    Noise takes one estimate in forty so far below 0 that its whole interval would be negative,
    and clipping that would claim "exactly 0". So the upper bound is never measured from more
    than one standard error below 0, and likewise at 1. This only widens an interval.
    """
    return np.stack([np.minimum(estimate, 1 + std_error), np.maximum(estimate, -std_error)])
