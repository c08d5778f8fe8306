"""Processes die at random under load while senders retry, and every upload counts once.

Each upload reports an item of its own, so a loss and a double count can't cancel out.
"""

import asyncio
import contextlib
import random
import time
from collections import Counter

import aiohttp
import msgpack

from hubbub.core.marks import plain_marks
from hubbub.core.periods import DAY, period_start
from hubbub_aggregator import publish
from hubbub_analysis.query import Selection
from hubbub_store._open import open_store
from tests.support.intake import eventually
from tests.support.plans import plan_of
from tests.support.programs import free_port
from tests.support.redis_servers import DURABLE, RedisServer
from tests.support.servers import Server
from tests.support.stores import stored_totals

ITEMS = 2000
PLAN = plan_of(f"""
app = "faults"
epsilon = 12
[segments]
os = ["linux"]
[metrics.item]
type = "choice"
items = {[f"item{number}" for number in range(ITEMS)]}
""")
SYSTEMS = PLAN.segments["os"]
PLACES = 30 * len(SYSTEMS) * ITEMS  # days, segment values and items
SENDERS = 8


class Role:
    """A server that can be killed, and started again on the same port."""

    def __init__(self, *arguments):
        self._arguments = arguments
        self._server = Server(*arguments)

    def kill(self):
        self._server.process.kill()
        self._server.close()

    def start(self):
        self._server = Server(*self._arguments)

    def serves(self):
        if self._server.process.poll() is not None:
            # It began while Redis was down, or a passing connection held its port.
            assert "Traceback" not in self._server.output(), self._server.output()
            self.kill()
            self.start()
        return self._server.serves()


class Senders:
    def __init__(self, ports):
        self._urls = [f"http://127.0.0.1:{port}/v1/reports" for port in ports]
        self._random = random.Random(0)
        self._unused = self._random.sample(range(PLACES), PLACES)
        self._today = period_start("day", time.time())
        self.acknowledged = Counter()  # by period, segment value and item
        self.outcomes = Counter()
        self.accepted = 0
        self.allowed = 0  # how many more uploads may be begun

    def _new_upload(self):
        rest, item = divmod(self._unused.pop(), ITEMS)
        days, system = divmod(rest, len(SYSTEMS))
        period = self._today - days * DAY
        fields = [PLAN.upload_version, PLAN.digest, self._random.randbytes(16), period, [system]]
        fields += [{0: item.to_bytes(2)}, plain_marks(PLAN).code]
        return (period, SYSTEMS[system], item), msgpack.packb(fields)

    async def _send(self, session, done):
        while not done.is_set():
            count = min(self._random.choice([1, 1, 5, 40]), self.allowed)
            self.allowed -= count
            waiting = [self._new_upload() for _ in range(count)]
            places = [place for place, _ in waiting]
            # Some are sent again although acknowledged, as after a lost reply.
            for _ in range(self._random.choice([1, 1, 1, 2])):
                await self._deliver(session, [body for _, body in waiting])
            self.acknowledged.update(places)
            await asyncio.sleep(0.01)

    async def _deliver(self, session, bodies):
        while bodies:
            url = self._random.choice(self._urls)
            try:
                async with session.post(url, data=b"".join(bodies)) as response:
                    answer = await response.json()
            except aiohttp.ClientError:
                self.outcomes["no reply"] += 1
            else:
                self.outcomes[response.status] += 1
                assert response.status == 202 or "Retry-After" in response.headers
                assert set(answer["rejected"]) <= {"busy"}
                self.accepted += answer["accepted"]
                bodies = [bodies[position] for position in answer["retry"]]
            if bodies:
                await asyncio.sleep(0.05)

    @contextlib.asynccontextmanager
    async def sending(self):
        """On leaving, waits until every upload that was begun is acknowledged."""
        done = asyncio.Event()
        async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
            for _ in range(SENDERS):
                group.create_task(self._send(session, done))
            yield
            done.set()

    async def progress(self, uploads):
        """Return in the midst of the load, once this many more are acknowledged."""
        goal = len(self.acknowledged) + uploads
        self.allowed = 3000
        await eventually(lambda: len(self.acknowledged) >= goal)


@contextlib.asynccontextmanager
async def deployment(store_url):
    """Two collectors, two aggregators and senders. On leaving, the tallies are checked."""
    store = await open_store(store_url)
    await publish(store, PLAN)
    await store.close()
    ports = [free_port(), free_port()]
    roles = [Role("collector", "--store", store_url, "--port", port) for port in ports]
    roles += [Role("aggregator", "--store", store_url) for _ in range(2)]
    senders = Senders(ports)
    try:
        async with asyncio.timeout(600):
            await all_serving(roles)
            async with senders.sending():
                yield roles, senders
            await check_tallies(store_url, senders)
    finally:
        for role in roles:
            role.kill()


async def all_serving(roles):
    for role in roles:
        await eventually(role.serves)


async def check_tallies(store_url, senders):
    async def all_tallied():
        return (await store.backlog()).uploads == 0

    store = await open_store(store_url)
    try:
        await eventually(all_tallied)
        tallied, uploads = Counter(), 0
        for system in SYSTEMS:
            selection = Selection((PLAN,), segments={"os": system})
            totals = await stored_totals(store, selection, "item", by="period")
            for own, period, _, _, counts in totals.values():
                uploads += own
                tallied.update({(period, system, at): n for at, n in enumerate(counts) if n})
    finally:
        await store.close()
    assert tallied == senders.acknowledged
    assert senders.accepted <= uploads == len(senders.acknowledged)


async def kill_at_random(victims, roles, senders):
    """Each round kills every victim once, in a random order and each under load."""
    rng = random.Random(1)
    for _ in range(3):
        for victim in rng.sample(victims, len(victims)):
            if victim not in roles:
                await all_serving(roles)
            await eventually(lambda: any(role.serves() for role in roles[:2]))
            await senders.progress(rng.randint(100, 1000))
            victim.kill()
            await asyncio.sleep(rng.uniform(0, 0.2))
            await asyncio.to_thread(victim.start)
        await all_serving(roles)
    assert senders.outcomes["no reply"]


async def test_redis_collectors_and_aggregators_are_killed(tmp_path):
    with RedisServer(tmp_path, *DURABLE) as redis:
        async with deployment(redis.url) as (roles, senders):
            await kill_at_random([*roles, redis], roles, senders)
    assert senders.outcomes[503]


async def test_collectors_and_aggregators_on_sqlite_are_killed(tmp_path):
    async with deployment(str(tmp_path / "hubbub.db")) as (roles, senders):
        await kill_at_random(roles, roles, senders)


async def test_redis_reaches_its_memory_limit(tmp_path):
    with RedisServer(tmp_path, *DURABLE, "--maxmemory-policy", "noeviction") as redis:
        async with deployment(redis.url) as (roles, senders):
            for victim in roles:
                await senders.progress(300)
                redis.client.config_set("maxmemory", redis.client.info()["used_memory"] + 50_000)
                senders.outcomes[503], senders.allowed = 0, 20_000
                await eventually(lambda: senders.outcomes[503] > 20)
                victim.kill()
                victim.start()
                await asyncio.sleep(0.3)
                redis.client.config_set("maxmemory", 0)
                senders.allowed = 0
                await all_serving(roles)
            assert redis.client.info("errorstats")["errorstat_OOM"]["count"] > 0
