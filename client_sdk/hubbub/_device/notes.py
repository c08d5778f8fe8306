"""Small files by which a run tells later runs that it began something, in case it is killed.

None holds a recorded value or depends on one. Losing one can only delay an upload, or leave the
device as it was before the user was asked, so none is synced to disk.
"""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager, suppress

from hubbub._device.folder import DamagedError
from hubbub.core.periods import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from hubbub._device.folder import Folder

SENDER_LIFE = 60  # the longest that a detached sender lives, in seconds
_DISTRUST = 7 * DAY  # after a sender was killed, for this long no exit relies on one alone
_PROMPT, _SENDER, _FIRST_RUN = "question", "sender", "first-run"
# Tells this process from an earlier one with the same id, which is usual in containers.
_THIS_PROCESS = os.urandom(4).hex()


class Notes:
    """The notes in one app's folder: of an open prompt, a sender, and a period's first run."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    @contextmanager
    def prompt_open(self) -> Iterator[None]:
        """Note that the consent prompt is open. The note is a file that stays locked meanwhile,
        and that stays behind if the run is killed. Raises TimeoutError if another run is asking.
        """
        with self._folder.locked(0.1, _PROMPT):
            yield

    def has_prompt(self) -> bool:
        """Tell whether the user has been shown the prompt, and nothing has come of it yet."""
        return self._folder.has(_PROMPT)

    def clear_prompt(self, first: Callable[[], None] = lambda: None) -> None:
        """Call `first` and then remove the note of a prompt, unless that prompt is still open."""
        if self.has_prompt():
            with suppress(TimeoutError):
                with self._folder.locked(0, _PROMPT):
                    first()
                self._folder.remove(_PROMPT)

    def expect_sender(self, now: float) -> None:
        """Note that a sender is starting. The time of an earlier one that never ended is kept."""
        if not 0 <= self._sender_age(now) < _DISTRUST:
            self._write(_SENDER, str(int(now)))

    def clear_sender(self) -> None:
        """Note that a sender lived to the end of its work, whatever the collector said."""
        self._folder.remove(_SENDER)

    def sender_was_killed(self, now: float) -> bool:
        """Tell whether a recent sender died early, as it does where a job's processes all end
        with the job: in a systemd unit, or in a container.
        """
        return SENDER_LIFE < self._sender_age(now) < _DISTRUST

    def first_run_was_killed(self, period_key: str) -> bool:
        """Tell whether the first run in an open period has gone without sealing it. The first
        process to ask about a period is noted as that run.
        """
        noted = self._read(_FIRST_RUN).split()
        if noted[:1] != [period_key]:
            self._write(_FIRST_RUN, f"{period_key} {os.getpid()} {_THIS_PROCESS}")
            return False
        process_id = int(noted[1])
        return noted[2] != _THIS_PROCESS if process_id == os.getpid() else _is_gone(process_id)

    def clear_first_run(self) -> None:
        """Remove the note of a period's first run."""
        self._folder.remove(_FIRST_RUN)

    def _sender_age(self, now: float) -> float:
        return now - float(self._read(_SENDER) or "-inf")

    def _read(self, name: str) -> str:
        with suppress(DamagedError, OSError):
            return (self._folder.read(name) or b"").decode()
        return ""

    def _write(self, name: str, text: str) -> None:
        with suppress(OSError):
            self._folder.remove(name)
            self._folder.create(name, text.encode())


def _is_gone(process_id: int) -> bool:
    if sys.platform == "win32":  # where signal 0 is Ctrl-C
        return False
    try:
        os.kill(process_id, 0)
    except OSError:  # there is no such process, or its id has passed to another user's
        return True
    return False
