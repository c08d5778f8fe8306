"""Keeping Hubbub's threads from causing Python's warning about a fork in a process with threads.

Python 3.12 and later warn because a child may inherit a lock that another thread held. Hubbub's
threads are made for that: `process` has a fork wait for their imports, and the child renews their
locks. So the warning is hidden while they are the only other threads, and shown as usual if the app
has any of its own.

Stopping the threads around a fork would not do. An upload can't be interrupted, and some versions
of Python count the threads after the hook that would start them again.
"""

from __future__ import annotations

import os
import threading
from contextlib import suppress

_MESSAGE = r"This process \(pid=\d+\) is multi-threaded, use of fork"


def hide_if_only_ours(name_prefix: str) -> None:
    """Decide about the warning for the fork that is about to happen. Hubbub's threads are those
    whose names start with `name_prefix`.
    """
    import re  # here, as most apps never fork
    import warnings

    hiding = ("ignore", re.compile(_MESSAGE), DeprecationWarning, None, 0)
    # The list is edited directly, since `filterwarnings` makes Python forget which of the app's
    # warnings it has shown, and has no counterpart that removes a filter.
    filters: list[object] = warnings.filters  # type: ignore[assignment]
    with suppress(ValueError):
        filters.remove(hiding)
    threads = threading.enumerate()
    ours = sum(thread.name.startswith(name_prefix) for thread in threads)
    try:  # Linux also lists the threads that C libraries have started
        total = len(os.listdir("/proc/self/task"))
    except OSError:
        total = len(threads)
    if ours and total <= ours + 1:
        filters.insert(0, hiding)
