"""What the collector, the aggregator, the dashboard and the operator need of a store.

A store is one or more shards. Each has a queue of entries that wait to be tallied, the cells that
hold its share of the tallies, the parcels in which secure uploads wait for a reveal, and a revision
that changes with them. Rows, cells and parcels are opaque.
"""

from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import NamedTuple, Protocol

from hubbub import Plan
from hubbub.core.periods import DAY

HISTORY = 35 * DAY  # how long rejection counts, notes, and entries set aside are kept
TAKE_BYTES = 1 << 21  # `take` stops once it has this many bytes of rows,
TAKE_ENTRIES = 4096  # or this many entries
NEVER_EXPIRES = 2.0**40  # as the `at` of a note, keeps that note for good
LEASE = 30  # seconds for which a backup or a restore that has died still holds a store


class StoreError(Exception):
    """The store is unreachable, full or unusable. The message names the fix and no password."""

    def __init__(self, message: str, cause: str = "the store does not take writes") -> None:
        super().__init__(message)
        self.cause = cause  # in a few words that name no address, and so may be shown to anyone


class Unavailable(StoreError):
    """A failure that may pass by itself: the store is down, starting or held by another."""


class NewUploads(NamedTuple):
    """Checked uploads to store, of one period and `RowLayout`. `ids[i]` belongs to `rows[i]`."""

    plan: Plan
    period: int
    ids: list[bytes]
    rows: list[bytes]


class AppendResult(NamedTuple):
    """The positions in a `NewUploads` that were not stored. Every other upload was."""

    duplicates: list[int]
    failed: list[int]  # perhaps not stored, as when one shard is down: send them again


class QueueBacklog(NamedTuple):
    """What is stored but not yet tallied."""

    uploads: int
    lag: float  # seconds since the oldest of them was stored; 0 when there is none


class Rejections(NamedTuple):
    """How many uploads were refused for one reason on one UTC day."""

    day: int
    app: str  # empty where the upload names no known plan
    reason: str
    uploads: int


class Note(NamedTuple):
    """A server's latest message on a topic, for the other servers. Backups leave notes out."""

    topic: str
    app: str  # empty if it is about none
    at: float
    times: int = 1  # adds up, where the rest replaces an earlier note on the topic and app
    text: str = ""


class QueueEntry(NamedTuple):
    """One item of a shard's queue: the new rows of one `NewUploads`, end to end."""

    position: bytes  # in its queue
    digest: bytes
    period: int
    uploads: int
    rows: bytes


class QueueHead(NamedTuple):
    """The oldest entries of a shard's queue."""

    revision: bytes
    entries: list[QueueEntry]


class CellValues(NamedTuple):
    """The cells that were asked for, with None for each that does not exist.

    The cells of one plan are read at one moment. `revision` is read no later than any cell, so a
    commit at that revision never overwrites a change that the reader missed.
    """

    revision: bytes
    values: list[bytes | None]


class Cells(NamedTuple):
    """Some cells of one plan, by key. In a commit, an empty value deletes its cell."""

    digest: bytes
    values: dict[bytes, bytes]


class Parcels(NamedTuple):
    """Some parcels of one plan, by key. In a commit, an empty value deletes its parcel.

    A parcel is a value that secure mode keeps until a reveal, such as uploads that await the
    partner's verdict. A restore moves all parcels to the first shard, so a key must be unique
    across shards.
    """

    digest: bytes
    values: dict[bytes, bytes]


class ParcelPage(NamedTuple):
    """Parcels as they were at one revision, in the order of their keys."""

    revision: bytes
    values: dict[bytes, bytes]


class Frozen(NamedTuple):
    """Some of the cells that an app's snapshots have published, by key."""

    app: str
    values: dict[bytes, bytes]


class Ids(NamedTuple):
    """Some of the ids remembered in one app and period, as fingerprints (see `_ids`)."""

    app: str
    period: int
    end: int  # of the period
    expires: int
    fingerprints: list[int]


# Each plan's digest, with keys of its cells.
CellKeysByPlan = Sequence[tuple[bytes, Sequence[bytes]]]
DumpRecord = Cells | Parcels | Frozen | QueueEntry | Ids


def end_of_prefix(prefix: bytes) -> bytes | None:
    """Return the lowest key above all keys that start with `prefix`, or None if there is none."""
    stem = prefix.rstrip(b"\xff")
    return stem[:-1] + bytes([stem[-1] + 1]) if stem else None


