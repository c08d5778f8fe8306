"""A real collector in the test's own event loop, and uploads to send to it."""

import asyncio
import contextlib
import os

import aiohttp
import msgpack

import hubbub
from hubbub.core.periods import DAY
from hubbub_aggregator import publish
from hubbub_cli._ports import url_of
from hubbub_collector import Limits, collecting
from hubbub_collector._counters import new_totals
from hubbub_collector._listening import bind
from hubbub_store._open import open_store
from hubbub_store._protocol import StoreError
from tests.support.plans import plan_of

PLAN = plan_of()
TODAY = 1_900_022_400  # the start of a UTC day
NOW = TODAY + DAY // 2
_FIELDS = ("version", "plan", "id", "period", "segments", "reports", "marks")


def fields_of(sealed):
    return dict(zip(_FIELDS, msgpack.unpackb(sealed, strict_map_key=False), strict=True))


def upload(of=PLAN, at=NOW, **changes):
    """A sealed upload with some of its fields replaced."""
    return msgpack.packb(list({**fields_of(hubbub.seal(of, {}, at=at)), **changes}.values()))


def uploads(count, of=PLAN, at=NOW):
    """Many uploads that differ only in their ids, made quickly."""
    sealed = upload(of, at)
    before, _, after = sealed.partition(fields_of(sealed)["id"])
    return [before + os.urandom(16) + after for _ in range(count)]


def reply(accepted=0, duplicates=0, retry=(), **rejected):
    return {
        "accepted": accepted,
        "duplicates": duplicates,
        "rejected": rejected,
        "retry": list(retry),
    }


async def eventually(condition):
    """Poll a function, which may be async, until it is true."""
    async with asyncio.timeout(60):
        while True:
            value = condition()
            if await value if asyncio.iscoroutine(value) else value:
                return
            await asyncio.sleep(0.01)


class WatchedStore:
    """A real store whose calls are counted, and which can be stalled or taken down."""

    def __init__(self, store):
        self.real = store
        self.address = store.address
        self.groups = []  # the number of uploads in each call of append
        self.plan_reads = 0
        self.down = False
        self.flowing = asyncio.Event()
        self.flowing.set()

    def _check(self):
        if self.down:
            raise StoreError("The store is down.")

    async def append(self, batches, max_age):
        self.groups.append(sum(len(batch.ids) for batch in batches))
        await self.flowing.wait()
        self._check()
        return await self.real.append(batches, max_age)

    async def plans(self):
        self.plan_reads += 1
        self._check()
        return await self.real.plans()

    def __getattr__(self, name):
        async def call(*arguments):
            self._check()
            return await getattr(self.real, name)(*arguments)

        return call


class Intake:
    def __init__(self, store, listener, session):
        self.store = store
        self.url = url_of(listener)
        self.port = listener.getsockname()[1]
        self.session = session

    async def post(self, body, **options):
        """The status and the JSON. The reply's headers are left in `headers`."""
        async with self.session.post(f"{self.url}/v1/reports", data=body, **options) as response:
            self.headers = response.headers
            return response.status, await response.json()

    async def status_of(self, path):
        async with self.session.get(self.url + path) as response:
            return response.status

    async def stored(self):
        return (await self.store.real.backlog()).uploads

    async def connect(self, data=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(data)
        return reader, writer


def head(length, *headers):
    lines = ["POST /v1/reports HTTP/1.1", "Host: x", f"Content-Length: {length}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


@contextlib.asynccontextmanager
async def intake_on(folder, *plans, clock=lambda: NOW, machine=None, **limits):
    times = (machine.clock, machine.uptime) if machine else (clock,)
    store = WatchedStore(await open_store(str(folder / "hubbub.db")))
    try:
        for plan in plans or [PLAN]:
            await publish(store.real, plan)
        listener = bind("127.0.0.1", 0)
        async with (
            collecting(store, listener, Limits(35 * DAY, **limits), new_totals(), *times),
            aiohttp.ClientSession() as session,
        ):
            yield Intake(store, listener, session)
    finally:
        await store.real.close()
