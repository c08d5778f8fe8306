"""Where things are kept. docs/stores.md describes each key."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hubbub.core.periods import HOUR
from hubbub_store._ids import DIGITS
from hubbub_store._protocol import Ids, QueueEntry

# The hash tag of each shard. Shard i falls in the middle of the i-th sixteenth of the slots, so
# nodes with equal ranges of slots get equal numbers of shards, give or take one.
TAGS = (18, 3, 65, 223, 19, 2, 64, 222, 265, 23, 218, 49, 264, 22, 219, 48)
IDS_PER_BUCKET = 400  # on average at most; Redis keeps a set compact up to 512 integers
ENTRY_HEAD = struct.Struct(">16sqI")  # digest, period, uploads
_SHARD_PRIME = 1009  # makes a fingerprint's shard independent of the digits that pick its bucket


class ShardKeys:
    """One shard's keys. Those that belong to the whole store are in shard 0."""

    def __init__(self, shard: int) -> None:
        self._prefix = prefix = b"hubbub:{%d}:" % TAGS[shard]
        self.state = prefix + b"state"
        self.queue = prefix + b"queue"
        self.aside = prefix + b"aside"
        self.id_counts = prefix + b"id-counts"
        self.id_expiry = prefix + b"id-expiry"
        self.buckets = prefix + b"ids:"
        self.tallied = prefix + b"tallied"
        self.parcelled = prefix + b"parcelled"
        self.meta = prefix + b"meta"
        self.plans = prefix + b"plans"
        self.locks = prefix + b"locks"
        self.rejections = prefix + b"rejections"
        self.notes = prefix + b"notes"
        self.note_times = prefix + b"note-times"
        self.snapshotted = prefix + b"snapshotted"

    def buckets_of(self, name: bytes, ids: bytes, digits: range) -> list[bytes]:
        """Return each id's bucket for each number of digits. `ids` is what `as_text` made."""
        prefix, ends = self.buckets + name + b":", range(DIGITS, len(ids) + 1, DIGITS)
        return [prefix + ids[end - some : end] for end in ends for some in digits]

    def cells(self, digest: bytes) -> bytes:
        """Return the key of the hash that holds a plan's cells."""
        return self._prefix + b"cells:" + digest.hex().encode()

    def parcels(self, digest: bytes) -> tuple[bytes, bytes]:
        """Return the keys of the hash of a plan's parcels, and of the sorted set of its fields."""
        plan = digest.hex().encode()
        return self._prefix + b"parcels:" + plan, self._prefix + b"parcel-keys:" + plan

    def frozen(self, app: str) -> bytes:
        """Return the key of the hash that holds an app's frozen cells."""
        return self._prefix + b"frozen:" + app.encode()


def key_suffix(key: bytes) -> str:
    """Return the app, or the digest in hexadecimal, that a key ends with."""
    return key.rpartition(b":")[2].decode()


KEYS = [ShardKeys(shard) for shard in range(len(TAGS))]
HOME = KEYS[0]


def shard_of(fingerprint: int) -> int:
    """Return the shard of a cluster that remembers this fingerprint."""
    return fingerprint % _SHARD_PRIME % len(TAGS)


class IdSet(NamedTuple):
    """The ids of one app and period, in one shard.

    They lie in small sets of integers, which cost 8 bytes a member, picked by a fingerprint's last
    digits. When those buckets are full, new ids go to ten times as many, picked by one digit more.
    Each number of digits is a level.
    """

    app: str
    period: int
    end: int

    @classmethod
    def named(cls, name: bytes) -> "IdSet":
        """Parse the `name` of a set, as Redis stores it."""
        app, period, end = name.decode().rsplit(":", 2)
        return cls(app, int(period), int(end))

    @property
    def name(self) -> bytes:
        """Return the name under which Redis counts and expires this set."""
        return f"{self.app}:{self.period}:{self.end}".encode()

    def first_digits(self, shards: int) -> int:
        """Return how many digits pick a bucket at the first level.

        An hour, or one shard of a cluster, has fewer ids, so each gets a tenth of the buckets.
        """
        return 4 - (self.end - self.period <= HOUR) - (shards > 1)

    def buckets(self, shard: int, shards: int, count: int, at_once: int) -> Iterator[list[bytes]]:
        """Yield the keys of all buckets that `count` ids can be in, `at_once` keys at a time."""
        prefix, digits = KEYS[shard].buckets + self.name + b":", self.first_digits(shards)
        while count > 0:
            for start in range(0, 10**digits, at_once):
                numbers = range(start, min(start + at_once, 10**digits))
                yield [b"%s%0*d" % (prefix, digits, number) for number in numbers]
            count -= IDS_PER_BUCKET * 10**digits
            digits += 1

    def ids(self, expires: int, text: bytes) -> Ids:
        """Parse fingerprints of this set from the form that `as_text` gives them."""
        found = [int(text[at : at + DIGITS]) for at in range(0, len(text), DIGITS)]
        return Ids(*self, expires, found)


def as_text(fingerprints: Sequence[int]) -> bytes:
    """Join fingerprints in decimal, as Lua's numbers can't hold them exactly."""
    return b"%d" * len(fingerprints) % tuple(fingerprints)


def read_entry(position: bytes, head: bytes, rows: bytes) -> QueueEntry:
    """Parse an entry of a queue's stream.

    One that Hubbub did not write gets a digest of zeros, so the aggregator sets it aside.
    """
    if len(head) != ENTRY_HEAD.size:
        head = bytes(ENTRY_HEAD.size)
    digest, period, uploads = ENTRY_HEAD.unpack(head)
    return QueueEntry(position, digest, period, uploads, rows)
