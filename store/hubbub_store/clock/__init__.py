"""Noticing that a server's clock has leapt, before a step that can't be undone relies on it.

`_watch` has the rule. `_uptime` and `_witnesses` are its two kinds of evidence that time has really
passed, and `_notes` keeps what a store has seen. The partner keeps that in its own file.
"""

from hubbub_store.clock._notes import NEVER_EXPIRES, doubts_of, watch_of
from hubbub_store.clock._uptime import Uptime, machine_uptime
from hubbub_store.clock._watch import (
    CHECK_EVERY,
    TOLERANCE,
    ClockLeapt,
    Reading,
    Sighting,
    Watch,
)
from hubbub_store.clock._witnesses import Period

__all__ = [
    "CHECK_EVERY",
    "NEVER_EXPIRES",
    "TOLERANCE",
    "ClockLeapt",
    "Period",
    "Reading",
    "Sighting",
    "Uptime",
    "Watch",
    "doubts_of",
    "machine_uptime",
    "watch_of",
]
