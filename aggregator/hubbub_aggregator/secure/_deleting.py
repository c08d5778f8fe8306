"""Deleting the secure uploads that wait in some periods."""

from collections.abc import Callable
from functools import partial

from msgspec import msgpack

from hubbub import Plan
from hubbub.core.periods import period_start
from hubbub_aggregator.secure._parcels import (
    PART,
    RECEIVED,
    RECORD,
    Received,
    ReceivedKey,
    batch_of,
    received,
)
from hubbub_aggregator.secure._shelf import Change, Shelf
from hubbub_store import Store

Doomed = Callable[[str, int], bool]


async def drop_waiting(store: Store, plan: Plan, doomed: Doomed) -> None:
    """`doomed` is asked about a metric's own period, and that period's start.

    They go in the order in which uploads move, so that none slips past while an aggregator runs.
    """
    shelf = Shelf(store, plan)
    for kind in (RECEIVED, PART, RECORD):
        for shard in range(store.shards):
            after = kind
            while page := await shelf.page(shard, kind, after):
                await shelf.change(shard, partial(_without, shelf, shard, after, max(page), doomed))
                after = max(page)


async def _without(shelf: Shelf, shard: int, after: bytes, last: bytes, doomed: Doomed) -> Change:
    change, kind = Change(), last[:1]
    async for key, value in shelf.items(shard, kind, after):
        if kind == RECEIVED:
            start, parcel = ReceivedKey.read(key).start, msgpack.decode(value, type=Received)
            kept = [each for each in parcel.periods if not doomed(each, period_start(each, start))]
            if kept != parcel.periods:
                change.parcels |= {key: b"", **received(shelf.plan, start, kept, parcel.rows)}
        elif doomed(*batch_of(key)[:2]):
            change.parcels[key] = b""
        if key >= last:
            break
    return change
