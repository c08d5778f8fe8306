"""A durable SQLite file with a format version, used from off the event loop.

The SQLite store and the partner's store both use it.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from hubbub_store import _room
from hubbub_store._database_schema import DatabaseSchema
from hubbub_store._log_lock import locking_log
from hubbub_store._protocol import StoreError, Unavailable

__all__ = ["BUSY_SECONDS", "Database", "DatabaseSchema", "Db", "one", "scrub"]

P = ParamSpec("P")
T = TypeVar("T")
Db = sqlite3.Connection

BUSY_SECONDS = 10
# By SQLite's error: what the store is, and what to do.
_ADVICE = {
    sqlite3.SQLITE_BUSY: ("locked", "Another program holds it. Try again, or stop that program."),
    sqlite3.SQLITE_FULL: ("full", "Free some disk space."),
    sqlite3.SQLITE_IOERR: (
        "not writable",
        "Check the disk and its free space, any quota, and the limit on a file's size (ulimit -f).",
    ),
}
_OTHER_ADVICE = ("not writable", "Check that its folder exists, and that you may write to both.")


class Database:
    """One connection, and the one thread that uses it. Every failure is a `StoreError`."""

    _db: Db

    def __init__(self, path: str, schema: DatabaseSchema) -> None:
        self._path = path
        self._schema = schema
        self._advice = _ADVICE | {
            sqlite3.SQLITE_NOTADB: ("not a database", schema.if_foreign),
            sqlite3.SQLITE_CORRUPT: ("damaged", schema.if_damaged),
        }
        self._file = Path(path).resolve()
        self._log = Path(f"{self._file}-wal")
        self._thread = ThreadPoolExecutor(1, "hubbub-sqlite")
        self._inodes: dict[Path, int] = {}
        self._is_marked = False
        self._replaced = False
        self._closed = False

    @classmethod
    async def open(cls, path: str, schema: DatabaseSchema, create: bool = False) -> "Database":
        """Open the file, and add any tables that it lacks. With `create`, make a missing file."""
        database = cls(path, schema)
        try:
            await database._in_thread(lambda: database._connect(create))
        except BaseException:
            database._thread.shutdown(wait=False)
            raise
        return database

    def _connect(self, create: bool) -> None:
        path = Path(self._path).absolute()
        if not create and not path.exists():
            raise StoreError(
                f"{self._path}: there is no such store. Check --store, or make one with "
                "`hubbub publish`."
            )
        self._db = db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # macOS otherwise leaves writes in the disk's cache
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA cache_size = -16384")
            if _transact(db, "BEGIN", lambda: self._schema.missing_tables(db, self._path)):
                _use_wal(db)
                one(db, "PRAGMA user_version")  # the first read makes the log
                with locking_log(self._log, BUSY_SECONDS):
                    _transact(
                        db, "BEGIN IMMEDIATE", lambda: self._schema.make_tables(db, self._path)
                    )
            self._inodes = {file: file.stat().st_ino for file in (path, self._log) if file.exists()}
        except BaseException:
            db.close()
            raise

    def _check_in_place(self) -> None:
        """Raise if the file was deleted or replaced, as SQLite would write on to the old one."""
        if not self._replaced and not all(map(_is_at, self._inodes.items())):
            self._replaced = True
            with suppress(sqlite3.Error), locking_log(self._log, BUSY_SECONDS):
                scrub(self._db)  # or the old file's log would be played into the new one
        if self._replaced:
            raise StoreError(
                f"{self._path}: the file was deleted or replaced while in use. Stop every server "
                "that uses it, check that the right file is there, and start them again.",
                "the store's file was deleted or replaced",
            )

    async def _in_thread(self, job: Callable[[], T]) -> T:
        if self._closed:
            raise StoreError(f"{self._path}: the store is closed.")
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, job)
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            state, advice = self._advice.get(code, _OTHER_ADVICE)
            kind = Unavailable if code == sqlite3.SQLITE_BUSY else StoreError
            raise kind(f"{self._path}: {error}. {advice}", f"the store is {state}") from None

    async def look(self, job: Callable[[Db], T]) -> T:
        """Run a job that neither writes nor checkpoints. It waits for no writer."""

        def in_place() -> T:
            self._check_in_place()
            result = job(self._db)
            self._check_in_place()
            return result

        return await self._in_thread(in_place)

    async def run(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a job that may checkpoint or make its own transactions, while no other writes."""

        def alone(db: Db) -> T:
            with locking_log(self._log, BUSY_SECONDS):
                if _room.shortfall(db, self._file, self._log):
                    with suppress(sqlite3.Error):
                        scrub(db)  # gives the log's space back, for this job to use
                if not self._is_marked:
                    _transact(
                        db, "BEGIN IMMEDIATE", lambda: self._schema.mark_format(db, self._path)
                    )
                    self._is_marked = True
                return job(db, *a, **k)

        return await self.look(alone)

    async def read(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a job that only reads, in one transaction."""
        return await self.look(lambda db: _transact(db, "BEGIN", lambda: job(db, *a, **k)))

    async def write(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a job in one transaction, and return once the disk has what it wrote."""
        return await self.run(lambda db: _transact(db, "BEGIN IMMEDIATE", lambda: job(db, *a, **k)))

    async def admit(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Write new uploads, unless the disk has no more than the reserve left (see `_room`)."""

        def if_room(db: Db) -> T:
            if missing := _room.shortfall(db, self._file, self._log):
                raise _room.refusal(self._path, missing)
            return job(db, *a, **k)

        return await self.write(if_room)

    async def close(self) -> None:
        """Close the connection. Calling this again does nothing."""
        if not self._closed:
            await self._in_thread(self._db.close)
            self._closed = True
            self._thread.shutdown(wait=False)


def one(db: Db, query: str, *arguments: object) -> object:
    """Run a query, and return the first column of its first row, or None if there is no row."""
    rows = db.execute(query, arguments).fetchall()
    return rows[0][0] if rows else None


def scrub(db: Db) -> bool:
    """Empty the write-ahead log, which still holds what was deleted. False if a reader needs it.

    Call it through `Database.run`, which keeps writers out.
    """
    db.execute("PRAGMA busy_timeout = 20")  # writers queue behind this wait
    try:
        return not one(db, "PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def _is_at(place: tuple[Path, int]) -> bool:
    path, inode = place
    try:
        return path.stat().st_ino == inode
    except FileNotFoundError:
        return False


def _transact(db: Db, begin: str, job: Callable[[], T]) -> T:
    db.execute(begin)
    with db:
        return job()


def _use_wal(db: Db) -> None:
    # SQLite does not wait for this lock, and several processes may start on one new file.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            one(db, "PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
