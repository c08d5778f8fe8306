"""`--workers`: collector processes that share one socket, and the parent that keeps them running.

Each worker holds one end of a pipe. It writes to it once it serves, and drains and exits when the
other end closes, which happens however the parent ends. So no worker is orphaned.
"""

import asyncio
import contextlib
import ctypes
import logging
import multiprocessing
import sys
import threading
from collections.abc import AsyncIterator
from socket import socket
from typing import Any

import click

from hubbub_cli._process import run_server
from hubbub_cli._settings import Settings
from hubbub_collector import OUTCOMES, Totals, collecting
from hubbub_store import StoreError, opened

log = logging.getLogger("hubbub.collector")

# Not fork: a child must not inherit the event loop, the store's connections or another's pipe.
_SPAWN = multiprocessing.get_context("spawn")
_POLL_INTERVAL = 0.05
_RESTART_DELAY = 1.0
_EXIT_TIMEOUT = 25.0


@contextlib.asynccontextmanager
async def working(settings: Settings, listener: socket) -> AsyncIterator[list[Totals]]:
    """Run the workers, and give each one's totals. A replacement carries on its forerunner's."""
    workers = [_Worker(settings, listener) for _ in range(settings.workers)]
    keepers: list[asyncio.Task[None]] = []
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            if not await worker.serves():
                raise click.ClickException("A worker could not start; the lines above say why.")
        keepers = [asyncio.create_task(worker.keep_running()) for worker in workers]
        yield [worker.totals for worker in workers]
    finally:
        for keeper in keepers:
            keeper.cancel()
        listener.close()
        await asyncio.gather(*(worker.stop() for worker in workers))


class _Worker:
    def __init__(self, settings: Settings, listener: socket) -> None:
        self.totals: Totals = _SPAWN.RawArray(ctypes.c_int64, len(OUTCOMES))
        self._arguments = (settings, listener, self.totals)
        self._process: Any = None

    def start(self) -> None:
        self._pipe, theirs = _SPAWN.Pipe()
        with theirs:
            process = _SPAWN.Process(target=_work, args=(*self._arguments, theirs))
            process.start()
        self._process = process

    async def serves(self) -> bool:
        try:
            while not self._pipe.poll():  # noqa: ASYNC110 (Windows can't wait on a pipe)
                await asyncio.sleep(_POLL_INTERVAL)
            return bool(self._pipe.recv())
        except (EOFError, OSError):
            return False

    async def keep_running(self) -> None:
        while True:
            await self._exit()
            # The delay also lets the parent see a signal that was sent to the whole group.
            await asyncio.sleep(_RESTART_DELAY)
            log.warning("A worker ended with status %s; starting another.", self._process.exitcode)
            self._pipe.close()
            try:
                self.start()
            except OSError as error:
                log.error("Can't start a worker: %s", error)

    async def stop(self) -> None:
        if self._process is None:
            return
        self._pipe.close()
        try:
            await asyncio.wait_for(self._exit(), _EXIT_TIMEOUT)
        except TimeoutError:
            self._process.kill()

    async def _exit(self) -> None:
        while self._process.is_alive():  # noqa: ASYNC110 (nor on a process)
            await asyncio.sleep(_POLL_INTERVAL)


def _work(settings: Settings, listener: socket, totals: Totals, pipe: Any) -> None:
    async def main(stop: asyncio.Event) -> None:
        loop = asyncio.get_running_loop()

        def watch_parent() -> None:
            with contextlib.suppress(EOFError, OSError):
                pipe.send(True)
                pipe.recv()
            with contextlib.suppress(RuntimeError):  # the loop has ended already
                loop.call_soon_threadsafe(stop.set)

        async with (
            opened(settings.store_url, wait_replicas=settings.wait_replicas) as store,
            collecting(store, listener, settings.limits, totals),
        ):
            threading.Thread(target=watch_parent, daemon=True).start()
            await stop.wait()

    try:
        run_server(main)
    except StoreError as error:
        sys.exit(f"Error: {error}")
