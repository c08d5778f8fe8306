"""Putting a file in place so that it outlasts a power cut."""

import errno
import os
import sys
from pathlib import Path


def replace_durably(draft: Path, path: Path) -> None:
    """Rename a finished draft to `path`, and return once the disk has its contents and its name."""
    _sync(draft, os.O_RDWR)  # Windows syncs only what is open for writing
    draft.replace(path)
    try:
        _sync(path.parent, os.O_RDONLY)
    except OSError as error:
        # Windows can't open a folder, and some network file systems can't sync one.
        if error.errno not in (errno.EACCES, errno.EINVAL):
            raise


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        _flush(descriptor)
    finally:
        os.close(descriptor)


def _flush(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # On macOS, fsync leaves the data in the drive's own cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # as over SMB
                raise
