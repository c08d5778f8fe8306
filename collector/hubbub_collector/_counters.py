"""Counting what became of uploads: for Prometheus, and rejections for the query API too."""

import asyncio
import ctypes
import time
from collections import Counter, defaultdict
from collections.abc import Callable

from hubbub.core.periods import period_start
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import Receipt
from hubbub_store import Store, StoreError

OUTCOMES = ("accepted", "duplicate", *Reason)
# One process's running totals, in the order of OUTCOMES. A worker's lie in memory that it shares
# with its parent; each has one writer, so none needs a lock.
Totals = ctypes.Array[ctypes.c_int64]
_FLUSH_TIMEOUT = 3.0


def new_totals() -> Totals:
    return (ctypes.c_int64 * len(OUTCOMES))()


class Counters:
    def __init__(self, store: Store, totals: Totals, clock: Callable[[], float] = time.time):
        self._store = store
        self._totals = totals
        self._clock = clock
        self._unsaved: defaultdict[int, Counter[tuple[str, str]]] = defaultdict(Counter)  # by day

    def add(self, receipt: Receipt) -> None:
        self._totals[0] += receipt.accepted
        if receipt.duplicates:
            self._totals[1] += receipt.duplicates
        for (app, reason), uploads in receipt.rejected.items():
            self._totals[OUTCOMES.index(reason)] += uploads
            self._unsaved[period_start("day", self._clock())][app, reason.value] += uploads

    async def flush(self) -> None:
        """Save the rejections counted since the last flush. On failure they wait for the next."""
        for day in list(self._unsaved):
            counts = self._unsaved.pop(day)
            try:
                async with asyncio.timeout(_FLUSH_TIMEOUT):
                    await self._store.count_rejections(day, counts)
            except (StoreError, TimeoutError):
                self._unsaved[day].update(counts)
                return
