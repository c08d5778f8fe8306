"""Which revealed batches an answer is better without. It reads public counts alone.

A secure batch has the same noise whether it holds one upload or a million, and batches of different
plans can't share a draw. So thirty old releases with one device each would make the error of a
large release more than five times as great. An answer omits such batches, and says so.
"""

from functools import lru_cache

import numpy as np

from hubbub import Plan
from hubbub_analysis.arrays import Counts, Floats, Mask
from hubbub_analysis.counting import sources
from hubbub_analysis.trust_modes import trust_mode_of

_MOST_OMITTED = 0.1  # of an answer's uploads
_ASSUMED_DIFFERENCE = 0.2  # between a share among the omitted uploads and among the others
_WORTHWHILE = 0.75  # of the error with everyone in; for a smaller gain, nobody is omitted


@lru_cache(maxsize=16_384)
def batch_variance(plan: Plan, metric: str) -> float:
    """Return the variance that one batch adds to a count, in units of what one device can add.

    It is 0 for a metric in local mode. Secure metrics of one period all take the least of their
    variances, so that their answers omit the same batches and are of the same uploads.
    """
    return trust_mode_of(plan.metrics[sources(plan, metric)[0]]).batch_variance(plan)


def too_noisy(uploads: Counts, variance: Floats, min_crowd: int) -> Mask:
    """Choose which of one answer's batches to omit, given each one's uploads and variance.

    Of n uploads, omitting m leaves batches whose variances add up to v. Measured against all n, a
    share then has a squared error of v / (n - m)² from noise, and (d m / n)² from leaving out
    devices that differ by d. Batches go in the order of least uploads for their noise, as far as
    makes that sum least. No answer is taken below its crowd.
    """
    total, omitted = int(uploads.sum()), np.zeros(len(uploads), np.bool_)
    noisy = np.flatnonzero(variance)
    order = noisy[np.argsort(uploads[noisy] / variance[noisy], kind="stable")]
    order = order[uploads[order].cumsum() <= min(_MOST_OMITTED * total, total - min_crowd)]
    if total and len(order):
        gone, left = uploads[order].cumsum(), variance.sum() - variance[order].cumsum()
        errors = left / (total - gone) ** 2 + (_ASSUMED_DIFFERENCE * gone / total) ** 2
        if errors.min() < _WORTHWHILE**2 * variance.sum() / total**2:
            omitted[order[: errors.argmin() + 1]] = True
    return omitted
