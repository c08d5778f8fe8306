"""Making the shares of a choice non-negative, with a sum of 1."""

import numpy as np

from hubbub_aggregator._kinds.base import Floats


def project(shares: Floats, cover: Floats) -> Floats:
    """The nearest shares that are not negative and have sum(cover * share) = 1.

    `cover` is the fraction of the uploads whose plan lists each item, so it is 1 unless plans
    with different items are merged. The nearest point takes one amount off every share, stopping
    at 0; the amount is the largest that any leading run of the sorted shares would need.
    """
    order = np.argsort(-shares)
    needed = (np.cumsum((cover * shares)[order]) - 1) / np.cumsum(cover[order])
    projected: Floats = np.clip(shares - needed.max(), 0, 1)
    return projected
