"""Backing up a store, and restoring into any kind of store."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hubbub import Plan
from hubbub_store._backup_file import BackupError, BackupRecord, check_header, records, writing
from hubbub_store._protocol import (
    LEASE,
    Cells,
    Frozen,
    Ids,
    Parcels,
    QueueEntry,
    Rejections,
    Store,
    StoreError,
)
from hubbub_store._rows import HEAD_LENGTH, is_later_check_in

__all__ = [
    "BackupError",
    "CellCounting",
    "Contents",
    "back_up",
    "check_header",
    "examine",
    "restore",
]


class CellCounting(NamedTuple):
    """The functions through which a backup handles cells and parcels, which a store can't read."""

    uploads: Callable[[Cells], int]
    add: Callable[[Store, Cells], Awaitable[None]]  # several shards may each have a cell's key
    restored: Callable[[Parcels], Parcels]
    standby: Callable[[Plan], Parcels]  # the flag to add to a plan, to tell that it was restored


@dataclass
class Contents:
    """What a backup holds."""

    plans: list[Plan] = field(default_factory=list)
    _tallied: int = 0
    # The rows that wait in queues, by their plan's digest and the start of their entry's first row.
    # That tells later check-ins from uploads, once the plans have come at the backup's end.
    _waiting: Counter[tuple[bytes, bytes]] = field(default_factory=Counter)

    @property
    def uploads(self) -> int:
        """The number of uploads, tallied or waiting."""
        plans = {plan.digest: plan for plan in self.plans}
        return self._tallied + sum(
            rows
            for (digest, head), rows in self._waiting.items()
            if not (digest in plans and is_later_check_in(plans[digest], head))
        )

    def note(self, record: BackupRecord, counting: CellCounting) -> None:
        """Count one record of the backup."""
        if isinstance(record, Plan):
            self.plans.append(record)
        elif isinstance(record, QueueEntry):
            self._waiting[record.digest, record.rows[:HEAD_LENGTH]] += record.uploads
        elif isinstance(record, Cells):
            self._tallied += counting.uploads(record)


async def back_up(store: Store, path: Path, counting: CellCounting) -> Contents:
    """Copy a store, which may be in use. Raises `BackupError` or `StoreError`."""
    contents = Contents()
    with writing(path) as write:
        async with aclosing(store.dump()) as dump:
            async for record in dump:
                if not isinstance(record, Ids) or record.fingerprints:
                    contents.note(record, counting)
                    write(record)
        # Last, so that every plan that has an upload in the dump is among them.
        for plan in await store.plans():
            contents.note(plan, counting)
            write(plan)
        for rejections in await store.rejections():
            write(rejections)
    return contents


def examine(path: Path, counting: CellCounting) -> Contents:
    """Read a backup through. Raises `BackupError` unless it is whole."""
    contents = Contents()
    for record in records(path):
        contents.note(record, counting)
    return contents


async def restore(store: Store, path: Path, contents: Contents, counting: CellCounting) -> None:
    """Fill a store that has no plans from a backup that `examine` has passed.

    The plans go in last. Until then no upload is accepted and no query answered, and a restore
    that was cut short can be run again.
    """
    token = secrets.token_bytes(16)
    await store.claim(token, LEASE)
    claimed_at = time.monotonic()
    digests = {plan.digest for plan in contents.plans}
    try:
        await store.clear()
        rejections = []
        for record in records(path):
            if time.monotonic() - claimed_at > LEASE / 10:
                await store.claim(token, LEASE)
                claimed_at = time.monotonic()
            if isinstance(record, QueueEntry | Ids):
                await store.put(record)
            elif isinstance(record, Cells) and record.digest in digests:
                await counting.add(store, record)
            elif isinstance(record, Parcels) and record.digest in digests:
                await _put_parcels(store, counting.restored(record))
            elif isinstance(record, Frozen):
                await store.freeze(*record)
            elif isinstance(record, Rejections):
                rejections.append(record)
        for flag in map(counting.standby, contents.plans):
            if flag.values:
                await _put_parcels(store, flag)
        await store.finish_restore(token, contents.plans)
    except BaseException:
        with suppress(StoreError):
            await store.claim(token, 0)
        raise
    await store.requeue()
    for day, app, reason, uploads in rejections:
        await store.count_rejections(day, {(app, reason): uploads})


async def _put_parcels(store: Store, parcels: Parcels) -> None:
    while True:
        revision, _ = await store.read_parcels(0, parcels.digest, limit=1, keys_only=True)
        if await store.commit(0, revision, [], parcels=[parcels]):
            return
        await asyncio.sleep(0.1)
