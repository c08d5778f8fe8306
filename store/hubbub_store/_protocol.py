"""What the collector, the aggregator and the dashboard need of a store."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from hubbub import Plan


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


class Store(Protocol):
    """Every method raises `StoreError`, and nothing else, when the store fails."""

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
