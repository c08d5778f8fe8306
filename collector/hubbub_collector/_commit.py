"""Group commit: the requests that arrive during one round trip to the store share the next."""

import asyncio
import logging
from collections import deque
from typing import NamedTuple

from hubbub_collector._checking import UploadChecker, ValidUploads
from hubbub_collector._counters import Counters
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import IntakeReceipt
from hubbub_collector._rules import UploadForm
from hubbub_store import AppendResult, NewUploads, Store, StoreError

log = logging.getLogger("hubbub.collector")

STORE_TIMEOUT = 5.0
WRITERS = 2  # so that one group is being checked while another is being stored
# The queue is measured in the bytes of memory that it holds, roughly.
MAX_QUEUED = 32 << 20
MAX_GROUP = 1 << 20
_UPLOAD_OVERHEAD = 150
_REQUEST_OVERHEAD = 2000
_COMPLAINT_INTERVAL = 10.0
_SHARD_DOWN = "Part of the store is not taking uploads."


class _Request(NamedTuple):
    accepted: list[ValidUploads]
    receipt: IntakeReceipt
    size: int
    settled: asyncio.Future[IntakeReceipt]


class GroupCommit:
    def __init__(self, store: Store, max_age: int, counters: Counters) -> None:
        self._counters = counters
        self._store = store
        self._max_age = max_age
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Request] = deque()
        self._queued = 0
        self._writers: set[asyncio.Task[None]] = set()
        self._next_complaint = 0.0

    def submit(self, checker: UploadChecker, requests: int) -> asyncio.Future[IntakeReceipt]:
        """Queue the checker's valid uploads for storing. `requests` is how many requests sent them.

        Return a future for the checker's receipt, which by then says what became of each upload.
        The future never raises. Writers are tasks of their own, so a cancelled request disturbs no
        other.
        """
        settled: asyncio.Future[IntakeReceipt] = self._loop.create_future()
        accepted, size = list(checker.accepted.values()), requests * _REQUEST_OVERHEAD
        for some in accepted:
            size += len(some.ids) * (some.form.row_width + _UPLOAD_OVERHEAD)
        request = _Request(accepted, checker.receipt, size, settled)
        if not accepted:
            _settle(request)
            return settled
        if self._queued >= MAX_QUEUED:
            self._turn_away([request], "Uploads arrive faster than the store takes them.")
            return settled
        self._queue.append(request)
        self._queued += size
        if len(self._writers) < WRITERS:
            self._writers.add(self._loop.create_task(self._write_all()))
        return settled

    async def drain(self) -> None:
        """Wait until every submitted upload has been stored or turned away."""
        while self._writers:
            await asyncio.wait(self._writers)

    async def _write_all(self) -> None:
        try:
            while self._queue:
                await self._write(self._take(MAX_GROUP))
        finally:
            self._writers.discard(asyncio.current_task())

    def _take(self, limit: int) -> list[_Request]:
        group = []
        size = 0
        while self._queue and size < limit:
            group.append(self._queue.popleft())
            size += group[-1].size
        self._queued -= size
        return group

    async def _write(self, group: list[_Request]) -> None:
        merged = _merge(group)
        try:
            async with asyncio.timeout(STORE_TIMEOUT):
                results = await self._store.append(
                    [uploads for uploads, _ in merged], self._max_age
                )
        except TimeoutError:
            trouble = f"The store did not answer in {STORE_TIMEOUT:g} seconds."
        except StoreError as error:
            trouble = str(error)
        except Exception:
            log.exception("Storing uploads failed unexpectedly.")
            trouble = "The collector's log has an unexpected error."
        else:
            for (uploads, sources), stored in zip(merged, results, strict=True):
                if stored.failed:
                    self._complain(_SHARD_DOWN)
                new = len(uploads.ids) - len(stored.duplicates) - len(stored.failed)
                self._counters.add_stored(uploads.plan.app, new, len(stored.duplicates))
                _enter(stored, sources)
            for request in group:
                _settle(request)
            return
        # Those still in the queue would only wait for the same failure, one group after another.
        self._turn_away(group + self._take(self._queued), trouble)

    def _turn_away(self, requests: list[_Request], trouble: str) -> None:
        self._complain(trouble)
        for request in requests:
            for some in request.accepted:
                for position in some.positions:
                    request.receipt.reject(position, some.form.plan.app, Reason.BUSY, trouble)
            _settle(request)

    def _complain(self, trouble: str) -> None:
        if self._loop.time() >= self._next_complaint:
            self._next_complaint = self._loop.time() + _COMPLAINT_INTERVAL
            log.warning("%s Devices are told to retry.", trouble)


_Sources = list[tuple[ValidUploads, IntakeReceipt]]


def _merge(group: list[_Request]) -> list[tuple[NewUploads, _Sources]]:
    """Join the requests' uploads by form and period, and list the requests that each came from."""
    merged: dict[tuple[UploadForm, int], tuple[NewUploads, _Sources]] = {}
    for request in group:
        for some in request.accepted:
            key = (some.form, some.period)
            if key not in merged:
                merged[key] = (NewUploads(some.form.plan, some.period, [], []), [])
            uploads, sources = merged[key]
            uploads.ids.extend(some.ids)
            uploads.rows.extend(some.rows)
            sources.append((some, request.receipt))
    return list(merged.values())


def _enter(stored: AppendResult, sources: _Sources) -> None:
    """Copy the store's result into the receipts of the requests that sent the uploads."""
    if not stored.duplicates and not stored.failed:
        for some, receipt in sources:
            receipt.accepted += len(some.ids)
        return
    duplicates, failed = set(stored.duplicates), set(stored.failed)
    start = 0
    for some, receipt in sources:
        for at, position in enumerate(some.positions, start):
            if at in failed:
                receipt.reject(position, some.form.plan.app, Reason.BUSY, _SHARD_DOWN)
            elif at in duplicates:
                receipt.duplicates.add(position)
            else:
                receipt.accepted += 1
        start += len(some.positions)


def _settle(request: _Request) -> None:
    if not request.settled.cancelled():
        request.settled.set_result(request.receipt)
