"""An aggregator whose clock has leapt forgets and reveals by the time that the store expects."""

import asyncio

import pytest

from hubbub.core.periods import DAY, HOUR
from hubbub_aggregator import _loop, run_aggregator
from hubbub_store import opened
from tests.support.machines import Machine
from tests.support.stores import TODAY, fill, send, uploads


@pytest.mark.parametrize(
    ("passed", "leap", "counted_again"),
    [(0, 40 * DAY, 0), (36 * DAY - HOUR, 20 * HOUR, 0), (40 * DAY, 0, 300)],
)
async def test_ids_are_forgotten_only_once_their_time_has_really_passed(
    tmp_path, monkeypatch, passed, leap, counted_again
):
    monkeypatch.setattr(_loop, "CHECK_EVERY", 0.01)
    machine, sent, stop, reveal_times = Machine(TODAY), uploads(300), asyncio.Event(), []
    revealing = asyncio.Event()

    async def run_reveals(store, stop, pairings, verifiers, clock):
        reveal_times.append(clock())
        revealing.set()

    async with opened(str(tmp_path / "hubbub.db")) as store:
        await fill(store, sent)
        await machine.watch(store).check()
        machine.run_for(passed)
        machine.now += leap
        forget = store.forget

        async def forget_and_stop(now):
            await forget(now)
            await revealing.wait()
            stop.set()

        monkeypatch.setattr(store, "forget", forget_and_stop)
        monkeypatch.setattr(_loop, "run_reveals", run_reveals)
        await run_aggregator(store, stop, ["a pairing"], watch=machine.watch(store, "aggregator"))
        assert await send(store, sent) == counted_again
    assert reveal_times == [pytest.approx(TODAY + passed, abs=DAY)]
