"""Backing up a store, and restoring into any kind of store."""

import asyncio
import secrets
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from hubbub import Plan
from hubbub_aggregator._cells import MONTHS_KEY, Additions, reading_pages
from hubbub_aggregator._pages import decode
from hubbub_aggregator.backup_file import Record, records, writing
from hubbub_analysis.words import counted
from hubbub_store import LEASE, Cells, Entry, Ids, Rejections, Store, StoreError


@dataclass
class Contents:
    """What a backup holds."""

    plans: list[Plan] = field(default_factory=list)
    uploads: int = 0  # tallied or waiting

    def __str__(self) -> str:
        apps = ", ".join(sorted({plan.app for plan in self.plans})) or "no app"
        return f"{counted(self.uploads, 'upload')} and {counted(len(self.plans), 'plan')} of {apps}"

    def note(self, record: Record) -> None:
        if isinstance(record, Plan):
            self.plans.append(record)
        elif isinstance(record, Entry):
            self.uploads += record.uploads
        elif isinstance(record, Cells):
            with reading_pages():
                self.uploads += int(decode(record.values.get(MONTHS_KEY)).sum())


async def back_up(store: Store, path: Path) -> Contents:
    """Copy a store, which may be in use. Raises `BackupError` or `StoreError`."""
    contents = Contents()
    with writing(path) as write:
        async with aclosing(store.snapshot()) as snapshot:
            async for record in snapshot:
                if not isinstance(record, Ids) or record.fingerprints:
                    contents.note(record)
                    write(record)
        # Last, so that every plan that has an upload in the snapshot is among them.
        for plan in await store.plans():
            contents.note(plan)
            write(plan)
        for rejections in await store.rejections():
            write(rejections)
    return contents


def examine(path: Path) -> Contents:
    """Read a backup through. Raises `BackupError` unless it is whole."""
    contents = Contents()
    for record in records(path):
        contents.note(record)
    return contents


async def restore(store: Store, path: Path, contents: Contents) -> None:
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
            if isinstance(record, Entry | Ids):
                await store.put(record)
            elif isinstance(record, Cells) and record.digest in digests:
                await _add(store, record)
            elif isinstance(record, Rejections):
                rejections.append(record)
        await store.finish_restore(token, contents.plans)
    except BaseException:
        with suppress(StoreError):
            await store.claim(token, 0)
        raise
    await store.requeue()
    for day, app, reason, uploads in rejections:
        await store.count_rejections(day, {(app, reason): uploads})


async def _add(store: Store, cells: Cells) -> None:
    """Cells are sums, so those of many shards can be added into one."""
    additions = Additions()
    for key, page in cells.values.items():
        additions.pages[cells.digest][key].append(page)
    while not await additions.commit(store, cells.digest[0] % store.shards):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
