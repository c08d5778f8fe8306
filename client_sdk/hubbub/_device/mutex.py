"""A lock across threads and processes, which the system frees when its holder dies."""

from __future__ import annotations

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
_open_files: set[int] = set()


@contextmanager
def mutex(path: str, wait: float) -> Iterator[None]:
    """Raises TimeoutError after `wait` seconds, since the holder may be stopped or be the very
    code that a signal handler has interrupted.
    """
    file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _open_files.add(file)
        deadline = time.monotonic() + wait
        while True:
            try:
                _lock(file)
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"{path} is locked by another run of the app") from None
                time.sleep(_POLL)
        yield
    finally:
        if file in _open_files:
            _open_files.remove(file)
            with suppress(OSError):
                _unlock(file)
            os.close(file)


def close_inherited() -> None:
    """In a forked child: its copy of a locked file would keep the lock if the parent died."""
    while _open_files:
        with suppress(OSError):
            os.close(_open_files.pop())
