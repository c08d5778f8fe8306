"""When each of a device's steps runs, and in which thread.

A *timer* thread opens periods and saves records. When something is due it starts a *courier*
thread, which seals, sends and ends; so a stalled collector never holds up a save.

At exit the timer sends what is due, for up to `exit_timeout`. What it does not finish is handed
over to a detached *sender* process. `detach=True` skips the first way, and `False` the second.
"""

from __future__ import annotations

import math
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

from hubbub._device import process
from hubbub._device.consent import OPTED_OUT
from hubbub._device.courier import LONG_WAIT
from hubbub._device.folder import OffError
from hubbub._device.notes import SENDER_LIFE
from hubbub._device.storage import random_fraction
from hubbub._device.terminal import is_at_terminal
from hubbub.core.periods import HOUR, period_start
from hubbub.core.rule import events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from hubbub._device.courier import Courier
    from hubbub.core.rule.state import State

TICK = 0.5
BRIEF_WAIT = 0.05  # for the folder's lock, where the app is waiting or the next tick will do
CLOSED = "the client is closed"
_UNANSWERED = "the user was asked and gave no answer"
_RECHECK = 60
_SHORT_RUN = 2.0  # the seconds for which a run may leave all sending to its exit
_EAGER_BURST, _EAGER_SHARE = 0.25, 0.1  # of a pool worker's time, in seconds and then as a share


