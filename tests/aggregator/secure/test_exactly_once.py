"""A fault at each step of a reveal. A step is a commit to the store or a request to the partner."""

import asyncio
import contextlib
import itertools
import signal
import sqlite3
from collections import defaultdict
from functools import partial

import pytest

from hubbub_aggregator import publish
from hubbub_aggregator.backup import COUNTING
from hubbub_aggregator.secure import PartnerError, PartnerLink, promote
from hubbub_lab.sending import Sender
from hubbub_store import StoreError, opened
from hubbub_store.backup import back_up, examine, restore
from tests.support.crowds import DAILY, SCHEMA, Crowd, days_ago, eventually
from tests.support.redis_servers import RedisServer
from tests.support.servers import Server, serving

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
STEPS = 9  # tally; verify and commit; close, send, commit, ask, count and delete


class Died(Exception):
    pass


class Steps:
    """Runs `fault` at one moment, just before or just after some step."""

    def __init__(self, monkeypatch, store):
        self.answers = defaultdict(set)  # by the request for a batch
        self._left, self._fault, self._is_dead = None, None, False
        exchange, commit = PartnerLink._exchange, store.commit

        async def exchanging(link, method, path, body):
            reply = await self._step(exchange(link, method, path, body), method == "POST")
            if path.endswith("batches") and reply[0] == 200:
                self.answers[body].add(reply[2])
            return reply

        monkeypatch.setattr(PartnerLink, "_exchange", exchanging)
        monkeypatch.setattr(store, "commit", lambda *a, **k: self._step(commit(*a, **k)))

    async def _step(self, work, counts=True):
        with contextlib.closing(work):
            await self._moment(counts)
            result = await work
        await self._moment(counts)
        return result

    async def _moment(self, counts):
        if counts and self._left is not None:
            self._left -= 1
            if self._left < 0:
                self._left = None
                await self._fault()
        if self._is_dead:
            raise Died

    async def die(self):
        self._is_dead = True

    async def interrupt(self, crowd, moment, fault):
        """Reveal new uploads, and say whether that ended before the moment came."""
        await crowd.send(2, marks=DAILY)
        self._left, self._fault = moment, fault
        with contextlib.suppress(Died, PartnerError, StoreError):
            await crowd.reveal()
        was_spared, self._left, self._is_dead = self._left is not None, None, False
        return was_spared

    async def sweep(self, crowd, fault, mend=None):
        """Try each moment in turn, and return how many reveals that took."""
        for moment in itertools.count():
            was_spared = await self.interrupt(crowd, moment, fault)
            if mend and not was_spared:
                await mend()
            assert not (await crowd.reveal()).dropped
            await crowd.assert_exact()
            if was_spared:
                break
        assert {len(answers) for answers in self.answers.values()} == {1}
        assert moment >= 2 * STEPS
        return moment + 1


async def test_the_aggregator_dies_at_each_step(crowd, partner, monkeypatch):
    steps = Steps(monkeypatch, crowd.store)
    async with partner.running():
        rounds = await steps.sweep(crowd, steps.die)
    assert rounds <= (await crowd.counted()).batches
    assert crowd.store.shards > 1 or (await crowd.counted()).batches == rounds


@pytest.mark.parametrize(
    ("url", "more"), [("sqlite", 0), ("redis", 2), ("cluster", 1)], indirect=["url"]
)
async def test_another_aggregator_overtakes_at_each_step(crowd, partner, url, monkeypatch, more):
    async def overtake():
        if more:
            await crowd.send(more, marks=DAILY)
        assert not (await crowd.reveal(other)).dropped

    async with partner.running(), opened(url) as other:
        rounds = await Steps(monkeypatch, crowd.store).sweep(crowd, overtake)
    assert more or (await crowd.counted()).batches == rounds


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
async def test_the_partner_stops_at_each_step(crowd, partner, monkeypatch):
    async with contextlib.AsyncExitStack() as running:

        async def start():
            await running.enter_async_context(partner.running())

        await start()
        rounds = await Steps(monkeypatch, crowd.store).sweep(crowd, running.aclose, start)
    assert (await crowd.counted()).batches == rounds


