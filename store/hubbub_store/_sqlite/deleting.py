"""Deleting and moving rows in small steps. Each function is one step, inside a transaction.

A step's log is as large as what it deletes, so small steps fit in the space that a full disk has
left (see `_room`). They also keep other writers from waiting long.
A step that may have to be repeated returns whether more is left.
"""

import json
import time
from collections.abc import Sequence
from contextlib import closing

from hubbub_store._ids import CLOCK_MARGIN
from hubbub_store._protocol import HISTORY, TAKE_BYTES
from hubbub_store._sqlite.tallying import COPIED, revise
from hubbub_store.database import Db, one

_IDS_AT_ONCE = 20_000
_PAGE_BYTES = 4096  # however small a row is, deleting it can change a page of its own
_IN_JSON = "rowid IN (SELECT value FROM json_each(?))"


def _some_rows(db: Db, table: str, where: str, *arguments: object) -> tuple[str, bool]:
    """Return the rowids of one step's matching rows, as JSON, and whether there may be others."""
    column = "packed" if table == "aside" else "value"
    query = f"SELECT rowid, length({column}) FROM {table} WHERE {where}"
    rowids, size = [], 0
    with closing(db.execute(query, arguments)) as rows:
        while size < TAKE_BYTES and (row := rows.fetchone()):
            rowids.append(row[0])
            size += max(row[1], _PAGE_BYTES)
    return json.dumps(rowids), size >= TAKE_BYTES


def _delete_some(db: Db, table: str, where: str, *arguments: object) -> bool:
    rowids, more = _some_rows(db, table, where, *arguments)
    db.execute(f"DELETE FROM {table} WHERE {_IN_JSON}", (rowids,))
    return more


def drop_data(db: Db, app: str, digests: Sequence[bytes]) -> bool:
    """Delete some of an app's data. Its sets of ids go, and `sweep_ids` deletes the ids."""
    revise(db)
    for table in ("parcels", "aside", "cells"):
        if any(_delete_some(db, table, "digest = ?", digest) for digest in digests):
            return True
    if _delete_some(db, "frozen", "app = ?", app):
        return True
    for table in ("id_sets", "rejections", "notes"):
        db.execute(f"DELETE FROM {table} WHERE app = ?", (app,))
    return False


def forget_aside(db: Db, now: float) -> bool:
    """Delete some of the entries that were set aside too long ago."""
    return _delete_some(db, "aside", "stored_at < ?", now - HISTORY)


def requeue(db: Db, last: object) -> bool:
    """Move some of the entries set aside, up to the position `last`, back to the queue."""
    rowids, more = _some_rows(db, "aside", "position <= ?", last)
    copy = f"INSERT INTO queue SELECT {COPIED} FROM aside WHERE {_IN_JSON} ORDER BY position"
    db.execute(copy, (time.time(), rowids))
    db.execute(f"DELETE FROM aside WHERE {_IN_JSON}", (rowids,))
    return more


def forget(db: Db, now: float) -> None:
    """Delete expired notes, counts and sets of ids. `sweep_ids` then deletes the ids themselves."""
    db.execute("DELETE FROM id_sets WHERE expires < ?", (now - CLOCK_MARGIN,))
    db.execute("DELETE FROM rejections WHERE day < ?", (now - HISTORY,))
    db.execute("DELETE FROM notes WHERE at < ?", (now - HISTORY,))


def sweep_ids(db: Db) -> bool:
    """Delete a few ids whose set is gone, so that writers never wait long. False when done."""
    id_set: object = -1
    while id_set := one(db, "SELECT min(id_set) FROM ids WHERE id_set > ?", id_set):
        if not one(db, "SELECT 1 FROM id_sets WHERE number = ?", id_set):
            db.execute(
                "DELETE FROM ids WHERE id_set = :set AND fingerprint <= (SELECT max(fingerprint)"
                " FROM (SELECT fingerprint FROM ids WHERE id_set = :set ORDER BY 1 LIMIT :most))",
                {"set": id_set, "most": _IDS_AT_ONCE},
            )
            return True
    return False


def clear(db: Db) -> None:
    """Delete every id, queue entry, cell and parcel, before a restore."""
    revise(db)
    for table in ("id_sets", "ids", "queue", "aside", "cells", "parcels", "frozen"):
        db.execute(f"DELETE FROM {table}")
