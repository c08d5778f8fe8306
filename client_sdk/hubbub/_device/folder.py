"""An app's files in a state folder, or their stand-in in memory. The format is in the docs."""

from __future__ import annotations

import os
import sys
import threading
import time
from binascii import crc32
from contextlib import contextmanager, suppress

from hubbub._device.mutex import mutex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_REPLACE_TRIES = 10


class DamagedError(Exception):
    """A file is not as it was written."""


class OffError(Exception):
    """The client must do nothing, for the reason given."""


class Folder:
    """No file stays open between calls, and only the user can read any of them."""

    def __init__(self, path: str, app: str) -> None:
        self.path = path
        self.app = app
        self._prefix = app + "@"  # no app's name has an @, so apps can share a folder

    def _path_of(self, name: str) -> str:
        return os.path.join(self.path, self._prefix + name)

    @contextmanager
    def locked(self, wait: float, name: str = "mutex") -> Iterator[None]:
        """Hold a lock across threads and processes. Raises TimeoutError after `wait` seconds."""
        os.makedirs(self.path, 0o700, exist_ok=True)
        with mutex(self._path_of(name), wait):
            yield

    def names(self, starts: str | tuple[str, ...]) -> list[str]:
        """Return the names of this app's files that begin with one of `starts`."""
        try:
            ours = [name for name in os.listdir(self.path) if name.startswith(self._prefix)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        names = (name.removeprefix(self._prefix) for name in ours)
        return [name for name in names if name.startswith(starts)]

    def has(self, name: str) -> bool:
        """Tell whether a file exists. Raises OSError if that can't be found out."""
        return self._size(name) is not None

    def is_empty(self, name: str) -> bool:
        """Tell whether a file exists and has no content."""
        return self._size(name) == 0

    def is_writable(self) -> bool:
        """Tell whether files can be made here, once any missing folders are made."""
        path = self.path
        while not os.path.exists(path) and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)

    def _size(self, name: str) -> int | None:
        try:
            return os.lstat(self._path_of(name)).st_size
        except (FileNotFoundError, NotADirectoryError):
            return None

    def mark(self, name: str) -> None:
        """Make an empty file, which needs no lock and no free block, and can't be damaged."""
        os.makedirs(self.path, 0o700, exist_ok=True)
        open(self._path_of(name), "ab", opener=_private).close()
        self._sync()

    def read(self, name: str) -> bytes | None:
        """Return a file's content, or None if it is missing. Raises DamagedError if its checksum is
        wrong.
        """
        try:
            with open(self._path_of(name), "rb") as file:
                checksum, _, content = file.read().partition(b"\n")
        except FileNotFoundError:
            return None
        if checksum != _checksum(content):
            raise DamagedError(f"{self._path_of(name)} is damaged")
        return content

    def write(self, name: str, content: bytes, *, durable: bool) -> None:
        """Replace a file whole or not at all. Only for the holder of the lock."""
        draft = self._path_of("draft")
        try:
            with open(draft, "wb", opener=_private) as file:
                file.write(_checksum(content) + b"\n" + content)
                if durable:
                    file.flush()
                    _make_durable(file.fileno())
            _replace(draft, self._path_of(name))
        except OSError:
            self.remove("draft")
            raise
        if durable:
            self._sync()

    def create(self, name: str, content: bytes) -> None:
        """Make a new file without the lock. Until it is whole, it reads as damaged."""
        with open(self._path_of(name), "xb", opener=_private) as file:
            file.write(_checksum(content) + b"\n" + content)

    def remove(self, name: str) -> None:
        """Remove a file, if it exists."""
        with suppress(FileNotFoundError):
            os.remove(self._path_of(name))

    def _sync(self) -> None:
        """Make new names durable. Windows and some file systems can't, and journal them."""
        with suppress(OSError):
            folder = os.open(self.path, os.O_RDONLY)
            try:
                _make_durable(folder)
            finally:
                os.close(folder)


class MemoryFolder(Folder):
    def __init__(self, app: str = "") -> None:
        super().__init__("", app)
        self._files: dict[str, bytes] = {}
        self._locks: dict[str, threading.Lock] = {}

    @contextmanager
    def locked(self, wait: float, name: str = "mutex") -> Iterator[None]:
        lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(timeout=wait):
            raise TimeoutError("the client is busy")
        try:
            yield
        finally:
            lock.release()

    def names(self, starts: str | tuple[str, ...]) -> list[str]:
        return [name for name in list(self._files) if name.startswith(starts)]

    def is_writable(self) -> bool:
        return True

    def _size(self, name: str) -> int | None:
        return len(self._files[name]) if name in self._files else None

    def mark(self, name: str) -> None:
        self._files[name] = b""

    def read(self, name: str) -> bytes | None:
        return self._files.get(name)

    def write(self, name: str, content: bytes, *, durable: bool) -> None:
        self._files[name] = content

    def create(self, name: str, content: bytes) -> None:
        self._files[name] = content

    def remove(self, name: str) -> None:
        self._files.pop(name, None)


def _checksum(content: bytes) -> bytes:
    return b"%08x" % crc32(content)


def _make_durable(file: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache, where a power cut loses it. A ledger
    that lost its last entry would let a period be randomized twice.
    """
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # some network file systems have only `fsync`
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            return
    os.fsync(file)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _replace(draft: str, path: str) -> None:
    """Windows refuses while a reader, such as a virus scanner, has the file open."""
    for tries_left in reversed(range(_REPLACE_TRIES if sys.platform == "win32" else 1)):
        try:
            return os.replace(draft, path)
        except PermissionError:
            if not tries_left:
                raise
            time.sleep(0.005)
