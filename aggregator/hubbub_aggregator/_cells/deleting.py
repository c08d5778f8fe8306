"""Deleting periods from the cells of a store that may be in use.

A period is deleted by adding the opposite of what it holds. That empties its own cells, which are
then not stored, and corrects the sums over months and over combinations in the same commit.
"""

import asyncio
import random
from collections.abc import Sequence

import numpy as np

from hubbub import Plan
from hubbub.core.periods import period_start
from hubbub_aggregator._arrays import Times, joined
from hubbub_aggregator._cells.adding import Additions, Places
from hubbub_aggregator._cells.census_reading import CensusCells, PeriodCounts, read_shards
from hubbub_aggregator._cells.censuses import (
    DELETED_MONTHS_INDEX,
    MONTHLY_DEVICES,
    Census,
    Field,
    TallyPage,
    censuses,
    has_combinations,
    tallied_metrics,
    tally_pages,
)
from hubbub_aggregator._cells.keys import cell_ids, keys_of
from hubbub_aggregator._cells.values import PAGE_LENGTH, decode_all, reporting_damage
from hubbub_analysis.query import Selection
from hubbub_store import Store

_KEYS_IN_A_COMMIT = 1024  # few, because a commit starts again whenever an aggregator commits first
_SET_BY_REVEALS = (Field.REVEALED, Field.LOST, Field.BATCHES)


async def delete_ended(store: Store, plan: Plan, ended_by: float) -> None:
    """Delete the counts and tallies of a plan's periods that had ended by this time.

    Each census goes by its own period, so a month outlasts its days. All that remains of a deleted
    period is a note of the months whose devices were deleted; see `read_deleted_months`.
    """
    for census in censuses(plan):
        selection = ended_selection(plan, census, ended_by)
        for shard in range(store.shards):
            await _delete_census(store, shard, census, selection, mixed=False)
            if plan.shared and has_combinations(plan):
                await _delete_census(store, shard, census, selection, mixed=True)


def ended_selection(plan: Plan, census: Census, ended_by: float | None) -> Selection:
    """Select the periods of a census that had ended by this time, or all of them for None."""
    if ended_by is None:
        return Selection((plan,))
    return Selection((plan,), end=period_start(census.period, ended_by))


async def _delete_census(
    store: Store, shard: int, census: Census, selection: Selection, mixed: bool
) -> None:
    """Delete the selected periods of a census, and of the metrics whose uploads it counts.

    A mixed batch of secure mode belongs to no combination of segments, and is only in the sum of
    them all. With `mixed`, this deletes what reveals have left in that sum, so call it second. It
    leaves alone what a late upload adds meanwhile, which is in a combination too.
    """
    (plan,) = selection.plans
    # A split by any segment reads every combination, where no split reads only their sum.
    split = None if mixed else next(iter(plan.segments), None)
    fields = _SET_BY_REVEALS if mixed else tuple(Field)
    found = await read_shards(store, [shard], selection, [census], split)
    metrics = tallied_metrics(plan, census)
    pages = [each for each in tally_pages(plan, metrics) if not mixed or each.series in plan.shared]
    at_once = max(1, _KEYS_IN_A_COMMIT // (1 + len(pages)))
    for first in range(0, len(found.start), at_once):
        some = slice(first, first + at_once)
        cells, starts = found.cells.take(found.cell_index[some]), found.start[some]
        while not await _subtract(store, shard, plan, census, cells, starts, pages, fields):  # noqa: ASYNC110
            await asyncio.sleep(random.uniform(0, 0.1))


async def _subtract(
    store: Store,
    shard: int,
    plan: Plan,
    census: Census,
    cells: CensusCells,
    starts: Times,
    pages: Sequence[TallyPage],
    fields: Sequence[Field],
) -> bool:
    """Subtract these fields and tally pages for the period `starts[i]` of each `cells[i]`. Return
    False, having changed nothing, if somebody else committed first.
    """
    places = Places(starts, cells.combination, cells.stratum)
    period, series, page = joined(np.zeros_like(starts), [pages], len(TallyPage._fields))
    tallies = places.take(period)
    ids = cell_ids(series, tallies.combination, tallies.stratum, False, tallies.start, page)
    keys = keys_of(np.append(cells.ids(), ids))
    revision, values = await store.read_cells(shard, plan.digest, keys)
    with reporting_damage():
        counted, held = decode_all(values[: len(starts)]), decode_all(values[len(starts) :])

    found, additions = PeriodCounts.of(cells, counted), Additions()
    found = found.where(found.start == starts[found.cell_index])
    for field in fields:
        rows = np.flatnonzero(found.counts[:, field])
        where = places.take(found.cell_index[rows])
        additions.add_to_census(plan, census, where, field, -found.counts[rows, field])
    position = page[held.cell] * PAGE_LENGTH + held.position
    additions.add_to_tally(plan, series[held.cell], tallies.take(held.cell), position, -held.counts)
    if census.series == MONTHLY_DEVICES and Field.UPLOADS in fields:
        months = np.unique(starts)
        additions.add_to_index(plan, DELETED_MONTHS_INDEX, months, np.ones_like(months))
    return await additions.commit(store, shard, revision)
