"""A lock across threads and processes, which the system frees when its holder dies."""

from __future__ import annotations

import _thread
import os
import sys
import time
from contextlib import contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

if sys.platform == "win32":
    import msvcrt

    def _lock(file: int) -> None:
        msvcrt.locking(file, msvcrt.LK_NBLCK, 1)

    def _unlock(file: int) -> None:
        msvcrt.locking(file, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(file: int) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _unlock(file: int) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


_POLL = 0.002
_PATIENCE = 0.25  # for a call that should return at once
_open_files: set[int] = set()
_overdue: dict[int, str] = {}  # the path of each file whose call has yet to return


@contextmanager
def mutex(path: str, wait: float) -> Iterator[None]:
    """Hold the lock on the file at `path`. Raises TimeoutError after `wait` seconds, since the
    holder may be stopped, or be the very code that a signal handler has interrupted.

    On a stuck network drive even a call that should not block never returns. So a short-lived
    thread makes the calls, and the file is closed by that thread or this one, whichever is done
    last.
    """
    stuck = TimeoutError(f"the file system does not answer when asked to lock {path}")
    if path in list(_overdue.values()):
        raise stuck
    file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    _open_files.add(file)
    answered, one_is_done = _thread.allocate_lock(), _thread.allocate_lock()
    errors: list[Exception] = []

    def take() -> None:
        try:
            _poll(file, path, wait)
        except Exception as error:
            errors.append(error)
        if not one_is_done.acquire(blocking=False):
            _close(file)
        answered.release()

    answered.acquire()
    try:
        try:
            _thread.start_new_thread(take, ())
        except RuntimeError:  # Python 3.12 starts no thread at exit
            take()
        if not answered.acquire(timeout=wait + _PATIENCE):
            _overdue[file] = path
            raise stuck
        if errors:
            raise errors[0]
        yield
    finally:
        if not one_is_done.acquire(blocking=False):
            _close(file)


def close_inherited() -> None:
    """Close the lock files that a forked child inherited. Its copies would keep the locks held if
    the parent died.
    """
    _overdue.clear()
    while _open_files:
        with suppress(OSError):
            os.close(_open_files.pop())


def _poll(file: int, path: str, wait: float) -> None:
    deadline = time.monotonic() + wait
    while True:
        try:
            return _lock(file)
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{path} is locked by another run of the app") from None
            time.sleep(_POLL)


def _close(file: int) -> None:
    _overdue.pop(file, None)
    if file in _open_files:
        _open_files.remove(file)
        with suppress(OSError):
            _unlock(file)
        with suppress(OSError):
            os.close(file)
