"""What every server process does: log, run an event loop, and stop on a signal."""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable

STOP_TIMEOUT = 28.0  # within the 30 seconds that service managers commonly allow
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_server(main: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Run `main`, setting its event on SIGTERM or Ctrl-C. A second Ctrl-C ends the process."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("hubbub").setLevel(logging.INFO)
    # A batch makes thousands of short-lived tuples; the default would scan them again and again.
    gc.set_threshold(20_000)

    async def run() -> None:
        loop = asyncio.get_running_loop()
        stop = asyncio.Event()

        def on_signal(number: int, frame: object) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            # In a thread, since it may be the event loop that is stuck.
            deadline = threading.Timer(STOP_TIMEOUT, _give_up)
            deadline.daemon = True
            deadline.start()
            if not loop.is_closed():
                loop.call_soon_threadsafe(stop.set)

        # Not loop.add_signal_handler, which Windows lacks.
        for number in _STOP_SIGNALS:
            signal.signal(number, on_signal)
        await main(stop)

    if sys.platform == "win32":
        asyncio.run(run())
    else:
        import uvloop

        uvloop.run(run())


def _give_up() -> None:
    """End this process and its children at once. Every acknowledged upload is already stored."""
    logging.getLogger("hubbub").error("Still busy after %g seconds; exiting.", STOP_TIMEOUT)
    for child in multiprocessing.active_children():
        child.kill()
    os._exit(1)
