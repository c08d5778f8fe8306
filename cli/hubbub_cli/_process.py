"""What every server process does: log, run an event loop, and stop on a signal."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Awaitable, Callable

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
