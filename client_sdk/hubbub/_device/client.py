"""The client that an app embeds. It checks arguments and keeps errors from the app."""

from __future__ import annotations

import os
import time

from hubbub._plan import Plan
from hubbub.core.endpoint import endpoint
from hubbub.core.seal import segment_indexes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from ssl import SSLContext
    from typing import Literal

    from hubbub._device.device import Device
    from hubbub._device.folder import Folder
    from hubbub._device.post import Collector
    from hubbub._device.status import Status
    from hubbub._device.worker import Worker
    from hubbub.core.metrics.base import Metric

_LONGEST_TIMEOUT = 3600


class Client:
    """Records values, and once a period seals them and sends them in the background.

    Nothing raises or prints; `status()` tells what went wrong. With `strict`, the app's own
    mistakes raise, also while the client is off. Any method may be called from any thread.
    """

    def __init__(
        self,
        plan: Plan | str | os.PathLike[str],
        url: str,
        *,
        consent: Literal["opt-in", "opt-out"],
        segments: Mapping[str, str] | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        exit_timeout: float = 0.5,
        ephemeral: bool = False,
        count_ci: bool = False,
        strict: bool = False,
        ssl_context: SSLContext | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._strict = strict
        self._metrics: dict[str, Metric] = {}
        self._add: Callable[[Metric, object], None] = lambda metric, held: None
        self._worker: Worker | None = None
        self._last_mistake: str | None = None
        self._veto: str | None = None  # why no opt-in can turn this client on
        self._ssl_context = ssl_context
        try:
            # Here, so that `import hubbub` stays cheap for those who only read plans or seal.
            from hubbub._device.consent import Consent
            from hubbub._device.device import Device
            from hubbub._device.folder import MemoryFolder

            plan = plan if isinstance(plan, Plan) else Plan.load(os.fspath(plan))
            self._metrics = plan.metrics
            indexes = self._segment_indexes(plan, segments or {})
            folder = self._folder(plan.app, state_dir, ephemeral, count_ci)
            self._consent = Consent(folder, consent == "opt-in", ephemeral)
            kept_in = MemoryFolder() if ephemeral else folder
            device = Device(plan, indexes, kept_in, self._consent, clock)
            self._worker = self._make_worker(device, exit_timeout, ephemeral)
            self._add = device.buffer.add
            # Checked last, so that an opt-out is remembered despite these mistakes.
            self._endpoint = endpoint(url)
            if consent not in ("opt-in", "opt-out"):
                raise ValueError('consent must be "opt-in" or "opt-out"')
            _check_timeout("exit_timeout", exit_timeout)
            if self._veto is None:
                self._worker.start()
        except Exception as error:
            self._mistake(error)
            self._veto = self._last_mistake

    def record(self, metric: str, value: object = True) -> None:
        """Note a value in memory: an item or several, a number, a text, or nothing for a flag."""
        try:
            definition = self._metrics[metric]
            self._add(definition, definition.hold(value))
        except Exception as error:
            self._record_what_fits(metric, value, error)

    def flush(self, timeout: float = 5.0) -> bool:
        """Seal the current period now and send it; later records in it are dropped.

        Returns whether nothing is left to send. The collector sees when this is called, so never
        call it because of something that the user did.
        """
        try:
            _check_timeout("timeout", timeout)
        except ValueError as error:
            self._mistake(error)
            return False
        return self._worker is not None and self._worker.flush(timeout)

    def close(self) -> None:
        """Save and stop. This runs at exit by itself."""
        self._veto = self._veto or "the client is closed"
        if self._worker:
            self._worker.close()

    def opt_in(self) -> None:
        """Remember that the user agrees, and start. `DO_NOT_TRACK` and `CI` overrule it."""
        if self._worker and self._veto is None:
            self._worker.opt_in()

    def opt_out(self) -> None:
        """Remember that the user refuses, stop, and delete all but the ledger. Sends nothing."""
        if self._worker:
            self._worker.opt_out()

    def status(self, delta: float = 1e-6) -> Status:
        """What is recorded, waiting and spent. Print it for a person, or read its fields."""
        from hubbub._device.status import status_of

        if not isinstance(delta, (int, float)) or not 0 <= delta < 1:
            self._mistake(ValueError("delta must be at least 0 and below 1, like 1e-6"))
            delta = 0
        return status_of(self._worker, self._veto, self._last_mistake, delta)

    def _mistake(self, error: Exception) -> None:
        if self._strict:
            raise error from None
        # Any other exception may be a recorded object's own, whose text could raise in turn.
        ours = type(error).__module__ in ("builtins", "hubbub.core.fields")
        plain = ours and all(type(part) in (str, int) for part in error.args)
        self._last_mistake = str(error) if plain else type(error).__name__

    def _record_what_fits(self, name: object, value: object, error: Exception) -> None:
        metric = self._metrics.get(name) if type(name) is str else None
        if metric is None:
            if self._metrics:  # otherwise the broken lock is the mistake to report
                shown = f"{name!r:.80}" if type(name) is str else f"named by {type(name)}"
                known = ", ".join(self._metrics)
                self._mistake(ValueError(f"the plan has no metric {shown}; it has {known}"))
            return
        self._mistake(error)
        try:
            if (held := metric.salvage(value)) is not None:
                self._add(metric, held)
        except Exception as second:
            self._mistake(second)

    def _segment_indexes(self, plan: Plan, segments: Mapping[str, str]) -> list[int]:
        try:
            return segment_indexes(plan, segments)
        except ValueError as error:
            self._mistake(error)
            return segment_indexes(plan, {k: v for k, v in segments.items() if k in plan.segments})

    def _folder(
        self, app: str, state_dir: str | os.PathLike[str] | None, ephemeral: bool, count_ci: bool
    ) -> Folder:
        from hubbub._device.environment import default_state_dir, veto
        from hubbub._device.folder import Folder, MemoryFolder

        self._veto = veto(count_ci)
        try:
            path = default_state_dir(app) if state_dir is None else os.fsdecode(state_dir)
            return Folder(os.path.abspath(os.path.expanduser(path)), app)
        except OSError as error:
            # A folder that exists and is out of bounds may hold an opt-out.
            if not ephemeral or isinstance(error, PermissionError):
                self._veto = self._last_mistake = str(error)
            return MemoryFolder()

    def _make_worker(self, device: Device, exit_timeout: float, ephemeral: bool) -> Worker:
        from hubbub._device.worker import Worker

        return Worker(device, self._connect, exit_timeout, ephemeral)

    def _connect(self) -> Collector:
        from hubbub._device.post import Collector

        return Collector(self._endpoint, self._ssl_context, self._consent.require)


def _check_timeout(name: str, seconds: float) -> None:
    if not isinstance(seconds, (int, float)) or not 0 <= seconds <= _LONGEST_TIMEOUT:
        raise ValueError(f"{name} must be from 0 to {_LONGEST_TIMEOUT} seconds")
