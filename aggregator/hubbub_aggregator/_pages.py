"""The value of a cell: one page of a vector of 64-bit counts, in the fewest whole bytes.

    1 byte     the width of a count: 1, 2, 4 or 8, plus 128 if the page is sparse
    dense      the counts, up to the last that is not 0
    sparse     the positions of the counts that are not 0, in 2 bytes each, then those counts

Numbers are little-endian, and counts are signed. A page of zeros is not stored.
"""

import numpy as np

from hubbub_analysis.kinds.base import Counts

PAGE = 4096  # counts; an upload rewrites only the pages that it changes
_SPARSE = 128
_TYPES = {width: np.dtype(f"<i{width}") for width in (1, 2, 4, 8)}
_POSITION = np.dtype("<u2")


def encode(counts: Counts) -> bytes:
    positions = counts.nonzero()[0]
    if not len(positions):
        return b""
    held = counts[positions]
    bits = max(int(held.max()), ~int(held.min())).bit_length()
    width = next(width for width in _TYPES if bits < 8 * width)
    length = int(positions[-1]) + 1
    if len(held) * (width + _POSITION.itemsize) < length * width:
        body = positions.astype(_POSITION).tobytes() + held.astype(_TYPES[width]).tobytes()
        return bytes([width + _SPARSE]) + body
    return bytes([width]) + counts[:length].astype(_TYPES[width]).tobytes()


def add_into(counts: Counts, page: bytes) -> None:
    """Raises ValueError or LookupError if the page is damaged, or longer than `counts`."""
    kind = _TYPES[page[0] % _SPARSE]
    if page[0] < _SPARSE:
        held = np.frombuffer(page, kind, offset=1)
        counts[: len(held)] += held
    else:
        size = (len(page) - 1) // (kind.itemsize + _POSITION.itemsize)
        positions = np.frombuffer(page, _POSITION, size, 1)
        counts[positions] += np.frombuffer(page, kind, offset=1 + positions.nbytes)


def decode(*pages: bytes | None) -> Counts:
    """The sum of these pages."""
    counts = np.zeros(PAGE, np.int64)
    for page in pages:
        if page:
            add_into(counts, page)
    return counts
