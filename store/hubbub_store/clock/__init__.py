"""Noticing that a server's clock has leapt, before a step that can't be undone relies on it.

`_watch` has the rule. `_uptime` and `_evidence` are its two kinds of evidence that time has really
passed, and `_notes` keeps what a store has seen. The partner keeps that in its own file.
"""

from hubbub_store.clock._evidence import Period
from hubbub_store.clock._notes import doubts_of, watch_of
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
    "TOLERANCE",
    "ClockLeapt",
    "ClockReading",
    "ClockRecord",
    "Period",
    "Uptime",
    "Watch",
    "doubts_of",
    "machine_uptime",
    "watch_of",
]
