"""Hiding how many uploads there were. Their values are hidden already, by the trust mode."""

from functools import cache
from typing import Any

import numpy as np

from hubbub_analysis.tallies import Tally

SCALE = 5  # so that one upload more or less makes any count at most e^(1/5) times as likely


def jittered(count: int) -> int:
    """With a fresh draw of OpenDP's exact discrete Laplace."""
    return int(_laplace()(count))


@cache
def _laplace() -> Any:
    # Imported late, as it takes half a second and a snapshot with no new cell draws nothing.
    from opendp.domains import atom_domain
    from opendp.measurements import make_laplace
    from opendp.metrics import absolute_distance
    from opendp.mod import enable_features

    enable_features("contrib")
    return make_laplace(atom_domain(T="i64"), absolute_distance(T="i64"), float(SCALE))


def resized(tally: Tally, uploads: int, source: np.random.Generator) -> Tally:
    """The same shares, as if from so many uploads. Each count is rounded up or down at random.

    Rounding a share is not enough to hide the number of reports behind it. The shares of a long
    list lie on a grid whose spacing gives that number, and a standard error gives it too. Estimated
    from this tally, they give `uploads`, which has been jittered.
    """
    before, total = tally.uploads, int(tally.uploads.sum())
    after = np.diff((before.cumsum() * uploads + source.integers(total)) // total, prepend=0)
    old, gain = np.maximum(before, 1)[:, None], (after - before)[:, None]
    sums = tally.sums + (tally.sums * gain + source.integers(old, size=tally.sums.shape)) // old
    # A count that was within its reports stays so, or the tally would look forged.
    sums = np.where(tally.sums <= tally.sums[:, :1], np.minimum(sums, sums[:, :1]), sums)
    return tally._replace(uploads=after, sums=sums)
