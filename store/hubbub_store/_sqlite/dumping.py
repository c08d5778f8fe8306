"""A consistent copy of a SQLite store that is in use."""

import json
from collections.abc import Generator

from hubbub_store._protocol import Cells, DumpRecord, Frozen, Ids, Parcels
from hubbub_store._sqlite.tallying import entries
from hubbub_store.database import Db, one

_IDS_AT_ONCE = 20_000
_CELLS_AT_ONCE = 256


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
