"""The regular work for one maker: checking the clock and the store, and forgetting old periods."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from pathlib import Path

from hubbub.core.periods import DAY
from hubbub_partner import _counter, _tables
from hubbub_partner._folder import FolderError
from hubbub_store import StoreError
from hubbub_store.clock import Watch
from hubbub_store.database import Database, scrub

log = logging.getLogger("hubbub.partner")

_UPKEEP_EVERY = 5.0
_IDLE_AFTER = 60.0  # seconds without a request; an idle maker is checked only this often
_SWEEP_EVERY = 600.0


class Upkeep:
    """Proves every few seconds that the store takes writes, and forgets old periods."""

    def __init__(
        self,
        folder: Path,
        database: Database,
        keep_days: int,
        watch: Watch,
        on_idle: Callable[[], None],
    ) -> None:
        self._folder, self._database, self._watch = folder, database, watch
        self._keep = keep_days * DAY
        self._on_idle = on_idle
        self._last_request = time.monotonic()
        self._requested = asyncio.Event()
        self.is_ready = True

    def note_request(self) -> None:
        """Count the maker as busy for the next minute."""
        self._last_request = time.monotonic()
        self._requested.set()

    async def check(self) -> None:
        """Check the clock and the counter, and stop accepting periods that are too old."""
        reading = await self._watch.check()
        # A restored store expects too early a time, and privacy needs every begun period refused.
        await self._database.run(_counter.reconcile, self._folder, max(reading))
        await self._database.write(_tables.stop_accepting, int(reading.surely_past) - self._keep)

    async def run(self) -> None:
        """Repeat the check, and delete old periods, until the task is cancelled."""
        next_sweep = 0.0
        while True:
            try:
                await self.check()
                if time.monotonic() >= next_sweep:
                    while await self._database.write(_tables.sweep):  # noqa: ASYNC110
                        await asyncio.sleep(0.02)
                    next_sweep = time.monotonic() + _SWEEP_EVERY
                await self._database.run(scrub)  # the log still holds seeds that were spent
                self.is_ready = True
            except (StoreError, FolderError) as error:
                if self.is_ready:
                    log.error("%s", error)
                self.is_ready = False
            await asyncio.sleep(_UPKEEP_EVERY)
            if self.is_ready and time.monotonic() - self._last_request > _IDLE_AFTER:
                await self._rest()

    async def _rest(self) -> None:
        """Give back the maker's caches, and wait for its next request or its next check."""
        self._requested.clear()
        self._on_idle()
        with contextlib.suppress(StoreError):  # the next check reports it
            await self._database.look(lambda db: db.execute("PRAGMA shrink_memory").fetchall())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_IDLE_AFTER):
                await self._requested.wait()
