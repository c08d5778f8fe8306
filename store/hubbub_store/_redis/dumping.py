"""A consistent copy of a Redis that is in use.

Commits wait on every shard before any is copied, which fixes the cells and parcels of all at one
moment, and each at one cursor. Once a shard's are copied its tallying goes on, but the queue is
kept from that cursor, and new entries carry their ids. The ids are copied next and the queue last.
So every id that is copied has its row, and every row its id.
"""

import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import suppress

from hubbub_store._protocol import (
    LEASE,
    TAKE_ENTRIES,
    Cells,
    DumpRecord,
    Frozen,
    Ids,
    Parcels,
    QueueEntry,
    StoreError,
)
from hubbub_store._redis import scripts
from hubbub_store._redis.keys import HOME, KEYS, IdSet, key_suffix, read_entry
from hubbub_store._redis.nodes import Nodes, as_dict
from hubbub_store._redis.parcels import read_parcels
from hubbub_store._redis.scripts import Command

_BUCKETS_AT_ONCE = 100
_CELLS_AT_ONCE = 256
_ENTRIES_AT_ONCE = 32


def hold(shard: int, token: bytes, step: str) -> Command:
    """Make the command that begins, renews or ends a backup's hold on a shard (see hold.lua)."""
    return scripts.HOLD((KEYS[shard].state, KEYS[shard].queue), token, step, LEASE)


async def id_sets(nodes: Nodes, shard: int) -> list[tuple[IdSet, int, int]]:
    """List a shard's sets of ids, each with its expiry time and its number of ids."""
    own = KEYS[shard]
    expiry, counts = await nodes.run(
        shard, ("ZRANGE", own.id_expiry, 0, -1, "WITHSCORES"), ("HGETALL", own.id_counts)
    )
    count_of = as_dict(counts)
    return [
        (IdSet.named(name), int(float(expires)), int(count_of.get(name, 0)))
        for name, expires in as_dict(expiry).items()
    ]


async def stream(
    nodes: Nodes, shard: int, key: bytes, after: bytes = b"0-0"
) -> AsyncGenerator[tuple[QueueEntry, dict[bytes, bytes]]]:
    """Yield the entries that the stream at `key` holds now, each with its raw fields."""
    newest = await nodes.one(shard, "XREVRANGE", key, "+", "-", "COUNT", 1)
    while newest and (
        found := await nodes.one(
            shard, "XRANGE", key, b"(" + after, newest[0][0], "COUNT", _ENTRIES_AT_ONCE
        )
    ):
        for position, flat in found:
            fields = as_dict(flat)
            yield read_entry(position, fields.get(b"head", b""), fields.get(b"rows", b"")), fields
        after = found[-1][0]


async def _scan(nodes: Nodes, shard: int, key: bytes) -> AsyncGenerator[dict[bytes, bytes]]:
    """A hash that does not change is scanned without repeats."""
    cursor = None
    while cursor != b"0":
        cursor, flat = await nodes.one(shard, "HSCAN", key, cursor or 0, "COUNT", _CELLS_AT_ONCE)
        yield as_dict(flat)


async def copy(nodes: Nodes) -> AsyncGenerator[DumpRecord]:
    """Yield the contents of every shard, as `Store.dump` describes."""
    shards = [_ShardCopy(nodes, shard) for shard in range(nodes.shards)]
    try:
        for shard in shards:
            await shard.begin()
        for stage in (_ShardCopy.tallies, _ShardCopy.ids_and_queue):
            for shard in shards:
                async for record in stage(shard):
                    for each in shards:
                        if each is shard or time.monotonic() - each.renewed_at > LEASE / 10:
                            await each.renew()
                    yield record
                shard.stage = "kept"
                await shard.renew()
    finally:
        for shard in shards:
            with suppress(StoreError):  # then the hold runs out by itself
                await shard.end()
    for key in await nodes.one(0, "SMEMBERS", HOME.snapshotted):
        async for values in _scan(nodes, 0, key):
            yield Frozen(key_suffix(key), values)


class _ShardCopy:
    def __init__(self, nodes: Nodes, shard: int) -> None:
        self._nodes, self._shard, self._keys = nodes, shard, KEYS[shard]
        self._token = secrets.token_bytes(16)
        self._cursor: bytes | None = None
        self.stage = "frozen"
        self.renewed_at = time.monotonic()

    async def _hold(self, step: str) -> bytes | None:
        cursor: bytes | None = await self._nodes.one(
            self._shard, *hold(self._shard, self._token, step)
        )
        return cursor

    async def begin(self) -> None:
        self._cursor = await self._hold("begin")
        if self._cursor is None:
            raise StoreError(
                f"{self._nodes.name}: another backup is running. If it was killed, try again in "
                f"{LEASE} seconds."
            )
        self._node = self._nodes.last_owner(self._shard)

    async def renew(self) -> None:
        """Extend the hold. Raise if it has lapsed, since what was just read may then be
        inconsistent.
        """
        self.renewed_at = time.monotonic()
        if (
            await self._hold(self.stage) is None
            or self._nodes.last_owner(self._shard) != self._node
        ):
            raise StoreError(
                f"{self._nodes.name}: the backup stalled for over {LEASE} seconds, or Redis "
                "failed over. Run it again."
            )

    async def end(self) -> None:
        if self._cursor is not None:
            await self._hold("end")

    async def tallies(self) -> AsyncGenerator[Cells | Parcels | QueueEntry]:
        nodes, shard = self._nodes, self._shard
        for key in await nodes.one(shard, "SMEMBERS", self._keys.tallied):
            async for values in _scan(nodes, shard, key):
                yield Cells(bytes.fromhex(key_suffix(key)), values)
        for key in await nodes.one(shard, "SMEMBERS", self._keys.parcelled):
            digest, after = bytes.fromhex(key_suffix(key)), b""
            while values := (
                await read_parcels(nodes, shard, digest, b"", after, TAKE_ENTRIES, False)
            ).values:
                yield Parcels(digest, values)
                after = max(values)
        async for entry, _ in stream(nodes, shard, self._keys.aside):
            yield entry

    async def ids_and_queue(self) -> AsyncGenerator[QueueEntry | Ids]:
        nodes, shard = self._nodes, self._shard
        for id_set, expires, count in await id_sets(nodes, shard):
            # As many buckets as hold about the same number of ids, however full they are.
            sparse = count < 10 ** id_set.first_digits(nodes.shards) * 10
            at_once = _BUCKETS_AT_ONCE * (10 if sparse else 1)
            for buckets in id_set.buckets(shard, nodes.shards, count, at_once):
                yield id_set.ids(expires, await nodes.one(shard, *scripts.MEMBERS(buckets)))
        async for entry, fields in stream(nodes, shard, self._keys.queue, self._cursor or b""):
            yield entry
            if b"ids" in fields:
                yield IdSet.named(fields[b"set"]).ids(int(fields[b"expires"]), fields[b"ids"])
