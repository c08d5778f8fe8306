"""The collector's routes and regular chores."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from socket import socket

from aiohttp import web

from hubbub_collector._counters import Totals
from hubbub_collector._intake import Intake, Limits
from hubbub_collector._listening import listening
from hubbub_collector._origins import allow_origins
from hubbub_collector._readiness import Readiness
from hubbub_store import Store, StoreError, inherited_until
from hubbub_store.clock import CHECK_EVERY, Uptime, Watch, machine_uptime, watch_of

CHORE_INTERVAL = 0.5
_REPORTS = "/v1/reports"


@contextlib.asynccontextmanager
async def collecting(
    store: Store,
    listener: socket,
    limits: Limits,
    totals: Totals,
    clock: Callable[[], float] = time.time,
    uptime: Callable[[], Uptime] = machine_uptime,
) -> AsyncIterator[None]:
    """Take uploads on a bound socket. On leaving, requests under way are finished first."""
    watch = watch_of(store, "collector", clock, uptime)
    await watch.check()
    intake = Intake(store, limits, totals, watch, await inherited_until(store))
    readiness = Readiness(store)
    await intake.plans.load()
    await readiness.check()
    app = web.Application()
    app.router.add_post(_REPORTS, intake.reports)
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", readiness.reply)
    if limits.origins:
        allow_origins(app, _REPORTS, limits.origins)
    stop = asyncio.Event()
    # Apart, so that a store that takes no writes doesn't keep new plans from being read.
    chores = (intake.age_limiter, intake.plans.refresh, readiness.check)
    tasks = [asyncio.create_task(_repeat(chore, stop)) for chore in chores]
    tasks.append(asyncio.create_task(_keep_checking(watch)))
    flushing = asyncio.create_task(_repeat(intake.counters.flush, stop))
    try:
        async with listening(app, listener, busy=lambda: intake.bodies.arriving > 0):
            yield
    finally:
        await intake.commit.drain()
        stop.set()
        for task in tasks:
            task.cancel()
        await asyncio.wait([*tasks, flushing])
        await intake.counters.flush()


async def _repeat(chore: Callable[[], Awaitable[None]], stop: asyncio.Event) -> None:
    while not stop.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), CHORE_INTERVAL)
        await chore()


async def _keep_checking(watch: Watch) -> None:
    while True:
        await asyncio.sleep(CHECK_EVERY)
        with contextlib.suppress(StoreError):  # the check of readiness logs it
            await watch.check()


async def health(request: web.Request) -> web.Response:
    """Answer `/healthz`, which says only that the process is alive."""
    return web.Response(text="ok\n")
