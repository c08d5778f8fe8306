"""The parcels, or stored values, in which secure uploads wait. A key's first byte tells its kind:

    r  received uploads, as rows               on the shard that took them
    p  a part: verified reports, added up      on the same shard
    b  the `BatchState` of one `BatchKey`      on the first shard
    k  the verification key's SHA-256          on the first shard
    s  the standby flag of a restored store    on the first shard
    d  the key that encrypts deposits          on the first shard

The key of a received parcel or a part says all that is public about it, so that what waits can be
counted from keys alone. Such a key never holds two different values. Later check-ins are in parcels
and parts of their own, so that keys tell them from uploads. They share their period's batch.
"""

import secrets
import struct
import time
from typing import NamedTuple

from msgspec import Struct, msgpack

from hubbub import Plan
from hubbub.core.periods import PERIODS
from hubbub.exchange.messages import BatchPart
from hubbub.exchange.sums import periods_of
from hubbub_analysis.batches import BatchKey
from hubbub_store import layout_of

RECEIVED, PART, BATCH_STATE, PINNED_KEY = b"r", b"p", b"b", b"k"
STANDBY, DEPOSIT_KEY = b"s", b"d"
PARCEL_UPLOADS, PARCEL_BYTES = 128, 1 << 19  # at most, unless one row is longer
_RECEIVED = struct.Struct(">c16sqHq")
_BATCH = struct.Struct(">cBqH?")
_LATER = b"c"  # ends the key of a received parcel of later check-ins
_PART = struct.Struct(">BqHqq32s")
_OPEN_PART = struct.Struct(">Bq")
_CLOSED_BIT, _LATER_BIT = 1, 2  # in the first byte of those two


class ReceivedKey(NamedTuple):
    """The key of a parcel of unverified uploads. `start` is their period's, and `at` is when
    made.
    """

    salt: bytes  # first, so that two aggregators can begin at different places
    start: int
    size: int
    at: int
    later: bool  # whether it holds later check-ins

    @property
    def uploads(self) -> int:
        """The number of its rows that count as uploads."""
        return 0 if self.later else self.size

    def __bytes__(self) -> bytes:
        return _RECEIVED.pack(RECEIVED, *self[:-1]) + _LATER * self.later

    @classmethod
    def read(cls, key: bytes) -> "ReceivedKey":
        """Parse a stored key."""
        _, salt, start, size, at = _RECEIVED.unpack_from(key)
        return cls(salt, start, size, at, key[_RECEIVED.size :] == _LATER)

    @classmethod
    def new(cls, start: int, size: int, later: bool) -> "ReceivedKey":
        """Make a unique key for this many rows, of the period that begins at `start`."""
        return cls(secrets.token_bytes(16), start, size, int(time.time()), later)


class ReceivedUploads(Struct, array_like=True):
    """The value of a parcel of unverified uploads."""

    periods: list[str]  # of the metrics to count: those due, unless an operator deleted some
    rows: bytes


class PartKey(NamedTuple):
    """The key of a part, which is the sum of up to `PART_SIZE` verified reports of one batch."""

    batch: BatchKey
    closed: bool  # only a closed part is shown to the partner, and only an open one grows
    start: int  # of its uploads' own period
    size: int
    first: int  # when the first and the last of them were verified
    last: int
    name: bytes
    later: bool  # whether it holds later check-ins

    @property
    def uploads(self) -> int:
        """The number of its reports that count as uploads."""
        return 0 if self.later else self.size

    @property
    def later_check_ins(self) -> int:
        """The number of its other reports."""
        return self.size - self.uploads

    def __bytes__(self) -> bytes:
        flags = _CLOSED_BIT * self.closed + _LATER_BIT * self.later
        return batch_prefix(PART, self.batch) + _PART.pack(flags, *self[2:-1])

    @classmethod
    def read(cls, key: bytes) -> "PartKey":
        """Parse a stored key."""
        flags, start, size, first, last, name = _PART.unpack_from(key, _BATCH.size)
        is_closed, later = bool(flags & _CLOSED_BIT), bool(flags & _LATER_BIT)
        return cls(batch_of(key), is_closed, start, size, first, last, name, later)


class PartSum(Struct, array_like=True):
    """A part's reports: their ids, and the sum of the maker's shares."""

    ids: bytes
    total: bytes

    def message(self, batch: BatchKey, start: int) -> BatchPart:
        """Make the request that asks the partner to add up the same reports."""
        return BatchPart(batch.period, start, self.ids)


class BatchRequest(Struct, array_like=True):
    """What the maker commits before it asks the partner for a batch, so that it draws noise
    once.
    """

    parts: list[bytes]
    uploads: int
    shares: dict[int, bytes]
    deposit: bytes = b""  # for the partner to keep; see `_deposits`
    later_check_ins: int = 0


class BatchState(Struct, array_like=True):
    """How far the batches of one `BatchKey` have come.

    Parts lie on many shards, and no commit spans two. So this one value lists the parts that are
    `settled`, meaning revealed or dropped. Those never count again, even before they are deleted.
    `revealed` counts uploads, and `request` is the batch that the partner has yet to answer.
    """

    settled: tuple[bytes, ...] = ()
    revealed: int = 0
    request: BatchRequest | None = None


def batch_prefix(kind: bytes, batch: BatchKey) -> bytes:
    """Return how the keys of a batch's parcels start. `kind` is `PART` or `BATCH_STATE`."""
    return _BATCH.pack(kind, PERIODS.index(batch.period), *batch[1:])


def period_prefix(kind: bytes, batch: BatchKey) -> bytes:
    """Return how the keys of this `kind` start, for all batches in the period of `batch`."""
    return batch_prefix(kind, batch)[: struct.calcsize(">cBq")]


def open_part_prefix(batch: BatchKey, start: int, later: bool) -> bytes:
    """Return how the keys start of a batch's open parts, for the uploads of the period at `start`,
    or for their `later` check-ins.
    """
    return batch_prefix(PART, batch) + _OPEN_PART.pack(_LATER_BIT * later, start)


def batch_of(key: bytes) -> BatchKey:
    """Return the batch that the key of a part or of a `BatchState` belongs to."""
    _, period, *rest = _BATCH.unpack_from(key)
    return BatchKey(PERIODS[period], *rest)


def closed(key: bytes) -> bytes:
    """Return the key that a part has once it takes no more reports. Other keys are unchanged."""
    return bytes(PartKey.read(key)._replace(closed=True)) if key.startswith(PART) else key


def parcels_of(plan: Plan, start: int, rows: bytes) -> dict[bytes, bytes]:
    """Pack rows of one period and layout into parcels, or none if they hold no secure report."""
    return received(plan, start, periods_of(plan, layout_of(plan, rows).draw.indexes), rows)


def received(plan: Plan, start: int, periods: list[str], rows: bytes) -> dict[bytes, bytes]:
    """Pack rows into new parcels, in which only the metrics of `periods` will be counted."""
    layout = layout_of(plan, rows)
    width, later = layout.width, layout.follows is not None
    if len(rows) % width:
        raise ValueError("the rows are not as long as their plan says")
    size = width * max(1, min(PARCEL_UPLOADS, PARCEL_BYTES // width))
    groups = [rows[at : at + size] for at in range(0, len(rows), size)] if periods else []
    return {
        bytes(ReceivedKey.new(start, len(group) // width, later)): msgpack.encode(
            ReceivedUploads(periods, group)
        )
        for group in groups
    }
