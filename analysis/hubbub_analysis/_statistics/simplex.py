"""The shares to show for a choice: not negative, with a sum of 1, and nearer the truth.

Among many items, noise lifts some rare ones far above their true share. So a long-tailed prior is
fitted to the estimates themselves, and each share becomes its mean under that prior. The long
tail leaves large shares almost untouched. docs/accuracy.md compares this with simpler methods.
Intervals never use these shares.
"""

import numpy as np

from hubbub_analysis.kinds.base import Floats

# Lomax priors, under which a share exceeds x with chance (1 + x / scale) ** -tail. The scale is
# in units of the average share.
_TAILS, _SCALES = np.array(
    [(tail, scale) for tail in (0.25, 0.6, 1.2) for scale in (0.001, 0.03, 0.15, 0.5)]
    + [(0.3, 1e-9), (0.6, 1e-6), (2, 1), (6, 5)]
).T
_REACH = 6  # standard errors; further from its estimate, a share has no weight
_CELLS = np.linspace(0, 1, 41) ** 2  # finest at the low end, where a prior is steepest
_STEPS, _STRIDE = 20, 3  # for Newton's method: how many at most, and how long
_HEDGE = 0.25  # the weight of an estimate that needs no prior, for shares that fit none
_LEADERS, _FOLLOWERS = 32, 96  # the prior is fitted to the largest items and a spread of the rest


def shown_shares(unbiased: Floats, std_error: Floats, cover: Floats) -> Floats:
    """Shares with sum(cover * share) = 1.

    `cover` is the fraction of the uploads whose plan lists each item, so it is 1 unless plans
    with different items are merged.
    """
    nearest = np.clip(unbiased, 0, 1)[:, None]
    error = np.maximum(std_error, 1e-9)[:, None]
    low, high = np.clip([nearest - _REACH * error, nearest + _REACH * error], 0, 1)
    edges = low + (high - low) * _CELLS
    shares = np.sqrt(edges[:, 1:] * edges[:, :-1])
    surprise = ((shares - unbiased[:, None]) / error) ** 2 / 2
    likelihood = np.exp(surprise.min(axis=1, keepdims=True) - surprise)

    scales = _SCALES / len(unbiased)
    fitted, stands_for = _representatives(unbiased)
    priors = _prior(edges[fitted], _TAILS[:, None, None], scales[:, None, None])
    best = int(np.argmax(np.log((priors * likelihood[fitted]).sum(axis=2)) @ stands_for))

    posterior = _prior(edges, _TAILS[best], scales[best]) * likelihood
    means = project(_means_with_sum_1(shares, posterior, cover), cover)
    return (1 - _HEDGE) * means + _HEDGE * project(unbiased, cover)


def _means_with_sum_1(shares: Floats, posterior: Floats, cover: Floats) -> Floats:
    """Knowing the sum tilts each posterior by exp(tilt * share); Newton's method finds it."""
    logs, tilt = np.log(posterior + 1e-300), 0.0
    longest = _STRIDE / (shares[:, -1] - shares[:, 0]).max()
    for _ in range(_STEPS):
        tilted = logs + tilt * shares
        weights = np.exp(tilted - tilted.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        means: Floats = (weights * shares).sum(axis=1)
        variance = cover @ (weights * (shares - means[:, None]) ** 2).sum(axis=1) + 1e-300
        missing = 1 - cover @ means
        if missing**2 < 1e-4 * variance:
            break
        tilt += np.clip(missing, -longest * variance, longest * variance) / variance
    return means


def _representatives(unbiased: Floats) -> tuple[np.typing.NDArray[np.intp], Floats]:
    """Some of the items, and how many each stands for."""
    order = np.argsort(-unbiased)
    leaders, rest = order[:_LEADERS], order[_LEADERS:]
    count = min(len(rest), _FOLLOWERS)
    each = len(rest) / max(count, 1)
    followers = rest[((np.arange(count) + 0.5) * each).astype(np.intp)]
    return np.append(leaders, followers), np.repeat([1, each], [len(leaders), count])


def _prior(edges: Floats, tail: Floats, scale: Floats) -> Floats:
    """The chance of each cell, for a prior that is cut off at 1."""
    beyond = (1 + edges / scale) ** -tail
    cells: Floats = np.maximum(-np.diff(beyond), 1e-100) / (1 - (1 + 1 / scale) ** -tail)
    return cells


def project(shares: Floats, cover: Floats) -> Floats:
    """The nearest shares that are not negative and have sum(cover * share) = 1.

    That takes one amount off every share, stopping at 0. The amount is the largest that any
    leading run of the sorted shares would need.
    """
    order = np.argsort(-shares)
    needed = (np.cumsum((cover * shares)[order]) - 1) / np.cumsum(cover[order])
    projected: Floats = np.clip(shares - needed.max(), 0, 1)
    return projected
