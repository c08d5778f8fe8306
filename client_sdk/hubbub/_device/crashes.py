"""Noticing uncaught exceptions, without changing what Python does about them.

`sys.excepthook` is left alone. Libraries such as Typer and Rich replace it without calling the hook
before theirs, and PyQt acts differently once it is set. Python leaves the main thread's uncaught
exception in `sys.last_value` whatever the hook is, so that is read at exit.
"""

from __future__ import annotations

import atexit
import sys
import threading
from contextlib import suppress

# Exit handlers run last to first. So the one that this import registers, which closes the clients,
# runs after those of `watch`.
import hubbub._device.process  # noqa: F401
from hubbub.core.metrics.base import OTHER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container


def watch(on_crash: Callable[[type], None]) -> None:
    """Call `on_crash` with the class of each exception that ends a thread or the program."""
    earlier_hook, earlier_error = threading.excepthook, getattr(sys, "last_value", None)

    def notice(kind: type) -> None:
        if not issubclass(kind, (KeyboardInterrupt, SystemExit)):  # these are ways to quit
            with suppress(Exception):
                on_crash(kind)

    def in_thread(crash: threading.ExceptHookArgs) -> None:
        notice(crash.exc_type)
        earlier_hook(crash)

    def at_exit() -> None:
        error = getattr(sys, "last_value", None)
        # A prompt or a notebook sets `ps1`. It keeps its last error too, though that ended nothing.
        if error is not None and error is not earlier_error and not hasattr(sys, "ps1"):
            notice(type(error))

    threading.excepthook = in_thread
    atexit.register(at_exit)


def listed_name(kind: type, items: Container[str]) -> str | None:
    """Return the item that stands for an exception's class: its name with or without its module,
    or else "other". Return None if none of these is among the `items`.
    """
    names = (f"{kind.__module__}.{kind.__name__}", kind.__name__, OTHER)
    return next((name for name in names if name in items), None)
