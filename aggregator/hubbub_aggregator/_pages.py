"""The value of a cell: one page of a vector of 64-bit counts, in the fewest whole bytes.

    1 byte     the width of a count: 1, 2, 4 or 8, plus 128 if the page is sparse
    dense      the counts, up to the last that is not 0
    sparse     the positions of the counts that are not 0, in 2 bytes each, then those counts

Numbers are little-endian, and counts are signed. A page of zeros is not stored.

Full pages are quickest taken one at a time. Most are nearly empty, and those are taken together.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub_aggregator._arrays import runs
from hubbub_analysis.arrays import Counts
from hubbub_store import StoreError

PAGE = 4096  # counts; an upload rewrites only the pages that it changes
_SPARSE = 128
_TYPES = {width: np.dtype(f"<i{width}") for width in (1, 2, 4, 8)}
_POSITION = np.dtype("<u2")
_FULL = 1024  # bytes or counts
_BOUNDS = np.array([1 << 7, 1 << 15, 1 << 31])


class Nonzero(NamedTuple):
    """The counts of some pages, but for the zeros."""

    page: Counts
    position: Counts
    counts: Counts

    def where(self, chosen: NDArray[Any] | slice) -> "Nonzero":
        return Nonzero(*(column[chosen] for column in self))

    @staticmethod
    def joined(parts: Iterable["Nonzero"]) -> "Nonzero":
        return Nonzero(*map(np.concatenate, zip(np.zeros((3, 0), np.int64), *parts, strict=True)))


@contextmanager
def reading_pages() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError):
        raise StoreError(
            "A stored tally is damaged. Restore a backup into a new store with `hubbub restore`."
        ) from None


def page_count(length: int) -> int:
    return -(-length // PAGE)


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


def gathered(*parts: Nonzero) -> Nonzero:
    """Their sum, with each page and position once and in order."""
    page, position, counts = Nonzero.joined(parts)
    places = page * PAGE + position
    order = places.argsort()
    places = places[order]
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    sums = np.add.reduceat(counts[order], firsts)
    return Nonzero(*np.divmod(places[firsts], PAGE), sums).where(sums != 0)


def encode_all(held: Nonzero, pages: int) -> list[bytes]:
    """What `encode` gives for each page. `held` is as `gathered` leaves it."""
    sizes = np.bincount(held.page, minlength=pages)
    firsts, used = sizes.cumsum() - sizes, sizes > 0
    largest, lengths = np.zeros((2, pages), np.int64)
    largest[used] = np.maximum.reduceat(np.maximum(held.counts, ~held.counts), firsts[used])
    lengths[used] = held.position[(firsts + sizes - 1)[used]] + 1
    widths = 1 << _BOUNDS.searchsorted(largest, "right")
    sparse = sizes * (widths + _POSITION.itemsize) < lengths * widths
    bodies = np.where(sparse, sizes * (widths + _POSITION.itemsize), lengths * widths)
    edges = np.append(0, (bodies + used).cumsum())
    buffer = np.zeros(edges[-1] + 8, np.uint8)
    buffer[edges[:-1][used]] = (widths + _SPARSE * sparse)[used]

    body, width, listed = edges[held.page] + 1, widths[held.page], sparse[held.page]
    rank = np.arange(len(body)) - firsts[held.page]
    _from_any_byte(buffer, _POSITION)[(body + 2 * rank)[listed]] = held.position[listed]
    at = body + np.where(listed, 2 * sizes[held.page] + width * rank, width * held.position)
    for each in np.unique(widths).tolist():
        _from_any_byte(buffer, _TYPES[each])[at[width == each]] = held.counts[width == each]
    whole = buffer.tobytes()
    return [whole[start:end] for start, end in pairwise(edges.tolist())]


def decode_all(pages: Sequence[bytes | None]) -> Nonzero:
    """In the order of the pages. Raises ValueError or LookupError if one is damaged."""
    numbers = np.array([at for at, page in enumerate(pages) if page], np.int64)
    present = list(filter(None, pages))
    lengths = np.fromiter(map(len, present), np.int64, len(present))
    buffer = np.frombuffer(b"".join([*present, bytes(8)]), np.uint8)
    starts = lengths.cumsum() - lengths
    sparse, widths = np.divmod(buffer[starts].astype(np.int64), _SPARSE)
    kinds = {width: _TYPES[width] for width in set(widths.tolist())}
    sizes, left_over = np.divmod(lengths - 1, widths + _POSITION.itemsize * sparse)

    page, rank = runs(sizes)
    body, width, listed = starts[page] + 1, widths[page], sparse[page] > 0
    position, counts = rank.copy(), np.zeros_like(rank)
    position[listed] = _from_any_byte(buffer, _POSITION)[(body + 2 * rank)[listed]]
    at = body + 2 * sizes[page] * listed + width * rank
    for each, kind in kinds.items():
        counts[width == each] = _from_any_byte(buffer, kind)[at[width == each]]
    if left_over.any() or position.max(initial=0) >= PAGE:
        raise ValueError("a page has the wrong length")
    return Nonzero(numbers[page], position, counts).where(counts != 0)


def add_to_all(pages: Sequence[bytes | None], added: Nonzero) -> list[bytes]:
    """Each page with its counts added. `added` is as `gathered` leaves it."""
    edges = added.page.searchsorted(np.arange(len(pages) + 1))
    full = np.diff(edges) + [len(page or b"") for page in pages] > _FULL
    others = [None if is_full else page for page, is_full in zip(pages, full.tolist(), strict=True)]
    rest = added.where(~full[added.page])
    sums = encode_all(gathered(decode_all(others), rest) if any(others) else rest, len(pages))
    for at in np.flatnonzero(full).tolist():
        counts, own = decode(pages[at]), added.where(slice(edges[at], edges[at + 1]))
        counts[own.position] += own.counts
        sums[at] = encode(counts)
    return sums


def _from_any_byte(buffer: NDArray[np.uint8], kind: np.dtype[Any]) -> NDArray[Any]:
    """A view whose element n is the number that starts at byte n."""
    return np.ndarray((len(buffer) - kind.itemsize + 1,), kind, buffer, strides=(1,))
