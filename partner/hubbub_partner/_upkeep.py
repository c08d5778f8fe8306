"""The partner's regular work: checking its clock and its store, and forgetting old periods."""

import asyncio
import logging
import time
from pathlib import Path

from aiohttp import web

from hubbub.core.periods import DAY
from hubbub_partner import _counter, _tables
from hubbub_partner._folder import (
    FolderError,
)
from hubbub_partner._refusals import Refused
from hubbub_store import StoreError
from hubbub_store.clock import Watch
from hubbub_store.database import Database, scrub

log = logging.getLogger("hubbub.partner")

_UPKEEP_EVERY = 5.0
_SWEEP_EVERY = 600.0


class Upkeep:
    """Proves every few seconds that the store takes writes, and forgets old periods."""

    def __init__(self, folder: Path, database: Database, keep_days: int, watch: Watch) -> None:
        self._folder, self._database, self._watch = folder, database, watch
        self._keep = keep_days * DAY
        self.is_ready = True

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

    async def reply(self, request: web.Request) -> web.Response:
        """Answer `/readyz` from the last check."""
        if not self.is_ready:
            raise Refused(503, "store", "The partner can't write to its store.")
        return web.Response(text="ok\n")
