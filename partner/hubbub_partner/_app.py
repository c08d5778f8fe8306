"""Putting the partner together: its makers, workers and routes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler

from hubbub.exchange.messages import MAX_BODY
from hubbub.exchange.pairing import Pairing
from hubbub.exchange.workers import Workers
from hubbub_partner._folder import locked
from hubbub_partner._guards import MAKER, guards
from hubbub_partner._limits import PartnerLimits
from hubbub_partner._maker import SharedByMakers
from hubbub_partner._makers import Makers
from hubbub_partner._metrics import PartnerMetrics
from hubbub_partner._pages import public_pages
from hubbub_partner._places import identity_of
from hubbub_partner._refusals import Refused
from hubbub_partner._routes import Routes
from hubbub_partner._turns import Turns
from hubbub_store.clock import Uptime, machine_uptime

_LOCK = "/v1/locks/{sha256:[0-9a-f]{64}}"


class PartnerApps(NamedTuple):
    """The web applications to serve. On `public`, /metrics shows a maker only its own."""

    public: web.Application
    metrics: web.Application
    name: str
    pairings: dict[str, Pairing]  # of the makers that were served at the start, by name


@contextlib.asynccontextmanager
async def serving_partner(
    folder: Path,
    store: Path | None = None,
    limits: PartnerLimits = PartnerLimits(),  # noqa: B008 (immutable)
    clock: Callable[[], float] = time.time,
    uptime: Callable[[], Uptime] = machine_uptime,
) -> AsyncIterator[PartnerApps]:
    """Open the makers in the partner's folder, start the workers, and yield what to serve.

    Raises `FolderError`, `PairingError` or `StoreError` if the folder has makers, and none opens.
    """
    identity = identity_of(folder)
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(locked(folder))
        workers = await stack.enter_async_context(Workers(limits.workers))
        turns = Turns(max(workers.count, 1))
        makers = Makers(folder, store, SharedByMakers(limits, workers, turns, clock, uptime))
        stack.push_async_callback(makers.close)
        await makers.refresh()
        opened = makers.by_name
        troubles = [maker.trouble for maker in opened.values() if maker.trouble]
        if troubles and len(troubles) == len(opened):
            raise troubles[0]
        stack.callback(asyncio.create_task(makers.keep_refreshing()).cancel)

        metrics = PartnerMetrics(lambda: {name: each.metrics for name, each in opened.items()})
        public = web.Application(client_max_size=MAX_BODY, middlewares=[guards(makers, metrics)])
        public.add_routes(
            [
                web.put(_LOCK, _for_its_maker(Routes.take_lock)),
                web.post(f"{_LOCK}/verify", _for_its_maker(Routes.verify)),
                web.post(f"{_LOCK}/parts", _for_its_maker(Routes.sum_part)),
                web.post(f"{_LOCK}/batches", _for_its_maker(Routes.reveal)),
                web.get("/metrics", _own_metrics),
                web.get("/healthz", _alive),
                web.get("/readyz", _readiness(makers)),
                *public_pages(identity, makers),
            ]
        )
        private = web.Application()
        private.add_routes([web.get("/metrics", metrics.reply), web.get("/healthz", _alive)])
        served = {name: each.routes.keys.pairing for name, each in opened.items() if each.routes}
        yield PartnerApps(public, private, identity.name, served)


def _for_its_maker(route: Callable[[Routes, web.Request], Awaitable[web.Response]]) -> Handler:
    """Make a handler that can reach only the maker whose secret the request has."""

    async def handle(request: web.Request) -> web.Response:
        maker = request[MAKER]
        if maker.routes is None:
            raise Refused(503, "store", "The partner can't open this maker's files.")
        maker.note_request()
        return await route(maker.routes, request)

    return handle


async def _own_metrics(request: web.Request) -> web.Response:
    return request[MAKER].metrics.reply()


async def _alive(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


def _readiness(makers: Makers) -> Handler:
    """One working store is enough, or a load balancer would cut off every maker for one's fault."""

    async def reply(request: web.Request) -> web.Response:
        if makers.by_name and not any(maker.is_ready for maker in makers.by_name.values()):
            raise Refused(503, "store", "The partner can't write to its store.")
        return web.Response(text="ok\n")

    return reply
