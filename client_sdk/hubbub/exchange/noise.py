"""The noise that each server adds to its share of a batch: OpenDP's exact discrete Gaussian."""

from __future__ import annotations

from hubbub.core.secure.shared import Shared


def gaussian_noise(mechanism: Shared) -> list[int]:
    """Return a fresh draw, with the lock's sigma, for each entry of a metric's sum."""
    # Imported late, as it takes half a second and most processes never reveal.
    from opendp.domains import atom_domain, vector_domain
    from opendp.measurements import make_gaussian
    from opendp.metrics import l2_distance
    from opendp.mod import enable_features

    enable_features("contrib")
    integers = vector_domain(atom_domain(T="i64"))
    draw = make_gaussian(integers, l2_distance(T="i64"), mechanism.sigma)
    return list(draw([0] * mechanism.length))
