"""Recognising a SQLite file as Hubbub's, and bringing a new or older one to the newest format."""

import sqlite3
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hubbub_store._formats import check_format
from hubbub_store._protocol import StoreError


class DatabaseSchema(NamedTuple):
    """What one kind of SQLite file holds.

    Call each method inside a transaction. `path` names the file in errors.
    """

    application_id: int
    format: int  # the newest
    tables: Mapping[str, str]  # each table's name and its columns
    fill: Callable[[sqlite3.Connection], object] = lambda db: None  # adds a new file's first rows
    # What an error tells the operator to do with a file of another kind, and with a damaged one.
    if_foreign: str = "Give --store a Hubbub store, or the name of a new file."
    if_damaged: str = "Restore a backup into a new file with `hubbub restore`."

    def missing_tables(self, db: sqlite3.Connection, path: str) -> list[str]:
        """List the tables that the file lacks. Raise if it is another program's, or too new."""
        owner = _pragma(db, "application_id")
        present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        if owner == self.application_id:
            check_format(path, _pragma(db, "user_version"), self.format)
        elif owner or present:
            raise StoreError(f"{path}: this is another program's database. {self.if_foreign}")
        return [name for name in self.tables if name not in present]

    def make_tables(self, db: sqlite3.Connection, path: str) -> None:
        """Add the missing tables. A new file also gets its first rows and the newest format."""
        for name in self.missing_tables(db, path):
            db.execute(f"CREATE TABLE {name} {self.tables[name]}")
        if not _pragma(db, "application_id"):
            self.fill(db)
            db.execute(f"PRAGMA application_id = {self.application_id}")
            db.execute(f"PRAGMA user_version = {self.format}")

    def mark_format(self, db: sqlite3.Connection, path: str) -> None:
        """Mark a file of an older format with the newest, which keeps older Hubbubs out of it."""
        if check_format(path, _pragma(db, "user_version"), self.format) < self.format:
            db.execute(f"PRAGMA user_version = {self.format}")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchall()[0][0])
