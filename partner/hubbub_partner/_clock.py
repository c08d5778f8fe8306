"""Where the partner keeps the time that it has seen, for `hubbub_store.clock` to judge by."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from hubbub.core.periods import DAY
from hubbub_partner._folder import FolderError
from hubbub_partner._tables import SCHEMA
from hubbub_store.clock import ClockRecord, UploadPeriod, Uptime, Watch, machine_uptime
from hubbub_store.database import Database, one


def watch_on(
    database: Database,
    clock: Callable[[], float] = time.time,
    uptime: Callable[[], Uptime] = machine_uptime,
) -> Watch:
    """Make the watch that holds a clock against the partner's store."""
    return Watch(_Table(database), "partner", clock, uptime)


@contextlib.asynccontextmanager
async def partner_watch(
    store: Path, clock: Callable[[], float] = time.time
) -> AsyncIterator[Watch]:
    """Open a partner's store to look at its clock. The partner may be running."""
    if not store.exists():  # noqa: ASYNC240
        raise FolderError(f"There is no {store}. Run this in the partner's folder, or add --store.")
    database = await Database.open(str(store), SCHEMA)
    try:
        yield watch_on(database, clock)
    finally:
        await database.close()


class _Table:
    confirm_command = "hubbub partner clock --confirm"

    def __init__(self, database: Database) -> None:
        self._database = database

    async def load(self) -> ClockRecord | None:
        rows = await self._database.run(lambda db: db.execute("SELECT * FROM clock").fetchall())
        for at, origin, seconds in rows:
            return ClockRecord(at, Uptime(origin, seconds) if origin else None)
        return None

    async def save(self, record: ClockRecord) -> None:
        query = "REPLACE INTO clock (rowid, at, uptime_origin, uptime) VALUES (1, ?, ?, ?)"
        await self._database.write(one, query, record.at, *(record.uptime or (None, None)))

    async def newest_period(self) -> UploadPeriod | None:
        """The store has no period's end, so a day stands in for its length."""
        start = await self._database.run(one, "SELECT max(start) FROM uploads")
        return UploadPeriod(start, start + DAY) if isinstance(start, int) else None

    async def report(self, doubt: str, at: float) -> None:
        """A partner has no Health page. Its log and its metrics tell of a doubt."""