async def test_redis_is_killed_at_each_step(partner, plain_noise, tmp_path, monkeypatch):
    with RedisServer(tmp_path / "redis", *DURABLE) as redis:
        async with partner.running(), opened(redis.url) as store:
            crowd = Crowd(store, partner.plan(SCHEMA), partner.pairing)
            await publish(store, crowd.plan)
            steps = Steps(monkeypatch, store)
            restart = partial(asyncio.to_thread, redis.restart)
            rounds = await steps.sweep(crowd, restart, partial(reconnect, store))
            assert (await crowd.counted()).batches == rounds


@pytest.mark.parametrize("kinds", [("sqlite", "cluster"), ("cluster", "sqlite")])
async def test_a_backup_holds_what_waits_at_each_step(
    partner, plain_noise, empty_url, tmp_path, monkeypatch, kinds
):
    path, plan = tmp_path / "backup", partner.plan(SCHEMA)
    async with partner.running():
        for moment in range(0, 2 * STEPS + 1, 2):
            async with opened(empty_url(kinds[0])) as store:
                await publish(store, plan)
                crowd = Crowd(store, plan, partner.pairing)
                with monkeypatch.context() as patch:
                    steps = Steps(patch, store)
                    await steps.interrupt(crowd, moment, steps.die)
                await back_up(store, path, COUNTING)
            async with opened(empty_url(kinds[1])) as crowd.store:
                await restore(crowd.store, path, examine(path, COUNTING), COUNTING)
                await promote(crowd.store)
                assert not (await crowd.reveal()).dropped
                await crowd.assert_exact()


async def test_real_servers_are_killed_while_two_aggregators_work(partner, tmp_path):
    """With real noise, so what shows here is the number of uploads on each side."""
    plan, paired = partner.plan(SCHEMA), ("--pairing", partner.pairing_path, "--verifiers", 1)

    async def revealed():
        return [(await crowd.counted(metric))[1:3] for metric in crowd.sent] == [(180, 0)] * 2

    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path / "redis", *DURABLE))
        second = stack.enter_context(partner.process("--verifiers", 1))
        served = stack.enter_context(serving(plan, store=redis.url, args=paired))
        other = stack.enter_context(Server("aggregator", "--store", redis.url, *paired))
        async with opened(redis.url) as store:
            crowd = Crowd(store, plan, partner.pairing)
            for day, victim in zip(map(days_ago, range(3)), (second, other, redis), strict=True):
                delivery = Sender(served.collector_url).send(crowd.seal(60, at=day))
                assert delivery.stored == 60
                revealing = Server("reveal", "notes", "--store", redis.url, *paired)
                stack.callback(revealing.close)
                await eventually(partial(asyncio.to_thread, has_parts, partner, day))
                if victim is redis:
                    redis.restart()
                else:
                    victim.stop(signal.SIGKILL)
                revealing.stop(signal.SIGKILL)
                if victim is second:
                    stack.enter_context(partner.process("--verifiers", 1))
            await reconnect(store)
            await crowd.reveal()
            await eventually(revealed)
            assert await store.rejections() == []
            batches = sum([(await crowd.counted(metric)).batches for metric in crowd.sent])
    assert stored(partner, "SELECT count(*) FROM batches") == batches
    assert stored(partner, "SELECT sum(uploads) FROM parts WHERE batch IS NOT NULL") == 360


async def reconnect(store):
    """Each connection fails once after Redis has restarted."""
    pings = (store.ping() for _ in range(8))
    await asyncio.gather(*pings, return_exceptions=True)


def has_parts(partner, start):
    return stored(partner, f"SELECT count(*) FROM parts WHERE start = {start}")


def stored(partner, query):
    with contextlib.closing(sqlite3.connect(partner.folder / "partner.db")) as db:
        return db.execute(query).fetchone()[0]
