"""For an app's own tests: a client without files, threads or network, and a clock to move."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any, Literal

from hubbub._device import process
from hubbub._device.client import Client
from hubbub._device.environment import TESTING, Folders, MemoryFolders
from hubbub._device.post import Collector, Reply
from hubbub._device.storage import StoredDevice
from hubbub._device.uploader import Uploader
from hubbub._device.worker import Worker
from hubbub._plan import Plan
from hubbub.core.periods import DAY, HOUR
from hubbub.core.rule.events import Run
from hubbub.core.rule.state import OpenPeriod

__all__ = ["Clock", "FakeClient", "disable"]


def disable() -> None:
    """Turn off every real client, in this process and in those that it starts, so that an app's
    test runs don't count as use. Call it in `conftest.py`, before the app is imported.
    """
    os.environ[TESTING] = "1"
    for listener in process.registered():
        listener.stop(f"{TESTING} is set")


class Clock:
    """A `clock` for `Client` that stands still, at `now` or else the present, until it is moved."""

    def __init__(self, now: float | None = None) -> None:
        self.now = time.time() if now is None else now

    def __call__(self) -> float:
        return self.now

    def advance(self, *, days: float = 0, hours: float = 0, seconds: float = 0) -> None:
        """Move the clock forward by the sum of these times."""
        self.now += days * DAY + hours * HOUR + seconds


class FakeClient(Client):
    """Takes the place and the arguments of `Client`, and runs the same code in memory.

    It is always strict, so a name that the plan lacks raises ValueError, and the environment
    never turns it off. `uploads` holds the bodies that a real client would have sent.
    """

    def __init__(
        self,
        plan: Plan | str | os.PathLike[str],
        url: str = "https://telemetry.example.com",
        *,
        consent: Literal["opt-in", "opt-out"] = "opt-out",
        clock: Clock | None = None,
        **options: Any,
    ) -> None:
        self.uploads: list[bytes] = []
        self._clock = clock or Clock()
        self._memory = MemoryFolders()
        options["strict"] = True
        super().__init__(plan, url, consent=consent, clock=self._clock, **options)

    @property
    def recorded(self) -> dict[str, Any]:
        """The values that wait to be sealed, by metric. A set's is a sorted list."""
        return self.status().recorded

    def advance(self, *, days: float = 0, hours: float = 0, seconds: float = 0) -> None:
        """Move the clock, as if the app had slept. A period that has ended is sealed and sent."""
        self._clock.advance(days=days, hours=hours, seconds=seconds)
        if self._worker:
            self._worker.check()

    def restart(self, plan: Plan | str | os.PathLike[str] | None = None) -> None:
        """End this run of the app and begin another on the same device, with `plan` if given."""
        self.close()
        self._set_up({**self._options, "plan": plan or self._options["plan"]})

    def _folders(self) -> Folders:
        self._has_folder = True
        return self._memory

    def _make_run(self, plan: Plan, segments: list[int]) -> Run:
        return _PredictableRun(plan, segments)

    def _make_worker(self, device: StoredDevice) -> Worker:
        return _InlineWorker(_InlineUploader(device, self.uploads), exit_timeout=0, detach=False)


class _InlineWorker(Worker):
    def close(self) -> None:
        super().close()
        self._exit.send()

    def _start_timer(self) -> None:
        """The test moves time itself."""

    def _delays_first_upload(self) -> bool:
        return False

    def _in_upload_thread(self, work: Callable[[], None]) -> None:
        work()


class _PredictableRun(Run):
    """Seals an early period after the longest delay, and any period as soon as it ends."""

    def set_delay(self, fraction: float) -> None:
        super().set_delay(1)

    def seals_at(self, period: OpenPeriod, now: float) -> float:
        return min(period.end, super().seals_at(period, now))


class _InlineUploader(Uploader):
    def __init__(self, device: StoredDevice, uploads: list[bytes]) -> None:
        super().__init__(device)
        self._inbox = _Inbox(uploads)

    def _connect(self) -> Collector:
        return self._inbox


class _Inbox(Collector):
    def __init__(self, uploads: list[bytes]) -> None:
        self._uploads = uploads

    def post(self, uploads: list[bytes]) -> Reply:
        self._uploads += uploads
        return Reply(list(range(len(uploads))), None, counted=True)
