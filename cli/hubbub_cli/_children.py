"""Running a role in a process of its own, and keeping it running.

Each child holds one end of a pipe. It writes to it once it serves, or why it can't. It drains and
exits when the other end closes, which happens however the parent ends. So no child is orphaned.
"""

import asyncio
import contextlib
import ctypes
import logging
import multiprocessing
import signal
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import click

from hubbub_cli._process import run_server
from hubbub_cli._settings import Settings
from hubbub_collector import OUTCOMES, Totals
from hubbub_store import StoreError

log = logging.getLogger("hubbub")

# A function of `_roles`, which takes the settings, the store and arguments of its own.
Role = Callable[..., contextlib.AbstractAsyncContextManager[None]]
# Not fork: a child must not inherit the event loop, the store's connections or another's pipe.
_SPAWN = multiprocessing.get_context("spawn")
_POLL_INTERVAL = 0.02
_WATCH_INTERVAL = 0.25
_RESTART_DELAY = 1.0
_EXIT_TIMEOUT = 25.0


def shared_totals() -> Totals:
    """Return a collector's counters in shared memory. The parent can read them, and they carry on
    when a child is restarted.
    """
    totals: Totals = _SPAWN.RawArray(ctypes.c_int64, len(OUTCOMES))
    return totals


class Child:
    """A process that runs `role` with the settings, the store and `arguments`."""

    def __init__(self, role: Role, settings: Settings, *arguments: object) -> None:
        self._name = role.__name__
        self._arguments = (role, settings, arguments)
        self._process: Any = None

    def start(self) -> None:
        """Start the process, without waiting until it serves."""
        self._pipe, theirs = _SPAWN.Pipe()
        with theirs:
            process = _SPAWN.Process(target=_run, args=(*self._arguments, theirs))
            process.start()
        self._process = process

    async def failure(self) -> str | None:
        """Wait until the process serves and return None, or return why it could not start."""
        try:
            while not self._pipe.poll():  # noqa: ASYNC110 (Windows can't wait on a pipe)
                await asyncio.sleep(_POLL_INTERVAL)
            said: str | None = self._pipe.recv()
            return said
        except (EOFError, OSError):
            return f"The {self._name} could not start; the lines above say why."

    async def keep_running(self) -> None:
        """Restart the process whenever it ends, until this task is cancelled."""
        while True:
            await self._exit(_WATCH_INTERVAL)
            # The delay also lets the parent see a signal that was sent to the whole group.
            await asyncio.sleep(_RESTART_DELAY)
            status = self._process.exitcode
            log.warning("The %s's process ended with status %s; starting anew.", self._name, status)
            self._pipe.close()
            try:
                self.start()
            except OSError as error:
                log.error("Can't start the %s: %s", self._name, error)
            else:
                if failure := await self.failure():
                    log.error("%s", failure)

    async def stop(self) -> None:
        """Ask the process to finish its work and exit, and kill it if that takes too long."""
        if self._process is None:
            return
        self._pipe.close()
        try:
            await asyncio.wait_for(self._exit(_POLL_INTERVAL), _EXIT_TIMEOUT)
        except TimeoutError:
            self._process.kill()

    async def _exit(self, interval: float) -> None:
        while self._process.is_alive():  # noqa: ASYNC110 (nor on a process)
            await asyncio.sleep(interval)


@contextlib.asynccontextmanager
async def running(children: Sequence[Child]) -> AsyncIterator[None]:
    """Start the children, keep them all serving for the length of the block, and then stop them."""
    keepers: list[asyncio.Task[None]] = []
    try:
        for child in children:
            child.start()
        for child in children:
            if failure := await child.failure():
                raise click.ClickException(failure)
        keepers = [asyncio.create_task(child.keep_running()) for child in children]
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.gather(*(child.stop() for child in children))


def _run(role: Role, settings: Settings, arguments: Sequence[object], pipe: Any) -> None:
    async def main(stop: asyncio.Event) -> None:
        # Ctrl-C reaches the whole group, and the parent knows in which order to stop.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        loop = asyncio.get_running_loop()

        def watch_parent() -> None:
            with contextlib.suppress(EOFError, OSError):
                pipe.recv()
            with contextlib.suppress(RuntimeError):  # the loop has ended already
                loop.call_soon_threadsafe(stop.set)

        threading.Thread(target=watch_parent, daemon=True).start()
        async with settings.open_store(create=False) as store, role(settings, store, *arguments):
            tell(None)
            await stop.wait()

    def tell(failure: str | None) -> None:
        with contextlib.suppress(OSError):  # the parent has gone
            pipe.send(failure)

    try:
        run_server(main)
    except (StoreError, click.ClickException) as error:
        tell(str(error))
        raise SystemExit(1) from None
