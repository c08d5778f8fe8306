"""Reading and changing one plan's parcels, while other aggregators do the same."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from msgspec import msgpack

from hubbub import Plan
from hubbub.core.periods import period_start
from hubbub_aggregator._cells import Additions
from hubbub_aggregator.secure._outcomes import Revealed
from hubbub_aggregator.secure._parcels import (
    BATCH_STATE,
    PART,
    BatchState,
    PartKey,
    batch_of,
    batch_prefix,
    period_prefix,
)
from hubbub_analysis.batches import BatchKey
from hubbub_store import Parcels, Store

_LONGEST_PAUSE = 0.25


@dataclass
class Transaction:
    """The changes to commit together on one shard. An empty value deletes its parcel."""

    parcels: dict[bytes, bytes] = field(default_factory=dict)
    cells: Additions = field(default_factory=Additions)
    outcome: Revealed = field(default_factory=Revealed)


@dataclass
class PlanParcels:
    """One plan's parcels in a store."""

    store: Store
    plan: Plan
    outcome: Revealed = field(default_factory=Revealed)  # of the changes made through it

    async def page(self, shard: int, prefix: bytes, after: bytes = b"") -> dict[bytes, bytes]:
        """Return the first parcels whose keys start with `prefix` and sort after `after`."""
        return (await self.store.read_parcels(shard, self.plan.digest, prefix, after)).values

    async def items(
        self, shard: int, prefix: bytes, after: bytes = b"", keys_only: bool = False
    ) -> AsyncIterator[tuple[bytes, bytes]]:
        """Yield the key and value of every parcel that `page` would find, reading page by page."""
        digest, read = self.plan.digest, self.store.read_parcels
        while found := (await read(shard, digest, prefix, after, keys_only=keys_only)).values:
            for after, value in found.items():
                yield after, value

    async def get(self, shard: int, key: bytes) -> bytes | None:
        """Return one parcel's value, or None if there is no such parcel."""
        return (await self.page(shard, key)).get(key)

    async def parts(self, prefix: bytes = PART) -> dict[PartKey, int]:
        """Return the key of each part that starts with `prefix`, and the shard that holds it."""
        return {
            PartKey.read(key): shard
            for shard in range(self.store.shards)
            async for key, _ in self.items(shard, prefix, keys_only=True)
        }

    async def batch_state(self, batch: BatchKey) -> BatchState:
        """Return a batch's state, which is blank if nothing was committed for it yet."""
        value = await self.get(0, batch_prefix(BATCH_STATE, batch))
        return msgpack.decode(value, type=BatchState) if value else BatchState()

    async def batch_states(self, batches: Mapping[BatchKey, object]) -> dict[BatchKey, BatchState]:
        """Return the states of these batches, and of all other batches in the same periods."""
        stored = {
            batch_of(key): msgpack.decode(value, type=BatchState)
            for prefix in {period_prefix(BATCH_STATE, batch) for batch in batches}
            async for key, value in self.items(0, prefix)
        }
        return {batch: BatchState() for batch in batches} | stored

    async def transact(
        self, shard: int, prepare: Callable[[], Awaitable[Transaction | None]]
    ) -> bool:
        """Call `prepare`, commit the transaction that it returns, and say whether that was done.

        `prepare` reads the shard, and is called again if the shard changes before the commit.
        Nothing is committed if it returns None, or if the plan has been deleted.
        """
        digest, pause = self.plan.digest, 0.005
        while True:
            revision, _ = await self.store.read_parcels(shard, digest, limit=1, keys_only=True)
            change = await prepare() if self.plan in await self.store.plans() else None
            if change is None or not change.parcels:
                return False
            parcels = [Parcels(digest, change.parcels)]
            if await change.cells.commit(self.store, shard, revision, parcels=parcels):
                self.outcome.add(change.outcome)
                await self._count_reasons(change.outcome.dropped)
                return True
            await asyncio.sleep(random.uniform(0, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def delete(self, shard: int, keys: list[bytes]) -> None:
        """Delete the parcels with these keys from one shard."""

        async def prepare() -> Transaction:
            return Transaction(dict.fromkeys(keys, b""))

        await self.transact(shard, prepare)

    async def _count_reasons(self, dropped: Counter[str]) -> None:
        if dropped:
            counts = {(self.plan.app, reason): count for reason, count in dropped.items()}
            await self.store.count_rejections(period_start("day", time.time()), counts)
