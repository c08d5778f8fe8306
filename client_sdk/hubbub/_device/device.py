"""The steps in a period's life, each one transaction on the state folder. No threads, no sockets.

`save` is the only step that runs because something was recorded, and it writes nothing but values.
Every other step follows from the clock, consent and the state, so whether and when an upload is
made can't depend on what it holds.
"""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress

from hubbub._device.buffer import Buffer
from hubbub._device.consent import OffError
from hubbub._device.files import Files
from hubbub._device.folder import DamagedError
from hubbub._device.ledger import Ledger
from hubbub._device.state import Period, State
from hubbub._device.values import Values
from hubbub.core.periods import period_end, period_start
from hubbub.core.seal import seal_held

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from hubbub._device.consent import Consent
    from hubbub._device.folder import Folder
    from hubbub._device.outbox import Upload
    from hubbub.core.plan import Plan


class Device:
    """Each `wait` is the longest wait for the folder's lock, in seconds."""

    def __init__(
        self,
        plan: Plan,
        segments: list[int],
        folder: Folder,
        consent: Consent,
        clock: Callable[[], float],
    ) -> None:
        self.plan = plan
        self.consent = consent
        self.clock = clock
        self.buffer = Buffer(clock)
        self.files = Files(folder, plan)
        self._segments = segments
        self._had_state = False
        self._saving = False  # records have left the buffer, and are not yet on disk

    def opt_in(self, wait: float) -> None:
        self.finish_opt_out(wait)
        self.consent.give()

    def opt_out(self, wait: float) -> None:
        try:
            self.consent.withdraw()
        finally:
            self._erase(wait)

    def finish_opt_out(self, wait: float) -> None:
        """Erase what is left if an opt-out was cut short, or made by an ephemeral client."""
        if self.consent.answer() == "out":
            state = None
            with suppress(DamagedError):
                state = self.files.state()
            if self.files.has_raw_data() or (state and (state.open or state.outbox.uploads)):
                self._erase(wait)

    def open_period(self, now: float, wait: float) -> State:
        """Open the period that holds `now`, unless part of it is open or sealed already."""
        start = period_start(self.plan.period, now)
        end = period_end(self.plan.period, start)
        with self._locked(wait):
            state = self._state_or_replacement(end)
            if not state.affords(self.plan.epsilon, self.plan.lifetime_epsilon):
                if not state.open and not state.outbox.batch(now):
                    raise OffError("the plan's lifetime_epsilon allows no more uploads")
            elif state.is_free(start, end):
                period = Period(os.urandom(8).hex(), start, end, self.plan.epsilon, self._segments)
                state.add(period)
                self.files.keep_plan(period)
                self.files.commit(state)
            self._had_state = True
            return state

    def save(self, wait: float) -> None:
        """When this returns, earlier records are on disk, even if another thread took them."""
        if self.buffer or self._saving:
            try:
                with self._locked(wait):
                    self.files.save(self._with_buffer(self._state(), self.files.values()))
            except OffError:
                self.buffer.take()

    def seal(self, is_due: Callable[[Period], bool], wait: float) -> None:
        with self._locked(wait):
            state = self._state()
            # Neither a save that once read a plan, nor a fault in the values, may sway this.
            self.files.forget_plans()
            values = Values()
            with suppress(OSError):
                values = self.files.values()
            self._with_buffer(state, values)
            due = [period for period in state.open if is_due(period)]
            for period in due:
                if plan := self.files.plan_of(period):
                    held = values.held(period.key, plan)
                    state.seal(period, seal_held(plan, held, period.segments, period.start))
                else:
                    state.open.remove(period)
            # Until this commit nothing has left the process, so a crash costs no privacy.
            if due:
                self.files.commit(state)
            with suppress(OSError):
                self.files.tidy(state, values)

    def claim(self, wait: float, *, at_once: bool) -> list[Upload]:
        """The uploads to send now, if any. `at_once` ignores the wait after a failure."""
        with self._locked(wait):
            state, now = self._state(), self.clock()
            batch = state.outbox.batch(now)
            if not batch or (state.outbox.due_at(now) > now and not at_once):
                return []
            state.outbox.expect_failure(now, random_fraction())
            self.files.commit(state)
            return batch

    def settle(self, done: list[Upload], error: str | None, pause: float, wait: float) -> None:
        with self._locked(wait):
            state = self._state()
            state.outbox.settle(done, error, self.clock() + pause)
            self.files.commit(state)

    @contextmanager
    def _locked(self, wait: float) -> Iterator[None]:
        self.consent.require()  # before the lock too, which would make a file
        with self.files.folder.locked(wait):
            self.consent.require()
            try:
                yield
            finally:
                self._saving = False

    def _state(self) -> State:
        state = self.files.state()
        if state is None and self._had_state:
            raise DamagedError("the state was deleted while the app ran")
        return state or State()

    def _state_or_replacement(self, period_ends: int) -> State:
        try:
            return self._state()
        except DamagedError:
            state = State()
            state.ledger = Ledger.after_loss(period_ends)
            self.files.commit(state)
            self.files.tidy(state, self.files.values())
            return state

    def _with_buffer(self, state: State, values: Values) -> Values:
        """Move the buffer into the values. A record outside any open period is dropped."""
        plans = {period: plan for period in state.open if (plan := self.files.plan_of(period))}
        self._saving = True
        for hour, recorded in self.buffer.take().items():
            for period, plan in plans.items():
                if period.start <= hour:
                    values.begin(period.key, plan)
            current = state.period_at(hour)
            for metric, held in recorded.items():
                if current in plans:
                    values.add(current.key, plans[current], metric, held)
                if metric.sticky:
                    values.remember(self.plan, metric, held, hour)
        return values

    def _erase(self, wait: float) -> None:
        """Everything but the ledger."""
        self.buffer.take()
        with self.files.folder.locked(wait):
            emptied = State()
            self.files.tidy(emptied, Values())
            with suppress(DamagedError):  # it is replaced when a period next opens
                if state := self.files.state():
                    emptied.ledger = state.ledger
                    self.files.commit(emptied)


def random_fraction() -> float:
    """For spreading requests over time. It decides no report."""
    return int.from_bytes(os.urandom(4)) / 2**32
