"""The file: its tables, its format, and connections that keep off the event loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from hubbub_store._protocol import STORE_FORMAT, StoreError
from hubbub_store._refusals import newer_format

P = ParamSpec("P")
T = TypeVar("T")
Db = sqlite3.Connection

APPLICATION_ID = int.from_bytes(b"Hbub")
BUSY_SECONDS = 10
_TABLES = (
    "state (revision BLOB NOT NULL, restorer BLOB, restorer_until REAL)",
    "plans (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, app TEXT NOT NULL,"
    " lock BLOB NOT NULL)",
    "id_sets (number INTEGER PRIMARY KEY AUTOINCREMENT, app TEXT NOT NULL, period INTEGER NOT NULL,"
    " period_end INTEGER NOT NULL, expires INTEGER NOT NULL, UNIQUE (app, period))",
    "ids (id_set INTEGER, fingerprint INTEGER, PRIMARY KEY (id_set, fingerprint)) WITHOUT ROWID",
    *(
        f"{name} (position INTEGER PRIMARY KEY, stored_at REAL NOT NULL, digest BLOB NOT NULL,"
        " period INTEGER NOT NULL, uploads INTEGER NOT NULL, packed BLOB NOT NULL)"
        for name in ("queue", "aside")
    ),
    "cells (digest BLOB NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (digest, key))",
    "rejections (day INTEGER, app TEXT, reason TEXT, uploads INTEGER NOT NULL,"
    " PRIMARY KEY (day, app, reason)) WITHOUT ROWID",
)
_FOREIGN = "Give --store a Hubbub store, or the name of a new file."
_ADVICE = {
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_CORRUPT: "Restore a backup into a new file with `hubbub restore`.",
    sqlite3.SQLITE_BUSY: "Another program holds it. Try again, or stop that program.",
    sqlite3.SQLITE_FULL: "Free some disk space.",
}


class Connection:
    """One connection, and the one thread that uses it."""

    _db: Db

    def __init__(self, path: str) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "hubbub-sqlite")
        self._closed = False

    @classmethod
    async def open(cls, path: str, create: bool = False) -> "Connection":
        connection = cls(path)
        try:
            await connection._in_thread(lambda: connection._connect(create))
        except BaseException:
            connection._thread.shutdown(wait=False)
            raise
        return connection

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
            if _transact(db, "BEGIN", lambda: self._is_blank(db)):
                _use_wal(db)
                _transact(db, "BEGIN IMMEDIATE", lambda: self._is_blank(db) and _make_tables(db))
        except BaseException:
            db.close()
            raise

    def _is_blank(self, db: Db) -> bool:
        """Raises unless the file is blank or a store of this format. Writes nothing."""
        owner, version = one(db, "PRAGMA application_id"), one(db, "PRAGMA user_version")
        if owner == APPLICATION_ID:
            if version != STORE_FORMAT:
                raise newer_format(self._path, version)
            return False
        if owner or one(db, "SELECT count(*) FROM sqlite_master"):
            raise StoreError(f"{self._path}: this is another program's database. {_FOREIGN}")
        return True

    async def _in_thread(self, job: Callable[[], T]) -> T:
        if self._closed:
            raise StoreError(f"{self._path}: the store is closed.")
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, job)
        except (sqlite3.Error, OSError) as error:
            advice = _ADVICE.get(
                getattr(error, "sqlite_errorcode", 0) & 0xFF,
                "Check that its folder exists, and that you may write to both.",
            )
            raise StoreError(f"{self._path}: {error}. {advice}") from None

    async def run(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a job that needs no transaction."""
        return await self._in_thread(lambda: job(self._db, *a, **k))

    async def read(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        return await self.run(lambda db: _transact(db, "BEGIN", lambda: job(db, *a, **k)))

    async def write(self, job: Callable[Concatenate[Db, P], T], *a: P.args, **k: P.kwargs) -> T:
        return await self.run(lambda db: _transact(db, "BEGIN IMMEDIATE", lambda: job(db, *a, **k)))

    async def close(self) -> None:
        if not self._closed:
            await self.run(Db.close)
            self._closed = True
            self._thread.shutdown(wait=False)


def one(db: Db, query: str, *arguments: object) -> object:
    """The first column of the first row, if there is one."""
    rows = db.execute(query, arguments).fetchall()
    return rows[0][0] if rows else None


def scrub(db: Db) -> bool:
    """Empty the write-ahead log, which still holds what was deleted. False if a reader needs it."""
    db.execute("PRAGMA busy_timeout = 20")  # writers queue behind this wait
    try:
        return not one(db, "PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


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


def _make_tables(db: Db) -> bool:
    for table in _TABLES:
        db.execute(f"CREATE TABLE {table}")
    db.execute("INSERT INTO state (revision) VALUES (randomblob(16))")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {STORE_FORMAT}")
    return True
