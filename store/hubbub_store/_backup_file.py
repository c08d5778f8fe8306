"""The backup format: msgpack arrays end to end, in gzip. docs/stores.md lists the records."""

import gzip
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgpack
import numpy as np

from hubbub import Plan
from hubbub_store._formats import FORMAT
from hubbub_store._ids import DIGITS
from hubbub_store._protocol import Cells, DumpRecord, Frozen, Ids, Parcels, QueueEntry, Rejections
from hubbub_store.files import replace_durably

BackupRecord = DumpRecord | Plan | Rejections

_MAGIC = "hubbub backup"
_END = ["end"]
_FINGERPRINT = np.dtype(">i8")
_LARGEST_RECORD = 1 << 28
_DAMAGE = (gzip.BadGzipFile, zlib.error, EOFError, ValueError, msgpack.UnpackException)


class BackupError(Exception):
    """The file can't be written, or is not a whole backup. The message names the fix."""


@contextmanager
def writing(path: Path) -> Iterator[Callable[[BackupRecord], object]]:
    """Start a backup, and yield a function that writes one record to it.

    The file appears only once it is whole and on disk. Only its owner may read it.
    """
    try:
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(0o600)
            with draft.open("wb") as file, gzip.GzipFile("", "wb", 1, file) as packed:
                packed.write(msgpack.packb([_MAGIC, FORMAT]))
                yield lambda record: packed.write(msgpack.packb(_encode(record)))
                packed.write(msgpack.packb(_END))
            replace_durably(draft, path)
    except OSError as error:
        raise BackupError(
            f"{path}: {error.strerror}. Check that its folder exists, may be written to, and has "
            "room, also under any quota or limit on a file's size."
        ) from None


def _encode(record: BackupRecord) -> list[object]:
    match record:
        case Cells():
            return ["cells", *record]
        case Parcels():
            return ["parcels", *record]
        case Frozen():
            return ["frozen", *record]
        case QueueEntry():
            return ["entry", *record[1:]]
        case Ids():
            return ["ids", *record[:4], np.array(record.fingerprints, _FINGERPRINT).tobytes()]
        case Rejections():
            return ["rejections", *record]
        case Plan():
            return ["plan", bytes(record)]


def _decode(fields: object) -> BackupRecord:
    match fields:
        case ["cells", bytes(digest), dict(values)] if _all_bytes(values):
            return Cells(digest, values)
        case ["parcels", bytes(digest), dict(values)] if _all_bytes(values):
            return Parcels(digest, values)
        case ["frozen", str(app), dict(values)] if _all_bytes(values):
            return Frozen(app, values)
        case ["entry", bytes(digest), int(period), int(uploads), bytes(rows)]:
            return QueueEntry(b"", digest, period, uploads, rows)
        case ["ids", str(app), int(period), int(end), int(expires), bytes(packed)]:
            fingerprints = np.frombuffer(packed, _FINGERPRINT)
            if (fingerprints >= 10 ** (DIGITS - 1)).all():
                return Ids(app, period, end, expires, fingerprints.tolist())
        case ["rejections", int(day), str(app), str(reason), int(uploads)]:
            return Rejections(day, app, reason, uploads)
        case ["plan", bytes(lock)]:
            return Plan(lock, "a plan")
    raise ValueError("a record is of no known kind")


def _all_bytes(values: dict[object, object]) -> bool:
    return all(isinstance(part, bytes) for pair in values.items() for part in pair)


def _unpack(file: BinaryIO) -> Iterator[object]:
    return iter(msgpack.Unpacker(gzip.GzipFile(fileobj=file), max_buffer_size=_LARGEST_RECORD))


def check_header(path: Path) -> None:
    """Raise `BackupError` unless the file begins as a backup does."""
    next(records(path), None)


def records(path: Path) -> Iterator[BackupRecord]:
    """Yield the records of a backup.

    Damage raises `BackupError`, perhaps only after the last record. So read the file through once
    before acting on any record.
    """
    begun = False
    try:
        with path.open("rb") as file:
            items = _unpack(file)
            match next(items, None):
                case [str(magic), int(version)] if magic == _MAGIC:
                    begun = True
                case _:
                    raise ValueError
            if not 1 <= version <= FORMAT:
                raise BackupError(
                    f"{path}: the backup has format {version}, and this Hubbub reads up to "
                    f"format {FORMAT}. Upgrade Hubbub."
                )
            for item in items:
                if item == _END:
                    if next(items, None) is None:  # reading on makes gzip check its checksum
                        return
                    raise ValueError("it goes on after its end")
                yield _decode(item)
            raise ValueError("it has no end")
    except _DAMAGE as error:
        if not begun and not isinstance(error, EOFError):  # gzip reads ahead of the header
            raise BackupError(f"{path}: not a backup. Make one with `hubbub backup`.") from None
        raise BackupError(
            f"{path}: the backup is cut short or damaged ({error}). Copy it again, or use another."
        ) from None
    except OSError as error:
        raise BackupError(f"{path}: {error.strerror}. Check the path.") from None
