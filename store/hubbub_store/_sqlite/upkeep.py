"""Plans, deleting, backing up and restoring. Each function runs inside a transaction."""

import json
import time
from collections.abc import Generator, Mapping, Sequence

from hubbub import Plan
from hubbub_store import _refusals
from hubbub_store._ids import CLOCK_MARGIN
from hubbub_store._protocol import HISTORY, Cells, DumpRecord, Frozen, Ids, Parcels
from hubbub_store._sqlite.tallying import entries, revise
from hubbub_store.database import Db, one

_IDS_AT_ONCE = 20_000
_CELLS_AT_ONCE = 256


def add_plan(db: Db, path: str, plan: Plan, known: int) -> bool:
    """Add a plan if the store holds exactly `known` plans, and say whether it was added."""
    if one(db, "SELECT restorer FROM state"):
        raise _refusals.half_restored(path)
    return one(db, "SELECT count(*) FROM plans") == known and _insert_plan(db, plan)


def _insert_plan(db: Db, plan: Plan) -> bool:
    values = (plan.digest, plan.app, bytes(plan))
    return db.execute("INSERT OR IGNORE INTO plans VALUES (NULL, ?, ?, ?)", values).rowcount == 1


def freeze(db: Db, app: str, values: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """Store each value whose key the app lacks, and return what those keys now hold."""
    rows = [(app, *cell) for cell in values.items()]
    db.executemany("INSERT OR IGNORE INTO frozen VALUES (?, ?, ?)", rows)
    query = "SELECT value FROM frozen WHERE app = ? AND key = ?"
    return {key: db.execute(query, (app, key)).fetchall()[0][0] for key in values}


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


def dump(db: Db) -> Generator[DumpRecord]:
    """Yield the store's contents, in a transaction that lasts as long as the generator."""
    db.execute("BEGIN")
    for (digest,) in db.execute("SELECT digest FROM plans").fetchall():
        cells = db.execute("SELECT key, value FROM cells WHERE digest = ?", (digest,))
        while some := cells.fetchmany(_CELLS_AT_ONCE):
            yield Cells(digest, dict(some))
        for key, value in db.execute("SELECT key, value FROM parcels WHERE digest = ?", (digest,)):
            yield Parcels(digest, {key: value})
    for (app,) in db.execute("SELECT DISTINCT app FROM frozen").fetchall():
        cells = db.execute("SELECT key, value FROM frozen WHERE app = ?", (app,))
        while some := cells.fetchmany(_CELLS_AT_ONCE):
            yield Frozen(app, dict(some))
    yield from entries(db, "aside")
    yield from entries(db, "queue")
    query = (
        "SELECT json_group_array(fingerprint) FROM (SELECT fingerprint FROM ids"
        f" WHERE id_set = ? AND fingerprint > ? ORDER BY 1 LIMIT {_IDS_AT_ONCE})"
    )
    for number, app, period, end, expires in db.execute("SELECT * FROM id_sets").fetchall():
        last = 0
        while found := json.loads(str(one(db, query, number, last))):
            last = max(found)
            yield Ids(app, period, end, expires, found)
    db.rollback()


def claim(db: Db, path: str, token: bytes, seconds: float) -> None:
    """Reserve a store that has no plans for the restore that has `token`, for `seconds`."""
    if one(db, "SELECT count(*) FROM plans"):
        raise _refusals.in_use(path)
    now = time.time()
    if one(db, "SELECT restorer != ? AND restorer_until > ? FROM state", token, now):
        raise _refusals.claimed(path)
    db.execute("UPDATE state SET restorer = ?, restorer_until = ?", (token, now + seconds))


def clear(db: Db) -> None:
    """Delete every id, queue entry, cell and parcel, before a restore."""
    revise(db)
    for table in ("id_sets", "ids", "queue", "aside", "cells", "parcels", "frozen"):
        db.execute(f"DELETE FROM {table}")


def finish_restore(db: Db, path: str, token: bytes, plans: Sequence[Plan]) -> None:
    """Add the restored plans and end the claim. Raise if another restore has taken over."""
    if one(db, "SELECT restorer FROM state") != token:
        raise _refusals.claimed(path)
    for plan in plans:
        _insert_plan(db, plan)
    db.execute("UPDATE state SET restorer = NULL, restorer_until = NULL")
