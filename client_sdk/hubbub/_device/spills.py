"""Records that a run had to put down without the folder's lock, each lot in a file of its own."""

from __future__ import annotations

import json
import os
import time
from binascii import crc32

from hubbub._device.folder import DamagedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from hubbub._device.buffer import Hours
    from hubbub._device.folder import Folder
    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan

SPILL = "spill-"
MAX_SPILLS = 1000
_FORMAT = 1
_LONGEST_WRITE = 60 * 10**9


def has_room(folder: Folder) -> bool:
    return len(folder.names(SPILL)) < MAX_SPILLS


def spill(folder: Folder, plan: Plan, hours: Hours) -> None:
    if hours:
        records = [
            (hour, {metric.name: held for metric, held in recorded.items()})
            for hour, recorded in hours.items()
        ]
        stored = {"format": _FORMAT, "lock": crc32(bytes(plan)), "records": records}
        content = json.dumps(stored, default=sorted)
        folder.create(f"{SPILL}{time.time_ns()}-{os.urandom(4).hex()}", content.encode())


def spilled(
    folder: Folder, plans: list[Plan], *, remove: bool
) -> Iterator[tuple[Plan, int, dict[Metric, Any]]]:
    """The records by hour, oldest first, with the one of `plans` that they were made under.

    A file is removed before its records are given out, so that a crash can't count them twice.
    """
    for name in sorted(folder.names(SPILL)):
        try:
            content = folder.read(name)
        except DamagedError:
            if abs(time.time_ns() - int(name.split("-")[1])) < _LONGEST_WRITE:
                continue
            content = None
        if remove:
            folder.remove(name)
        stored = json.loads(content or b"{}")
        if stored.get("format") != _FORMAT:
            continue
        if plan := next((each for each in plans if crc32(bytes(each)) == stored["lock"]), None):
            for hour, recorded in stored["records"]:
                yield plan, hour, {plan.metrics[name]: held for name, held in recorded.items()}
