"""A consistent copy of a shard that is in use.

The cells are copied while commits wait, which fixes them at one cursor. Then tallying goes on, but
the queue is kept from that cursor, and new entries carry their ids. The ids are copied next and
the queue last. So every id that is copied has its row, and every row its id.
"""

import secrets
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from hubbub_store._protocol import LEASE, Cells, Entry, Ids, StoreError
from hubbub_store._redis import scripts
from hubbub_store._redis.keys import KEYS, IdSet, read_entry
from hubbub_store._redis.nodes import Nodes
from hubbub_store._redis.scripts import Command

_BUCKETS_AT_ONCE = 100
_CELLS_AT_ONCE = 256
_ENTRIES_AT_ONCE = 32


def hold(shard: int, token: bytes, step: str) -> Command:
    return scripts.HOLD((KEYS[shard].state, KEYS[shard].queue), token, step, LEASE)


async def id_sets(nodes: Nodes, shard: int) -> list[tuple[IdSet, int, int]]:
    """Each set, with when it expires and how many ids it has."""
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
) -> AsyncGenerator[tuple[Entry, dict[bytes, bytes]]]:
    """The entries that a stream has now, each with its fields."""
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


def as_dict(flat: list[Any]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


class ShardCopy:
    def __init__(self, nodes: Nodes, shard: int) -> None:
        self._nodes, self._shard, self._keys = nodes, shard, KEYS[shard]
        self._token = secrets.token_bytes(16)

    async def records(self) -> AsyncGenerator[Cells | Entry | Ids]:
        cursor = await self._nodes.one(self._shard, *hold(self._shard, self._token, "begin"))
        if cursor is None:
            raise StoreError(
                f"{self._nodes.name}: another backup is running. If it was killed, try again in "
                f"{LEASE} seconds."
            )
        self._node = self._nodes.last_owner(self._shard)
        try:
            async for frozen in self._tallies():
                await self._renew("frozen")
                yield frozen
            await self._renew("kept")
            async for kept in self._ids_and_queue(cursor):
                await self._renew("kept")
                yield kept
            await self._renew("kept")
        finally:
            with suppress(StoreError):  # then the hold runs out by itself
                await self._nodes.one(self._shard, *hold(self._shard, self._token, "end"))

    async def _renew(self, stage: str) -> None:
        """Also proves that all that was read since the last renewal was read under the hold."""
        held = await self._nodes.one(self._shard, *hold(self._shard, self._token, stage))
        if held is None or self._nodes.last_owner(self._shard) != self._node:
            raise StoreError(
                f"{self._nodes.name}: the backup stalled for over {LEASE} seconds, or Redis "
                "failed over. Run it again."
            )

    async def _tallies(self) -> AsyncGenerator[Cells | Entry]:
        nodes, shard = self._nodes, self._shard
        for key in await nodes.one(shard, "SMEMBERS", self._keys.tallied):
            digest, scan = bytes.fromhex(key.rpartition(b":")[2].decode()), None
            while scan != b"0":  # a hash that does not change is scanned without repeats
                scan, flat = await nodes.one(
                    shard, "HSCAN", key, scan or 0, "COUNT", _CELLS_AT_ONCE
                )
                yield Cells(digest, as_dict(flat))
        async for entry, _ in stream(nodes, shard, self._keys.aside):
            yield entry

    async def _ids_and_queue(self, cursor: bytes) -> AsyncGenerator[Entry | Ids]:
        nodes, shard = self._nodes, self._shard
        for id_set, expires, count in await id_sets(nodes, shard):
            # As many buckets as hold about the same number of ids, however full they are.
            sparse = count < 10 ** id_set.first_digits(nodes.shards) * 10
            at_once = _BUCKETS_AT_ONCE * (10 if sparse else 1)
            for buckets in id_set.buckets(shard, nodes.shards, count, at_once):
                yield id_set.ids(expires, await nodes.one(shard, *scripts.MEMBERS(buckets)))
        async for entry, fields in stream(nodes, shard, self._keys.queue, cursor):
            yield entry
            if b"ids" in fields:
                yield IdSet.named(fields[b"set"]).ids(int(fields[b"expires"]), fields[b"ids"])
