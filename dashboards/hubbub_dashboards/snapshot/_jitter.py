"""Hiding how many uploads there were. Their values are hidden already, by the trust mode."""

from functools import cache
from typing import Any

import numpy as np

from hubbub_analysis.tallies import Tally

SCALE = 5  # so that one upload more or less makes any count at most e^(1/5) times as likely


def jittered(count: int) -> int:
    """Return `count` plus a fresh draw of discrete Laplace noise, from OpenDP's exact sampler.

    The probability of adding k is proportional to exp(-|k| / SCALE).
    """
    return int(_laplace()(count))


@cache
def _laplace() -> Any:
    # Imported late, as it takes half a second and a snapshot with no new summary draws nothing.
    from opendp.domains import atom_domain
    from opendp.measurements import make_laplace
    from opendp.metrics import absolute_distance
    from opendp.mod import enable_features

    enable_features("contrib")
    return make_laplace(atom_domain(T="i64"), absolute_distance(T="i64"), float(SCALE))


def resized(tally: Tally, uploads: int, source: np.random.Generator) -> Tally:
    """Scale a tally to a total of `uploads`, a jittered count, keeping its proportions.

    Each count is multiplied by `uploads` / the true total, and rounded up or down at random so that
    it stays unbiased.

    Rounding the published shares would not hide the true number of reports. The shares of a long
    list lie on a grid whose spacing gives that number away, and so does a standard error. When they
    are estimated from the scaled tally, they give away only the jittered count.
    """
    before, total = tally.uploads, int(tally.uploads.sum())
    after = np.diff((before.cumsum() * uploads + source.integers(total)) // total, prepend=0)
    old, gain = np.maximum(before, 1)[:, None], (after - before)[:, None]
    # The later check-ins are scaled apart from the first, so that none of the first is rounded off.
    is_followed = tally.check_ins > 0
    later = (tally.check_ins - tally.sums[:, 0]) * is_followed
    counts = np.column_stack([tally.new, later, tally.sums])
    counts += (counts * gain + source.integers(old, size=counts.shape)) // old
    new, later, sums = counts[:, 0], counts[:, 1], counts[:, 2:]
    # Column 0 is the number of reports. Rounding must not lift another count above it, or the
    # tally would look forged.
    sums = np.where(tally.sums <= tally.sums[:, :1], np.minimum(sums, sums[:, :1]), sums)
    check_ins = (sums[:, 0] + later) * is_followed
    return tally._replace(uploads=after, new=new, check_ins=check_ins, sums=sums)
