"""Deleting, a little at a time, so that Redis keeps answering.

Nothing has a time to live, so the volatile-* eviction policies can't touch Hubbub's keys.
"""

import secrets
from collections.abc import Callable, Sequence

from hubbub_store._ids import CLOCK_MARGIN
from hubbub_store._protocol import HISTORY
from hubbub_store._redis.keys import HOME, KEYS, IdSet
from hubbub_store._redis.nodes import Nodes
from hubbub_store._redis.snapshot import hold, id_sets, stream

_BUCKETS_AT_ONCE = 1000


async def forget(nodes: Nodes, now: float) -> None:
    for shard in range(nodes.shards):
        await _drop_ids(nodes, shard, lambda _, expires: expires < now - CLOCK_MARGIN)
        oldest = max(int((now - HISTORY) * 1000), 0)
        await nodes.one(shard, "XTRIM", KEYS[shard].aside, "MINID", oldest)
        await nodes.one(shard, *hold(shard, b"", "end"))  # trims what a dead backup kept
    await _drop_rejections(nodes, lambda day, _: day < now - HISTORY)


async def drop_data(nodes: Nodes, app: str, digests: Sequence[bytes]) -> None:
    for shard in range(nodes.shards):
        await _drop_cells(nodes, shard, [KEYS[shard].cells(digest) for digest in digests])
        await _drop_ids(nodes, shard, lambda id_set, _: id_set.app == app)
        async for entry, _ in stream(nodes, shard, KEYS[shard].aside):
            if entry.digest in digests:
                await nodes.one(shard, "XDEL", KEYS[shard].aside, entry.position)
    await _drop_rejections(nodes, lambda _, owner: owner == app)


async def clear(nodes: Nodes) -> None:
    for shard, own in enumerate(KEYS[: nodes.shards]):
        await nodes.one(shard, "UNLINK", own.state, own.queue, own.aside)
        await _drop_cells(nodes, shard, await nodes.one(shard, "SMEMBERS", own.tallied))
        await _drop_ids(nodes, shard, lambda *_: True)


async def _drop_cells(nodes: Nodes, shard: int, hashes: Sequence[bytes]) -> None:
    own = KEYS[shard]
    revise = ("HSET", own.state, "revision", secrets.token_bytes(16))
    unlink = [("UNLINK", key) for key in hashes]
    unlist = [("SREM", own.tallied, key) for key in hashes]
    await nodes.force(shard, own.state, revise, *unlink, *unlist)


async def _drop_ids(nodes: Nodes, shard: int, doomed: Callable[[IdSet, int], bool]) -> None:
    own = KEYS[shard]
    for id_set, expires, count in await id_sets(nodes, shard):
        if doomed(id_set, expires):
            for buckets in id_set.buckets(shard, nodes.shards, count, _BUCKETS_AT_ONCE):
                await nodes.one(shard, "UNLINK", *buckets)
            # Last, so that if this is cut short the next call finds the rest.
            unlist = ("HDEL", own.id_counts, id_set.name), ("ZREM", own.id_expiry, id_set.name)
            await nodes.force(shard, own.id_expiry, *unlist)


async def _drop_rejections(nodes: Nodes, doomed: Callable[[int, str], bool]) -> None:
    for field in await nodes.one(0, "HKEYS", HOME.rejections):
        day, app, _ = field.decode().split(":", 2)
        if doomed(int(day), app):
            await nodes.one(0, "HDEL", HOME.rejections, field)
