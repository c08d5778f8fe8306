"""Whether the client is on, and when each of a device's steps runs.

The timer thread opens periods and saves records. When something is due it starts an upload thread,
which seals, sends and ends; so a stalled collector never holds up a save. The threads themselves
are in `background.py`, and the sending at the end of a run is in `exit.py`.
"""

from __future__ import annotations

import math
import threading
import time
from contextlib import contextmanager, suppress

from hubbub._device import process, prompt
from hubbub._device.background import ErrorGuard, Timer, UploadThread, wait_for
from hubbub._device.consent import OPTED_OUT
from hubbub._device.exit import ExitDelivery
from hubbub._device.folder import OffError
from hubbub._device.notes import SENDER_LIFE
from hubbub._device.storage import random_fraction
from hubbub._device.terminal import is_at_terminal
from hubbub._device.uploader import LONG_WAIT
from hubbub.core.periods import HOUR, period_start
from hubbub.core.rule import events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from hubbub._device.uploader import Uploader
    from hubbub.core.rule.state import State

BRIEF_WAIT = 0.05  # for the folder's lock, where the app is waiting or the next tick will do
CLOSED = "the client is closed"
_UNANSWERED = "the user was asked and gave no answer"
_RECHECK = 60
_SHORT_RUN = 2.0  # the seconds for which a run may leave all sending to its exit
# A pool's worker saves after each record. That may take so many seconds in a burst, and after
# that this share of its time.
_EAGER_BURST, _EAGER_SHARE = 0.25, 0.1


