"""What the collector, the aggregator, the dashboard and the operator need of a store.

A store is one or more shards. Each has a queue of entries that wait to be tallied, the cells that
hold its share of the tallies, and a revision that changes with them. Rows and cells are opaque.
"""

from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import NamedTuple, Protocol

from hubbub import Plan
from hubbub.core.periods import DAY

STORE_FORMAT = 1
HISTORY = 35 * DAY  # how long rejection counts, and entries that were set aside, are kept
TAKE_BYTES = 1 << 21  # `take` stops once it has this many bytes of rows,
TAKE_ENTRIES = 4096  # or this many entries
LEASE = 30  # seconds for which a backup or a restore that has died still holds a store


class StoreError(Exception):
    """The store is unreachable, full or unusable. The message names the fix and no password."""


class Batch(NamedTuple):
    """Checked uploads of one plan and period. `ids[i]` belongs to `rows[i]` (see `_rows`)."""

    plan: Plan
    period: int
    ids: list[bytes]
    rows: list[bytes]


class Stored(NamedTuple):
    """What became of a batch, as positions in it. Any other position is newly stored."""

    duplicates: list[int]
    failed: list[int]  # perhaps not stored, as when one shard is down: send them again


class Backlog(NamedTuple):
    """What is stored but not yet tallied."""

    uploads: int
    lag: float  # seconds since the oldest of them was stored; 0 when there is none


class Rejections(NamedTuple):
    """How many uploads were refused for one reason on one UTC day."""

    day: int
    app: str  # empty where the upload names no known plan
    reason: str
    uploads: int


class Entry(NamedTuple):
    """The new rows of one batch, end to end."""

    position: bytes  # in its queue
    digest: bytes
    period: int
    uploads: int
    rows: bytes


class Waiting(NamedTuple):
    """The oldest entries of a shard's queue."""

    revision: bytes
    entries: list[Entry]


class Read(NamedTuple):
    """Cells as they were at one moment, None where there is none. The revision is no older."""

    revision: bytes
    values: list[bytes | None]


class Cells(NamedTuple):
    """Some cells of one plan, by key. In a commit, an empty value deletes its cell."""

    digest: bytes
    values: dict[bytes, bytes]


class Ids(NamedTuple):
    """Some of the ids remembered in one app and period, as fingerprints (see `_ids`)."""

    app: str
    period: int
    end: int  # of the period
    expires: int
    fingerprints: list[int]


class Store(Protocol):
    """Every method raises `StoreError`, and nothing else, when the store fails."""

    shards: int

    async def add_plan(self, plan: Plan, known: int) -> bool:
        """Append a plan if the store still holds exactly `known` plans, and say whether it did.

        The condition lets a publisher check a plan against the others without a race.
        """

    async def plans(self) -> list[Plan]:
        """Every app's plans, oldest first. Cheap when none is new: a plan is parsed once."""

    async def append(self, batches: Sequence[Batch], max_age: int) -> list[Stored]:
        """Durably store each upload whose id is new in its app and period, in one round trip.

        An id is remembered at least until `max_age` seconds after its period ends.
        """

    async def backlog(self) -> Backlog: ...

    async def count_rejections(self, day: int, counts: Mapping[tuple[str, str], int]) -> None:
        """Add to the counts of that day, keyed by (app, reason)."""

    async def rejections(self) -> list[Rejections]:
        """The counts of the last 35 days."""

    async def ping(self) -> None: ...

    async def warnings(self) -> list[str]:
        """Settings of the store that could lose an accepted upload, for the operator."""

    async def close(self) -> None: ...

    # For the aggregator.

    async def take(self, shard: int) -> Waiting:
        """Look at the head of the queue. Only a commit removes it."""

    async def read_cells(self, shard: int, digest: bytes, keys: Sequence[bytes]) -> Read: ...

    async def commit(
        self,
        shard: int,
        revision: bytes,
        cells: Sequence[Cells],
        taken: Sequence[Entry] = (),
        aside: Sequence[Entry] = (),
    ) -> bool:
        """Write the cells and remove the entries of one `take`, all or nothing, and say which.

        Nothing happens if the shard has left that revision. Those of the entries that are also in
        `aside` could not be tallied, and are kept for `requeue`.
        """

    async def requeue(self) -> None:
        """Put the entries that were set aside back in their queues."""

    async def forget(self, now: float) -> None:
        """Delete the ids, rejection counts and entries set aside whose time is up."""

    # For the operator.

    async def drop_plans(self, app: str) -> None: ...

    async def drop_data(self, app: str, digests: Sequence[bytes]) -> None:
        """Delete an app's ids and rejection counts, and its plans' cells and entries set aside."""

    def snapshot(self) -> AsyncGenerator[Cells | Entry | Ids]:
        """Every upload stored before the call, once, in a cell or an entry, and with its id.

        A later upload is there with its id or not at all. Ids may repeat, and so may a cell's
        key, once for each shard.
        """

    async def claim(self, token: bytes, seconds: float) -> None:
        """Hold a store that has no plans, to restore into it. Call again to hold it longer.

        Until `finish_restore`, even if the hold runs out, no plan can be added.
        """

    async def clear(self) -> None:
        """Delete every id, entry and cell."""

    async def put(self, record: Entry | Ids) -> None:
        """Add ids from a snapshot, or an entry, which is set aside until `requeue`."""

    async def finish_restore(self, token: bytes, plans: Sequence[Plan]) -> None:
        """Add the plans, all at once, and end the claim."""
