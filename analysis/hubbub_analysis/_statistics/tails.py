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

# Rows of the arrays that `solve_distance` works on: the truth lies below the estimate, or above.
SIDES = np.array([-1.0, 1.0])[:, None, None]
_TINY = 1e-12
_MAX_DOUBLINGS = 64
_HALVINGS = 4
# How far one stratum's figure is expected to lie from the pooled one, as a variance.
_BETWEEN_STRATA = 0.05


def critical_score(confidence: float, figures: int = 1) -> float:
    """Return the normal score at which two-sided intervals on `figures` all hold together.

    By Bonferroni's inequality, each tail may have the probability (1 - confidence) / (2 * figures).
    """
    return float(critical_scores(confidence, np.array(figures)))


def critical_scores(confidence: float, figures: Counts) -> Floats:
    """Return the `critical_score` for each of an array of numbers of figures."""
    return np.asarray(-ndtri((1 - confidence) / (2 * np.maximum(figures, 1))))


def shrinkage_weight(variance: Floats) -> Floats:
    """Return the weight, from 0 to 1, of a stratum's own estimate against the pooled one.

    It is the normal model's shrinkage factor b / (b + variance), where b is the assumed variance
    between strata. It decides only at which share a stratum's noise is judged, and never moves an
    estimate.
    """
    return _BETWEEN_STRATA / (_BETWEEN_STRATA + variance)


def tail_score(excess: Floats, variance: Floats, third: Floats, jump: Floats) -> Floats:
    """Return the normal score z for which an error of at least `excess` has probability Phi(-z).

    The error has this `variance` and `third` cumulant, and moves in steps of `jump`.

    This is the saddlepoint approximation r* = w + ln(u / w) / w with a continuity correction of
    half a jump. In units of jumps the cumulant function is K(s) = up (e^s - 1 - s) + down (e^-s - 1
    + s), and K'(s) = excess is a quadratic in e^s.

    The formula for r* is from Barndorff-Nielsen, "Inference on full or partial parameters based on
    the standardized signed log likelihood ratio", Biometrika (1986).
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


def solve_distance(
    score: Callable[[Floats], Floats], guess: Floats, critical: Floats | float
) -> Floats:
    """Return the distances at which `score`, which rises with distance, equals `critical`.

    It doubles `guess` until the answer is enclosed, bisects a few times, and then interpolates.
    """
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
    """Return the points from which to measure the lower and upper bound of a figure in [0, 1].

    Noise takes one estimate in forty so far below 0 that its whole interval would be negative, and
    clipping that would claim "exactly 0". So the upper bound is never measured from more than one
    standard error below 0, and likewise at 1. This only widens an interval.
    """
    return np.stack([np.minimum(estimate, 1 + std_error), np.maximum(estimate, -std_error)])
