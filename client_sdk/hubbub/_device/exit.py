"""How the uploads that are due at the end of a run are sent.

The timer's thread sends them while the exit waits, for up to `exit_timeout`. What it does not
finish is handed over to a detached *sender* process. `detach=True` skips the first way, and
`detach=False` the second.
"""

from __future__ import annotations

import time

from hubbub._device import process
from hubbub._device.background import wait_for
from hubbub._device.notes import SENDER_LIFE
from hubbub._device.uploader import LONG_WAIT
from hubbub.core.rule import events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub._device.background import ErrorGuard, Timer, UploadThread
    from hubbub._device.uploader import Uploader
    from hubbub.core.rule.state import State


class ExitDelivery:
    """The sending at the end of one run. Its steps are `prepare`, `send` and `finish`."""

    def __init__(
        self, uploader: Uploader, uploading: UploadThread, guard: ErrorGuard, detach: bool | None
    ) -> None:
        self._uploader = uploader
        self._device = uploader.device
        self._uploading = uploading
        self._guard = guard
        self._detach = detach
        self._unsealed: list[str] = []  # the keys of the periods that the exit has yet to seal
        self._timer_has_work = False
        self._handed_over = False

    def detaches_at_once(self) -> bool:
        """Tell whether the exit leaves all sending to a sender process, without trying itself."""
        notes = self._uploader.notes
        return bool(self._detach) and not notes.sender_was_killed(self._device.clock())

    def prepare(self, state: State, wait: float) -> None:
        """Decide what the exit sends and in which way, and seal what can't be left for later.

        `wait` is the longest wait for the folder's lock, in seconds.
        """
        now, ephemeral = self._device.clock(), self._device.ephemeral
        if process.is_multiprocessing_child() and not ephemeral:
            return
        self._uploader.require_no_prompt()
        self._uploader.notes.clear_first_run()
        ending = [each.key for each in state.open if each.early or ephemeral]
        ending += events.check_ins_at_exit(state, self._device.run, now)
        self._unsealed = ending if ephemeral else events.due_at_exit(state, self._device.run, now)
        if not (self._unsealed or self._uploader.has_work()):
            return
        if self.detaches_at_once():
            if ephemeral:  # its values are in memory, and a sender is given none
                self._seal(wait)
            self._hand_over()
        if not self._handed_over:
            # What was due before the exit is left to the upload thread, if the run started one.
            self._timer_has_work = bool(ending) or self._uploading.thread is None
            if ending:
                self._seal(wait)

    def send(self) -> None:
        """Send what `prepare` left to the timer. The timer's thread calls this as it ends."""
        if self._timer_has_work:
            with self._guard():
                wait_for(self._uploading.thread, time.monotonic() + SENDER_LIFE)
                self._seal(LONG_WAIT)
                if not self._handed_over:
                    self._uploader.send(at_once=self._device.ephemeral)
            self._timer_has_work = False

    def finish(self, timer: Timer, deadline: float) -> None:
        """Wait for the sending until the monotonic `deadline`, and then hand over what is left."""
        if self._handed_over:
            return
        wait_for(timer.thread if self._timer_has_work else self._uploading.thread, deadline)
        if self._detach is not False and (self._timer_has_work or self._uploading.is_running()):
            with self._guard():
                self._hand_over()

    def _seal(self, wait: float) -> None:
        if keys := self._unsealed:
            with self._guard():
                self._uploader.seal(keys, wait)
                self._unsealed = []

    def _hand_over(self) -> None:
        from hubbub._device.detach import hand_over

        self._uploader.require_no_prompt()
        # A request counts as failed from when it starts. If the exit cuts one off, or may yet start
        # one, the sender must not wait that failure out.
        at_once = self._uploader.has_work()
        if at_once or self._unsealed:
            self._handed_over = hand_over(self._uploader, self._unsealed, at_once=at_once)
