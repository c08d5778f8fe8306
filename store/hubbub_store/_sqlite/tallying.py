"""Reading the queue, and reading and writing cells. Each function runs inside a transaction."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain

from hubbub_store._protocol import (
    TAKE_BYTES,
    TAKE_ENTRIES,
    CellKeysByPlan,
    Cells,
    CellValues,
    ParcelPage,
    Parcels,
    QueueEntry,
    QueueHead,
    end_of_prefix,
)
from hubbub_store.database import Db

_KEYS_AT_ONCE = 900
COPIED = "NULL, ?, digest, period, uploads, packed"


def _revision(db: Db) -> bytes:
    revision: bytes = db.execute("SELECT revision FROM state").fetchall()[0][0]
    return revision


def revise(db: Db) -> None:
    """Give the store a new revision, so that a commit prepared before now fails."""
    db.execute("UPDATE state SET revision = randomblob(16)")


def entries(db: Db, table: str) -> Iterator[QueueEntry]:
    """Yield the entries of `table`, which is "queue" or "aside", oldest first."""
    query = (
        "SELECT CAST(position AS BLOB), CAST(digest AS BLOB), CAST(period AS INTEGER),"
        f" CAST(uploads AS INTEGER), CAST(packed AS BLOB) FROM {table} ORDER BY position"
    )
    with closing(db.execute(query)) as found:
        yield from map(QueueEntry._make, found)


def take(db: Db) -> QueueHead:
    """Return the oldest entries of the queue, without removing them."""
    taken, size = [], 0
    for entry in entries(db, "queue"):
        taken.append(entry)
        size += len(entry.rows)
        if size >= TAKE_BYTES or len(taken) == TAKE_ENTRIES:
            break
    return QueueHead(_revision(db), taken)


def read_cells(db: Db, wanted: CellKeysByPlan) -> CellValues:
    """Read cells of several plans, and return them in the order asked."""
    values: list[bytes | None] = []
    for digest, keys in wanted:
        found: dict[bytes, bytes] = {}
        for at in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[at : at + _KEYS_AT_ONCE]
            marks = ",".join("?" * len(some))
            query = f"SELECT key, value FROM cells WHERE digest = ? AND key IN ({marks})"
            found.update(db.execute(query, (digest, *some)))
        values += map(found.get, keys)
    return CellValues(_revision(db), values)


def read_parcels(
    db: Db, digest: bytes, prefix: bytes, after: bytes, limit: int, keys_only: bool
) -> ParcelPage:
    """Read one page of a plan's parcels, as `Store.read_parcels` describes."""
    end = end_of_prefix(prefix)
    columns = "key, x''" if keys_only else "key, value"
    query = (
        f"SELECT {columns} FROM parcels WHERE digest = :digest AND key >= :first"
        f" {'AND key < :end' if end else ''} ORDER BY key LIMIT :limit"
    )
    bounds = {"digest": digest, "first": max(prefix, after + b"\0"), "end": end, "limit": limit}
    found, size = {}, 0
    with closing(db.execute(query, bounds)) as parcels:
        for key, value in parcels:
            found[key] = value
            size += len(value)
            if size >= TAKE_BYTES:
                break
    return ParcelPage(_revision(db), found)


def _write(db: Db, table: str, changes: Sequence[Cells | Parcels]) -> None:
    """Write cells or parcels, sorted as the index is.

    A statement takes many rows, because each statement has to win back the interpreter's lock.
    """
    for digest, values in changes:
        kept = [(key, values[key]) for key in sorted(values) if values[key]]
        for at in range(0, len(kept), _KEYS_AT_ONCE):
            some = kept[at : at + _KEYS_AT_ONCE]
            db.execute(
                f"INSERT INTO {table} SELECT ?, * FROM (VALUES {','.join(['(?, ?)'] * len(some))})"
                " WHERE true ON CONFLICT (digest, key) DO UPDATE SET value = excluded.value",
                (digest, *chain.from_iterable(some)),
            )
        db.executemany(
            f"DELETE FROM {table} WHERE digest = ? AND key = ?",
            [(digest, key) for key, value in values.items() if not value],
        )


def commit(
    db: Db,
    revision: bytes,
    cells: Sequence[Cells],
    taken: Sequence[QueueEntry],
    aside: Sequence[QueueEntry],
    parcels: Sequence[Parcels],
) -> bool:
    """Write cells and parcels and remove entries, as `Store.commit` describes."""
    if _revision(db) != revision:
        return False
    revise(db)
    _write(db, "cells", cells)
    _write(db, "parcels", parcels)
    db.executemany(
        f"INSERT INTO aside SELECT {COPIED} FROM queue WHERE position = ?",
        [(time.time(), int(entry.position)) for entry in aside],
    )
    if taken:
        db.execute("DELETE FROM queue WHERE position <= ?", (int(taken[-1].position),))
    return True


def freeze(db: Db, app: str, values: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """Store each value whose key the app lacks, and return what those keys now hold."""
    rows = [(app, *cell) for cell in values.items()]
    db.executemany("INSERT OR IGNORE INTO frozen VALUES (?, ?, ?)", rows)
    query = "SELECT value FROM frozen WHERE app = ? AND key = ?"
    return {key: db.execute(query, (app, key)).fetchall()[0][0] for key in values}
