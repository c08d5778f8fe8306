"""Deleting old periods, or a whole app, from a store that may be in use."""

import asyncio
import random
from collections.abc import Sequence

import numpy as np

from hubbub import Plan
from hubbub.core.periods import period_end, period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._additions import Additions, Places
from hubbub_aggregator._arrays import joined
from hubbub_aggregator._cells import Census, Field
from hubbub_aggregator._loop import tally_pending
from hubbub_aggregator._pages import PAGE, decode_all, reading_pages
from hubbub_aggregator._survey import Sheets, find_sheets, read_counts, survey, survey_of
from hubbub_aggregator.secure import drop_waiting
from hubbub_analysis.arrays import Counts
from hubbub_analysis.query import Selection
from hubbub_store import Store

COLLECTORS_NOTICE = 3.0  # seconds within which collectors see that a plan is gone
_KEYS_IN_A_COMMIT = 1024  # few, as it starts again whenever an aggregator commits first
_SET_BY_REVEALS = (Field.REVEALED, Field.LOST, Field.BATCHES)


async def count_uploads(store: Store, plans: Sequence[Plan], ended_by: float | None = None) -> int:
    """The uploads of these plans, or of their periods that had ended by then.

    A month outlasts its days. Once they are deleted, this is of the uploads in which it was due.
    """
    await tally_pending(store)
    uploads = 0
    for plan in plans:
        counts = []
        for census in cells.censuses(plan).values():
            found = await survey(store, _ended(plan, census, ended_by), [census])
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
        for census in cells.censuses(plan).values():
            selection = _ended(plan, census, ended_by)
            for shard in range(store.shards):
                await _delete_census(store, shard, census, selection, mixed=False)
                if plan.shared and cells.has_combinations(plan):
                    await _delete_census(store, shard, census, selection, mixed=True)


def _ended(plan: Plan, census: Census, ended_by: float | None) -> Selection:
    if ended_by is None:
        return Selection((plan,))
    return Selection((plan,), end=period_start(census.period, ended_by))


async def _delete_census(
    store: Store, shard: int, census: Census, selection: Selection, mixed: bool
) -> None:
    """Delete a census, along with the metrics whose uploads it counts.

    A mixed batch of secure mode belongs to no combination of segments, and is only in the sum of
    them all. With `mixed`, this deletes what reveals have left in that sum, so call it second. It
    leaves alone what a late upload adds meanwhile, which is in a combination too.
    """
    (plan,) = selection.plans
    # A split by any segment reaches every combination.
    split = None if mixed else next(iter(plan.segments), None)
    fields = _SET_BY_REVEALS if mixed else tuple(Field)
    sheets = await find_sheets(store, [shard], selection, [census], split)
    found = survey_of(
        sheets, await read_counts(store, [shard], [plan], sheets.plan, sheets.numbers())
    )
    found = found.where(found.start < selection.end)
    sent = (name for name, metric in plan.metrics.items() if metric.sent)
    own = [name for name in sent if cells.due_census(plan, plan.metrics[name].period) is census]
    pages = [page for page in cells.pages_of(plan, own) if not mixed or page[0] in plan.shared]
    at_once = max(1, _KEYS_IN_A_COMMIT // (1 + len(pages)))
    for first in range(0, len(found.start), at_once):
        some = slice(first, first + at_once)
        doomed = (sheets.take(found.sheet[some]), found.start[some])
        while not await _subtract(store, shard, plan, census, *doomed, pages, fields):  # noqa: ASYNC110
            await asyncio.sleep(random.uniform(0, 0.1))


async def _subtract(
    store: Store,
    shard: int,
    plan: Plan,
    census: Census,
    sheets: Sheets,
    starts: Counts,
    pages: Sequence[tuple[int, int]],
    fields: Sequence[Field],
) -> bool:
    """Tally the opposite of what some periods hold, each in its sheet. That empties their cells
    and mends the rollups.
    """
    places = Places(starts, sheets.combination, sheets.stratum)
    period, series, page = joined(sheets.plan, [pages], 2)
    at = places.take(period)
    numbers = cells.cell_numbers(series, at.combination, at.stratum, False, at.start, page)
    keys = cells.keys_of(np.append(sheets.numbers(), numbers))
    revision, values = await store.read_cells(shard, plan.digest, keys)
    with reading_pages():
        counted, held = decode_all(values[: len(starts)]), decode_all(values[len(starts) :])
    found, additions = survey_of(sheets, counted), Additions()
    found = found.where(found.start == starts[found.sheet])
    for field in fields:
        row = np.flatnonzero(found.counts[:, field])
        where = places.take(found.sheet[row])
        additions.add_to_census(plan, census, where, field, -found.counts[row, field])
    position = page[held.page] * PAGE + held.position
    additions.add_to_tally(plan, series[held.page], at.take(held.page), position, -held.counts)
    if census.series == cells.MONTHS_DEVICES and Field.UPLOADS in fields:
        months = np.unique(starts)
        additions.add_to_index(plan, cells.DELETED, months, np.ones_like(months))
    return await additions.commit(store, shard, revision)
