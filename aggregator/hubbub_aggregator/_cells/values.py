"""The value of a cell: up to PAGE_LENGTH 64-bit counts, in the fewest whole bytes.

    1 byte     the width of a count: 1, 2, 4 or 8, plus 128 if the value is sparse
    dense      the counts, up to the last that is not 0
    sparse     the positions of the counts that are not 0, in 2 bytes each, then those counts

Numbers are little-endian, and counts are signed. A cell of zeros is not stored. A longer vector is
divided into *pages* with a cell for each, so that an upload rewrites only the pages it changes.

`encode` and `decode` work on one value, which is quickest for a full one. Most values are nearly
empty, and `encode_all` and `decode_all` handle many of those with no loop in Python.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub_aggregator._arrays import Indexes, runs
from hubbub_analysis.arrays import Counts
from hubbub_store import StoreError

PAGE_LENGTH = 4096
_SPARSE = 128
_TYPES = {width: np.dtype(f"<i{width}") for width in (1, 2, 4, 8)}
_POSITION = np.dtype("<u2")
_LARGE = 1024  # stored bytes plus added counts, above which a value is quicker to handle alone
_WIDTH_LIMITS = np.array([1 << 7, 1 << 15, 1 << 31])

Values = Sequence[bytes | None]  # as a store returns them, with None for a cell that it lacks


class SparseCounts(NamedTuple):
    """The counts of several cells, with a row for each count that is not 0."""

    cell: Indexes  # into a list of cells that the caller holds
    position: Indexes  # in the cell's value
    counts: Counts

    def where(self, rows: NDArray[Any] | slice) -> "SparseCounts":
        """Keep only these rows."""
        return SparseCounts(*(column[rows] for column in self))

    def shifted(self, offset: int) -> "SparseCounts":
        """Renumber the cells, for a list that has `offset` more cells before them."""
        return self._replace(cell=self.cell + offset)

    @staticmethod
    def joined(parts: Iterable["SparseCounts"]) -> "SparseCounts":
        """Put the rows of several tables end to end."""
        empty = np.zeros((3, 0), np.int64)
        return SparseCounts(*map(np.concatenate, zip(empty, *parts, strict=True)))


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn a failure to decode a stored value into a `StoreError` that says what to do."""
    try:
        yield
    except (ValueError, LookupError):
        raise StoreError(
            "A stored tally is damaged. Restore a backup into a new store with `hubbub restore`."
        ) from None


