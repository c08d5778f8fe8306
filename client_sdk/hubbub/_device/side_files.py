"""Side files: records that a run had to save while it could not get the folder's lock.

Each such save makes a new file. The next run that holds the lock moves the records into the values
file, and removes the side files.
"""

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

SIDE_FILE = "spill-"
MAX_SIDE_FILES = 1000
_FORMAT = 1
_LONGEST_WRITE = 60  # seconds; a damaged file that is younger may still be being written


def has_room(folder: Folder) -> bool:
    """Tell whether the folder has fewer side files than the limit."""
    return len(folder.names(SIDE_FILE)) < MAX_SIDE_FILES


def write(folder: Folder, plan: Plan, hours: Hours) -> None:
    """Save records in a new side file. This needs no lock."""
    if hours:
        records = [
            (hour, {metric.name: held for metric, held in recorded.items()})
            for hour, recorded in hours.items()
        ]
        stored = {"format": _FORMAT, "lock": plan.checksum, "records": records}
        content = json.dumps(stored, default=sorted)
        folder.create(f"{SIDE_FILE}{time.time_ns()}-{os.urandom(4).hex()}", content.encode())


def read(
    folder: Folder, plans: list[Plan], *, remove: bool
) -> Iterator[tuple[Plan, int, dict[Metric, Any]]]:
    """Yield the records in the side files by hour, oldest first, each with its plan from `plans`.

    With `remove`, a file is removed before its records are yielded, so that a crash can't count
    them twice. A file with an unknown plan is left for a while, for the version of the app that
    wrote it.
    """
    by_checksum = {plan.checksum: plan for plan in plans}
    for name in sorted(folder.names(SIDE_FILE)):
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
