"""The device's rule, applied to the files in a state folder. No threads, and no sockets.

Each step takes the folder's lock, reads the files, passes an event to `core.rule.events`, and
writes the result. `save` and `save_without_lock` are the only steps that run because something was
recorded, and they write nothing but values.
"""

from __future__ import annotations

import os
import time
from contextlib import contextmanager, suppress

from hubbub._device import side_files
from hubbub._device.buffer import Buffer
from hubbub._device.environment import missing_libraries
from hubbub._device.files import Files, fresh_state
from hubbub._device.folder import DamagedError, MemoryFolder, OffError
from hubbub.core.periods import period_end, period_number, period_start
from hubbub.core.rule import events
from hubbub.core.rule.ledger import Ledger
from hubbub.core.rule.values import Values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Sequence

    from hubbub._device.consent import Consent
    from hubbub._device.folder import Folder
    from hubbub._device.post import Reply
    from hubbub.core.rule.events import Run
    from hubbub.core.rule.outbox import SealedUpload
    from hubbub.core.rule.state import State

_OWN_SAVE = 0.05  # the seconds that another thread of this process gets to finish its save


class StoredDevice:
    """A device whose state is in files. Each `wait` is the longest wait for the folder's lock, in
    seconds. `former_folders` are those of the app's former names.
    """

    def __init__(
        self,
        run: Run,
        consent: Consent,
        clock: Callable[[], float],
        former_folders: Sequence[Folder] = (),
        ephemeral: bool = False,
    ) -> None:
        self.run = run
        self.plan = plan = run.plan
        self.consent = consent
        self.clock = clock
        self.ephemeral = ephemeral
        self.buffer = Buffer(clock)
        self.files = Files(MemoryFolder() if ephemeral else consent.folder, plan)
        self._former_files = [Files(folder, plan) for folder in former_folders]
        self._had_state = False
        self._saving = False  # records have left the buffer, and are not yet on disk

    def opt_in(self, wait: float) -> None:
        """Save a yes. What an earlier no should have erased is erased first."""
        self.finish_opt_out(wait)
        self.consent.give(wait)

    def erase(self, wait: float) -> None:
        """Erase all but the ledger, also of runs that were not ephemeral or had another name."""
        self.buffer.take()
        for files in self._all_files():
            files.erase(wait)

    def finish_opt_out(self, wait: float) -> None:
        """Finish an opt-out that was cut short, or that was saved under an alias of the app."""
        if self.consent.standing()[0] == "out":
            self.consent.keep_refusal()
            if any(files.has_more_than_ledger() for files in self._all_files()):
                self.erase(wait)

    def tick(self, now: float, wait: float) -> State:
        """Open the period that holds `now` if need be, and return the state."""
        self._require_consent()
        state = None
        with suppress(DamagedError):  # most runs have nothing to change, and so need no lock
            state = self.files.state()
        if not (state and self._is_current(state, now)):
            with self._locked(wait):
                state = self._update(now, wait)
        self._had_state = True
        if not (
            state.affords(self.plan) or state.open or state.followed or state.outbox.batch(now)
        ):
            raise OffError("the plan's lifetime_epsilon allows no more uploads")
        return state

    def save(self, wait: float) -> None:
        """Put the buffered records on disk, or wait for the thread that is doing so."""
        if self.buffer or self._saving:
            with suppress(OffError), self._locked(max(wait, _OWN_SAVE * self._saving)):
                self._saving = True  # first, so that an exit either sees this or has the buffer
                if self.buffer:
                    state = self._state()
                    self.files.save(self._with_records(state, self.files.values(state)))

    def finish_saving(self, wait: float) -> None:
        """Let another thread end its save. An exit would kill it with records in its hands, and
        with the side files of other runs.
        """
        deadline = time.monotonic() + wait
        while self._saving and time.monotonic() < deadline:
            time.sleep(0.002)

    def after_fork(self) -> None:
        """Forget the unsaved records in a forked child, since its parent saves them."""
        self.buffer.reset()
        self._saving = False

    def save_without_lock(self) -> None:
        """Put the buffered records in a side file, for whoever next holds the lock."""
        folder = self.files.folder
        if self.buffer and not self.consent.standing()[1] and side_files.has_room(folder):
            side_files.write(folder, self.plan, self.buffer.take())
            if self.consent.standing()[0] == "out":  # the opt-out may have erased just before
                self.erase(0)

    def saved_values(self, state: State) -> Values:
        """Return all the values that are on disk, without changing anything there."""
        return self._with_side_files(state, self.files.values(state), remove=False)

    def seal(self, keys: Collection[str], wait: float) -> None:
        """Seal the periods and check-ins with these keys, and put their uploads in the outbox."""
        with self._locked(wait):
            state = self._state()
            values = Values()
            with suppress(OSError):  # a fault in the values must not sway whether this is sent
                values = self.files.values(state)
            self._with_records(state, values)
            # A secure plan's libraries may have gone since its period opened.
            state.open = [
                p for p in state.open if not (p.key in keys and missing_libraries(p.plan))
            ]
            state.followed = [each for each in state.followed if not missing_libraries(each.plan)]
            now = self.clock()
            for upload in events.seal(state, values, keys, now):
                events.queue(state, upload, upload.seal())
            # Until this commit nothing has left the process, so a crash costs no privacy.
            self.files.commit(state)
            with suppress(OSError):
                self.files.tidy(state, values)

    def begin_request(self, wait: float, *, at_once: bool) -> list[SealedUpload]:
        """Return the uploads to send now, if any. `at_once` ignores the wait after a failure."""
        with self._locked(wait):
            state, now = self._state(), self.clock()
            batch = state.outbox.batch(now)
            is_due = at_once or state.outbox.due_at(now) <= now
            if not (batch and is_due and state.is_for(self.plan)):
                return []
            state.outbox.expect_failure(now, random_fraction())
            self.files.commit(state)
            return batch

    def end_request(self, done: list[SealedUpload], reply: Reply, wait: float) -> None:
        """Take in a collector's reply, by which the uploads that are `done` need no retry."""
        with self._locked(wait):
            state = self._state()
            state.outbox.settle(done, reply.error, self.clock() + reply.pause)
            if reply.counted:
                events.confirm(state)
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
        return [self.files, *on_disk, *self._former_files]

    def _state(self) -> State:
        state = self.files.state()
        if state is None and self._had_state:
            raise DamagedError("the state was deleted while the app ran")
        if state is None:
            state = fresh_state(new=not self.ephemeral)
            state.is_kept = not self.ephemeral
        return state

    def _is_current(self, state: State, now: float) -> bool:
        return events.is_up_to_date(state, self.run, now) and self.consent.is_settled()

    def _update(self, now: float, wait: float) -> State:
        self.consent.settle()
        try:
            state = self._state()
        except DamagedError:
            state = self._after_damage(now)
            self.files.commit(state)
            self.files.tidy(state, self.files.values(state))
        if not self._is_current(state, now):
            if state.ran is None:  # it may be an earlier release's, whose values lean on it
                with suppress(OSError):
                    self.files.save(self.files.values(state))
            # A later name first, as its ledger holds those of the names before it.
            for former in (
                [] if self.ephemeral else sorted(self._former_files, key=_names_inherited)[::-1]
            ):
                self._inherit(state, former, now, wait)
            events.tick(state, self.run, now)
            self.files.commit(state)
        return state

    def _inherit(self, state: State, former: Files, now: float, wait: float) -> None:
        """Take on a former name's ledger. Its open periods are given up, not sealed twice."""
        if former.folder.app not in state.inherited and former.folder.has("state"):
            with former.folder.locked(wait):
                try:
                    inherited = former.state() or fresh_state()
                except DamagedError:
                    inherited = self._after_damage(now)
                former.erase_locked()
            state.inherit(former.folder.app, inherited)

    def _after_damage(self, now: float) -> State:
        """Return a state in place of a damaged one, in which all time so far counts as sealed."""
        state, period = fresh_state(), self.plan.period
        state.ledger = Ledger.after_loss(period_end(period, period_start(period, now)))
        state.spending.lost_in = period_number("month", now)
        return state

    def _with_records(self, state: State, values: Values) -> Values:
        """Move the side files and the buffer into the values."""
        self._saving = True
        with suppress(OSError):
            self._with_side_files(state, values, remove=True)
        for hour, recorded in self.buffer.take().items():
            for metric, held in recorded.items():
                events.record(state, values, self.plan, metric, held, hour)
        return values

    def _with_side_files(self, state: State, values: Values, *, remove: bool) -> Values:
        known = [
            self.plan,
            *(each.plan for each in state.open),
            *(each.plan for each in state.followed),
        ]
        for plan, hour, recorded in side_files.read(self.files.folder, known, remove=remove):
            for metric, held in recorded.items():
                events.record(state, values, plan, metric, metric.from_json(held), hour)
        return values


def _names_inherited(files: Files) -> int:
    with suppress(DamagedError):
        return len((files.state() or fresh_state()).inherited)
    return 0


def random_fraction() -> float:
    """Return a number from 0 up to 1, for spreading requests over time. It decides no report."""
    return int.from_bytes(os.urandom(4), "big") / 2**32
