"""What backups need to know of cells and parcels."""

import asyncio

from hubbub_aggregator._cells import UPLOADS_INDEX_KEY
from hubbub_aggregator._pages import decode, encode, reading_pages
from hubbub_aggregator.secure import standby_mark
from hubbub_aggregator.secure._parcels import closed
from hubbub_analysis.words import counted
from hubbub_store import Cells, Parcels, Store
from hubbub_store.backup import CellCounting, Contents


def summary(contents: Contents) -> str:
    apps = ", ".join(sorted({plan.app for plan in contents.plans})) or "no app"
    uploads, plans = counted(contents.uploads, "upload"), counted(len(contents.plans), "plan")
    return f"{uploads} and {plans} of {apps}"


def _uploads(cells: Cells) -> int:
    with reading_pages():
        return int(decode(cells.values.get(UPLOADS_INDEX_KEY)).sum())


async def _add(store: Store, cells: Cells) -> None:
    """Cells are sums, so those of many shards can be added into one."""
    shard = cells.digest[0] % store.shards
    while True:
        revision, stored = await store.read_cells(shard, cells.digest, list(cells.values))
        with reading_pages():
            sums = {
                key: encode(decode(page, before))
                for (key, page), before in zip(cells.values.items(), stored, strict=True)
            }
        if await store.commit(shard, revision, [Cells(cells.digest, sums)]):
            return
        await asyncio.sleep(0.1)


def _restored(parcels: Parcels) -> Parcels:
    """The partner may have revealed a part since, and would refuse new uploads that joined it."""
    return Parcels(parcels.digest, {closed(key): value for key, value in parcels.values.items()})


COUNTING = CellCounting(_uploads, _add, _restored, standby_mark)
