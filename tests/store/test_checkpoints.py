"""No checkpoint overlaps a commit, since SQLite before 3.51.3 can then lose commits.

The loss needs a race within a few instructions, so these tests rule out the overlap itself.
"""

import asyncio
import sqlite3
import threading
from contextlib import asynccontextmanager

import pytest

from hubbub_aggregator import tally_pending
from hubbub_store import Unavailable, database, opened
from hubbub_store._log_lock import locking_log
from hubbub_store.database import Database, DatabaseSchema, one, scrub
from tests.support.crowds import DAILY, SCHEMA, Crowd
from tests.support.partners import running_partner
from tests.support.stores import MAX_AGE, PLAN, TODAY, fill, uploads

TABLE = DatabaseSchema(application_id=1, format=1, tables={"blobs": "(value BLOB)"})
WRITES = ("INSERT", "REPLACE", "UPDATE", "DELETE", "CREATE", "BEGIN IMM", "PRAGMA wal_checkpoint")


@pytest.fixture
async def pair(tmp_path):
    both = [await Database.open(str(tmp_path / "a.db"), TABLE, create=True) for _ in range(2)]
    yield both
    for each in both:
        await each.close()


@asynccontextmanager
async def paused_after(job, connection):
    """Keep a connection inside `Database.run` until the block ends."""
    reached, resume = threading.Event(), threading.Event()
    running = asyncio.create_task(
        connection.run(lambda db: (job(db), reached.set(), resume.wait(60), db.rollback()))
    )
    await asyncio.to_thread(reached.wait, 60)
    try:
        yield
    finally:
        resume.set()
        await running


async def test_a_checkpoint_does_not_go_on_while_another_connection_writes(pair, tmp_path):
    writer, other = pair
    await writer.write(one, "INSERT INTO blobs VALUES ('in the log')")
    async with paused_after(lambda db: db.execute("BEGIN IMMEDIATE"), writer):
        scrubbing = asyncio.create_task(other.run(scrub))
        await asyncio.sleep(0.2)
        assert (tmp_path / "a.db").stat().st_size == 4096  # no table was copied from the log
        assert await read_from_a_new_connection(tmp_path) == "in the log"
    assert await scrubbing
    assert (tmp_path / "a.db").stat().st_size > 4096


async def read_from_a_new_connection(tmp_path):
    reader = await Database.open(str(tmp_path / "a.db"), TABLE)
    try:
        return await reader.read(one, "SELECT value FROM blobs")
    finally:
        await reader.close()


async def test_no_write_starts_until_an_automatic_checkpoint_is_over(pair, tmp_path, monkeypatch):
    writer, other = pair
    large = "INSERT INTO blobs VALUES (zeroblob(5000000))"
    async with paused_after(lambda db: db.execute(large), writer):
        assert (tmp_path / "a.db").stat().st_size > 5_000_000  # SQLite made it within the commit
        monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
        with pytest.raises(Unavailable, match="locked"):
            await other.write(one, "DELETE FROM blobs")
    await other.write(one, "DELETE FROM blobs")


@pytest.fixture
def writes(monkeypatch):
    """Each statement that could write or checkpoint: its file, and whether the lock was held."""
    seen, connect = [], sqlite3.connect

    def tracing(path, **options):
        def check(statement):
            if statement.lstrip().startswith(WRITES):
                try:
                    with locking_log(path.with_name(f"{path.name}-wal"), 0):
                        seen.append((path.name, False))
                except sqlite3.OperationalError:
                    seen.append((path.name, True))

        db = connect(path, **options)
        db.set_trace_callback(check)
        return db

    monkeypatch.setattr(sqlite3, "connect", tracing)
    return seen


async def test_the_store_and_the_partner_hold_the_lock_for_every_write(tmp_path, writes):
    async with opened(str(tmp_path / "a.db")) as store, running_partner(tmp_path / "p") as partner:
        await fill(store, uploads(3))
        await tally_pending(store)
        await store.add_plan(plan := partner.plan(SCHEMA), 1)
        crowd = Crowd(store, plan, partner.pairing)
        await crowd.send(2, marks=DAILY)
        assert (await crowd.reveal()).uploads == 2
        await store.forget(TODAY + 2 * MAX_AGE)
        await store.drop_data(PLAN.app, [PLAN.digest])
    assert set(writes) == {("a.db", True), ("partner.db", True)}
