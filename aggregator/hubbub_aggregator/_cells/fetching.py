"""Fetching the cells of many plans from a store's shards, in requests of a bounded size."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from itertools import pairwise

import numpy as np

from hubbub import Plan
from hubbub_aggregator._arrays import CellIds, Indexes
from hubbub_aggregator._cells.keys import KEYS_AT_ONCE, keys_of
from hubbub_aggregator._cells.values import SparseCounts, Values, decode_all, reporting_damage
from hubbub_store import Store


async def fetch_counts(
    store: Store, shards: Sequence[int], plans: Sequence[Plan], plan_index: Indexes, ids: CellIds
) -> SparseCounts:
    """Return the counts of the cells `ids`. A count occurs once for each shard that has it."""
    parts = []
    async for first, values in fetch_values(store, shards, plans, plan_index, ids):
        with reporting_damage():
            parts.append(decode_all(values).shifted(first))
    return SparseCounts.joined(parts)


async def fetch_values(
    store: Store,
    shards: Sequence[int],
    plans: Sequence[Plan],
    plan_index: Indexes,
    ids: CellIds,
    together: Indexes | None = None,
) -> AsyncIterator[tuple[int, Values]]:
    """Yield each shard's values for a run of the cells `ids`, and the index of the run's first.

    `plan_index` gives each cell's plan. Cells with the same number in `together`, which must never
    fall, go in one request, so that no commit comes between them.
    """
    first = 0
    while first < len(ids):
        end = min(first + KEYS_AT_ONCE, len(ids))
        if together is not None:
            end = int(together.searchsorted(together[end - 1], "right"))
        keys, owners = keys_of(ids[first:end]), plan_index[first:end]
        edges = np.flatnonzero(np.diff(owners, prepend=-1, append=-1))
        wanted = [
            (plans[owner].digest, keys[low:high])
            for owner, (low, high) in zip(
                owners[edges[:-1]].tolist(), pairwise(edges.tolist()), strict=True
            )
        ]
        for read in await asyncio.gather(*(store.read_many(shard, wanted) for shard in shards)):
            yield first, read.values
        first = end
