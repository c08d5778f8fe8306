"""Turning entries into cells. Each function runs inside a transaction."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from hubbub_store._protocol import TAKE_BYTES, TAKE_ENTRIES, Cells, Entry, Read, Waiting
from hubbub_store._sqlite.file import Db

_KEYS_AT_ONCE = 900
_COPIED = "NULL, ?, digest, period, uploads, packed"


def _revision(db: Db) -> bytes:
    revision: bytes = db.execute("SELECT revision FROM state").fetchall()[0][0]
    return revision


def revise(db: Db) -> None:
    db.execute("UPDATE state SET revision = randomblob(16)")


def entries(db: Db, table: str) -> Iterator[Entry]:
    query = (
        "SELECT CAST(position AS BLOB), CAST(digest AS BLOB), CAST(period AS INTEGER),"
        f" CAST(uploads AS INTEGER), CAST(packed AS BLOB) FROM {table} ORDER BY position"
    )
    with closing(db.execute(query)) as found:
        yield from map(Entry._make, found)


def take(db: Db) -> Waiting:
    taken, size = [], 0
    for entry in entries(db, "queue"):
        taken.append(entry)
        size += len(entry.rows)
        if size >= TAKE_BYTES or len(taken) == TAKE_ENTRIES:
            break
    return Waiting(_revision(db), taken)


def read_cells(db: Db, digest: bytes, keys: Sequence[bytes]) -> Read:
    found: dict[bytes, bytes] = {}
    for at in range(0, len(keys), _KEYS_AT_ONCE):
        some = keys[at : at + _KEYS_AT_ONCE]
        marks = ",".join("?" * len(some))
        query = f"SELECT key, value FROM cells WHERE digest = ? AND key IN ({marks})"
        found.update(db.execute(query, (digest, *some)))
    return Read(_revision(db), [found.get(key) for key in keys])


def commit(
    db: Db, revision: bytes, cells: Sequence[Cells], taken: Sequence[Entry], aside: Sequence[Entry]
) -> bool:
    if _revision(db) != revision:
        return False
    revise(db)
    for digest, values in cells:
        db.executemany(
            "INSERT INTO cells VALUES (?, ?, ?)"
            " ON CONFLICT (digest, key) DO UPDATE SET value = excluded.value",
            [(digest, key, value) for key, value in values.items() if value],
        )
        db.executemany(
            "DELETE FROM cells WHERE digest = ? AND key = ?",
            [(digest, key) for key, value in values.items() if not value],
        )
    db.executemany(
        f"INSERT INTO aside SELECT {_COPIED} FROM queue WHERE position = ?",
        [(time.time(), int(entry.position)) for entry in aside],
    )
    if taken:
        db.execute("DELETE FROM queue WHERE position <= ?", (int(taken[-1].position),))
    return True


def requeue(db: Db) -> None:
    db.execute(f"INSERT INTO queue SELECT {_COPIED} FROM aside ORDER BY position", (time.time(),))
    db.execute("DELETE FROM aside")