class Worker:
    """Runs the steps of one client, in the app's threads and in its own. Nothing here raises."""

    def __init__(self, uploader: Uploader, exit_timeout: float, detach: bool | None) -> None:
        self.uploader = uploader
        self.device = uploader.device
        self.off_because: str | None = "the client has not started"
        self.guard = ErrorGuard()
        self.save_error: str | None = None  # why the last save did not get the folder's lock
        self._exit_timeout = exit_timeout
        self._detach = detach
        self._run = self.device.run
        self._run.set_delay(random_fraction())
        self._quiet = (0.0, 0.0)  # between these times there is nothing to open, seal or send
        self._no_upload_before = 0.0  # a monotonic time
        self._eager_at = -math.inf
        self._abandoned = False
        self._reset_threads()

    def start(self) -> None:
        """Begin the run: open its period, and start the timer unless the client must be off."""
        running = self.off_because is None
        if not running:
            self.off_because = None
            self._reset_threads()
            self._run.began = self.device.clock()
            self._no_upload_before = time.monotonic() + _SHORT_RUN * self._delays_first_upload()
        self._quiet = (0.0, 0.0)
        self.check()
        if self.off_because is None and not running:
            self.device.buffer.accepting = True
            self._start_timer()

    def stop(self, reason: str) -> None:
        """Turn the client off for `reason`, and drop the records that are not yet saved."""
        self._halt(reason)
        self.device.buffer.take()
        process.unregister(self)

    def opt_in(self) -> None:
        """Save a yes, and start."""
        with self.guard():
            self.device.opt_in(LONG_WAIT)
            self.uploader.paused = False
            self.start()

    def opt_out(self) -> None:
        """Stop, and erase all but the ledger. The caller has saved the no."""
        self.stop(OPTED_OUT)
        with self.guard():
            self.uploader.erase(LONG_WAIT)
            self.uploader.notes.clear_prompt()

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Send nothing while the consent prompt is open, and stop unless the user opts in."""
        if self.off_because is not None:
            yield
            return
        try:
            with prompt.sending_paused(self.uploader):
                yield
        finally:
            if self.uploader.paused and self.off_because is None:
                self.stop(_UNANSWERED)
            with self.guard():
                prompt.clean_up_after_prompt(self.uploader, LONG_WAIT)
            self._quiet = (0.0, 0.0)

    def check(self) -> bool:
        """Open the current period, and start an upload if one is due. Return whether it could."""
        with self.guard(), suppress(TimeoutError):  # the next tick will do
            now = self.device.clock()
            if self.off_because is not None:  # the run ended while this tick was under way
                return False
            if self._is_quiet(now):
                return True
            try:
                prompt.clean_up_after_killed_prompt(self.uploader, BRIEF_WAIT)
                state = self.device.tick(now, BRIEF_WAIT)
            except OffError as reason:
                self.stop(str(reason))
                self.device.finish_opt_out(BRIEF_WAIT)
                return False
            self._check_for_killed_run(state)
            hour = period_start("hour", now)
            due_at = min(state.outbox.due_at(now), events.next_due_at(state, self._run, now))
            if due_at > now or time.monotonic() >= self._no_upload_before:
                self._quiet = (hour, min(hour + HOUR, due_at if due_at > now else now + _RECHECK))
                if due_at <= now:
                    due = events.due_now(state, self._run, now)
                    self._run.set_delay(random_fraction())
                    self._in_upload_thread(lambda: self._deliver(due))
            return True
        return False

    def save(self, wait: float = BRIEF_WAIT) -> None:
        """Save the records now, after opening the period that the timer would have opened."""
        with self.guard():
            try:
                if self.off_because is None and not self._is_quiet(now := self.device.clock()):
                    self.device.tick(now, wait)
                self.device.save(min(wait, BRIEF_WAIT))
                self.save_error = None
            except TimeoutError as error:
                self.save_error = f"TimeoutError: {error}"
                self.device.save_without_lock()

    def flush(self, timeout: float) -> bool:
        """Seal and send all that is open, and return whether nothing is left to send."""
        deadline = time.monotonic() + timeout
        if self.off_because is not None:
            return False
        with self.guard():
            wait = max(timeout, BRIEF_WAIT)
            now = self.device.clock()
            self.uploader.seal(
                events.due_at_flush(self.device.tick(now, wait), self._run, now), wait
            )
            earlier = self._uploading.thread

            def deliver() -> None:
                wait_for(earlier, deadline)
                self.uploader.send(at_once=True)

            self._in_upload_thread(deliver)
            wait_for(self._uploading.thread, deadline)
            state = self.device.files.state()
            return state is not None and not state.outbox.batch(self.device.clock())
        return False

    def close(self) -> None:
        """End the run. This starts no thread, since Python may refuse one at exit."""
        began = time.monotonic()
        self._end_run()
        if self.off_because == CLOSED:
            self._exit.finish(self._timer, began + self._exit_timeout)
        process.unregister(self)

    def abandon(self) -> None:
        """Have the timer end the run. The garbage collector calls it, so it takes no lock."""
        self._abandoned = True
        self._timer.stop()

    def after_fork(self) -> None:
        """Carry on in a forked child. The parent keeps its unsaved records and its requests."""
        self.device.after_fork()
        self.uploader.after_fork()
        self._reset_threads()
        if self.off_because or self._abandoned:
            self.stop(CLOSED)
        elif self.device.ephemeral:  # with a copy of the ledger, it would seal the period again
            self.stop("an ephemeral client is off in a forked process")
        else:
            # Now, and not at the first record, which would let a record decide on an upload.
            self._start_timer()
            self.device.buffer.watch(self._save_eagerly)

    def _reset_threads(self) -> None:
        self._timer = Timer()
        self._uploading = UploadThread()
        self._exit = ExitDelivery(self.uploader, self._uploading, self.guard, self._detach)
        self._ending = threading.RLock()

    def _halt(self, reason: str) -> None:
        self.off_because = reason
        self.device.buffer.accepting = False
        self._timer.stop()

    def _start_timer(self) -> None:
        process.register(self)
        if process.may_be_terminated():
            self.device.buffer.watch(self._save_eagerly)
        with self.guard():
            self._timer.start(self._tick, self._after_last_tick, lambda: self._run.delay)

    def _tick(self) -> None:
        if self.check():
            with self.guard(), suppress(TimeoutError):
                self.device.save(BRIEF_WAIT)

    def _after_last_tick(self) -> None:
        if self._abandoned:
            self._end_run()
        self._exit.send()
        if self._abandoned:
            # Stay registered until the upload ends, so that an exit waits or hands it over.
            wait_for(self._uploading.thread, time.monotonic() + SENDER_LIFE)
            process.unregister(self)

    def _save_eagerly(self) -> None:
        """Save after a record in a pool's worker, which may be killed when its task returns.

        It must not open a period, or a record would decide whether there is an upload. Until the
        timer has looked at this hour, records go to a side file.
        """
        started = time.monotonic()
        if not process.may_be_terminated():
            self.device.buffer.watch(None)
        elif started >= self._eager_at:
            with self.guard():
                with suppress(TimeoutError):
                    if self._is_quiet(self.device.clock()):
                        self.device.save(0)
                self.device.save_without_lock()
            unspent = max(self._eager_at, started - _EAGER_BURST / _EAGER_SHARE)
            self._eager_at = unspent + (time.monotonic() - started) / _EAGER_SHARE

    def _end_run(self) -> None:
        """Save, and have what is due at the end of a run sent: by the timer, or detached."""
        if not self._ending.acquire(timeout=LONG_WAIT):
            return
        try:
            if self.off_because is None:
                self.device.buffer.accepting = False
                wait = max(self._exit_timeout / 2, BRIEF_WAIT)
                self.save(BRIEF_WAIT if self._detach else wait)
                self.device.finish_saving(LONG_WAIT)
                with self.guard():
                    self._exit.prepare(self.device.tick(self.device.clock(), 0), wait)
                self._halt(CLOSED)
        finally:
            self._ending.release()

    def _delays_first_upload(self) -> bool:
        """Tell whether to send nothing in the run's first seconds: either a sender will do it at
        exit, or the app may be about to call `ask()`, and must not have sent anything by then.
        """
        if self._exit.detaches_at_once():
            return True
        return is_at_terminal() and self.device.consent.should_ask()

    def _check_for_killed_run(self, state: State) -> None:
        """Make the period due at once if its first run was killed, as by SIGTERM, and so had no
        exit at which to send. An app that is always stopped that way would otherwise send late.
        """
        if not process.is_multiprocessing_child():
            period = state.period_at(self.device.clock())
            if period and period.early and self.uploader.notes.first_run_was_killed(period.key):
                self._run.overdue = {period.key}

    def _in_upload_thread(self, work: Callable[[], None]) -> None:
        def run() -> None:
            with self.guard():
                work()
                self._quiet = (0.0, 0.0)

        self._uploading.start(run)

    def _deliver(self, due: list[str]) -> None:
        self.uploader.seal(due)
        self.uploader.send(at_once=False)

    def _is_quiet(self, now: float) -> bool:
        return self._quiet[0] <= now < self._quiet[1]
