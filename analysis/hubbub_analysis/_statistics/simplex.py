"""The shares to show for a choice: not negative, with a sum of 1, and nearer the truth.

Among many items, noise lifts some rare ones far above their true share. So each share becomes its
mean under a long-tailed prior, whose scale is the one that makes those means add up to 1. The long
tail leaves large shares almost untouched. docs/accuracy.md compares this with simpler methods.
Intervals never use these shares.
"""

from functools import cache

import numpy as np

from hubbub_analysis.arrays import Floats

# A Lomax prior, under which a share exceeds x with chance (1 + x / scale) ** -_TAIL. Shares,
# estimates and scales are counted in standard errors, so that one table serves every query.
_TAIL = 1.25
_SCALES = np.geomspace(1e-5, 30, 40)[:, None]
_LOWEST, _HIGHEST, _STEP = -6, 18, 0.1  # the estimates in the table


def shown_shares(unbiased: Floats, std_error: Floats, cover: Floats) -> Floats:
    """Return [group, item]: the shares to display, with sum(cover * share) = 1.

    `cover` is the fraction of the uploads whose plan lists each item, so it is 1 unless plans with
    different items are merged.
    """
    shifts, error = _shifts(), np.maximum(std_error, 1e-9)
    groups, columns = len(unbiased), shifts.shape[1]
    estimate = np.maximum(unbiased, _LOWEST * error)
    at = np.minimum((estimate / error - _LOWEST) / _STEP + 0.5, columns - 1).astype(np.intp)
    cells = at + columns * np.arange(groups)[:, None]
    errors = np.bincount(cells.ravel(), (cover * error).ravel(), groups * columns)
    sums = (cover * estimate).sum(axis=1, keepdims=True) + errors.reshape(groups, -1) @ shifts.T
    scale = np.argmin(np.abs(sums - 1), axis=1, keepdims=True)
    return project(estimate + error * shifts.take(at + columns * scale), cover)


@cache
def _shifts() -> Floats:
    """[scale, estimate]: the posterior mean, less the estimate."""
    estimates = np.arange(_LOWEST, _HIGHEST, _STEP)
    edges = np.concatenate([[0], np.geomspace(1e-7, 0.18, 80), np.arange(0.2, _HIGHEST + 8, 0.1)])
    shares = (edges[1:] + edges[:-1]) / 2
    prior = -np.diff((1 + edges / _SCALES) ** -_TAIL)
    likelihood = np.exp(-((shares[:, None] - estimates) ** 2) / 2)
    shifts: Floats = (prior * shares) @ likelihood / (prior @ likelihood) - estimates
    return shifts


def project(shares: Floats, cover: Floats) -> Floats:
    """Return [group, item]: the nearest non-negative shares with sum(cover * share) = 1.

    That subtracts one amount from every share, stopping at 0. The amount is the largest that any
    leading run of the sorted shares would need. This is the projection onto the simplex of Duchi
    and others, "Efficient Projections onto the l1-Ball for Learning in High Dimensions" (2008),
    with weights.
    """
    if (cover == 1).all():
        falling, covers = np.sort(shares)[:, ::-1], np.ones((1, shares.shape[1]))
    else:
        order = np.argsort(-shares)
        falling, covers = (np.take_along_axis(each, order, axis=1) for each in (shares, cover))
    needed = (np.cumsum(covers * falling, axis=1) - 1) / np.maximum(covers.cumsum(axis=1), 1e-30)
    projected: Floats = np.clip(shares - needed.max(axis=1, keepdims=True), 0, 1)
    return projected
