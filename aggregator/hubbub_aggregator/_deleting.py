"""Deleting old periods, or a whole app, from a store that may be in use."""

import asyncio
from collections.abc import Sequence

import numpy as np

from hubbub import Plan
from hubbub.core.periods import period_end
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._cells import Field
from hubbub_aggregator._loop import tally_pending
from hubbub_aggregator.secure import drop_waiting
from hubbub_store import Store

COLLECTORS_NOTICE = 3.0  # seconds within which collectors see that a plan is gone


async def count_uploads(store: Store, plans: Sequence[Plan], ended_by: float | None = None) -> int:
    """Count the uploads of these plans, or only those of the periods that had ended by a time.

    A month outlasts its days. Once they are deleted, this counts the uploads in which it was due.
    """
    await tally_pending(store)
    uploads = 0
    for plan in plans:
        counts = []
        for census in (each for each in cells.censuses(plan) if not each.is_of_check_ins):
            selection = cells.ended_selection(plan, census, ended_by)
            found = await cells.read_census(store, selection, [census])
            # A delete that was cut short can leave a mixed batch without its uploads.
            settled = found.counts[:, Field.REVEALED] + found.counts[:, Field.LOST]
            counts.append(int(np.maximum(found.uploads, settled).sum()))
        uploads += max(counts)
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
    """Delete the counts of the periods that had ended by then, each by its own period.

    Their ids stay until they expire, so an upload that is sent again does not bring one back.
    """
    await tally_pending(store)
    for plan in plans:
        if plan.shared:
            await drop_waiting(
                store, plan, lambda period, start: period_end(period, start) <= ended_by
            )
        await cells.delete_ended(store, plan, ended_by)
