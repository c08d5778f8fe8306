"""Deleting the secure uploads that wait in some periods."""

from collections.abc import Callable
from functools import partial

from msgspec import msgpack

from hubbub import Plan
from hubbub.core.periods import period_start
from hubbub_aggregator.secure._parcels import (
    BATCH_STATE,
    PART,
    RECEIVED,
    ReceivedKey,
    ReceivedUploads,
    batch_of,
    received,
)
from hubbub_aggregator.secure._plan_parcels import PlanParcels, Transaction
from hubbub_store import Store

PeriodFilter = Callable[[str, int], bool]


async def drop_waiting(store: Store, plan: Plan, should_delete: PeriodFilter) -> None:
    """Delete a plan's unrevealed reports in the periods that `should_delete` picks.

    `should_delete` gets a metric's kind of period, such as "day", and that period's start. Parcels
    are deleted in the order in which uploads move, so that none is missed while an aggregator runs.
    """
    parcels = PlanParcels(store, plan)
    for kind in (RECEIVED, PART, BATCH_STATE):
        for shard in range(store.shards):
            after = kind
            while page := await parcels.page(shard, kind, after):
                await parcels.transact(
                    shard, partial(_without, parcels, shard, after, max(page), should_delete)
                )
                after = max(page)


async def _without(
    parcels: PlanParcels, shard: int, after: bytes, last: bytes, should_delete: PeriodFilter
) -> Transaction:
    change, kind = Transaction(), last[:1]
    async for key, value in parcels.items(shard, kind, after):
        if kind == RECEIVED:
            start, parcel = ReceivedKey.read(key).start, msgpack.decode(value, type=ReceivedUploads)
            kept = [
                each
                for each in parcel.periods
                if not should_delete(each, period_start(each, start))
            ]
            if kept != parcel.periods:
                change.parcels |= {key: b"", **received(parcels.plan, start, kept, parcel.rows)}
        elif should_delete(*batch_of(key)[:2]):
            change.parcels[key] = b""
        if key >= last:
            break
    return change
