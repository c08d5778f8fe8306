"""The lock that keeps a SQLite checkpoint from overlapping a commit.

SQLite before 3.51.3 can lose commits if one connection starts a checkpoint while another writes
(https://sqlite.org/wal.html#walresetbug). Its own locks allow that overlap in two places. An
automatic checkpoint runs just after its commit has let go of the write lock. And a TRUNCATE
checkpoint that can't get the write lock goes on without it. So every connection holds this lock
around each write, which includes the automatic checkpoint, and around each explicit checkpoint.
The checkpoint on closing is safe, as SQLite makes it only when no other connection is open.

The lock is on the write-ahead log, which every writer can open and SQLite itself never locks.
Opening the database or its -shm file instead would be harmful: when a process closes any
descriptor of a file, it loses the POSIX locks that SQLite holds on that file.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.001

if sys.platform == "win32":
    import msvcrt

    _LOCKED_BYTE = 1 << 40  # past the end of the log, as Windows keeps others out of a locked byte
    _Held = PermissionError

    def _set_lock(descriptor: int, locked: bool) -> None:
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    _Held = BlockingIOError

    def _set_lock(descriptor: int, locked: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)


@contextmanager
def locking_log(log: Path, seconds: float) -> Iterator[None]:
    """Hold the lock, or raise SQLite's "database is locked" after waiting so many seconds."""
    try:
        descriptor = os.open(log, os.O_RDONLY)
    except FileNotFoundError:
        descriptor = None
    if descriptor is None:  # a copy made with VACUUM INTO has no log, and so no checkpoints
        yield
        return
    try:
        _wait_for_lock(descriptor, time.monotonic() + seconds)
        try:
            yield
        finally:
            _set_lock(descriptor, False)
    finally:
        os.close(descriptor)


def _wait_for_lock(descriptor: int, deadline: float) -> None:
    while True:
        try:
            _set_lock(descriptor, True)
            return
        except _Held:
            if time.monotonic() > deadline:
                error = sqlite3.OperationalError("database is locked")
                error.sqlite_errorcode = sqlite3.SQLITE_BUSY
                raise error from None
        time.sleep(_POLL_SECONDS)
