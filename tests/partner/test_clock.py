"""A partner whose clock has leapt forgets nothing."""

import sqlite3
import time
from contextlib import closing

import pytest

from hubbub.core.periods import DAY
from hubbub_partner import _upkeep
from hubbub_store.clock import machine_uptime
from tests.support.intake import eventually
from tests.support.machines import Machine


@pytest.mark.parametrize("is_older_folder", [False, True])
async def test_a_year_ahead_loses_no_upload(partner, maker, caplog, is_older_folder):
    early, during = maker.upload(), maker.upload()
    async with partner.running():
        assert await maker.verify(early) == ["valid"]
    if is_older_folder:
        with closing(sqlite3.connect(partner.folder / "partner.db")) as db:
            db.execute("DROP TABLE clock")
    partner.clock, partner.uptime = lambda: time.time() + 365 * DAY, machine_uptime
    async with partner.running():
        assert await maker.verify(during) == ["valid"]
    assert "hubbub partner clock --confirm" in caplog.text
    partner.clock = time.time
    async with partner.running():
        assert (await maker.reveal(early)).uploads == 1


async def test_uploads_end_the_doubt_after_weeks_switched_off(partner, maker, session, monkeypatch):
    async def in_doubt():
        headers = {"Authorization": partner.pairing.authorization}
        async with session.get(f"{partner.url}/metrics", headers=headers) as reply:
            return "hubbub_clock_in_doubt 1.0" in await reply.text()

    def uptime():
        unchecked.clear()
        return machine.uptime()

    monkeypatch.setattr(_upkeep, "_UPKEEP_EVERY", 0.001)
    machine, unchecked = Machine(time.time()), []
    partner.clock, partner.uptime = machine.clock, uptime
    async with partner.running():
        machine.boot(off_for=21 * DAY)
    async with partner.running():
        assert await in_doubt()
        for _ in range(12):
            assert await maker.verify(maker.upload(machine.now)) == ["valid"]
            machine.run_for(600)
            unchecked.append("the partner has yet to read the uptime")
            await eventually(lambda: not unchecked)
        assert not await in_doubt()
