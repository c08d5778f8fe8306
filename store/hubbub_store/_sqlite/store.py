"""The `Store` protocol on SQLite. Any number of processes on one machine may share the file."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hubbub import Plan
from hubbub_store._plans import PlanCache
from hubbub_store._protocol import (
    HISTORY,
    TAKE_ENTRIES,
    AppendResult,
    CellKeysByPlan,
    Cells,
    CellValues,
    DumpRecord,
    Ids,
    NewUploads,
    Note,
    ParcelPage,
    Parcels,
    QueueBacklog,
    QueueEntry,
    QueueHead,
    Rejections,
    StoreError,
)
from hubbub_store._sqlite import deleting, dumping, intake, publishing, tallying
from hubbub_store._sqlite.tables import SCHEMA
from hubbub_store.database import Database, one, scrub

_SWEEP_PAUSE = 0.02  # lets other processes' writers in
_TRIAL_BYTES = 1 << 20


class SqliteStore:
    shards = 1

    def __init__(self, path: str, writer: Database, reader: Database) -> None:
        self._path = path
        self.address = os.path.abspath(path)
        # Two connections, so that a query never waits for the disk to take a write.
        self._writer = writer
        self._reader = reader
        self._plans = PlanCache(path, self._read_lock)
        self._scrubbed = False
        self._in_doubt = False

    @classmethod
    async def open(cls, path: str, create: bool) -> "SqliteStore":
        writer = await Database.open(path, SCHEMA, create)
        try:
            return cls(path, writer, await Database.open(path, SCHEMA))
        except BaseException:
            await writer.close()
            raise

    async def _select(self, query: str, *arguments: object) -> list[Any]:
        return await self._reader.look(lambda db: db.execute(query, arguments).fetchall())

    async def _read_lock(self, digest: bytes) -> bytes | None:
        found = await self._select("SELECT lock FROM plans WHERE digest = ?", digest)
        return found[0][0] if found else None

    async def add_plan(self, plan: Plan, known: int) -> bool:
        return await self._writer.write(publishing.add_plan, self._path, plan, known)

    async def plans(self) -> list[Plan]:
        found = await self._select("SELECT digest FROM plans ORDER BY number")
        return await self._plans.plans([digest for (digest,) in found])

    async def append(self, groups: Sequence[NewUploads], max_age: int) -> list[AppendResult]:
        try:
            return await self._writer.admit(intake.append, groups, max_age)
        except StoreError:
            self._in_doubt = True
            raise

    async def newest_period(self) -> tuple[int, int] | None:
        return max(await self._select("SELECT period, period_end FROM id_sets"), default=None)

    async def backlog(self) -> QueueBacklog:
        [(uploads, oldest)] = await self._select("SELECT sum(uploads), min(stored_at) FROM queue")
        return (
            QueueBacklog(uploads, max(time.time() - oldest, 0)) if uploads else QueueBacklog(0, 0)
        )

    async def count_rejections(self, day: int, counts: Mapping[tuple[str, str], int]) -> None:
        query = (
            "INSERT INTO rejections VALUES (?, ?, ?, ?)"
            " ON CONFLICT (day, app, reason) DO UPDATE SET uploads = uploads + excluded.uploads"
        )
        rows = [(day, *key, uploads) for key, uploads in counts.items()]
        await self._writer.write(lambda db: db.executemany(query, rows).close())

    async def rejections(self) -> list[Rejections]:
        query = "SELECT * FROM rejections WHERE day >= ? ORDER BY day, app, reason"
        return [Rejections(*row) for row in await self._select(query, time.time() - HISTORY)]

    async def note(self, notes: Sequence[Note]) -> None:
        query = (
            "INSERT INTO notes VALUES (?, ?, ?, ?, ?) ON CONFLICT (topic, app) DO UPDATE"
            " SET at = excluded.at, times = times + excluded.times, text = excluded.text"
        )
        await self._writer.write(lambda db: db.executemany(query, notes).close())

    async def notes(self, prefix: str) -> list[Note]:
        query = (
            "SELECT * FROM notes WHERE topic >= ?1 AND topic < ?1 || char(1114111) ORDER BY 1, 2"
        )
        return [Note(*row) for row in await self._select(query, prefix)]

    async def check_writable(self) -> None:
        """Check the lock and the free space. After a failure, also try a write: only that shows
        whether a quota or a failing disk is still in the way.
        """
        await self._writer.admit(lambda _: None)
        if self._in_doubt:
            trial = f"REPLACE INTO notes VALUES ('', '', 0, 0, zeroblob({_TRIAL_BYTES}))"
            for query in (trial, "DELETE FROM notes WHERE topic = ''"):
                await self._writer.write(one, query)
            self._in_doubt = False

    async def ping(self) -> None:
        await self._select("SELECT revision FROM state")

    async def warnings(self) -> list[str]:
        return []

    async def close(self) -> None:
        await self._reader.close()
        await self._writer.close()

    async def _scrub(self) -> None:
        """Empty the log. A failure undoes no commit, so the next `take` just tries again."""
        self._scrubbed = False
        with suppress(StoreError):
            self._scrubbed = await self._writer.run(scrub)

    async def take(self, shard: int) -> QueueHead:
        if not self._scrubbed:
            await self._scrub()
        return await self._reader.read(tallying.take)

    async def read_cells(self, shard: int, digest: bytes, keys: Sequence[bytes]) -> CellValues:
        return await self._reader.read(tallying.read_cells, [(digest, keys)])

    async def read_many(self, shard: int, wanted: CellKeysByPlan) -> CellValues:
        return await self._reader.read(tallying.read_cells, wanted)

    async def read_parcels(
        self,
        shard: int,
        digest: bytes,
        prefix: bytes = b"",
        after: bytes = b"",
        limit: int = TAKE_ENTRIES,
        keys_only: bool = False,
    ) -> ParcelPage:
        read = tallying.read_parcels
        return await self._reader.read(read, digest, prefix, after, limit, keys_only)

    async def commit(
        self,
        shard: int,
        revision: bytes,
        cells: Sequence[Cells],
        taken: Sequence[QueueEntry] = (),
        aside: Sequence[QueueEntry] = (),
        parcels: Sequence[Parcels] = (),
    ) -> bool:
        done = await self._writer.write(tallying.commit, revision, cells, taken, aside, parcels)
        if done and (taken or parcels):
            await self._scrub()
        return done

    async def requeue(self) -> None:
        [(last,)] = await self._select("SELECT max(position) FROM aside")
        await self._in_steps(deleting.requeue, last)

    async def _in_steps(self, step: Callable[..., bool], *arguments: object) -> None:
        """Repeat a step, each time in a transaction of its own, until it says that it is done."""
        while await self._writer.write(step, *arguments):  # noqa: ASYNC110
            await asyncio.sleep(_SWEEP_PAUSE)

    async def _sweep_ids(self) -> None:
        await self._in_steps(deleting.sweep_ids)
        await self._scrub()

    async def forget(self, now: float) -> None:
        await self._writer.write(deleting.forget, now)
        await self._in_steps(deleting.forget_aside, now)
        await self._sweep_ids()

    async def freeze(self, app: str, values: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        return await self._writer.write(tallying.freeze, app, values) if values else {}

    async def frozen(self, app: str) -> dict[bytes, bytes]:
        return dict(await self._select("SELECT key, value FROM frozen WHERE app = ?", app))

    async def drop_plans(self, app: str) -> None:
        query = "DELETE FROM plans WHERE app = ?"
        await self._writer.write(lambda db: db.execute(query, (app,)).close())

    async def drop_data(self, app: str, digests: Sequence[bytes]) -> None:
        await self._in_steps(deleting.drop_data, app, digests)
        await self._sweep_ids()

    async def dump(self) -> AsyncGenerator[DumpRecord]:
        connection = await Database.open(self._path, SCHEMA)
        records = await connection.look(dumping.dump)
        try:
            while record := await connection.look(lambda _: next(records, None)):
                yield record
        finally:
            with suppress(StoreError):
                await connection.look(lambda _: records.close())
            await connection.close()

    async def claim(self, token: bytes, seconds: float) -> None:
        await self._writer.write(publishing.claim, self._path, token, seconds)

    async def clear(self) -> None:
        await self._writer.write(deleting.clear)

    async def put(self, record: QueueEntry | Ids) -> None:
        if isinstance(record, QueueEntry):
            await self._writer.write(intake.enqueue, "aside", record)
        else:
            await self._writer.write(intake.remember, record)

    async def finish_restore(self, token: bytes, plans: Sequence[Plan]) -> None:
        await self._writer.write(publishing.finish_restore, self._path, token, plans)
