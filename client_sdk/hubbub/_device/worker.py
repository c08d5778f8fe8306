"""When each of a device's steps runs, and in which thread.

A *timer* thread opens periods and saves records. When something is due it starts a *courier*
thread, which seals, sends and ends; so a stalled collector never holds up a save.
"""

from __future__ import annotations

import threading
import time
from contextlib import contextmanager

from hubbub._device import process
from hubbub._device.consent import OffError
from hubbub._device.device import random_fraction
from hubbub.core.periods import HOUR, period_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from hubbub._device.device import Device
    from hubbub._device.post import Collector
    from hubbub._device.state import Period

TICK = 0.5
BRIEF_WAIT = 0.05  # for the folder's lock, where the app is waiting or the next tick will do
LONG_WAIT = 2.0
_RECHECK = 60


class Worker:
    def __init__(
        self,
        device: Device,
        connect: Callable[[], Collector],
        exit_timeout: float,
        ephemeral: bool,
    ) -> None:
        self.device = device
        self.off_because: str | None = "the client has not started"
        self.last_error: str | None = None
        self._connect = connect
        self._exit_timeout = exit_timeout
        self._ephemeral = ephemeral
        self._stop = threading.Event()
        self._timer: threading.Thread | None = None
        self._courier: threading.Thread | None = None
        self._quiet = (0.0, 0.0)  # between these times there is nothing to open, seal or send
        self._delay = self._new_delay()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Nothing that goes wrong here is the app's problem."""
        try:
            yield
        except OffError:
            pass
        except Exception as error:
            self.last_error = f"{type(error).__name__}: {error}"

    def start(self) -> None:
        running = self.off_because is None
        if not running:
            self.off_because = None
            self._stop = threading.Event()
        self._quiet = (0.0, 0.0)
        self.check(delay=0)
        if self.off_because is None and not running:
            self.device.buffer.accepting = True
            process.join(self)
            self._start_timer()

    def stop(self, reason: str) -> None:
        self.off_because = reason
        self.device.buffer.accepting = False
        self._stop.set()
        process.leave(self)

    def opt_in(self) -> None:
        with self.guard():
            self.device.opt_in(LONG_WAIT)
            self.start()

    def opt_out(self) -> None:
        with self.guard():
            self.device.opt_out(LONG_WAIT)
        self.stop("the user opted out")

    def tick(self) -> None:
        self.check(self._delay)
        self.save()

    def save(self, wait: float = BRIEF_WAIT) -> None:
        with self.guard():
            self.device.save(wait)

    def catch_up(self, wait: float = BRIEF_WAIT) -> None:
        """Save without waiting for the timer, opening the period that it would have opened."""
        with self.guard():
            if self.off_because is None and not self._is_quiet(now := self.device.clock()):
                self.device.open_period(now, wait)
        self.save(wait)

    def flush(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        if self.off_because is not None:
            return False
        with self.guard():
            self._seal_everything(max(timeout, BRIEF_WAIT))
            earlier = self._courier

            def deliver() -> None:
                _join(earlier, deadline)
                self._send(at_once=True)

            self._dispatch(deliver)
            _join(self._courier, deadline)
            state = self.device.files.state()
            return state is not None and not state.outbox.batch(self.device.clock())
        return False

    def close(self) -> None:
        """Starts no thread, which Python may refuse at exit."""
        if self.off_because is not None:
            return
        deadline = time.monotonic() + self._exit_timeout
        wait = max(self._exit_timeout / 2, BRIEF_WAIT)
        self.device.buffer.accepting = False
        self.catch_up(wait)
        if self._ephemeral:
            with self.guard():
                self._seal_everything(wait)
        self.stop("the client is closed")
        _join(self._timer if self._ephemeral else self._courier, deadline)

    def after_fork(self) -> None:
        """The parent keeps its unsaved records and its couriers."""
        self.device.buffer.reset()
        self._stop = threading.Event()
        self._timer = self._courier = None
        if self._ephemeral:  # with a copy of the ledger, the child would seal the period again
            self.stop("an ephemeral client is off in a forked process")
        else:
            # Now, and not at the first record, which would let a record decide on an upload.
            self._start_timer()

    def _start_timer(self) -> None:
        stop = self._stop

        def run() -> None:
            # On a grid, so that the time that a save takes shifts nothing.
            while not stop.wait(TICK - (time.monotonic() + self._delay) % TICK):
                self.tick()
            self._send_last()

        with self.guard():
            self._timer = process.start_thread("hubbub-timer", run)

    def _send_last(self) -> None:
        """What an ephemeral client sealed on closing has no later run to send it."""
        if self._ephemeral:
            with self.guard():
                _join(self._courier, time.monotonic() + self._exit_timeout)
                self._send(at_once=True)

    def _dispatch(self, work: Callable[[], None]) -> None:
        def run() -> None:
            with self.guard():
                work()
                self._quiet = (0.0, 0.0)

        self._courier = process.start_thread("hubbub-courier", run)

    def _new_delay(self) -> float:
        """From a period's end to its sealing, so that devices don't all send at midnight. One
        that stayed the same would tell a device's uploads from others'.
        """
        longest = HOUR / 12 if self.device.plan.period == "hour" else HOUR
        return 4 * TICK + random_fraction() * (longest - 4 * TICK)

    def _is_quiet(self, now: float) -> bool:
        return self._quiet[0] <= now < self._quiet[1]

    def check(self, delay: float) -> None:
        """Open the current period, and start a courier if one is due."""
        with self.guard():
            now = self.device.clock()
            if self._is_quiet(now):
                return
            try:
                state = self.device.open_period(now, BRIEF_WAIT)
            except OffError as reason:
                self.stop(str(reason))
                self.device.finish_opt_out(BRIEF_WAIT)
                return
            hour = period_start("hour", now)
            due_at = min([state.outbox.due_at(now), *(p.due_at(now, delay) for p in state.open)])
            self._quiet = (hour, min(hour + HOUR, due_at if due_at > now else now + _RECHECK))
            if due_at <= now:
                self._delay = self._new_delay()
                self._dispatch(lambda: self._deliver(lambda p: p.due_at(now, delay) <= now))

    def _deliver(self, is_due: Callable[[Period], bool]) -> None:
        self._seal(is_due, LONG_WAIT)
        self._send(at_once=False)

    def _seal_everything(self, wait: float) -> None:
        self.device.open_period(self.device.clock(), wait)
        self._seal(lambda period: True, wait)

    def _seal(self, is_due: Callable[[Period], bool], wait: float) -> None:
        with process.loading():
            import secrets  # noqa: F401

            import msgpack  # noqa: F401
        self.device.seal(is_due, wait)

    def _send(self, *, at_once: bool) -> None:
        while batch := self.device.claim(LONG_WAIT, at_once=at_once):
            with process.loading():
                collector = self._connect()
            reply = collector.post([bytes.fromhex(upload["body"]) for upload in batch])
            done = [batch[at] for at in reply.done]
            self.device.settle(done, reply.error, reply.pause, LONG_WAIT)
            if len(done) < len(batch):
                break


def _join(thread: threading.Thread | None, deadline: float) -> None:
    if thread is not None and thread is not threading.current_thread():
        thread.join(max(0, deadline - time.monotonic()))