def page_count(length: int) -> int:
    """Return how many cells a vector of this length takes."""
    return -(-length // PAGE_LENGTH)


def encode(counts: Counts) -> bytes:
    """Return the stored value for these counts. It is empty if they are all 0."""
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


def add_into(counts: Counts, value: bytes) -> None:
    """Add a stored value to `counts`. Raises ValueError or LookupError if the value is damaged, or
    longer than `counts`.
    """
    kind = _TYPES[value[0] % _SPARSE]
    if value[0] < _SPARSE:
        held = np.frombuffer(value, kind, offset=1)
        counts[: len(held)] += held
    else:
        size = (len(value) - 1) // (kind.itemsize + _POSITION.itemsize)
        positions = np.frombuffer(value, _POSITION, size, 1)
        counts[positions] += np.frombuffer(value, kind, offset=1 + positions.nbytes)


def decode(*values: bytes | None) -> Counts:
    """Return the sum of these stored values."""
    counts = np.zeros(PAGE_LENGTH, np.int64)
    for value in values:
        if value:
            add_into(counts, value)
    return counts


def combined(*parts: SparseCounts) -> SparseCounts:
    """Add up the rows that have the same cell and position, and sort the result by both."""
    cell, position, counts = SparseCounts.joined(parts)
    places = cell * PAGE_LENGTH + position
    order = places.argsort()
    places = places[order]
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    sums = np.add.reduceat(counts[order], firsts)
    return SparseCounts(*np.divmod(places[firsts], PAGE_LENGTH), sums).where(sums != 0)


def encode_all(held: SparseCounts, cell_count: int) -> list[bytes]:
    """Return what `encode` gives for each cell. `held` must come from `combined`."""
    # Choose each value's width and form, which give its place in one shared buffer.
    sizes = np.bincount(held.cell, minlength=cell_count)
    firsts, used = sizes.cumsum() - sizes, sizes > 0
    largest, lengths = np.zeros((2, cell_count), np.int64)
    largest[used] = np.maximum.reduceat(np.maximum(held.counts, ~held.counts), firsts[used])
    lengths[used] = held.position[(firsts + sizes - 1)[used]] + 1
    widths = 1 << _WIDTH_LIMITS.searchsorted(largest, "right")
    sparse = sizes * (widths + _POSITION.itemsize) < lengths * widths
    bodies = np.where(sparse, sizes * (widths + _POSITION.itemsize), lengths * widths)
    edges = np.append(0, (bodies + used).cumsum())
    buffer = np.zeros(edges[-1] + 8, np.uint8)
    buffer[edges[:-1][used]] = (widths + _SPARSE * sparse)[used]

    # Write the positions of the sparse values, and then the counts of each width.
    body, width, listed = edges[held.cell] + 1, widths[held.cell], sparse[held.cell]
    rank = np.arange(len(body)) - firsts[held.cell]
    _from_any_byte(buffer, _POSITION)[(body + 2 * rank)[listed]] = held.position[listed]
    at = body + np.where(listed, 2 * sizes[held.cell] + width * rank, width * held.position)
    for each in np.unique(widths).tolist():
        _from_any_byte(buffer, _TYPES[each])[at[width == each]] = held.counts[width == each]
    whole = buffer.tobytes()
    return [whole[start:end] for start, end in pairwise(edges.tolist())]


def decode_all(values: Values) -> SparseCounts:
    """Return the counts of these values, in order. Raises ValueError or LookupError for damage."""
    indexes = np.array([at for at, value in enumerate(values) if value], np.int64)
    present = list(filter(None, values))
    lengths = np.fromiter(map(len, present), np.int64, len(present))
    buffer = np.frombuffer(b"".join([*present, bytes(8)]), np.uint8)
    starts = lengths.cumsum() - lengths
    sparse, widths = np.divmod(buffer[starts].astype(np.int64), _SPARSE)
    kinds = {width: _TYPES[width] for width in set(widths.tolist())}
    sizes, left_over = np.divmod(lengths - 1, widths + _POSITION.itemsize * sparse)

    cell, rank = runs(sizes)
    body, width, listed = starts[cell] + 1, widths[cell], sparse[cell] > 0
    position, counts = rank.copy(), np.zeros_like(rank)
    position[listed] = _from_any_byte(buffer, _POSITION)[(body + 2 * rank)[listed]]
    at = body + 2 * sizes[cell] * listed + width * rank
    for each, kind in kinds.items():
        counts[width == each] = _from_any_byte(buffer, kind)[at[width == each]]
    if left_over.any() or position.max(initial=0) >= PAGE_LENGTH:
        raise ValueError("a stored value has the wrong length")
    return SparseCounts(indexes[cell], position, counts).where(counts != 0)


def add_to_all(values: Values, added: SparseCounts) -> list[bytes]:
    """Return each stored value with its counts added. `added` must come from `combined`."""
    edges = added.cell.searchsorted(np.arange(len(values) + 1))
    large = np.diff(edges) + [len(value or b"") for value in values] > _LARGE
    small = [None if skip else value for value, skip in zip(values, large.tolist(), strict=True)]
    rest = added.where(~large[added.cell])
    sums = encode_all(combined(decode_all(small), rest) if any(small) else rest, len(values))
    for at in np.flatnonzero(large).tolist():
        counts, own = decode(values[at]), added.where(slice(edges[at], edges[at + 1]))
        counts[own.position] += own.counts
        sums[at] = encode(counts)
    return sums


def _from_any_byte(buffer: NDArray[np.uint8], kind: np.dtype[Any]) -> NDArray[Any]:
    """Return a view whose element n is the number that starts at byte n."""
    return np.ndarray((len(buffer) - kind.itemsize + 1,), kind, buffer, strides=(1,))
