"""What backups need to know of cells."""

import asyncio

from hubbub_aggregator._cells import MONTHS_KEY, Additions, reading_pages
from hubbub_aggregator._pages import decode
from hubbub_analysis.words import counted
from hubbub_store import Cells, Store
from hubbub_store.backup import CellCounting, Contents


def summary(contents: Contents) -> str:
    apps = ", ".join(sorted({plan.app for plan in contents.plans})) or "no app"
    uploads, plans = counted(contents.uploads, "upload"), counted(len(contents.plans), "plan")
    return f"{uploads} and {plans} of {apps}"


def _uploads(cells: Cells) -> int:
    with reading_pages():
        return int(decode(cells.values.get(MONTHS_KEY)).sum())


async def _add(store: Store, cells: Cells) -> None:
    """Cells are sums, so those of many shards can be added into one."""
    additions = Additions()
    for key, page in cells.values.items():
        additions.pages[cells.digest][key].append(page)
    while not await additions.commit(store, cells.digest[0] % store.shards):  # noqa: ASYNC110
        await asyncio.sleep(0.1)


COUNTING = CellCounting(_uploads, _add)
