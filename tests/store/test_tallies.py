"""From stored uploads to totals, on every store."""

import asyncio
import itertools

import pytest

from hubbub.core.periods import DAY, HOUR, period_start
from hubbub_aggregator import _loop, run_aggregator, tally_pending
from hubbub_aggregator._cells import due_census
from hubbub_aggregator._cells.keys import index_ids, keys_of
from hubbub_analysis.query import Selection
from hubbub_store._open import opened
from hubbub_store._protocol import Cells, NewUploads, StoreError
from tests.support.intake import eventually
from tests.support.plans import NOTES, plan_of
from tests.support.stores import (
    MAX_AGE,
    PLAN,
    TODAY,
    assert_holds,
    at,
    batches,
    expected_totals,
    fill,
    layout_of,
    send,
    stored_totals,
    stored_uploads,
    uploads,
)

FLAG = 'app = "a"\nepsilon = 2\nperiod = "{}"\n{}\n[metrics.m]\ntype = "flag"'
LONG = f"""app = "long"
epsilon = 4
[segments]
os = ["linux"]
[metrics.many]
type = "choice"
items = {[f"item{n}" for n in range(9000)]}
[metrics.words]
type = "text"
max_length = 24
"""


async def drained(store):
    return (await store.backlog()).uploads == 0


@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
async def test_every_selection_equals_a_direct_count(store, period):
    both = plan_of(FLAG.format(period, '[segments]\nos = ["a", "b"]\ntier = ["x"]'))
    bare = plan_of(FLAG.format(period, ""))
    moments = range(at("2099-12-29"), at("2100-03-04"), 61 * HOUR)
    periods = sorted({period_start(period, moment) for moment in moments})
    sent = uploads(300, both, periods, seed=1) + uploads(60, bare, periods, seed=2)
    for half in (sent[::2], sent[1::2]):
        await fill(store, half)
        await tally_pending(store)
    ranges = [(0, TODAY), (at("2100-01-01"), at("2100-03-01")), (periods[1] + 1, periods[-1])]
    filters = [{}, {"os": "a"}, {"os": "other", "tier": "x"}, {"os": "nowhere"}]
    for (start, end), segments, by in itertools.product(
        ranges, filters, [None, "period", "segment.tier"]
    ):
        asked = (Selection((both, bare), start, end, segments), "m", by)
        assert await stored_totals(store, *asked) == expected_totals(sent, *asked), asked


async def test_tallies_of_many_pages(store):
    plan = plan_of(LONG)
    sent = uploads(120, plan, [TODAY, TODAY - DAY], seed=1)
    for half in (sent[:60], sent[60:]):
        await fill(store, half)
        await tally_pending(store)
    await assert_holds(store, sent, plan)


async def test_a_take_that_touches_too_many_cells_is_committed_in_parts(store, monkeypatch):
    monkeypatch.setattr(_loop, "_MAX_CELLS", 30)
    sent = uploads(100, periods=range(TODAY - 5 * DAY, TODAY, DAY))
    await fill(store, sent)
    assert await tally_pending(store) == 100
    await assert_holds(store, sent)


async def test_racing_aggregators_count_once_and_a_query_never_sees_half_a_commit(store, url):
    plan = plan_of(FLAG.format("day", ""))
    await store.add_plan(plan, 0)
    sent, tallied = uploads(1000, plan), 0
    async with opened(url) as other:
        for start in range(0, 1000, 250):
            await send(store, sent[start : start + 250])
            racing = asyncio.gather(*map(tally_pending, [store, other, other]))
            while not racing.done():
                totals = await stored_totals(store, Selection((plan,)), "m")
                for count, _, _, reports, counts in totals.values():
                    assert count == reports == sum(counts)
            tallied += sum(racing.result())
    assert tallied == 1000
    await assert_holds(store, sent, plan)


async def test_entries_that_cannot_be_tallied_hold_up_no_others(store, caplog):
    good = uploads(80)
    await fill(store, good[:40])
    [row] = batches(uploads(1))[0].rows
    short, no_segment, index_at = row[:-1], b"\xff" + row[1:], layout_of(PLAN).indexes.start
    no_metric = row[:index_at] + b"\xf0" + row[index_at + 1 :]
    no_symbol = row[:index_at] + b"\2".ljust(len(row) - index_at, b"\x7f")
    for number, bad in enumerate([short, no_segment, no_metric, no_symbol]):
        await store.append([NewUploads(PLAN, TODAY, [bytes([number]) * 16], [bad])], MAX_AGE)
    await store.append([NewUploads(PLAN, TODAY + 1, [bytes(16)], [row])], MAX_AGE)
    await send(store, good[40:])
    assert await tally_pending(store) == 80
    assert await drained(store)
    assert "can't be tallied" in caplog.text
    await assert_holds(store, good)
    await store.requeue()
    assert (await store.backlog()).uploads == 5


async def test_uploads_whose_plan_went_missing_are_tallied_once_it_is_published(store):
    await store.add_plan(plan_of(NOTES, "other"), 0)
    sent, stop = uploads(50), asyncio.Event()
    await send(store, sent)
    running = asyncio.create_task(run_aggregator(store, stop))
    await eventually(lambda: drained(store))
    await store.add_plan(PLAN, 1)

    async def all_counted():
        return await stored_uploads(store) == 50

    await eventually(all_counted)
    stop.set()
    await running
    await assert_holds(store, sent)


async def test_a_damaged_cell_is_an_error_and_not_a_number(store):
    revision, _ = await store.take(0)
    [key] = keys_of(index_ids(due_census(PLAN, "day").index_series))
    await store.commit(0, revision, [Cells(PLAN.digest, {key: b"\3abc"})])
    with pytest.raises(StoreError, match="damaged"):
        await stored_totals(store, Selection((PLAN,)), "theme")
