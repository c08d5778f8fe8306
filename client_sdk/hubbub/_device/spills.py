"""Records that a run had to put down without the folder's lock, each lot in a file of its own."""

from __future__ import annotations

import json
import os
import time

from hubbub._device.folder import DamagedError
from hubbub.core.rule.values import KEPT_UNUSED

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
_LONGEST_WRITE = 60


def has_room(folder: Folder) -> bool:
    return len(folder.names(SPILL)) < MAX_SPILLS


def spill(folder: Folder, plan: Plan, hours: Hours) -> None:
    if hours:
        records = [
            (hour, {metric.name: held for metric, held in recorded.items()})
            for hour, recorded in hours.items()
        ]
        stored = {"format": _FORMAT, "lock": plan.checksum, "records": records}
        content = json.dumps(stored, default=sorted)
        folder.create(f"{SPILL}{time.time_ns()}-{os.urandom(4).hex()}", content.encode())


def spilled(
    folder: Folder, plans: list[Plan], *, remove: bool
) -> Iterator[tuple[Plan, int, dict[Metric, Any]]]:
    """The records by hour, oldest first, with the one of `plans` that they were made under.

    A file is removed before its records are given out, so that a crash can't count them twice. One
    that another version of the app made is left for a while, for that version to take in.
    """
    by_checksum = {plan.checksum: plan for plan in plans}
    for name in sorted(folder.names(SPILL)):
        age = abs(time.time() - int(name.split("-")[1]) / 10**9)
        try:
            stored = json.loads(folder.read(name) or b"{}")
        except DamagedError:
            if age < _LONGEST_WRITE:
                continue
            stored = {}
        plan = by_checksum.get(stored["lock"]) if stored.get("format") == _FORMAT else None
        if remove and (plan or not stored or age > KEPT_UNUSED):
            folder.remove(name)
        if plan:
            for hour, recorded in stored["records"]:
                yield plan, hour, {plan.metrics[name]: held for name, held in recorded.items()}
