"""A restored store gets back what was revealed since its backup, or says what is gone."""

import contextlib
import itertools
import sqlite3
import time

import pytest

from hubbub.core.periods import DAY
from hubbub.exchange import sums
from hubbub.exchange.messages import Batch
from hubbub_aggregator import answer, delete_periods, tally_pending
from hubbub_aggregator.backup import COUNTING
from hubbub_aggregator.secure import PartnerLink, _verifying, promote
from hubbub_store import opened
from hubbub_store.backup import back_up, examine, restore
from tests.aggregator.secure.test_deleting import what_is_left
from tests.aggregator.secure.test_revealing import aggregating, on_sqlite, waits
from tests.aggregator.secure.test_standby import run
from tests.support.crowds import DAILY, days_ago
from tests.support.dashboards import look
from tests.support.servers import serving

pytestmark = on_sqlite
DAY_SENT = 2  # days ago


@pytest.fixture
def path(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def unlike_noise(crowd, monkeypatch):
    """Each draw is another power of two, so a total tells exactly which draws are in it."""
    draws = (2**power for power in itertools.count())
    monkeypatch.setattr(sums, "gaussian_noise", lambda it: [0] * (it.length - 1) + [next(draws)])


@pytest.fixture
def no_deposits(monkeypatch):
    """Batches are revealed with no deposit, as were those from before an upgrade from 0.1.0."""
    reveal = PartnerLink.reveal

    async def without_deposit(link, plan, batch):
        return await reveal(link, plan, Batch(batch.parts))

    monkeypatch.setattr(PartnerLink, "reveal", without_deposit)


async def send(crowd, count, marks=DAILY):
    if count:
        await crowd.send(count, at=crowd.day, marks=marks)


async def back_up_verified(crowd, path, count, marks=DAILY):
    crowd.day = days_ago(DAY_SENT)
    await send(crowd, count, marks)
    # By this clock the period has not ended, so nothing is revealed yet.
    async with aggregating(crowd, lambda: crowd.day):
        await waits(crowd, lambda waiting: not waiting.unverified)
    await back_up(crowd.store, path, COUNTING)


@contextlib.asynccontextmanager
async def restored(crowd, path, url):
    async with opened(url) as crowd.store:
        await restore(crowd.store, path, examine(path, COUNTING), COUNTING)
        await promote(crowd.store)
        yield


async def asked(crowd, metric="daily"):
    return await answer(crowd.store, "notes", metric, [], time.time())


def batches_at(partner):
    with contextlib.closing(sqlite3.connect(partner.folder / "partner.db")) as db:
        return db.execute("SELECT name, answer FROM batches").fetchall()


@pytest.mark.parametrize(
    ("part_size", "later", "kind"),
    [(1024, 1, "sqlite"), (1024, 0, "sqlite"), (2, 1, "sqlite"), (3, 4, "cluster")],
)
async def test_a_revealed_batch_comes_back_with_the_very_same_noise(
    crowd, partner, empty_url, path, monkeypatch, unlike_noise, part_size, later, kind
):
    monkeypatch.setattr(_verifying, "PART_SIZE", part_size)
    async with partner.running():
        await back_up_verified(crowd, path, 4, marks=None)
        await send(crowd, later, marks=None)
        await crowd.reveal()
        before, released = [await crowd.counted(m) for m in crowd.sent], batches_at(partner)
        assert before[1][:4] == (crowd.sent["monthly"], 4 + later, 0, 1)
        async with restored(crowd, path, empty_url(kind)):
            assert not (await crowd.reveal()).dropped
            assert [await crowd.counted(metric) for metric in crowd.sent] == before
            assert batches_at(partner) == released
            assert (await asked(crowd, "monthly")).lost == 0
            await delete_periods(crowd.store, [crowd.plan], time.time() + 40 * DAY)
            assert len((await what_is_left(crowd.store))[0]) == 1


async def test_several_batches_come_back_and_new_uploads_still_count(
    crowd, partner, empty_url, path, monkeypatch
):
    monkeypatch.setattr(_verifying, "PART_SIZE", 3)
    async with partner.running():
        await back_up_verified(crowd, path, 4)
        await send(crowd, 1)
        await crowd.reveal()
        async with restored(crowd, path, empty_url("sqlite")):
            await send(crowd, 2)
            await tally_pending(crowd.store)
            assert (await crowd.counted()).pending == 6
            await crowd.reveal()
            await send(crowd, 1)
            await tally_pending(crowd.store)
            assert (await crowd.counted())[1:3] == (7, 1)
            await crowd.reveal()
            await crowd.assert_exact()


async def test_an_upload_that_the_backup_holds_unverified_is_not_called_lost(
    crowd, partner, empty_url, path
):
    async with partner.running():
        await back_up_verified(crowd, path, 4)
        await send(crowd, 2)
        await back_up(crowd.store, path, COUNTING)
        await crowd.reveal()
        async with restored(crowd, path, empty_url("sqlite")):
            await crowd.reveal()
            await crowd.assert_exact()
            assert (await asked(crowd)).lost == 0


@pytest.mark.parametrize("part_size", [2, 1024])
@pytest.mark.parametrize(("lacks", "holds", "uploads"), [(0, 2, 6), (2, 0, 0)])
async def test_without_a_deposit_a_batch_comes_back_only_if_the_backup_has_all_of_it(
    crowd, partner, empty_url, path, monkeypatch, no_deposits, lacks, holds, uploads, part_size
):
    monkeypatch.setattr(_verifying, "PART_SIZE", part_size)
    async with partner.running():
        await back_up_verified(crowd, path, 4)
        await send(crowd, lacks)
        await crowd.reveal()
        async with restored(crowd, path, empty_url("sqlite")):
            await send(crowd, holds)
            assert (await crowd.reveal()).dropped == ({"replayed": 4} if lacks else {})
            assert (await crowd.counted())[:3] == (dict.fromkeys(range(uploads), 1), uploads, 0)
            assert (await asked(crowd)).lost == (4 if lacks else 0)


async def test_a_deposit_that_was_altered_counts_for_nothing(
    crowd, partner, empty_url, path, monkeypatch
):
    reveal = PartnerLink.reveal

    async def altering(link, plan, batch):
        reply = await reveal(link, plan, batch)
        assert reply.deposit
        reply.deposit = reply.deposit[:-1] + bytes([reply.deposit[-1] ^ 1])
        return reply

    monkeypatch.setattr(PartnerLink, "reveal", altering)
    async with partner.running():
        await back_up_verified(crowd, path, 4)
        await send(crowd, 1)
        await crowd.reveal()
        await crowd.assert_exact()
        async with restored(crowd, path, empty_url("sqlite")):
            await crowd.reveal()
            found = await asked(crowd)
            assert (found.uploads, found.pending, found.lost) == (0, 0, 4)


async def test_the_command_and_the_pages_say_how_many_uploads_are_gone(
    crowd, partner, empty_url, path
):
    url = empty_url("sqlite")
    await crowd.send(120, at=days_ago(DAY_SENT), marks=DAILY)
    await back_up(crowd.store, path, COUNTING)
    async with partner.running():
        await crowd.reveal()
        assert "120 unverified uploads" in await run("restore", path, "--store", url, "--live")
        async with opened(url) as crowd.store:
            await crowd.reveal()
            found = await asked(crowd)
    assert (found.uploads, found.pending, found.lost, found.reason) == (0, 0, 120, "lost")
    warning = "120 uploads of the 120 accepted can never be revealed"
    assert warning in await run("query", "notes", "daily", "--store", url)
    assert warning in await run("query", "notes", "daily", "--csv", "--store", url)
    with serving(store=url) as server:
        app = f"{server.dashboard_url}/apps/notes"
        assert warning in look(f"{app}/metrics/daily").text("main")
        assert "120 uploads arrived, but" in look(app).text("[data-metric=daily]")
