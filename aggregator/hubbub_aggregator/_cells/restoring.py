"""Working with cells as a backup holds them: keys and stored values."""

import asyncio

from hubbub_aggregator._cells.censuses import UPLOADS_INDEX
from hubbub_aggregator._cells.keys import index_ids, keys_of
from hubbub_aggregator._cells.values import decode, encode, reporting_damage
from hubbub_store import Cells, Store

_UPLOADS_INDEX_KEY = keys_of(index_ids(UPLOADS_INDEX))[0]


def uploads_in(cells: Cells) -> int:
    """Count the plan's uploads if these cells include the index of every upload, else return 0."""
    with reporting_damage():
        return int(decode(cells.values.get(_UPLOADS_INDEX_KEY)).sum())


async def restore_cells(store: Store, cells: Cells) -> None:
    """Add a backup's cells to a store. Cells are sums, so those of many shards can go into one."""
    shard = cells.digest[0] % store.shards
    while True:
        revision, stored = await store.read_cells(shard, cells.digest, list(cells.values))
        with reporting_damage():
            sums = {
                key: encode(decode(value, before))
                for (key, value), before in zip(cells.values.items(), stored, strict=True)
            }
        if await store.commit(shard, revision, [Cells(cells.digest, sums)]):
            return
        await asyncio.sleep(0.1)
