"""The disk space that a SQLite file keeps free, so that it can always be emptied again.

Deleting takes space before it gives any back: every page that is changed or wiped goes to the
write-ahead log first. A file that uploads had grown to the last byte could therefore be neither
tallied nor deleted from. So new uploads are refused while a reserve is still free, and all other
writes may use the reserve.
"""

import math
import shutil
import sqlite3
import sys
from pathlib import Path

from hubbub_store._protocol import StoreError

MEBIBYTE = 1 << 20
# Tallying, verifying and deleting go in steps of a few megabytes, and each step fits in this.
LARGEST_RESERVE = 128 * MEBIBYTE
# The reserve is checked before a write, so it also has to cover one group of uploads.
SMALLEST_RESERVE = 4 * MEBIBYTE
# A small file needs less than the largest reserve. At worst, one step moves all of its data: it
# logs the wiped pages and the new ones, and then adds the new ones to the file.
_COPIES = 3


def free_bytes(file: Path, log: Path) -> float:
    """Return the bytes by which the file and its log can still grow."""
    free: float = shutil.disk_usage(file).free
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            free = min(free, limit - max(file.stat().st_size, _size(log)))
    return free


def shortfall(db: sqlite3.Connection, file: Path, log: Path) -> float:
    """Return how many bytes of the reserve are missing, or 0 if it is whole."""
    free = free_bytes(file, log)
    if free - _size(log) >= LARGEST_RESERVE:  # a checkpoint adds no more than the log holds
        return 0
    page_size, pages, free_pages = (
        int(db.execute(f"PRAGMA {name}").fetchall()[0][0])
        for name in ("page_size", "page_count", "freelist_count")
    )
    only_in_log = max(pages * page_size - file.stat().st_size, 0)
    data = (pages - free_pages) * page_size
    reserve = min(SMALLEST_RESERVE + _COPIES * data, LARGEST_RESERVE)
    # The file never shrinks. Its free pages can hold a step's new pages, but not the step's log.
    reusable = min(free_pages * page_size, reserve / _COPIES)
    return max(reserve - (free - only_in_log + reusable), 0)


def refusal(path: str, missing: float) -> StoreError:
    """Make the error for uploads that are turned away to keep the reserve."""
    return StoreError(
        f"{path}: the disk is nearly full, and the rest is kept for tallying and deleting. Free "
        f"some disk space (at least {math.ceil(missing / MEBIBYTE)} MiB), or raise any limit on a "
        "file's size (ulimit -f). Uploads that are tallied, verified or deleted make room too.",
        "the store is full",
    )


def _size(log: Path) -> int:
    return log.stat().st_size if log.exists() else 0
