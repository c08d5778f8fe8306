"""Noticing that a server's clock has leapt, before a step that can't be undone relies on it.

`_watch` has the rule. `_uptime` and `_evidence` are its two ways to tell that time has really
passed. `_notes` keeps a store's clock record, and the partner keeps its own in its file.
"""

from hubbub_store.clock._evidence import UploadPeriod
from hubbub_store.clock._notes import CLOCK_TOPIC, doubts_of, watch_of
from hubbub_store.clock._uptime import Uptime, machine_uptime
from hubbub_store.clock._watch import (
    CHECK_EVERY,
    TOLERANCE,
    ClockLeapt,
    ClockReading,
    ClockRecord,
    Watch,
)

__all__ = [
    "CHECK_EVERY",
    "CLOCK_TOPIC",
    "TOLERANCE",
    "ClockLeapt",
    "ClockReading",
    "ClockRecord",
    "UploadPeriod",
    "Uptime",
    "Watch",
    "doubts_of",
    "machine_uptime",
    "watch_of",
]
