"""The steps in a period's life, each one transaction on the state folder. No threads, no sockets.

`save` and `spill` are the only steps that run because something was recorded, and they write
nothing but values. Every other step follows from the clock, consent and the state, so whether and
when an upload is made, and its marks, can't depend on what it holds.
"""

from __future__ import annotations

import os
import time
from contextlib import contextmanager, suppress

from hubbub._device import spills
from hubbub._device.buffer import Buffer
from hubbub._device.consent import OffError
from hubbub._device.environment import lacking
from hubbub._device.files import Files
from hubbub._device.folder import DamagedError, MemoryFolder
from hubbub._device.ledger import Ledger
from hubbub._device.state import State, new_key
from hubbub._device.values import Values
from hubbub.core.history import History
from hubbub.core.periods import period_end, period_start
from hubbub.core.seal import seal_held

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from hubbub._device.consent import Consent
    from hubbub._device.folder import Folder
    from hubbub._device.outbox import Upload
    from hubbub._device.post import Reply
    from hubbub._device.state import Period
    from hubbub.core.plan import Plan

_OWN_SAVE = 0.05  # the seconds that another thread of this process gets to finish its save


class Device:
    """Each `wait` is the longest wait for the folder's lock, in seconds. `formers` are the folders
    of the app's former names.
    """

    def __init__(
        self,
        plan: Plan,
        segments: list[int],
        consent: Consent,
        clock: Callable[[], float],
        formers: Sequence[Folder] = (),
        ephemeral: bool = False,
    ) -> None:
        self.plan = plan
        self.consent = consent
        self.clock = clock
        self.ephemeral = ephemeral
        self.buffer = Buffer(clock)
        self.files = Files(MemoryFolder() if ephemeral else consent.folder, plan)
        self._formers = [Files(folder, plan) for folder in formers]
        self._segments = segments
        self._had_state = False
        self._saving = False  # records have left the buffer, and are not yet on disk

    def opt_in(self, wait: float) -> None:
        self.finish_opt_out(wait)
        self.consent.give(wait)

    def erase(self, wait: float) -> None:
        """Everything but the ledger, also of runs that were not ephemeral or had another name."""
        self.buffer.take()
        for files in self._all_files():
            files.erase(wait)

    def finish_opt_out(self, wait: float) -> None:
        """If an opt-out was cut short, or saved under an alias of the app's."""
        if self.consent.standing()[0] == "out":
            self.consent.keep_refusal()
            if any(files.has_more_than_ledger() for files in self._all_files()):
                self.erase(wait)

    def open_period(self, now: float, wait: float) -> State:
        """Open the period that holds `now`, unless part of it is open or sealed already."""
        start = period_start(self.plan.period, now)
        self._require_consent()
        state = None
        with suppress(DamagedError):  # most runs have nothing to change, and so need no lock
            state = self.files.state()
        if not (state and self._is_current(state, start)):
            with self._locked(wait):
                state = self._update(now, wait)
        self._had_state = True
        if not (state.affords(self.plan) or state.open or state.outbox.batch(now)):
            raise OffError("the plan's lifetime_epsilon allows no more uploads")
        return state

    def save(self, wait: float) -> None:
        """When this returns, earlier records are on disk, even if another thread took them."""
        if self.buffer or self._saving:
            with suppress(OffError), self._locked(max(wait, _OWN_SAVE * self._saving)):
                self._saving = True  # first, so that an exit either sees this or has the buffer
                if self.buffer:
                    state = self._state()
                    self.files.save(self._with_records(state, self.files.values(state)))

    def finish_saving(self, wait: float) -> None:
        """Let another thread end its save. An exit would kill it with records in its hands, and
        with the spills of other runs.
        """
        deadline = time.monotonic() + wait
        while self._saving and time.monotonic() < deadline:
            time.sleep(0.002)

    def after_fork(self) -> None:
        self.buffer.reset()
        self._saving = False

    def spill(self) -> None:
        """Put the buffer on disk without the lock, for whoever next holds it."""
        if self.buffer and not self.consent.standing()[1] and spills.has_room(self.files.folder):
            spills.spill(self.files.folder, self.plan, self.buffer.take())
            if self.consent.standing()[0] == "out":  # and its erasing may be over
                self.erase(0)

    def saved_values(self, state: State) -> Values:
        """All that is on disk. Nothing is changed there."""
        return self._with_spills(state, self.files.values(state), remove=False)

    def seal(self, is_due: Callable[[Period], bool], wait: float) -> None:
        with self._locked(wait):
            state = self._state()
            values = Values()
            with suppress(OSError):  # a fault in the values must not sway whether this is sent
                values = self.files.values(state)
            self._with_records(state, values)
            for period in sorted(filter(is_due, state.open), key=lambda each: each.start):
                if lacking(period.plan):
                    state.open.remove(period)
                    continue
                header = (period.segments, period.start, period.marks)
                state.seal(period, seal_held(period.plan, values.covered_by(period), *header))
                values.use_up(period, state)
            # Until this commit nothing has left the process, so a crash costs no privacy.
            self.files.commit(state)
            with suppress(OSError):
                self.files.tidy(state, values)

    def claim(self, wait: float, *, at_once: bool) -> list[Upload]:
        """The uploads to send now, if any. `at_once` ignores the wait after a failure."""
        with self._locked(wait):
            state, now = self._state(), self.clock()
            batch = state.outbox.batch(now)
            if not (batch and state.is_for(self.plan)) or (
                state.outbox.due_at(now) > now and not at_once
            ):
                return []
            state.outbox.expect_failure(now, random_fraction())
            self.files.commit(state)
            return batch

    def settle(self, done: list[Upload], reply: Reply, wait: float) -> None:
        with self._locked(wait):
            state = self._state()
            state.outbox.settle(done, reply.error, self.clock() + reply.pause)
            if reply.counted:
                state.history = state.history.changed_to(unconfirmed=False)
            self.files.commit(state)

    @contextmanager
    def _locked(self, wait: float) -> Iterator[None]:
        self._require_consent()  # before the lock too, which would make a file
        with self.files.folder.locked(wait):
            self._require_consent()
            try:
                yield
            finally:
                self._saving = False

    def _require_consent(self) -> None:
        """Raise OffError without consent, and forget the records that were not yet saved."""
        if reason := self.consent.standing()[1]:
            self.buffer.take()
            raise OffError(reason)

    def _all_files(self) -> list[Files]:
        on_disk = [Files(self.consent.folder, self.plan)] if self.ephemeral else []
        return [self.files, *on_disk, *self._formers]

    def _state(self) -> State:
        state = self.files.state()
        if state is None and self._had_state:
            raise DamagedError("the state was deleted while the app ran")
        if state is None:
            state = State(History(new=not self.ephemeral))
        return state

    def _is_current(self, state: State, start: int) -> bool:
        is_met = state.ran == self.plan.checksum and self.consent.is_settled()
        return is_met and not state.can_open(self.plan, start)

    def _update(self, now: float, wait: float) -> State:
        start = period_start(self.plan.period, now)
        self.consent.settle()
        try:
            state = self._state()
        except DamagedError:
            state = State()
            state.ledger = self._lost_ledger(start)
            self.files.commit(state)
            self.files.tidy(state, self.files.values(state))
        if not self._is_current(state, start):
            if state.ran is None:  # it may be an earlier release's, whose values lean on it
                with suppress(OSError):
                    self.files.save(self.files.values(state))
            # A later name first, as its ledger holds those of the names before it.
            for former in [] if self.ephemeral else sorted(self._formers, key=_lineage)[::-1]:
                self._inherit(state, former, start, wait)
            state.meet(self.plan, self._segments, now)
            if state.can_open(self.plan, start):
                state.open_period(self.plan, start, self._segments, new_key())
            self.files.commit(state)
        return state

    def _inherit(self, state: State, former: Files, start: int, wait: float) -> None:
        """The former name's open periods are given up, so that none is sealed under both."""
        if former.folder.app not in state.inherited and former.folder.has("state"):
            with former.folder.locked(wait):
                try:
                    inherited = former.state() or State()
                except DamagedError:
                    inherited = State()
                    inherited.ledger = self._lost_ledger(start)
                former.erase_locked()
            state.inherit(former.folder.app, inherited)

    def _lost_ledger(self, start: int) -> Ledger:
        return Ledger.after_loss(period_end(self.plan.period, start))

    def _with_records(self, state: State, values: Values) -> Values:
        """Move the spills and the buffer into the values."""
        self._saving = True
        with suppress(OSError):
            self._with_spills(state, values, remove=True)
        for hour, recorded in self.buffer.take().items():
            for metric, held in recorded.items():
                values.add(state, self.plan, metric, held, hour)
        return values

    def _with_spills(self, state: State, values: Values, *, remove: bool) -> Values:
        known = [self.plan, *(period.plan for period in state.open)]
        for plan, hour, recorded in spills.spilled(self.files.folder, known, remove=remove):
            for metric, held in recorded.items():
                values.add(state, plan, metric, metric.from_json(held), hour)
        return values


def _lineage(files: Files) -> int:
    with suppress(DamagedError):
        return len((files.state() or State()).inherited)
    return 0


def random_fraction() -> float:
    """For spreading requests over time. It decides no report."""
    return int.from_bytes(os.urandom(4), "big") / 2**32
