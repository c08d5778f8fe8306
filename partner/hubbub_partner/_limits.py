"""What one maker may use of the partner: its rate, its number of locks and its disk space."""

import json
import math
import shutil
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from hubbub_partner._folder import LIMITS, FolderError, naming_the_file
from hubbub_partner._refusals import Refused
from hubbub_store.database import Db

MEBIBYTE = 1 << 20
_Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class PartnerLimits(NamedTuple):
    """The settings of a partner. All but `workers` apply to each maker separately."""

    keep_days: int = 100  # a month, the 40 days that a small batch may be held, and time to spare
    rate_limit: int = 600_000  # uploads and requests a minute; 0 is off
    workers: int | None = None
    lock_limit: int = 10_000  # 0 is off
    disk_limit: int = 0  # in MiB; 0 leaves only the share of free space (see `DiskLimit`)


class OwnLimits(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A maker's limits.json. A limit that it leaves out is the partner's."""

    rate_limit: _Count | None = None
    lock_limit: _Count | None = None
    disk_limit: _Count | None = None


def limits_of(folder: Path, usual: PartnerLimits) -> PartnerLimits:
    """Return the limits of the maker in this folder. Raises `FolderError`."""
    path = folder / LIMITS
    with naming_the_file():
        if not path.exists():
            return usual
        try:
            own = msgspec.convert(json.loads(path.read_bytes()), OwnLimits)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise FolderError(f"{path}: {error}. Correct the file, or delete it.") from None
    return usual._replace(**msgspec.to_builtins(own))


class RateLimit:
    """Allows a minute's worth at once, and then `per_minute`. One request may overdraw it."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._seconds_each = 60 / per_minute if per_minute else 0.0
        self._paid_until = -math.inf

    def charge(self, count: int) -> None:
        """Count this many requests or uploads against the limit."""
        self._paid_until = max(self._paid_until, time.monotonic()) + count * self._seconds_each

    def wait(self) -> int:
        """Return the seconds until another request is allowed, or 0 if it is now."""
        return math.ceil(max(0.0, self._paid_until - time.monotonic() - 60))


class DiskLimit(NamedTuple):
    """A maker's store may hold no more than its limit, and no more than the disk has free.

    The second rule needs no setting, and always leaves the other makers as much as this one has.

    Check before a write, and not after it. A valid upload takes more space than an invalid one, so
    a write that was undone for its size would tell the maker a verdict that was never committed.
    """

    store: Path
    mebibytes: int  # 0 is off

    def check_intake(self, db: Db) -> None:
        """Raise `Refused` if there is no room for a new lock or more uploads."""
        self._check(db, 1)

    def check_revealing(self, db: Db) -> None:
        """Raise `Refused` if there is no room for a new part or batch.

        These may use twice the limit, so that a maker at its limit can reveal what was verified.
        They need a limit too, because a part of one report is far larger than that report's seeds.
        """
        self._check(db, 2)

    def _check(self, db: Db, times: int) -> None:
        page_size, pages, free_pages = (
            int(db.execute(f"PRAGMA {name}").fetchall()[0][0])
            for name in ("page_size", "page_count", "freelist_count")
        )
        used = (pages - free_pages) * page_size
        if self.mebibytes and used >= times * self.mebibytes * MEBIBYTE:
            reached = f"its disk limit of {self.mebibytes:,} MiB"
        elif used >= times * shutil.disk_usage(self.store).free:
            reached = "its share of the disk"
        else:
            return
        message = f"This maker has reached {reached}. Ask the partner's operator for more."
        raise Refused(507, "disk_limit", message)
