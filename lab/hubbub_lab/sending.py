"""Sending many uploads to a collector, in batches and with retries.

A retry sends the same bytes, so an upload whose answer was lost is stored once.
"""

import http.client
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from hubbub.core.endpoint import endpoint
from hubbub.core.receipt import UploadReceipt, read_receipt, retry_after

BATCH_BYTES = 256 * 1024  # a quarter of the collector's limit, which is also a usual proxy's
MAX_FAILURES = 8  # in a row, with no upload settled
_BATCH_UPLOADS = 2000
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 120.0
_TIMEOUT = 60
_LONGEST_REPLY = 1 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FOR_GOOD = ("malformed", "too_large", "invalid", "too_old")


@dataclass
class Delivery:
    """What became of the uploads that a `Sender` was given."""

    stored: int = 0
    rejected: Counter[str] = field(default_factory=Counter)  # by the last reason given
    stopped: str | None = None  # why the sending ended early, and what to do


class _CollectorResponse(NamedTuple):
    status: int
    receipt: UploadReceipt | None  # None unless the collector itself answered
    wait: float


class _Stop(Exception):
    pass


def reports_url(url: str) -> str:
    """Return the URL for uploads under a collector's address. Raises ValueError if `url` is not a
    usable address.
    """
    parts = urlsplit(url)
    plain = url.isascii() and url.isprintable() and not set(url) & set(" ?#@")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not plain:
        raise ValueError(url)
    parts.hostname.encode("idna")  # raises for an empty or overlong label
    return endpoint(url)


class Sender:
    """Sends uploads to the collector at `url`."""

    def __init__(self, url: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self._url, self._sleep = reports_url(url), sleep
        self._reached = False
        # Built by hand so that it follows no redirect, which would turn the POST into a GET.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        if urlsplit(url).hostname not in _LOOPBACK:
            self._opener.add_handler(urllib.request.ProxyHandler())

    def send(self, uploads: Iterable[bytes]) -> Delivery:
        """Send all `uploads`, or stop early if the collector can't be reached or lacks the plan."""
        delivery = Delivery()
        try:
            for batch in _batches(uploads):
                self._settle(batch, delivery)
                if delivery.rejected.keys() & {"unknown_plan", "unknown_version"}:
                    raise _Stop("The rest would have been refused too.")
        except _Stop as stop:
            delivery.stopped = str(stop)
        return delivery

    def _settle(self, waiting: list[bytes], delivery: Delivery) -> None:
        """Send until each upload is stored or refused."""
        failures = 0
        while waiting:
            before, wait, passing = len(waiting), 0.0, Counter[str]()
            try:
                status, receipt, wait = self._post(b"".join(waiting), before)
            except (OSError, http.client.HTTPException) as error:
                trouble = f"Can't reach {self._url} ({getattr(error, 'reason', error)})."
                if not self._reached:
                    raise _Stop(f"{trouble} Check --url, and that the collector runs.") from None
            else:
                self._reached = True
                trouble = f"{self._url} keeps answering {status}."
                later = status in (408, 429) or status >= 500
                # A request that is turned away unread gets a receipt that counts it as one upload.
                if receipt and (not later or _answered(receipt) == before):
                    # Waiting mends a busy collector, but not a missing plan or a wrong date.
                    again = receipt.retry if later or status == 202 else []
                    for reason, count in receipt.rejected.items():
                        final = reason in _FOR_GOOD or not again
                        (delivery.rejected if final else passing)[reason] += count
                    delivery.stored += receipt.accepted + receipt.duplicates
                    waiting = [waiting[at] for at in again]
                elif not later:
                    raise _Stop(
                        f"{self._url} answered {status}, but not as a collector does. Give --url "
                        "the collector's own address, not the dashboard's or one that redirects."
                    )
            failures = failures + 1 if len(waiting) == before else 0
            if failures == MAX_FAILURES:
                delivery.rejected += passing
                raise _Stop(f"{trouble} Gave up after {MAX_FAILURES} tries. Check the collector.")
            if waiting:
                self._sleep(min(max(wait, _FIRST_WAIT * 2**failures), _LONGEST_WAIT))

    def _post(self, body: bytes, count: int) -> _CollectorResponse:
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/msgpack"})
        with self._opener.open(request, timeout=_TIMEOUT) as response:
            receipt = read_receipt(response.read(_LONGEST_REPLY), count)
            return _CollectorResponse(
                response.status, receipt, retry_after(response.headers["Retry-After"], time.time())
            )


def _answered(receipt: UploadReceipt) -> int:
    return receipt.accepted + receipt.duplicates + sum(receipt.rejected.values())


def _batches(uploads: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for upload in uploads:
        if batch and (size + len(upload) > BATCH_BYTES or len(batch) == _BATCH_UPLOADS):
            yield batch
            batch, size = [], 0
        batch.append(upload)
        size += len(upload)
    if batch:
        yield batch