class Worker:
    def __init__(self, courier: Courier, exit_timeout: float, detach: bool | None) -> None:
        self.courier = courier
        self.device = courier.device
        self.off_because: str | None = "the client has not started"
        self.last_error: str | None = None
        self.held_up: str | None = None  # why the last save did not get the folder's lock
        self._exit_timeout = exit_timeout
        self._detach = detach
        self._run = self.device.run
        self._run.set_delay(random_fraction())
        self._quiet = (0.0, 0.0)  # between these times there is nothing to open, seal or send
        self._held_until = 0.0  # no courier starts before this monotonic time
        self._eager_at = -math.inf
        self._abandoned = False
        self._forget_threads()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Keep any error from the app, and note it for `status()`."""
        try:
            yield
        except OffError:
            pass
        except Exception as error:
            self.last_error = f"{type(error).__name__}: {error}"

    def start(self) -> None:
        """Begin the run: open its period, and start the timer unless the client must be off."""
        running = self.off_because is None
        if not running:
            self.off_because = None
            self._forget_threads()
            self._run.began = self.device.clock()
            self._held_until = time.monotonic() + _SHORT_RUN * self._starts_quietly()
        self._quiet = (0.0, 0.0)
        self.check()
        if self.off_because is None and not running:
            self.device.buffer.accepting = True
            self._start_timer()

    def stop(self, reason: str) -> None:
        """Turn the client off for `reason`, and drop the records that are not yet saved."""
        self._halt(reason)
        self.device.buffer.take()
        process.leave(self)

    def opt_in(self) -> None:
        """Save a yes, and start."""
        with self.guard():
            self.device.opt_in(LONG_WAIT)
            self.courier.paused = False
            self.start()

    def opt_out(self) -> None:
        """Stop, and erase all but the ledger. The caller has saved the no."""
        self.stop(OPTED_OUT)
        with self.guard():
            self._erase(LONG_WAIT)
            self.courier.notes.clear_question()

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Keep every run of the app from sending while the consent prompt is open.

        Under opt-out the client is already on. Unless `opt_in` is called meanwhile, it stops, and
        what it has gathered is erased, or the next run would send that in its place.
        """
        if self.off_because is not None:
            yield
            return
        self.courier.paused = True
        try:
            with ExitStack() as note:
                with suppress(OSError):
                    note.enter_context(self.courier.notes.asking())
                yield
        finally:
            if self.courier.paused and self.off_because is None:
                self.stop(_UNANSWERED)
            with self.guard():
                self._erase_unless_agreed(LONG_WAIT)
                self.courier.notes.clear_question()
            self._quiet = (0.0, 0.0)

    def check(self) -> bool:
        """Open the current period, and start a courier if one is due. Returns whether it could."""
        with self.guard(), suppress(TimeoutError):  # the next tick will do
            now = self.device.clock()
            if self.off_because is not None:  # the run ended while this tick was under way
                return False
            if self._is_quiet(now):
                return True
            try:
                self._forget_killed_prompt()
                state = self.device.tick(now, BRIEF_WAIT)
            except OffError as reason:
                self.stop(str(reason))
                self.device.finish_opt_out(BRIEF_WAIT)
                return False
            self._find_orphans(state)
            hour = period_start("hour", now)
            sealing = (self._run.seals_at(period, now) for period in state.open)
            due_at = min([state.outbox.due_at(now), *sealing])
            if due_at > now or time.monotonic() >= self._held_until:
                self._quiet = (hour, min(hour + HOUR, due_at if due_at > now else now + _RECHECK))
                if due_at <= now:
                    due = events.due_now(state, self._run, now)
                    self._run.set_delay(random_fraction())
                    self._dispatch(lambda: self._deliver(due))
            return True
        return False

    def save(self, wait: float = BRIEF_WAIT) -> None:
        """Save the records now, after opening the period that the timer would have opened."""
        with self.guard():
            try:
                if self.off_because is None and not self._is_quiet(now := self.device.clock()):
                    self.device.tick(now, wait)
                self.device.save(min(wait, BRIEF_WAIT))
                self.held_up = None
            except TimeoutError as error:
                self.held_up = f"TimeoutError: {error}"
                self.device.spill()

    def flush(self, timeout: float) -> bool:
        """Seal and send all that is open, and return whether nothing is left to send."""
        deadline = time.monotonic() + timeout
        if self.off_because is not None:
            return False
        with self.guard():
            wait = max(timeout, BRIEF_WAIT)
            opened = self.device.tick(self.device.clock(), wait).open
            self.courier.seal([period.key for period in opened], wait)
            earlier = self._courier

            def deliver() -> None:
                _join(earlier, deadline)
                self.courier.send(at_once=True)

            self._dispatch(deliver)
            _join(self._courier, deadline)
            state = self.device.files.state()
            return state is not None and not state.outbox.batch(self.device.clock())
        return False

    def close(self) -> None:
        """End the run. This starts no thread, since Python may refuse one at exit."""
        began = time.monotonic()
        self._end_run()
        if self.off_because == CLOSED and not self._handed_over:
            _join(self._timer if self._sends_last else self._courier, began + self._exit_timeout)
            if self._detach is not False and (self._sends_last or self._is_sending()):
                with self.guard():
                    self._hand_over()
        process.leave(self)

    def abandon(self) -> None:
        """Have the timer close this. The garbage collector calls it, so it takes no lock."""
        self._abandoned = True
        self._wake_timer()

    def after_fork(self) -> None:
        """Carry on in a forked child. The parent keeps its unsaved records and its requests."""
        self.device.after_fork()
        self.courier.after_fork()
        self._forget_threads()
        if self.off_because or self._abandoned:
            self.stop(CLOSED)
        elif self.device.ephemeral:  # with a copy of the ledger, it would seal the period again
            self.stop("an ephemeral client is off in a forked process")
        else:
            # Now, and not at the first record, which would let a record decide on an upload.
            self._start_timer()
            self.device.buffer.watch(self._save_eagerly)

    def _forget_threads(self) -> None:
        self._timer: threading.Thread | None = None
        self._courier: threading.Thread | None = None
        self._asleep = threading.Lock()  # released to end the timer
        self._asleep.acquire()
        self._ending = threading.RLock()
        self._ended: list[str] = []  # the keys of the periods that the exit has yet to seal
        self._sends_last = False  # the timer has the exit's work to do, and has not finished it
        self._handed_over = False

    def _wake_timer(self) -> None:
        with suppress(RuntimeError):
            self._asleep.release()

    def _halt(self, reason: str) -> None:
        self.off_because = reason
        self.device.buffer.accepting = False
        self._wake_timer()

    def _start_timer(self) -> None:
        asleep = self._asleep

        def run() -> None:
            # On a grid, so that the time that a save takes shifts nothing.
            while not asleep.acquire(timeout=TICK - (time.monotonic() + self._run.delay) % TICK):
                if self.check():
                    with self.guard(), suppress(TimeoutError):
                        self.device.save(BRIEF_WAIT)
            if self._abandoned:
                self._end_run()
            self._send_last()
            if self._abandoned:  # until now, an exit waits for its courier or hands its work over
                _join(self._courier, time.monotonic() + SENDER_LIFE)
                process.leave(self)

        process.join(self)
        if process.may_be_terminated():
            self.device.buffer.watch(self._save_eagerly)
        with self.guard():
            self._timer = process.start_thread("hubbub-timer", run)

    def _save_eagerly(self) -> None:
        """After a record in a pool's worker, which may be killed as soon as its task returns.

        It must not open a period, or a record would decide whether there is an upload. Until the
        timer has looked at this hour, records are put aside in a spill.
        """
        started = time.monotonic()
        if not process.may_be_terminated():
            self.device.buffer.watch(None)
        elif started >= self._eager_at:
            with self.guard():
                with suppress(TimeoutError):
                    if self._is_quiet(self.device.clock()):
                        self.device.save(0)
                self.device.spill()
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
                    self._finish(self.device.tick(self.device.clock(), 0), wait)
                self._halt(CLOSED)
        finally:
            self._ending.release()

    def _finish(self, state: State, wait: float) -> None:
        """Decide what the exit sends and in which way, and seal what can't be left for later."""
        now, ephemeral = self.device.clock(), self.device.ephemeral
        if process.is_helper() and not ephemeral:
            return
        self.courier.require_no_question()
        self.courier.notes.clear_first_run()
        last = [each.key for each in state.open if each.early or ephemeral]
        self._ended = last if ephemeral else events.due_at_exit(state, self._run, now)
        if not (self._ended or self.courier.has_work()):
            return
        if self._detaches_at_once():
            if ephemeral:  # its values are in memory, and a sender is given none
                self._seal_ended(wait)
            self._hand_over()
        if not self._handed_over:
            # What was due before the exit is the courier's, unless this run has held that back.
            self._sends_last = bool(last) or self._courier is None
            if last:
                self._seal_ended(wait)

    def _seal_ended(self, wait: float) -> None:
        if ended := self._ended:
            with self.guard():
                self.courier.seal(ended, wait)
                self._ended = []

    def _send_last(self) -> None:
        if self._sends_last:
            with self.guard():
                _join(self._courier, time.monotonic() + SENDER_LIFE)
                self._seal_ended(LONG_WAIT)
                if not self._handed_over:
                    self.courier.send(at_once=self.device.ephemeral)
            self._sends_last = False

    def _hand_over(self) -> None:
        from hubbub._device.detach import hand_over

        self.courier.require_no_question()
        # A request counts as failed from when it starts. If the exit cuts one off, or may yet start
        # one, the sender must not wait that failure out.
        at_once = self.courier.has_work()
        if at_once or self._ended:
            self._handed_over = hand_over(self.courier, self._ended, at_once=at_once)

    def _starts_quietly(self) -> bool:
        """An app that is about to call `ask()` must not have sent anything by then."""
        return self._detaches_at_once() or (is_at_terminal() and self.device.consent.should_ask())

    def _detaches_at_once(self) -> bool:
        return bool(self._detach) and not self.courier.notes.sender_was_killed(self.device.clock())

    def _is_sending(self) -> bool:
        return self._courier is not None and self._courier.is_alive()

    def _forget_killed_prompt(self) -> None:
        """Do for a run that was killed at the consent prompt what it would have done itself."""
        if not self.courier.paused:
            self.courier.notes.clear_question(first=lambda: self._erase_unless_agreed(BRIEF_WAIT))

    def _erase_unless_agreed(self, wait: float) -> None:
        if self.device.consent.standing()[0] != "in":
            self._erase(wait)

    def _erase(self, wait: float) -> None:
        self.device.erase(wait)
        self.courier.notes.clear_first_run()
        self.courier.notes.clear_sender()

    def _find_orphans(self, state: State) -> None:
        """A run that a signal such as SIGTERM kills has no exit at which to send. Its period is
        due at once, or an app that is always stopped that way would wait for the next period.
        """
        if not process.is_helper():
            period = state.period_at(self.device.clock())
            if period and period.early and self.courier.notes.first_run_was_killed(period.key):
                self._run.overdue = {period.key}

    def _dispatch(self, work: Callable[[], None]) -> None:
        def run() -> None:
            with self.guard():
                work()
                self._quiet = (0.0, 0.0)

        self._courier = process.start_thread("hubbub-courier", run)

    def _deliver(self, due: list[str]) -> None:
        self.courier.seal(due)
        self.courier.send(at_once=False)

    def _is_quiet(self, now: float) -> bool:
        return self._quiet[0] <= now < self._quiet[1]


def _join(thread: threading.Thread | None, deadline: float) -> None:
    if thread is not None and thread is not threading.current_thread():
        thread.join(max(0, deadline - time.monotonic()))