class Store(Protocol):
    """Every method raises `StoreError`, and nothing else, when the store fails."""

    shards: int
    address: str  # for `--store` from any folder, with PASSWORD in place of a password

    async def add_plan(self, plan: Plan, known: int) -> bool:
        """Append a plan if the store still holds exactly `known` plans, and say whether it did.

        The condition lets a publisher check a plan against the others without a race.
        """

    async def plans(self) -> list[Plan]:
        """Return every app's plans, oldest first. A plan is parsed once, so this is cheap."""

    async def append(self, groups: Sequence[NewUploads], max_age: int) -> list[AppendResult]:
        """Durably store each upload whose id is new in its app and period, in one round trip.

        Return a result for each of `groups`. An id is remembered at least until `max_age` seconds
        after `ages_from` of its period.
        """

    async def newest_period(self) -> tuple[int, int] | None:
        """Find the start and end of the latest period whose ids are remembered, in any app."""

    async def backlog(self) -> QueueBacklog:
        """Count the uploads that wait in the queues, and say how long the oldest has waited."""

    async def count_rejections(self, day: int, counts: Mapping[tuple[str, str], int]) -> None:
        """Add to the counts of that day, keyed by (app, reason)."""

    async def rejections(self) -> list[Rejections]:
        """Return the counts of rejected uploads for the last 35 days."""

    async def note(self, notes: Sequence[Note], /) -> None:
        """Save notes. Each replaces the note of its topic and app, and adds to its `times`."""

    async def notes(self, prefix: str) -> list[Note]:
        """Return the notes whose topic starts with `prefix`, sorted. Each lasts 35 days from its
        `at`.
        """

    async def ping(self) -> None:
        """Raise `StoreError` unless the store can be read."""

    async def check_writable(self) -> None:
        """Raise `StoreError` unless the store would take an upload now."""

    async def warnings(self) -> list[str]:
        """Describe for the operator each setting that could lose an accepted upload."""

    async def close(self) -> None:
        """Close the connections to the store."""

    # For the aggregator.

    async def take(self, shard: int) -> QueueHead:
        """Return the oldest entries of a shard's queue. They stay there until a commit."""

    async def read_cells(self, shard: int, digest: bytes, keys: Sequence[bytes]) -> CellValues:
        """Read the cells with these keys, of the plan that has `digest`."""

    async def read_many(self, shard: int, wanted: CellKeysByPlan) -> CellValues:
        """Read cells of several plans in one round trip, and return them in the order asked."""

    async def read_parcels(
        self,
        shard: int,
        digest: bytes,
        prefix: bytes = b"",
        after: bytes = b"",
        limit: int = TAKE_ENTRIES,
        keys_only: bool = False,
    ) -> ParcelPage:
        """Read a plan's parcels whose keys start with `prefix` and sort after `after`.

        Stop at `limit` parcels or `TAKE_BYTES` bytes. With `keys_only`, the values are empty.
        """

    async def commit(
        self,
        shard: int,
        revision: bytes,
        cells: Sequence[Cells],
        taken: Sequence[QueueEntry] = (),
        aside: Sequence[QueueEntry] = (),
        parcels: Sequence[Parcels] = (),
    ) -> bool:
        """Write cells and parcels, and remove the entries of one `take`, all or nothing.

        Return False, and do nothing, if the shard's revision is not `revision`. `aside` lists the
        entries of `taken` that could not be tallied, which are kept for `requeue`.
        """

    async def requeue(self) -> None:
        """Put the entries that were set aside back in their queues."""

    async def forget(self, now: float) -> None:
        """Delete the ids, rejection counts, notes and entries set aside whose time is up."""

    # For snapshots.

    async def freeze(self, app: str, values: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        """Store each value whose key the app lacks, and return what those keys now hold."""

    async def frozen(self, app: str) -> dict[bytes, bytes]:
        """Return the cells that the app's snapshots have published, by key."""

    # For the operator.

    async def drop_plans(self, app: str) -> None:
        """Delete an app's plans, after which its uploads are refused."""

    async def drop_data(self, app: str, digests: Sequence[bytes]) -> None:
        """Delete an app's ids, notes, counts and frozen cells, and the data of these plans.

        The plans themselves and the queue are left.
        """

    def dump(self) -> AsyncGenerator[DumpRecord]:
        """Yield the store's contents for a backup, while servers go on using the store.

        Each upload stored before the call appears once, with its id. A later upload appears with
        its id or not at all. Ids may repeat, and so may a cell's key, once for each shard. The
        cells and parcels of all shards are read as of one moment.
        """

    async def claim(self, token: bytes, seconds: float) -> None:
        """Hold a store that has no plans, to restore into it. Call again to hold it longer.

        Until `finish_restore`, even if the hold runs out, no plan can be added.
        """

    async def clear(self) -> None:
        """Delete every id, entry, cell and parcel."""

    async def put(self, record: QueueEntry | Ids) -> None:
        """Restore ids from a backup, or a queue entry, which is set aside until `requeue`."""

    async def finish_restore(self, token: bytes, plans: Sequence[Plan]) -> None:
        """Add the plans, all at once, and end the claim."""
