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
    """Checked uploads of one period and `RowLayout`. `ids[i]` belongs to `rows[i]`."""

    plan: Plan
    period: int
    ids: list[bytes]
    rows: list[bytes]


class AppendResult(NamedTuple):
    """What became of a batch, as positions in it. Any other position is newly stored."""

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
    """The latest that one server has to tell the others on a topic. Backups leave notes out."""

    topic: str
    app: str  # empty if it is about none
    at: float
    times: int = 1  # adds up, where the rest replaces an earlier note on the topic and app
    text: str = ""


class Entry(NamedTuple):
    """The new rows of one batch, end to end."""

    position: bytes  # in its queue
    digest: bytes
    period: int
    uploads: int
    rows: bytes


class QueueHead(NamedTuple):
    """The oldest entries of a shard's queue."""

    revision: bytes
    entries: list[Entry]


class CellValues(NamedTuple):
    """Cells, None where there is none. Those of one plan are of one moment.

    The revision is no newer than any, so a commit at it never overwrites what was not read.
    """

    revision: bytes
    values: list[bytes | None]


class Cells(NamedTuple):
    """Some cells of one plan, by key. In a commit, an empty value deletes its cell."""

    digest: bytes
    values: dict[bytes, bytes]


class Parcels(NamedTuple):
    """Some parcels of one plan, by key. In a commit, an empty value deletes its parcel.

    A restore moves them all to the first shard, so a key must be unique across shards.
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


CellKeysByPlan = Sequence[
    tuple[bytes, Sequence[bytes]]
]  # plans' digests, each with keys of its cells
DumpRecord = Cells | Parcels | Frozen | Entry | Ids


def end_of_prefix(prefix: bytes) -> bytes | None:
    """The first key past all that start with the prefix, if there is one."""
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
        """Every app's plans, oldest first. Cheap when none is new: a plan is parsed once."""

    async def append(self, batches: Sequence[NewUploads], max_age: int) -> list[AppendResult]:
        """Durably store each upload whose id is new in its app and period, in one round trip.

        An id is remembered at least until `max_age` seconds after `ages_from` of its period.
        """

    async def newest_period(self) -> tuple[int, int] | None:
        """Find the start and end of the latest period whose ids are remembered, in any app."""

    async def backlog(self) -> QueueBacklog: ...

    async def count_rejections(self, day: int, counts: Mapping[tuple[str, str], int]) -> None:
        """Add to the counts of that day, keyed by (app, reason)."""

    async def rejections(self) -> list[Rejections]:
        """The counts of the last 35 days."""

    async def note(self, notes: Sequence[Note], /) -> None: ...

    async def notes(self, prefix: str) -> list[Note]:
        """Those whose topic starts with the prefix, in order. One lasts 35 days from its `at`."""

    async def ping(self) -> None:
        """Raises unless the store can be read."""

    async def check_writable(self) -> None:
        """Raises unless the store would take an upload now."""

    async def warnings(self) -> list[str]:
        """Settings of the store that could lose an accepted upload, for the operator."""

    async def close(self) -> None: ...

    # For the aggregator.

    async def take(self, shard: int) -> QueueHead:
        """Look at the head of the queue. Only a commit removes it."""

    async def read_cells(self, shard: int, digest: bytes, keys: Sequence[bytes]) -> CellValues: ...

    async def read_many(self, shard: int, wanted: CellKeysByPlan) -> CellValues:
        """The cells of several plans, end to end, in one round trip."""

    async def read_parcels(
        self,
        shard: int,
        digest: bytes,
        prefix: bytes = b"",
        after: bytes = b"",
        limit: int = TAKE_ENTRIES,
        keys_only: bool = False,
    ) -> ParcelPage:
        """The first whose keys have the prefix and come after `after`, up to `TAKE_BYTES`."""

    async def commit(
        self,
        shard: int,
        revision: bytes,
        cells: Sequence[Cells],
        taken: Sequence[Entry] = (),
        aside: Sequence[Entry] = (),
        parcels: Sequence[Parcels] = (),
    ) -> bool:
        """Write cells and parcels, and remove the entries of one `take`. Say whether it was done.

        It is all or nothing, and nothing if the shard has left that revision. Those of the entries
        that are also in `aside` could not be tallied, and are kept for `requeue`.
        """

    async def requeue(self) -> None:
        """Put the entries that were set aside back in their queues."""

    async def forget(self, now: float) -> None:
        """Delete the ids, rejection counts, notes and entries set aside whose time is up."""

    # For snapshots.

    async def freeze(self, app: str, values: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        """Store each value whose key the app lacks, and return what those keys now hold."""

    async def frozen(self, app: str) -> dict[bytes, bytes]: ...

    # For the operator.

    async def drop_plans(self, app: str) -> None: ...

    async def drop_data(self, app: str, digests: Sequence[bytes]) -> None:
        """Delete all of an app and of these plans, but for the plans and the queue."""

    def dump(self) -> AsyncGenerator[DumpRecord]:
        """Every upload stored before the call, once, and with its id.

        A later upload is there with its id or not at all. Ids may repeat, and so may a cell's
        key, once for each shard. The cells and parcels of all shards are those of one moment.
        """

    async def claim(self, token: bytes, seconds: float) -> None:
        """Hold a store that has no plans, to restore into it. Call again to hold it longer.

        Until `finish_restore`, even if the hold runs out, no plan can be added.
        """

    async def clear(self) -> None:
        """Delete every id, entry, cell and parcel."""

    async def put(self, record: Entry | Ids) -> None:
        """Add ids from a snapshot, or an entry, which is set aside until `requeue`."""

    async def finish_restore(self, token: bytes, plans: Sequence[Plan]) -> None:
        """Add the plans, all at once, and end the claim."""
