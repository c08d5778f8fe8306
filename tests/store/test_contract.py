"""What every store does alike, on SQLite, Redis and Redis Cluster."""

import asyncio
import time

import pytest

from hubbub.core.periods import DAY, HOUR
from hubbub_aggregator import tally_pending
from hubbub_store._ids import fingerprints
from hubbub_store._open import opened
from hubbub_store._protocol import (
    AppendResult,
    Cells,
    NewUploads,
    QueueBacklog,
    Rejections,
    StoreError,
)
from tests.support.plans import NOTES, plan_of
from tests.support.stores import MAX_AGE, PLAN, TODAY, assert_holds, batches, fill, send, uploads

RELEASE = plan_of(label="2")
OTHER_APP = plan_of(NOTES.replace('"notes"', '"mail"'))


def test_fingerprints_are_pinned():
    ids = [bytes(16), bytes(range(16)), b"\xff" * 16]
    assert fingerprints(ids) == [1000000000000000000, 4056391847891758111, 2509565974532569360]


async def test_plans_keep_their_order_and_are_added_only_by_one_who_knows_the_rest(store, url):
    assert await store.plans() == []
    assert await store.add_plan(RELEASE, 0)
    assert not await store.add_plan(PLAN, 0)
    assert await store.add_plan(PLAN, 1)
    assert not await store.add_plan(PLAN, 2)
    async with opened(url) as other:
        first = await other.plans()
        assert first == [RELEASE, PLAN]
        assert (await other.plans())[0] is first[0]


async def test_repeats_are_dropped_within_a_batch_a_call_and_across_calls(store):
    await store.add_plan(PLAN, 0)
    sent = uploads(60)
    assert await send(store, sent[:20]) == 20
    first = batches([sent[20], sent[3], sent[20], *sent[21:40], sent[19]])
    second = batches([sent[39], *sent[40:]])
    assert await store.append(first + second, MAX_AGE) == [
        AppendResult([1, 2, 22], []),
        AppendResult([0], []),
    ]
    assert await tally_pending(store) == 60
    assert await send(store, sent) == 0
    await assert_holds(store, sent)


async def test_an_id_belongs_to_an_app_and_period_whatever_the_plan(store):
    [upload] = uploads(1)
    assert await send(store, [upload]) == 1
    assert await send(store, [upload._replace(plan=RELEASE)]) == 0
    assert await send(store, [upload._replace(plan=OTHER_APP)]) == 1
    assert await send(store, [upload._replace(period=TODAY - DAY)]) == 1


async def test_nothing_to_append(store):
    assert await store.append([], MAX_AGE) == []
    assert await store.append([NewUploads(PLAN, TODAY, [], [])], MAX_AGE) == [AppendResult([], [])]
    assert await store.backlog() == QueueBacklog(0, 0)


async def test_of_many_senders_of_one_upload_one_stores_it(store, url):
    sent = uploads(300)
    async with opened(url) as other:
        new = await asyncio.gather(*(send(each, sent) for each in [store, other] * 4))
    assert sum(new) == (await store.backlog()).uploads == 300


async def test_backlog(store):
    before = time.time()
    await fill(store, uploads(50))
    await asyncio.sleep(0.05)
    waiting, lag = await store.backlog()
    assert waiting == 50
    assert 0.04 < lag < time.time() - before + 0.01
    await tally_pending(store)
    assert await store.backlog() == QueueBacklog(0, 0)


async def test_ids_last_for_the_longest_max_age_and_then_go(store):
    old, new = uploads(40, periods=[TODAY - DAY]), uploads(40)
    await store.append(batches(old), DAY)
    await send(store, old + new)
    await store.append(batches(old), DAY)
    await store.forget(TODAY + MAX_AGE + HOUR / 2)
    assert await send(store, old + new) == 0
    await store.forget(TODAY + MAX_AGE + 2 * HOUR)
    assert await send(store, new) == 0
    assert await send(store, old) == 40


async def test_rejections_add_up_and_age_out(store):
    today = int(time.time()) // DAY * DAY
    await store.count_rejections(today, {})
    await store.count_rejections(today, {("notes", "invalid"): 2, ("", "unknown_plan"): 2**60 + 1})
    await store.count_rejections(today, {("notes", "invalid"): 3})
    await store.count_rejections(today - 40 * DAY, {("notes", "invalid"): 1})
    assert await store.rejections() == [
        Rejections(today, "", "unknown_plan", 2**60 + 1),
        Rejections(today, "notes", "invalid", 5),
    ]
    await store.forget(today + 36 * DAY)
    assert await store.rejections() == []


async def test_a_commit_holds_once_and_only_at_its_revision(store):
    await send(store, uploads(400))
    revision, taken = await store.take(0)
    await send(store, uploads(400))
    every_byte = bytes(range(256))
    cells = [Cells(PLAN.digest, {b"\0a": every_byte, b"b": b"1"})]
    assert await store.commit(0, revision, cells, taken)
    assert not await store.commit(0, revision, [Cells(PLAN.digest, {b"b": b"2"})], taken)
    read = await store.read_cells(0, PLAN.digest, [b"b", b"none", b"\0a"])
    assert read.values == [b"1", None, every_byte]
    wanted = [(PLAN.digest, [b"b"]), (RELEASE.digest, [b"b"]), (PLAN.digest, [])] * 2
    assert await store.read_many(0, wanted) == (read.revision, [b"1", None] * 2)
    assert (await store.backlog()).uploads == 800 - sum(entry.uploads for entry in taken)
    assert await store.commit(0, read.revision, [Cells(PLAN.digest, {b"b": b""})])
    assert (await store.read_cells(0, PLAN.digest, [b"b"])).values == [None]


async def test_one_restore_at_a_time_and_no_plans_meanwhile(store):
    await store.claim(b"first", 60)
    with pytest.raises(StoreError, match="another restore"):
        await store.claim(b"second", 60)
    await store.claim(b"first", -1)
    with pytest.raises(StoreError, match="has not finished"):
        await store.add_plan(PLAN, 0)
    await store.claim(b"second", 60)
    with pytest.raises(StoreError, match="another restore"):
        await store.finish_restore(b"first", [RELEASE])
    await store.finish_restore(b"second", [PLAN])
    assert await store.add_plan(RELEASE, 1)
    with pytest.raises(StoreError, match="in use"):
        await store.claim(b"third", 60)
