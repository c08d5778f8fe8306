"""The partner's store. It holds no address, no time of arrival, and no share of the maker's.

An upload's reports move one way: into `reports` when it is verified, out of there into one part,
and with that part into one batch. Its row in `uploads` outlasts them, so it can't come again.
"""

from msgspec import msgpack

from hubbub.exchange.messages import Verdict
from hubbub_store.database import DatabaseSchema, Db, one

# The usual advice would do harm here: a partner's store must never be restored, and a --store in
# another folder would give every maker an empty one.
_START_AFRESH = (
    "If the path is right, move the file away, with its -wal and -shm, and put no older copy in "
    "its place. Its maker then loses what was not yet revealed of the periods that have begun."
)
SCHEMA = DatabaseSchema(
    application_id=int.from_bytes(b"HubP"),
    # Format 2 adds the tables `clock` and `first_reports`, which an older file gets as it opens,
    # the deposit in a batch's answer, which is empty in an older one, and the lock on SQLite's log.
    format=2,
    tables={
        "state": """(
            reveals INTEGER NOT NULL, token TEXT NOT NULL, latest_start INTEGER NOT NULL,
            previous_token TEXT, refused_until INTEGER NOT NULL,
            forgotten_before INTEGER NOT NULL, oldest_start INTEGER NOT NULL
        )""",
        "clock": "(at REAL NOT NULL, uptime_origin TEXT, uptime REAL)",
        "locks": "(number INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, lock BLOB NOT NULL)",
        "uploads": """(
            start INTEGER, lock INTEGER, id BLOB, request BLOB NOT NULL, verdict TEXT NOT NULL,
            PRIMARY KEY (start, lock, id)
        ) WITHOUT ROWID""",
        "reports": """(
            start INTEGER, lock INTEGER, period TEXT, id BLOB, seeds BLOB NOT NULL,
            PRIMARY KEY (start, lock, period, id)
        ) WITHOUT ROWID""",
        "parts": """(
            name BLOB PRIMARY KEY, start INTEGER NOT NULL, lock INTEGER NOT NULL,
            period TEXT NOT NULL, uploads INTEGER NOT NULL, batch BLOB, total BLOB
        )""",
        # A part's first report, by which a restored maker finds what became of a part that grew.
        "first_reports": """(
            start INTEGER, lock INTEGER, period TEXT, id BLOB, part BLOB NOT NULL,
            PRIMARY KEY (start, lock, period, id)
        ) WITHOUT ROWID""",
        "batches": """(
            name BLOB PRIMARY KEY, start INTEGER NOT NULL, parts BLOB NOT NULL, answer BLOB NOT NULL
        )""",
    },
    fill=lambda db: db.execute("INSERT INTO state VALUES (0, '', -1, NULL, -1, 0, 0)"),
    if_foreign=_START_AFRESH,
    if_damaged=_START_AFRESH,
)
_SWEPT_AT_ONCE = 5000
_KEYS = {
    "uploads": "start, lock, id",
    "reports": "start, lock, period, id",
    "parts": "rowid",
    "first_reports": "start, lock, period, id",
    "batches": "rowid",
}


def fault_of_period(db: Db, start: int) -> Verdict | None:
    """Return the verdict that refuses the period at `start`, if its ids may be forgotten."""
    oldest, refused_until = db.execute("SELECT oldest_start, refused_until FROM state").fetchone()
    if start < oldest:
        return Verdict.TOO_OLD
    return Verdict.RESTORED if start <= refused_until else None


def batch_containing(db: Db, part: object) -> list[bytes]:
    """Return the parts of the batch in which this part was revealed, or none."""
    query = "SELECT parts FROM batches WHERE name = (SELECT batch FROM parts WHERE name = ?)"
    listed = one(db, query, part)
    return msgpack.decode(listed, type=list[bytes]) if isinstance(listed, bytes) else []


def stop_accepting(db: Db, before: int) -> None:
    """Refuse the periods that start before `before`, and let `sweep` delete their ids.

    A period whose ids may be deleted is refused for good. Other periods are accepted again if
    `before` later moves back, as when a clock that ran ahead is put right.
    """
    last_due = one(db, "SELECT max(start) + 1 FROM uploads WHERE start < ?", before)
    db.execute("UPDATE state SET forgotten_before = max(forgotten_before, ?)", (last_due or 0,))
    db.execute("UPDATE state SET oldest_start = max(forgotten_before, ?)", (before,))


def sweep(db: Db) -> bool:
    """Delete some of what is no longer accepted, and say whether there was any."""
    deleted = 0
    for table, key in _KEYS.items():
        deleted += db.execute(
            f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table}"
            " WHERE start < (SELECT forgotten_before FROM state) LIMIT ?)",
            (_SWEPT_AT_ONCE,),
        ).rowcount
    return deleted > 0
