"""Deleting, a little at a time, so that Redis keeps answering.

Nothing has a time to live, so the volatile-* eviction policies can't touch Hubbub's keys.
"""

import secrets
from collections.abc import Callable, Sequence

from hubbub_store._ids import CLOCK_MARGIN
from hubbub_store._protocol import HISTORY
from hubbub_store._redis import notes
from hubbub_store._redis.dumping import hold, id_sets, stream
from hubbub_store._redis.keys import HOME, KEYS, IdSet, key_suffix
from hubbub_store._redis.nodes import Nodes
from hubbub_store._redis.scripts import Command

_BUCKETS_AT_ONCE = 1000


async def forget(nodes: Nodes, now: float) -> None:
    """Delete the ids, notes, rejection counts and entries set aside that have expired."""
    for shard in range(nodes.shards):
        await _drop_ids(nodes, shard, lambda _, expires: expires < now - CLOCK_MARGIN)
        oldest = max(int((now - HISTORY) * 1000), 0)
        await nodes.one(shard, "XTRIM", KEYS[shard].aside, "MINID", oldest)
        await nodes.one(shard, *hold(shard, b"", "end"))  # trims what a dead backup kept
    await notes.drop(nodes, lambda at, _: at < now - HISTORY)


async def drop_data(nodes: Nodes, app: str, digests: Sequence[bytes]) -> None:
    """Delete an app's data from every shard, as `Store.drop_data` describes."""
    for shard in range(nodes.shards):
        await _drop_tallies(nodes, shard, digests)
        await _drop_ids(nodes, shard, lambda id_set, _: id_set.app == app)
        async for entry, _ in stream(nodes, shard, KEYS[shard].aside):
            if entry.digest in digests:
                await nodes.one(shard, "XDEL", KEYS[shard].aside, entry.position)
    await _drop_frozen(nodes, HOME.frozen(app))
    await notes.drop(nodes, lambda _, owner: owner == app)


async def clear(nodes: Nodes) -> None:
    """Delete every id, queue entry, cell and parcel, before a restore."""
    for shard, own in enumerate(KEYS[: nodes.shards]):
        await nodes.one(shard, "UNLINK", own.state, own.queue, own.aside)
        hashes = await nodes.one(shard, "SUNION", own.tallied, own.parcelled)
        await _drop_tallies(nodes, shard, [bytes.fromhex(key_suffix(key)) for key in hashes])
        await _drop_ids(nodes, shard, lambda *_: True)
    for key in await nodes.one(0, "SMEMBERS", HOME.snapshotted):
        await _drop_frozen(nodes, key)


async def _drop_tallies(nodes: Nodes, shard: int, digests: Sequence[bytes]) -> None:
    own = KEYS[shard]
    commands: list[Command] = [("HSET", own.state, "revision", secrets.token_bytes(16))]
    for digest in digests:
        cells, (parcels, order) = own.cells(digest), own.parcels(digest)
        commands += [("UNLINK", key) for key in (cells, parcels, order)]
        commands += [("SREM", own.tallied, cells), ("SREM", own.parcelled, parcels)]
    await nodes.force(shard, *commands)


async def _drop_frozen(nodes: Nodes, key: bytes) -> None:
    await nodes.force(0, ("UNLINK", key), ("SREM", HOME.snapshotted, key))


async def _drop_ids(nodes: Nodes, shard: int, should_delete: Callable[[IdSet, int], bool]) -> None:
    own = KEYS[shard]
    for id_set, expires, count in await id_sets(nodes, shard):
        if should_delete(id_set, expires):
            for buckets in id_set.buckets(shard, nodes.shards, count, _BUCKETS_AT_ONCE):
                await nodes.one(shard, "UNLINK", *buckets)
            # Last, so that if this is cut short the next call finds the rest.
            unlist = ("HDEL", own.id_counts, id_set.name), ("ZREM", own.id_expiry, id_set.name)
            await nodes.force(shard, *unlist)
