"""A count of seconds that setting the clock does not change."""

import secrets
import time
from pathlib import Path
from typing import NamedTuple

_THIS_PROCESS = secrets.token_hex(16)


class Uptime(NamedTuple):
    """Two of these can be compared only if they have the same `origin`."""

    origin: str
    seconds: float


def machine_uptime() -> Uptime:
    """Read the time since the machine started, which all its processes share.

    It includes the time that the machine slept. Where there is no Linux /proc to tell it, the count
    holds for this process alone.
    """
    try:
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return Uptime(boot_id, float(Path("/proc/uptime").read_text().split()[0]))
    except OSError:
        return Uptime(_THIS_PROCESS, time.monotonic())
