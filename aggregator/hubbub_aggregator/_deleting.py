"""Deleting old periods, or a whole app, from a store that may be in use."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR, period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._loop import tally_pending
from hubbub_aggregator._pages import decode, encode
from hubbub_aggregator.totals import read_totals
from hubbub_analysis.selection import Selection
from hubbub_store import Store

COLLECTORS_NOTICE = 3.0  # seconds within which collectors see that a plan is gone


async def count_uploads(store: Store, plans: Sequence[Plan], ended_by: float | None) -> int:
    """The uploads of these plans, or of their periods that had ended by then."""
    await tally_pending(store)
    uploads = 0
    for plan in plans:
        end = None if ended_by is None else period_start(plan.period, ended_by)
        totals = await read_totals(store, Selection((plan,), end=end), None)
        uploads += sum(total.uploads for total in totals)
    return uploads


async def delete_app(store: Store, app: str) -> None:
    """Delete an app's plans, tallies, ids and waiting uploads."""
    digests = [plan.digest for plan in await store.plans() if plan.app == app]
    # The plans outlast the bulk of the data, so that if this is cut short it can be run again.
    await tally_pending(store)
    await store.drop_data(app, digests)
    await store.drop_plans(app)
    await asyncio.sleep(COLLECTORS_NOTICE)
    await tally_pending(store)  # sets aside what came meanwhile
    await store.drop_data(app, digests)


async def delete_periods(store: Store, plans: Sequence[Plan], ended_by: float) -> None:
    """Delete the tallies of the periods that had ended by then.

    Their ids stay until they expire, so an upload that is sent again does not bring one back.
    """
    await tally_pending(store)
    for plan in plans:
        end = period_start(plan.period, ended_by)
        for shard in range(store.shards):
            for month in await cells.read_months(store, shard, plan):
                if month < end:
                    await _delete_in_month(store, shard, plan, month, end)


async def _delete_in_month(store: Store, shard: int, plan: Plan, month: int, end: int) -> None:
    combinations = cells.stored_combinations(plan)
    keys = [cells.uploads_key(combination, month) for combination in combinations]
    read = await store.read_cells(shard, plan.digest, keys)
    present = defaultdict(list)
    with cells.reading_pages():
        for combination, page in zip(combinations, read.values, strict=True):
            for hour in np.flatnonzero(decode(page)).tolist():
                present[month + hour * HOUR].append(combination)
    pages = [
        (metric, number)
        for metric, name in enumerate(plan.metrics)
        for number in range(cells.page_count(cells.vector_length(plan, name)))
    ]
    at_once = max(1, cells.KEYS_AT_ONCE // len(pages))
    for period, held in present.items():
        for at in range(0, len(held) if period < end else 0, at_once):
            some = held[at : at + at_once]
            while not await _subtract(store, shard, plan, period, some, pages):  # noqa: ASYNC110
                await asyncio.sleep(random.uniform(0, 0.1))


async def _subtract(
    store: Store,
    shard: int,
    plan: Plan,
    period: int,
    combinations: Sequence[int],
    pages: Sequence[tuple[int, int]],
) -> bool:
    """Tally the opposite of what a period holds. That empties its cells and mends the rollups."""
    month, span = period_start("month", period), cells.Span(False, period)
    keys = []
    for combination in combinations:
        keys.append(cells.uploads_key(combination, month))
        keys += [cells.key(metric, combination, span, number) for metric, number in pages]
    read = await store.read_cells(shard, plan.digest, keys)
    values, additions = iter(read.values), cells.Additions()
    with cells.reading_pages():
        for combination in combinations:
            uploads = int(decode(next(values))[(period - month) // HOUR])
            additions.add_uploads(plan, period, combination, -uploads)
            for metric, number in pages:
                if page := next(values):
                    opposite = encode(-decode(page))
                    additions.add_page(plan, period, combination, metric, number, opposite)
    return await additions.commit(store, shard, read.revision)
