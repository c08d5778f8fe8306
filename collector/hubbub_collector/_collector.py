"""The collector's routes, and the path of a request: read, sort, store, reply."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from socket import socket
from typing import NamedTuple

from aiohttp import hdrs, web

from hubbub_collector._bodies import Bodies
from hubbub_collector._commit import GroupCommit
from hubbub_collector._counters import Counters, Totals
from hubbub_collector._framing import MAX_BODY, BrokenFraming, only_value, slices
from hubbub_collector._limiter import Limiter
from hubbub_collector._listening import listening
from hubbub_collector._origins import allow_origins
from hubbub_collector._plans import Plans
from hubbub_collector._readiness import Readiness
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import NO_APP, Receipt
from hubbub_collector._senders import Network, sender_of
from hubbub_collector._sorting import Sorting
from hubbub_store import Store

BUSY_RETRY_AFTER = 5
CHORE_INTERVAL = 0.5
_REPORTS = "/v1/reports"
_JSON = {hdrs.CONTENT_TYPE: "application/json"}
_UNKNOWN_PLAN = (NO_APP, Reason.UNKNOWN_PLAN)


class Limits(NamedTuple):
    max_age: int  # seconds after its period ends that an upload is still taken
    rate_limit: int = 0  # uploads a minute from one sender; 0 is off
    trusted_proxies: Sequence[Network] = ()
    origins: Sequence[str] = ()  # of the web pages that may send


@contextlib.asynccontextmanager
async def collecting(
    store: Store,
    listener: socket,
    limits: Limits,
    totals: Totals,
    clock: Callable[[], float] = time.time,
) -> AsyncIterator[None]:
    """Take uploads on a bound socket. On leaving, requests under way are finished first."""
    collector = _Collector(store, limits, totals, clock)
    readiness = Readiness(store)
    await collector.plans.load()
    await readiness.check()
    app = web.Application()
    app.router.add_post(_REPORTS, collector.reports)
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", readiness.reply)
    if limits.origins:
        allow_origins(app, _REPORTS, limits.origins)
    stop = asyncio.Event()
    # Apart, so that a store that takes no writes doesn't keep new plans from being read.
    chores = (collector.age_limiter, collector.plans.refresh, readiness.check)
    tasks = [asyncio.create_task(_repeat(chore, stop)) for chore in chores]
    flushing = asyncio.create_task(_repeat(collector.counters.flush, stop))
    try:
        async with listening(app, listener, busy=lambda: collector.bodies.arriving > 0):
            yield
    finally:
        await collector.commit.drain()
        stop.set()
        for task in tasks:
            task.cancel()
        await asyncio.wait([*tasks, flushing])
        await collector.counters.flush()


async def _repeat(chore: Callable[[], Awaitable[None]], stop: asyncio.Event) -> None:
    while not stop.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), CHORE_INTERVAL)
        await chore()


async def health(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


class _Collector:
    def __init__(
        self, store: Store, limits: Limits, totals: Totals, clock: Callable[[], float]
    ) -> None:
        self._limits = limits
        self._clock = clock
        self._limiter = Limiter(limits.rate_limit)
        self.counters = Counters(store, totals, clock)
        self.plans = Plans(store)
        self.bodies = Bodies()
        self.commit = GroupCommit(store, limits.max_age, self.counters)

    async def reports(self, request: web.Request) -> web.Response:
        body = await self.bodies.read(request)
        if isinstance(body, Reason):
            return self._reply(Receipt.refusal(body))
        if self._limits.rate_limit:
            sorting = await self._sort_within_limit(request, body)
        else:
            sorting = await self._sort(body, allowance=MAX_BODY)
        if sorting is None:
            return self._reply(Receipt.refusal(Reason.MALFORMED))
        if sorting.accepted:
            await self.commit.submit(list(sorting.accepted.values()), sorting.receipt)
        return self._reply(sorting.receipt)

    async def age_limiter(self) -> None:
        self._limiter.age(time.monotonic())

    async def _sort_within_limit(self, request: web.Request, body: bytes) -> Sorting | None:
        sender = sender_of(request, self._limits.trusted_proxies)
        allowance = self._limiter.allowance(sender, time.monotonic())
        sorting = await self._sort(body, allowance)
        uploads = sorting.count if sorting else 1
        self._limiter.charge(sender, min(uploads, allowance), time.monotonic())
        return sorting

    async def _sort(self, body: bytes, allowance: int) -> Sorting | None:
        """None if the framing is broken."""
        known = self.plans.known
        sorting = Sorting(known, self._clock(), self._limits.max_age, allowance)
        if only := only_value(body):
            sorting.add(only)
            only.clear()
        else:
            try:
                for uploads in slices(body):
                    sorting.add(uploads)
                    # Decoded junk can be 60 times its size, so none is held while others run.
                    uploads.clear()
                    await asyncio.sleep(0)
            except BrokenFraming:
                return None
        if _UNKNOWN_PLAN in sorting.receipt.rejected:
            await self.plans.refresh_early()
            if self.plans.known is not known:
                return await self._sort(body, allowance)
        return sorting

    def _reply(self, receipt: Receipt) -> web.Response:
        if receipt.rejected:
            self.counters.add_rejected(receipt)
        response = web.Response(body=receipt.json(), status=receipt.status(), headers=_JSON)
        if receipt.retry:
            reasons = receipt.reasons()
            if limited := reasons[Reason.RATE_LIMITED]:
                response.headers[hdrs.RETRY_AFTER] = str(self._limiter.wait(limited))
            elif reasons[Reason.BUSY]:
                response.headers[hdrs.RETRY_AFTER] = str(BUSY_RETRY_AFTER)
        return response
