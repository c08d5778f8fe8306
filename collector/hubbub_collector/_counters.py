"""Counting what became of uploads: in memory for Prometheus, and in the store for Health."""

import asyncio
import ctypes
import time
from collections import Counter, defaultdict
from collections.abc import Callable

from hubbub.core.periods import period_start
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import IntakeReceipt
from hubbub_store import Note, Store, StoreError

OUTCOMES = ("accepted", "duplicate", *Reason)
# One process's running totals, in the order of OUTCOMES. A worker's lie in memory that it shares
# with its parent; each has one writer, so none needs a lock.
Totals = ctypes.Array[ctypes.c_int64]
# The topics of the collector's notes start with these.
ACCEPTED_TOPIC = "intake:accepted:"  # then the day; `times` is the uploads
REFUSED_TOPIC = "intake:refused:"  # then the reason; `text` is the latest upload's detail
# Then a digest's first byte, so that made-up digests can't fill the store; `text` is the latest.
UNKNOWN_PLAN_TOPIC = "intake:unknown plan:"
_FLUSH_TIMEOUT = 3.0


def new_totals() -> Totals:
    """Make one process's totals, all zero."""
    return (ctypes.c_int64 * len(OUTCOMES))()


class Counters:
    def __init__(self, store: Store, totals: Totals, clock: Callable[[], float] = time.time):
        self._store = store
        self._totals = totals
        self._clock = clock
        self._rejections: defaultdict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._notes: dict[tuple[str, str], Note] = {}

    def add_stored(self, app: str, accepted: int, duplicates: int) -> None:
        """Count an app's uploads that were stored, and those that the store already had."""
        self._totals[0] += accepted
        self._totals[1] += duplicates
        if accepted:
            now = self._clock()
            self._note(Note(f"{ACCEPTED_TOPIC}{period_start('day', now)}", app, now, accepted))

    def add_rejected(self, receipt: IntakeReceipt) -> None:
        """Count a receipt's rejected uploads, and note the latest detail for each reason."""
        now, rejected = self._clock(), receipt.rejected.values()
        latest = {(app, reason): detail for app, reason, detail in rejected}
        for (app, reason), uploads in Counter(each[:2] for each in rejected).items():
            self._totals[OUTCOMES.index(reason)] += uploads
            self._rejections[period_start("day", now)][app, reason.value] += uploads
            detail = latest[app, reason]
            self._note(Note(REFUSED_TOPIC + reason, app, now, uploads, detail))
            if reason is Reason.UNKNOWN_PLAN:
                self._note(Note(UNKNOWN_PLAN_TOPIC + detail[:2], app, now, uploads, detail))

    def _note(self, note: Note) -> None:
        if other := self._notes.get((note.topic, note.app)):
            latest = note if note.at >= other.at else other
            note = latest._replace(times=note.times + other.times)
        self._notes[note.topic, note.app] = note

    async def flush(self) -> None:
        """Save what was counted since the last flush. On failure it waits for the next."""
        rejections, notes = self._rejections, list(self._notes.values())
        self._rejections, self._notes = defaultdict(Counter), {}
        try:
            async with asyncio.timeout(_FLUSH_TIMEOUT):
                for day in list(rejections):
                    await self._store.count_rejections(day, rejections[day])
                    del rejections[day]
                if notes:
                    await self._store.note(notes)
        except (StoreError, TimeoutError):
            for day, counts in rejections.items():
                self._rejections[day].update(counts)
            for note in notes:
                self._note(note)
