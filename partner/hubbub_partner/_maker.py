"""One maker, as a running partner holds it: its key, store, clock record, limits and metrics."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable
from typing import NamedTuple

from hubbub.exchange.pairing import Pairing, PairingError
from hubbub.exchange.workers import Workers
from hubbub_partner._clock import watch_on
from hubbub_partner._folder import (
    KEY,
    LIMITS,
    PAIRING,
    FolderError,
    holding_keys,
    make_private,
    naming_the_file,
)
from hubbub_partner._limits import DiskLimit, PartnerLimits, RateLimit, limits_of
from hubbub_partner._locks import Locks
from hubbub_partner._metrics import MakerMetrics
from hubbub_partner._places import DEFAULT_MAKER, Place
from hubbub_partner._routes import Routes
from hubbub_partner._tables import SCHEMA
from hubbub_partner._turns import Turns
from hubbub_partner._upkeep import Upkeep
from hubbub_store import StoreError
from hubbub_store.clock import Uptime
from hubbub_store.database import Database

log = logging.getLogger("hubbub.partner")

AT_ONCE = 32
_RETRY_EVERY = 5.0


class SharedByMakers(NamedTuple):
    """All that the makers of one partner have in common."""

    limits: PartnerLimits
    workers: Workers
    turns: Turns
    clock: Callable[[], float]
    uptime: Callable[[], Uptime]


class Maker:
    """`routes` is None until `open` succeeds, and `trouble` then says why."""

    def __init__(self, place: Place, shared: SharedByMakers) -> None:
        self.place, self._shared = place, shared
        self.pairing: Pairing | None = None
        self.routes: Routes | None = None
        self.trouble: Exception | None = None
        self.pace = RateLimit(shared.limits.rate_limit)
        self.under_way = asyncio.Semaphore(AT_ONCE)
        self.metrics = MakerMetrics()
        self.metrics.store_up.set_function(lambda: self.is_ready)
        self._upkeep: Upkeep | None = None
        self._opened = contextlib.AsyncExitStack()
        self._settings_seen: list[object] | None = None
        self._store_seen: int | None = None
        self._retry_at = 0.0

    @property
    def is_ready(self) -> bool:
        """Say whether the maker's store is open, and took its last test write."""
        return self._upkeep is not None and self._upkeep.is_ready

    def note_request(self) -> None:
        """Keep the maker's upkeep frequent, as it is not idle."""
        if self._upkeep:
            self._upkeep.note_request()

    async def follow_files(self) -> None:
        """Close the maker if its files have changed, and read its pairing again."""
        settings = [_version_of(self.place.folder / file) for file in (KEY, PAIRING, LIMITS)]
        if self.routes and _inode_of(self.place.store) != self._store_seen:
            await self.close()
        if settings != self._settings_seen:
            await self.close()
            self._settings_seen, self._retry_at, self.pairing = settings, 0.0, None
        if self.pairing is None:
            with contextlib.suppress(PairingError):  # `open` reports it
                self.pairing = Pairing.load(self.place.folder / PAIRING)

    async def open(self) -> None:
        """Start serving the maker, unless it is served already or failed a moment ago."""
        if self.routes is None and time.monotonic() >= self._retry_at:
            try:
                await self._open()
                self.trouble = None
            except (FolderError, PairingError, StoreError) as error:
                self._retry_at = time.monotonic() + _RETRY_EVERY
                await self.suspend(error)

    async def suspend(self, trouble: Exception) -> None:
        """Stop serving the maker, and log the reason once."""
        await self.close()
        if str(trouble) != str(self.trouble):
            log.error("The maker %s is not served. %s", self.place.name, trouble)
        self.trouble = trouble

    async def close(self) -> None:
        """Close the store and let go of the key. Requests under way fail, and can be repeated."""
        self.routes = self._upkeep = None
        await self._opened.aclose()

    async def _open(self) -> None:
        (name, folder, store), shared = self.place, self._shared
        keys = self._opened.enter_context(holding_keys(folder))
        if keys.pairing != self.pairing:
            raise FolderError(f"{folder / PAIRING} changed while it was read.")
        limits = limits_of(folder, shared.limits)
        if name != DEFAULT_MAKER:
            with naming_the_file():
                for each in (store.parent.parent, store.parent):
                    each.mkdir(0o700, exist_ok=True)
        make_private(store)
        self._store_seen = _inode_of(store)
        database = await Database.open(str(store), SCHEMA)
        self._opened.push_async_callback(_close, database)

        watch = watch_on(database, shared.clock, shared.uptime)
        disk = DiskLimit(store, limits.disk_limit)
        locks = Locks(database, keys.pairing.public_key, limits.lock_limit, disk)
        upkeep = Upkeep(folder, database, limits.keep_days, watch, on_idle=locks.forget_plans)
        await upkeep.check()
        self._opened.callback(asyncio.create_task(upkeep.run()).cancel)
        self.metrics.clock_in_doubt.set_function(lambda: watch.read().in_doubt)
        self.pace, self._upkeep = RateLimit(limits.rate_limit), upkeep
        self.routes = Routes(
            folder=folder,
            keys=keys,
            database=database,
            locks=locks,
            disk=disk,
            workers=shared.workers,
            turn=lambda: shared.turns.turn(name),
            long_turn=lambda: shared.turns.long_turn(name),
            pace=self.pace,
            metrics=self.metrics,
            watch=watch,
        )


async def _close(database: Database) -> None:
    # If the file was replaced, this empties the old file's log, which the new one must not get.
    with contextlib.suppress(StoreError):
        await database.look(lambda db: None)
    with contextlib.suppress(StoreError):
        await database.close()


def _version_of(path: os.PathLike[str]) -> object:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


def _inode_of(path: os.PathLike[str]) -> int | None:
    with contextlib.suppress(OSError):
        return os.stat(path).st_ino
    return None
