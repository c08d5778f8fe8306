"""The two threads that work beside the app, and the guard that keeps their errors from it."""

from __future__ import annotations

import threading
import time
from contextlib import contextmanager

from hubbub._device import process
from hubbub._device.folder import OffError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

TICK = 0.5  # seconds


class ErrorGuard:
    """Catches errors, and remembers the last one for `status()`."""

    def __init__(self) -> None:
        self.last_error: str | None = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        """Run a block, and keep any error in it from the app. Being off is not an error."""
        try:
            yield
        except OffError:
            pass
        except Exception as error:
            self.last_error = f"{type(error).__name__}: {error}"


class Timer:
    """A thread that ticks until it is stopped. It can't be started again after that."""

    def __init__(self) -> None:
        self.thread: threading.Thread | None = None
        self._running = threading.Lock()  # released to stop the ticks
        self._running.acquire()

    def start(
        self, tick: Callable[[], None], at_end: Callable[[], None], offset: Callable[[], float]
    ) -> None:
        """Call `tick` every `TICK` seconds until `stop`, and then call `at_end` in the same thread.

        Ticks fall on a fixed grid, shifted by `offset()` seconds. So the time that a save takes,
        which depends on what was recorded, never moves the moment at which an upload is sent.
        """

        def run() -> None:
            while not self._running.acquire(timeout=TICK - (time.monotonic() + offset()) % TICK):
                tick()
            at_end()

        self.thread = process.start_thread("hubbub-timer", run)

    def stop(self) -> None:
        """End the ticks. This never blocks, so the garbage collector may call it."""
        # That can be so late in Python's shutdown that this module's names, such as an imported
        # `suppress`, are gone.
        try:  # noqa: SIM105
            self._running.release()
        except RuntimeError:
            pass


class UploadThread:
    """The thread that last began to seal and send, if any has."""

    def __init__(self) -> None:
        self.thread: threading.Thread | None = None

    def start(self, work: Callable[[], None]) -> None:
        """Run `work` in a new thread."""
        self.thread = process.start_thread("hubbub-upload", work)

    def is_running(self) -> bool:
        """Tell whether the thread is still at work."""
        return self.thread is not None and self.thread.is_alive()


def wait_for(thread: threading.Thread | None, deadline: float) -> None:
    """Wait until `thread` ends or the monotonic `deadline` passes. No thread waits for itself."""
    if thread is not None and thread is not threading.current_thread():
        thread.join(max(0, deadline - time.monotonic()))
