"""Sealing and sending, with the slow imports that they need."""

from __future__ import annotations

from hubbub._device import process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from ssl import SSLContext

    from hubbub._device.device import Device
    from hubbub._device.post import Collector
    from hubbub._device.state import Period

LONG_WAIT = 2.0  # for the folder's lock


class Courier:
    def __init__(
        self, device: Device, endpoint: str = "", ssl_context: SSLContext | None = None
    ) -> None:
        self.device = device
        self.endpoint = endpoint
        self.ssl_context = ssl_context

    def seal(self, is_due: Callable[[Period], bool], wait: float = LONG_WAIT) -> None:
        with process.loading():
            import secrets  # noqa: F401

            import msgpack  # noqa: F401

            if self.device.plan.secure:
                import hubbub.core.secure.sharing  # noqa: F401
        self.device.seal(is_due, wait)

    def send(self, *, at_once: bool) -> None:
        while batch := self.device.claim(LONG_WAIT, at_once=at_once):
            with process.loading():
                collector = self._connect()
            reply = collector.post([bytes.fromhex(upload["body"]) for upload in batch])
            done = [batch[at] for at in reply.done]
            self.device.settle(done, reply.error, reply.pause, LONG_WAIT)
            if len(done) < len(batch):
                break

    def _connect(self) -> Collector:
        from hubbub._device.post import Collector

        return Collector(self.endpoint, self.ssl_context, self.device.consent.require)
