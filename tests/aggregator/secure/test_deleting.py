"""Whatever secure mode has added to a store, deleting every period leaves nothing of it."""

import asyncio
import time

import pytest
from click.testing import CliRunner

from hubbub.core.periods import DAY
from hubbub_aggregator import count_uploads, delete_periods, tally_pending
from hubbub_aggregator._cells import deleting
from hubbub_cli._main import hubbub
from hubbub_store import Cells, Parcels
from tests.aggregator.secure.test_revealing import NEW, aggregating, ticking_from, verify
from tests.support.crowds import DAILY, days_ago, eventually
from tests.support.makers import Held

# Any metric's period that holds this day ended over 40 days ago, and the partner still takes it.
LONG_AGO = 75


async def reveal_with_a_mixed_batch(crowd, day):
    await crowd.send(40, at=day)
    for os in ("macos", "other"):
        await crowd.send(1, at=day, os=os)

    async def has_all():
        return [(await crowd.counted(metric)).pending for metric in crowd.sent] == [0, 0]

    async with aggregating(crowd, ticking_from(time.time())):
        await eventually(has_all)
    for metric in crowd.sent:
        assert (await crowd.counted(metric, start=day - 31 * DAY, end=day + DAY)).uploads == 42
        assert (await crowd.counted(metric, segments={"os": "macos"})).uploads == 0


async def delete(url, days):
    """No collector took these uploads, so the store has not seen today's date until it is told."""
    await asyncio.to_thread(CliRunner().invoke, hubbub, ["clock", "--confirm", "--store", url])
    arguments = ["delete", "--older-than", str(days), "--yes", "--store", url]
    return (await asyncio.to_thread(CliRunner().invoke, hubbub, arguments)).output


async def what_is_left(store):
    """The first byte of each key, which tells its kind."""
    left = {Cells: set(), Parcels: set()}
    async for record in store.dump():
        if type(record) in left:
            left[type(record)] |= {key[:1] for key in record.values}
    return left[Cells], left[Parcels]


async def test_deleting_everything_leaves_nothing(crowd, partner, url):
    day = days_ago(LONG_AGO)
    async with partner.running():
        await reveal_with_a_mixed_batch(crowd, day)
        await crowd.send(2, at=day + DAY, marks=NEW)
        await crowd.send(2, at=days_ago(110))  # too old for the partner
        [damaged] = [Held(body) for body in crowd.seal(1, at=day, os="macos")]
        damaged.envelope = damaged.envelope[::-1]
        await crowd.append([damaged])
        await crowd.reveal()
        await crowd.send(2, at=day, marks=DAILY)
        await verify(crowd)
    await crowd.send(2, at=day, marks=NEW, os="macos")
    await tally_pending(crowd.store)
    await crowd.send(2, at=day)
    assert "Deleted" in await delete(url, 0)
    assert "Nothing to delete" in await delete(url, 0)
    # What stays is the list of deleted months, and the plan's two keys.
    assert await what_is_left(crowd.store) == (
        {bytes([deleting.DELETED_MONTHS_INDEX])},
        {b"k", b"d"},
    )


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
async def test_a_later_mixed_batch_stays_and_one_left_behind_is_found(
    crowd, partner, url, monkeypatch
):
    day = days_ago(LONG_AGO)
    async with partner.running():
        await reveal_with_a_mixed_batch(crowd, day)
    before = await crowd.counted()
    await delete_periods(crowd.store, [crowd.plan], day)
    assert await crowd.counted() == before

    delete_census = deleting._delete_census

    async def all_but_mixed(*arguments, mixed):
        if not mixed:
            await delete_census(*arguments, mixed)

    with monkeypatch.context() as patch:
        patch.setattr(deleting, "_delete_census", all_but_mixed)
        await delete_periods(crowd.store, [crowd.plan], time.time())
    assert await count_uploads(crowd.store, [crowd.plan]) == 2
    assert "Deleted 2 uploads" in await delete(url, 0)
    assert await crowd.counted() == await crowd.counted("monthly") == ({}, 0, 0, 0, 0)
