"""Sealing and sending, with the slow imports that they need."""

from __future__ import annotations

from hubbub._device import process
from hubbub._device.folder import OffError
from hubbub._device.notes import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from ssl import SSLContext

    from hubbub._device.post import Collector
    from hubbub._device.storage import StoredDevice

LONG_WAIT = 2.0  # for the folder's lock


class Uploader:
    """Seals a device's periods and sends its outbox, in whichever thread or process calls it."""

    def __init__(
        self, device: StoredDevice, endpoint: str = "", ssl_context: SSLContext | None = None
    ) -> None:
        self.device = device
        self.endpoint = endpoint
        self.ssl_context = ssl_context
        self.notes = Notes(device.files.folder)
        self._is_posting = False
        self.paused = False  # this run has shown the consent prompt, and has had no yes

    def seal(self, keys: Collection[str], wait: float = LONG_WAIT) -> None:
        """Load what sealing needs, and seal the periods with these keys."""
        self.require_no_prompt()
        with process.loading():
            import secrets  # noqa: F401

            import msgpack  # noqa: F401

            if self.device.plan.secure:
                import hubbub.core.secure.sharing  # noqa: F401
        self.device.seal(keys, wait)

    def send(self, *, at_once: bool) -> None:
        """Send the outbox until it is empty or a request fails. `at_once` ignores the back-off."""
        self.require_no_prompt()
        try:
            self._is_posting = at_once or self._is_due()
            while batch := self.device.begin_request(LONG_WAIT, at_once=at_once):
                with process.loading():
                    collector = self._connect()
                reply = collector.post([bytes.fromhex(upload["body"]) for upload in batch])
                done = [batch[at] for at in reply.done]
                self.device.end_request(done, reply, LONG_WAIT)
                if len(done) < len(batch):
                    break
        finally:
            self._is_posting = False

    def erase(self, wait: float) -> None:
        """Erase all but the ledger, and the notes about uploads that will now never be sent."""
        self.device.erase(wait)
        self.notes.clear_first_run()
        self.notes.clear_sender()

    def after_fork(self) -> None:
        """Forget the parent's request, which goes on in the parent alone."""
        self._is_posting = False

    def has_work(self) -> bool:
        """Tell whether the outbox is due, or this process is in the middle of sending it."""
        return self._is_due() or self._is_posting

    def require_no_prompt(self) -> None:
        """Raise OffError while the consent prompt is unanswered, in this run or in another."""
        if self.paused or self.notes.has_prompt():
            raise OffError("the user has yet to answer")

    def _is_due(self) -> bool:
        state, now = self.device.files.state(), self.device.clock()
        return state is not None and state.outbox.due_at(now) <= now

    def _require_permission(self) -> None:
        self.require_no_prompt()
        self.device.consent.require()

    def _connect(self) -> Collector:
        from hubbub._device.post import Collector

        return Collector(self.endpoint, self.ssl_context, self._require_permission)
