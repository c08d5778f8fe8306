"""Keeping a store's record, and its servers' doubts, in the store's notes."""

import json
import time
from collections.abc import Callable, Sequence

from hubbub_store._protocol import NEVER_EXPIRES, Note, Store
from hubbub_store.clock._evidence import UploadPeriod
from hubbub_store.clock._uptime import Uptime, machine_uptime
from hubbub_store.clock._watch import SAVE_EVERY, ClockRecord, Watch

CLOCK_TOPIC = "clock:"
_RECORD_TOPIC = CLOCK_TOPIC + "sighting"
_DOUBT_TOPIC = CLOCK_TOPIC + "doubt:"  # then the role of the server
_DOUBT_LASTS = 3 * SAVE_EVERY  # unless its server repeats it


def watch_of(
    store: Store,
    role: str,
    clock: Callable[[], float] = time.time,
    uptime: Callable[[], Uptime] = machine_uptime,
) -> Watch:
    """Make the watch of one process on a store. Messages call the process by its `role`."""
    return Watch(_Notes(store, role), role, clock, uptime)


def doubts_of(notes: Sequence[Note]) -> list[Note]:
    """Pick out of all a store's notes what its running servers say about their clocks.

    The `at` of each is the time that the store expected.
    """
    record = _record_in(notes)
    oldest = record.at - _DOUBT_LASTS if record else 0
    doubts = (note for note in notes if note.topic.startswith(_DOUBT_TOPIC))
    return [note for note in doubts if note.text and note.at >= oldest]


def _record_in(notes: Sequence[Note]) -> ClockRecord | None:
    for note in notes:
        if note.topic == _RECORD_TOPIC:
            at, uptime = json.loads(note.text)
            return ClockRecord(at, uptime and Uptime(*uptime))
    return None


class _Notes:
    confirm_command = "hubbub clock --confirm"

    def __init__(self, store: Store, role: str) -> None:
        self._store, self._role = store, role

    async def load(self) -> ClockRecord | None:
        return _record_in(await self._store.notes(_RECORD_TOPIC))

    async def save(self, record: ClockRecord) -> None:
        text = json.dumps(record)
        await self._store.note([Note(_RECORD_TOPIC, "", NEVER_EXPIRES, text=text)])

    async def newest_period(self) -> UploadPeriod | None:
        newest = await self._store.newest_period()
        return None if newest is None else UploadPeriod(*newest)

    async def report(self, doubt: str, at: float) -> None:
        await self._store.note([Note(_DOUBT_TOPIC + self._role, "", at, text=doubt)])
