"""What the uploads of each period say about the devices behind them, though none has an id."""

from typing import NamedTuple

import numpy as np

from hubbub_analysis.arrays import Floats


class PeriodUploads(NamedTuple):
    """The number of uploads in each period. A device makes at most one in a period."""

    uploads: Floats  # of each period that has any

    def most_from(self, devices: int) -> float:
        """Return the most uploads that this many devices can have made."""
        return float(np.minimum(self.uploads, devices).sum())

    def independent(self, uploads: Floats) -> Floats:
        """Return the fewest independent devices that this many of the `uploads` are worth.

        Were one device's uploads all alike, a mean over N uploads would have the variance of a mean
        over N**2 / P devices, where P counts the pairs of uploads from one device. Two periods
        share at most as many devices as the smaller one has.
        """
        falling = np.sort(self.uploads)[::-1]
        pairs = float(np.sum(falling * (2 * np.arange(len(falling)) + 1)))
        return np.maximum(np.maximum(uploads**2 / max(pairs, 1), uploads / max(len(falling), 1)), 1)
