"""The `Store` protocol on Redis.

An upload's id, its row and the tally that it joins are all in one shard, and a shard changes only
in whole scripts. Whatever a crash or a failover takes back, what is left agrees with itself.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Mapping, Sequence

from hubbub import Plan
from hubbub_store import _refusals
from hubbub_store._formats import FORMAT, check_format
from hubbub_store._plans import PlanCache
from hubbub_store._protocol import (
    TAKE_BYTES,
    TAKE_ENTRIES,
    AppendResult,
    CellKeysByPlan,
    Cells,
    CellValues,
    DumpRecord,
    Ids,
    NewUploads,
    Note,
    ParcelPage,
    Parcels,
    QueueBacklog,
    QueueEntry,
    QueueHead,
    Rejections,
)
from hubbub_store._redis import deleting, dumping, intake, notes, scripts, settings, url
from hubbub_store._redis.intake import each, raise_any
from hubbub_store._redis.keys import HOME, KEYS, read_entry
from hubbub_store._redis.nodes import Nodes, as_dict, pack
from hubbub_store._redis.parcels import read_parcels
from hubbub_store._redis.scripts import Command


class RedisStore:
    def __init__(self, nodes: Nodes) -> None:
        self.shards = nodes.shards
        self.address = nodes.address
        self._nodes = nodes
        self._is_marked = False
        self._plans = PlanCache(nodes.name, lambda digest: nodes.one(0, "HGET", HOME.locks, digest))

    @classmethod
    async def open(cls, address: str, wait_replicas: int) -> "RedisStore":
        nodes = Nodes(url.parse(address), wait_replicas)
        store = cls(nodes)
        try:
            await settings.check_server(nodes)
            found = await nodes.one(0, "HGET", HOME.meta, "format")
            if found is None:
                await store._mark_format()
            else:
                store._check_format(found)
        except BaseException:
            await nodes.close()
            raise
        return store

    def _check_format(self, found: bytes) -> None:
        self._is_marked = check_format(self._nodes.name, found.decode(errors="replace")) == FORMAT

    async def _mark_format(self) -> None:
        """Mark a new or older store with the newest format. Every write must call this first."""
        if not self._is_marked:
            self._check_format(await self._nodes.one(0, *scripts.FORMAT([HOME.meta], FORMAT)))

    async def _publish(self, token: bytes, known: int, plans: Sequence[Plan]) -> int:
        await self._mark_format()
        pairs = (part for plan in plans for part in (plan.digest, bytes(plan)))
        command = scripts.PUBLISH((HOME.meta, HOME.plans, HOME.locks), token, known, *pairs)
        return int(await self._nodes.one(0, *command))

    async def add_plan(self, plan: Plan, known: int) -> bool:
        added = await self._publish(b"", known, [plan])
        if added < 0:
            raise _refusals.half_restored(self._nodes.name)
        return added == 1

    async def plans(self) -> list[Plan]:
        return await self._plans.plans(await self._nodes.one(0, "LRANGE", HOME.plans, 0, -1))

    async def append(self, groups: Sequence[NewUploads], max_age: int) -> list[AppendResult]:
        await self._mark_format()
        return await intake.append(self._nodes, groups, max_age)

    async def newest_period(self) -> tuple[int, int] | None:
        shards = await each([dumping.id_sets(self._nodes, at) for at in range(self.shards)])
        periods = ((ids.period, ids.end) for found in raise_any(shards) for ids, _, _ in found)
        return max(periods, default=None)

    async def _head(self, shard: int, entries: int) -> list[bytes]:
        command = scripts.TAKE((KEYS[shard].state, KEYS[shard].queue), TAKE_BYTES, entries)
        reply: list[bytes] = await self._nodes.one(shard, *command)
        return reply

    async def backlog(self) -> QueueBacklog:
        uploads, lag = 0, 0.0
        heads = await each([self._head(shard, 1) for shard in range(self.shards)])
        for _, waiting, now, *oldest in raise_any(heads):
            if oldest:
                uploads += int(waiting)
                lag = max(lag, float(now) - int(oldest[0].split(b"-")[0]) / 1000)
        return QueueBacklog(uploads, lag)

    async def count_rejections(self, day: int, counts: Mapping[tuple[str, str], int]) -> None:
        await self._mark_format()
        await notes.count_rejections(self._nodes, day, counts)

    async def rejections(self) -> list[Rejections]:
        return await notes.rejections(self._nodes)

    async def note(self, some: Sequence[Note], /) -> None:
        await self._mark_format()
        await notes.write(self._nodes, some)

    async def notes(self, prefix: str) -> list[Note]:
        return await notes.read(self._nodes, prefix)

    async def check_writable(self) -> None:
        """One shard speaks for all that share its node."""
        nodes = self._nodes
        shards = {nodes.last_owner(at) or at: at for at in range(self.shards)}.values()
        raise_any(
            await each([nodes.durably(at, scripts.WRITABLE([KEYS[at].state])) for at in shards])
        )

    async def ping(self) -> None:
        shards = range(self.shards)
        raise_any(await each([self._nodes.one(at, "EXISTS", KEYS[at].state) for at in shards]))

    async def warnings(self) -> list[str]:
        return await settings.warnings(self._nodes)

    async def close(self) -> None:
        await self._nodes.close()

    async def take(self, shard: int) -> QueueHead:
        revision, _, _, *flat = await self._head(shard, TAKE_ENTRIES)
        return QueueHead(revision, list(map(read_entry, flat[::3], flat[1::3], flat[2::3])))

    async def read_cells(self, shard: int, digest: bytes, keys: Sequence[bytes]) -> CellValues:
        return await self.read_many(shard, [(digest, keys)])

    async def read_many(self, shard: int, wanted: CellKeysByPlan) -> CellValues:
        own = KEYS[shard]
        reads: list[Command] = [
            ("HMGET", own.cells(digest), *keys) for digest, keys in wanted if keys
        ]
        revision, *found = await self._nodes.run(shard, ("HGET", own.state, "revision"), *reads)
        return CellValues(revision or b"", [value for values in found for value in values])

    async def read_parcels(
        self,
        shard: int,
        digest: bytes,
        prefix: bytes = b"",
        after: bytes = b"",
        limit: int = TAKE_ENTRIES,
        keys_only: bool = False,
    ) -> ParcelPage:
        return await read_parcels(self._nodes, shard, digest, prefix, after, limit, keys_only)

    async def commit(
        self,
        shard: int,
        revision: bytes,
        cells: Sequence[Cells],
        taken: Sequence[QueueEntry] = (),
        aside: Sequence[QueueEntry] = (),
        parcels: Sequence[Parcels] = (),
    ) -> bool:
        await self._mark_format()
        own = KEYS[shard]
        declared = [own.state, own.queue, own.aside, own.tallied, own.parcelled]
        declared += [own.cells(some.digest) for some in cells]
        declared += [key for some in parcels for key in own.parcels(some.digest)]
        argument = pack(
            revision,
            secrets.token_bytes(16),  # not a counter, which a failover could make repeat itself
            taken[-1].position if taken else b"",
            sum(entry.uploads for entry in taken),
            [entry.position for entry in aside],
            [some.values for some in cells],
            [some.values for some in parcels],
        )
        command = scripts.COMMIT(declared, argument)
        if parcels:  # the partner is told of it, so unlike a tally it can't simply be done again
            return bool(await self._nodes.durably(shard, command))
        return bool(await self._nodes.one(shard, *command))

    async def requeue(self) -> None:
        await self._mark_format()
        for shard, own in enumerate(KEYS[: self.shards]):
            newest = await self._nodes.one(shard, "XREVRANGE", own.aside, "+", "-", "COUNT", 1)
            for position, _ in newest:
                command = scripts.REQUEUE((own.state, own.queue, own.aside), position)
                while moved := await self._nodes.one(shard, *command):
                    if moved < 0:  # a backup holds the shard
                        await asyncio.sleep(1)

    async def forget(self, now: float) -> None:
        await self._mark_format()
        await deleting.forget(self._nodes, now)

    async def freeze(self, app: str, values: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        if not values:
            return {}
        await self._mark_format()
        declared = (HOME.snapshotted, HOME.frozen(app))
        command = scripts.FREEZE(declared, pack(list(values.items())))
        return dict(zip(values, await self._nodes.durably(0, command), strict=True))

    async def frozen(self, app: str) -> dict[bytes, bytes]:
        return as_dict(await self._nodes.one(0, "HGETALL", HOME.frozen(app)))

    async def drop_plans(self, app: str) -> None:
        await self._mark_format()
        digests = [plan.digest for plan in await self.plans() if plan.app == app]
        unlist = (("LREM", HOME.plans, 0, digest) for digest in digests)
        unlock = (("HDEL", HOME.locks, digest) for digest in digests)
        await self._nodes.force(0, *unlist, *unlock)

    async def drop_data(self, app: str, digests: Sequence[bytes]) -> None:
        await self._mark_format()
        await deleting.drop_data(self._nodes, app, digests)

    def dump(self) -> AsyncGenerator[DumpRecord]:
        return dumping.copy(self._nodes)

    async def claim(self, token: bytes, seconds: float) -> None:
        await self._mark_format()
        answer = await self._nodes.one(0, *scripts.CLAIM((HOME.meta, HOME.plans), token, seconds))
        if answer != b"held":
            refusal = _refusals.in_use if answer == b"in use" else _refusals.claimed
            raise refusal(self._nodes.name)

    async def clear(self) -> None:
        await self._mark_format()
        await deleting.clear(self._nodes)

    async def put(self, record: QueueEntry | Ids) -> None:
        await self._mark_format()
        if isinstance(record, QueueEntry):
            await intake.put_entry(self._nodes, record)
        else:
            await intake.put_ids(self._nodes, record)

    async def finish_restore(self, token: bytes, plans: Sequence[Plan]) -> None:
        if await self._publish(token, 0, plans) < 0:
            raise _refusals.claimed(self._nodes.name)
