"""Storing uploads: one script call for each shard."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from typing import Any, TypeVar

from hubbub.core.expiry import ages_from
from hubbub.core.periods import period_end
from hubbub_store._ids import fingerprints
from hubbub_store._protocol import AppendResult, Ids, NewUploads, QueueEntry, StoreError
from hubbub_store._redis import keys, scripts
from hubbub_store._redis.keys import ENTRY_HEAD, KEYS, IdSet, as_text, shard_of
from hubbub_store._redis.nodes import Nodes, pack

T = TypeVar("T")
# The arguments of `store` in append.lua.
_ShardUploads = tuple[bytes, int, int, bytes, bytes, bytes]


async def append(nodes: Nodes, groups: Sequence[NewUploads], max_age: int) -> list[AppendResult]:
    """Store new uploads, as `Store.append` describes. An id's fingerprint picks its shard."""
    outgoing: dict[int, list[_ShardUploads]] = defaultdict(list)
    origins: dict[int, list[tuple[AppendResult, Sequence[int]]]] = defaultdict(list)
    results = [AppendResult([], []) for _ in groups]
    for (plan, period, ids, rows), result in zip(groups, results, strict=True):
        id_set = IdSet(plan.app, period, period_end(plan.period, period))
        expires = ages_from(plan, period) + max_age
        about = (id_set.name, id_set.first_digits(nodes.shards), expires)
        head = ENTRY_HEAD.pack(plan.digest, period, 0)[:-4]  # the script adds the count
        prints = fingerprints(ids)
        for shard, positions in _by_shard(nodes, prints).items():
            text, packed = as_text(_pick(prints, positions)), b"".join(_pick(rows, positions))
            outgoing[shard].append((*about, text, head, packed))
            origins[shard].append((result, positions))
    replies = await each([_send(nodes, shard, some) for shard, some in outgoing.items()])
    if replies and all(isinstance(reply, StoreError) for reply in replies):
        raise_any(replies)
    for shard, reply in zip(outgoing, replies, strict=True):
        for at, (result, positions) in enumerate(origins[shard]):
            if isinstance(reply, StoreError):
                result.failed.extend(positions)
            else:
                result.duplicates.extend([positions[repeat] for repeat in reply[at]])
    for result in results:
        result.duplicates.sort()
        result.failed.sort()
    return results


async def put_ids(nodes: Nodes, ids: Ids) -> None:
    """Remember ids from a backup, without queueing any row."""
    id_set = IdSet(*ids[:3])
    about = (id_set.name, id_set.first_digits(nodes.shards), ids.expires)
    for shard, positions in _by_shard(nodes, ids.fingerprints).items():
        await _send(nodes, shard, [(*about, as_text(_pick(ids.fingerprints, positions)), b"", b"")])


async def put_entry(nodes: Nodes, entry: QueueEntry) -> None:
    """Set aside a queue entry from a backup, in the first shard."""
    head = ENTRY_HEAD.pack(entry.digest, entry.period, entry.uploads)
    await nodes.one(0, "XADD", KEYS[0].aside, "*", "head", head, "rows", entry.rows)


def _by_shard(nodes: Nodes, prints: Sequence[int]) -> dict[int, Sequence[int]]:
    """The positions of each shard's fingerprints."""
    if nodes.shards == 1:
        return {0: range(len(prints))} if prints else {}
    positions = defaultdict(list)
    for at, shard in enumerate(map(shard_of, prints)):
        positions[shard].append(at)
    return dict(positions)


def _pick(values: Sequence[T], positions: Sequence[int]) -> Sequence[T]:
    return values if len(positions) == len(values) else [values[at] for at in positions]


async def _send(nodes: Nodes, shard: int, groups: Sequence[_ShardUploads]) -> Any:
    """Run append.lua, and return the positions of each group's repeats.

    A script must be given every key that it uses. Which buckets those are depends on how many ids
    Redis holds, so the script asks for more levels of them when it needs to.
    """
    own = KEYS[shard]
    while True:
        levels = nodes.bucket_levels
        declared = [own.state, own.queue, own.id_counts, own.id_expiry]
        for name, first_digits, _, ids, _, _ in groups:
            declared += own.buckets_of(name, ids, range(first_digits, first_digits + levels))
        argument = pack(levels, keys.IDS_PER_BUCKET, groups)
        reply = await nodes.durably(shard, scripts.APPEND(declared, argument))
        if not isinstance(reply, int):
            return reply
        nodes.bucket_levels = max(nodes.bucket_levels, reply)


async def each(calls: Sequence[Awaitable[T]]) -> list[T | StoreError]:
    """Await all calls at once, and return each one's result or the `StoreError` that it raised."""

    async def attempt(call: Awaitable[T]) -> T | StoreError:
        try:
            return await call
        except StoreError as error:
            return error

    if len(calls) == 1:  # saves a task, and two turns of the event loop
        return [await attempt(calls[0])]
    return await asyncio.gather(*map(attempt, calls))


def raise_any(replies: Iterable[T | StoreError]) -> list[T]:
    """Raise the first error among the replies of `each`, or else return the replies."""
    results = []
    for reply in replies:
        if isinstance(reply, StoreError):
            raise reply
        results.append(reply)
    return results
