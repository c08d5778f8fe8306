"""A partner that has forgotten what it revealed must not reveal it again."""

import asyncio
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from hubbub.core.periods import DAY
from hubbub_aggregator.secure import PartnerError
from hubbub_partner import _counter
from hubbub_partner._folder import FolderError
from tests.support.servers import wait_until


def saved(partner, name):
    """Copy one of its files now, and return what puts the copy back."""
    path, contents = partner.folder / name, (partner.folder / name).read_bytes()
    return lambda: path.write_bytes(contents)


def travel(partner, days):
    partner.clock = lambda: time.time() + days * DAY


async def test_a_restart_forgets_nothing(partner, maker):
    revealed, waiting = maker.upload(), maker.upload()
    async with partner.running():
        answer = await maker.reveal(revealed)
        await maker.verify(waiting)
    async with partner.running():
        assert await maker.batch(await maker.part(revealed)) == answer
        assert await maker.verify(revealed) == ["replayed"]
        assert (await maker.batch(await maker.part(waiting))).uploads == 1


@pytest.mark.parametrize("loss", ["restored", "lost", "counter lost", "counter damaged"])
async def test_every_period_that_has_begun_is_refused(partner, maker, caplog, loss):
    victim = maker.upload()
    async with partner.running():
        await maker.verify(victim)
        part = await maker.part(victim)
    restore = saved(partner, "partner.db")
    async with partner.running():
        await maker.batch(part)
    {
        "restored": restore,
        "lost": (partner.folder / "partner.db").unlink,
        "counter lost": (partner.folder / "partner.counter").unlink,
        "counter damaged": lambda: (partner.folder / "partner.counter").write_text("{"),
    }[loss]()
    for days in (0, 2):  # the refusal outlasts a restart, and the warning
        travel(partner, days)
        async with partner.running():
            assert await maker.verify(victim, maker.upload()) == ["partner_restored"] * 2
            for request in (maker.part(victim), maker.batch(part)):
                with pytest.raises(PartnerError):
                    await request
            if days:
                assert (await maker.reveal(maker.upload(partner.clock()))).uploads == 1
    assert caplog.text.count("lost or restored") == 1


async def test_setting_the_clock_back_as_well_gains_nothing(partner, maker):
    victim, restore = maker.upload(), saved(partner, "partner.db")
    async with partner.running():
        await maker.reveal(victim)
    restore()
    for days in (-5, 0):
        travel(partner, days)
        async with partner.running():
            assert await maker.verify(victim) != ["valid"]


@pytest.fixture
def dying(monkeypatch):
    """Once called, the partner gets no further than its commit of the next reveal."""

    def fail(*arguments):
        monkeypatch.undo()
        raise FolderError("the power failed")

    return lambda: monkeypatch.setattr(_counter, "write_counter", fail)


async def test_a_crash_before_the_counter_moves_is_no_restore(partner, maker, dying):
    upload = maker.upload()
    async with partner.running():
        dying()
        with pytest.raises(PartnerError, match="can't write"):
            await maker.reveal(upload)
    async with partner.running():
        assert (await maker.batch(await maker.part(upload))).uploads == 1
        assert (await maker.reveal(maker.upload())).uploads == 1


async def test_an_answer_that_was_never_sent_stays_unsent_once_another_was(partner, maker, dying):
    victim, restore_earlier = maker.upload(), saved(partner, "partner.db")
    async with partner.running():
        await maker.verify(victim)
        part = await maker.part(victim)
        dying()
        with pytest.raises(PartnerError):
            await maker.batch(part)
    restore_crashed = saved(partner, "partner.db")
    restore_earlier()
    async with partner.running():
        await maker.reveal(victim)
    restore_crashed()
    async with partner.running():
        with pytest.raises(PartnerError, match="lost or restored"):
            await maker.batch(part)


async def test_a_wrong_store_by_mistake_harms_nothing(partner, maker):
    store, aside = partner.folder / "partner.db", partner.folder / "aside"
    async with partner.running():
        await maker.reveal(maker.upload())
    shutil.move(store, aside)
    async with partner.running():
        assert await maker.verify(maker.upload()) == ["partner_restored"]
    shutil.move(aside, store)
    async with partner.running():
        assert (await maker.reveal(maker.upload())).uploads == 1


async def test_a_forgotten_period_never_comes_back(partner, maker):
    def rows():
        with closing(sqlite3.connect(partner.folder / "partner.db")) as db:
            tables = ("uploads", "reports", "parts", "batches")
            return sum(db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables)

    victim = maker.upload(time.time() - DAY)
    async with partner.running():
        await maker.reveal(victim)
    assert rows() == 4
    travel(partner, 200)
    async with partner.running():
        await asyncio.to_thread(wait_until, lambda: rows() == 0)
    travel(partner, 0)
    async with partner.running(keep_days=1000):
        assert await maker.verify(victim, maker.upload()) == ["partner_too_old", "valid"]
