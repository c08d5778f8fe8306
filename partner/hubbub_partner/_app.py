"""Putting the partner together: its files, store, workers and routes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.messages import MAX_BODY
from hubbub.exchange.pairing import Pairing, checked_name, checked_url
from hubbub.exchange.workers import Workers
from hubbub_partner import _tables
from hubbub_partner._clock import watch_on
from hubbub_partner._folder import (
    STORE,
    claim_folder,
    holding_keys,
    make_private,
    write_keys,
)
from hubbub_partner._guards import RateLimit, guards
from hubbub_partner._metrics import Metrics
from hubbub_partner._routes import Routes
from hubbub_partner._upkeep import Upkeep
from hubbub_store.clock import Uptime, machine_uptime
from hubbub_store.database import Database


class PartnerLimits(NamedTuple):
    keep_days: int = 100  # a month, the 40 days that a small batch may be held, and time to spare
    rate_limit: int = 600_000  # uploads and requests a minute; 0 is off
    workers: int | None = None


class PartnerApps(NamedTuple):
    """The web applications to serve. `public` has /metrics too, behind the pairing secret."""

    public: web.Application
    metrics: web.Application
    pairing: Pairing


async def create_partner(folder: Path, name: str, url: str, store: Path | None = None) -> Pairing:
    """Write a new partner's files. Raises `FolderError`, `StoreError` or `ValueError`."""
    name, url, store = checked_name(name), checked_url(url), store or folder / STORE
    claim_folder(folder, store)
    await (await _open_store(store)).close()
    return write_keys(folder, name, url)


async def _open_store(path: Path) -> Database:
    make_private(path)
    return await Database.open(str(path), _tables.SCHEMA)


@contextlib.asynccontextmanager
async def serving_partner(
    folder: Path,
    store: Path | None = None,
    limits: PartnerLimits = PartnerLimits(),  # noqa: B008 (immutable)
    clock: Callable[[], float] = time.time,
    uptime: Callable[[], Uptime] = machine_uptime,
) -> AsyncIterator[PartnerApps]:
    """Open the partner's folder and store, start its workers, and yield what to serve.

    Raises `FolderError`, `PairingError` or `StoreError`.
    """
    store = store or folder / STORE
    async with contextlib.AsyncExitStack() as stack:
        keys = stack.enter_context(holding_keys(folder))
        database = await _open_store(store)
        stack.push_async_callback(database.close)
        workers = await stack.enter_async_context(Workers(limits.workers))
        metrics, pace = Metrics(), RateLimit(limits.rate_limit)
        watch = watch_on(database, clock, uptime)
        upkeep = Upkeep(folder, database, limits.keep_days, watch)
        metrics.clock_in_doubt.set_function(lambda: watch.read().in_doubt)
        metrics.store_up.set_function(lambda: upkeep.is_ready)
        await upkeep.check()
        stack.callback(asyncio.create_task(upkeep.run()).cancel)

        public = web.Application(
            client_max_size=MAX_BODY, middlewares=[guards(keys.pairing, pace, metrics)]
        )
        public.add_routes(Routes(folder, keys, database, workers, pace, metrics, watch).table())
        public.add_routes([*_identity(keys.pairing), web.get("/readyz", upkeep.reply)])
        private = web.Application()
        for app in (public, private):
            app.add_routes([web.get("/metrics", metrics.reply), web.get("/healthz", _alive)])
        yield PartnerApps(public, private, keys.pairing)


async def _alive(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


def _identity(pairing: Pairing) -> list[web.RouteDef]:
    """Anyone can check here that a lock's partner is who it claims to be."""
    about = {**pairing.public(), "fingerprint": fingerprint(pairing.public_key)}

    async def in_words(request: web.Request) -> web.Response:
        return web.Response(
            text=f"Hubbub partner: {pairing.name}\nKey fingerprint: {about['fingerprint']}\n"
        )

    async def in_json(request: web.Request) -> web.Response:
        return web.json_response(about)

    return [web.get("/", in_words), web.get("/partner.json", in_json)]
