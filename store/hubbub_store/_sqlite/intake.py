"""Storing uploads. Each function runs inside a transaction.

Ids go to SQLite as one JSON array, since a statement for each would pass the interpreter's lock
back and forth with the event loop.
"""

import json
import time
from collections.abc import Sequence

from hubbub.core.expiry import ages_from
from hubbub.core.periods import period_end
from hubbub_store._ids import fingerprints
from hubbub_store._protocol import AppendResult, Ids, NewUploads, QueueEntry
from hubbub_store.database import Db, one


def append(db: Db, groups: Sequence[NewUploads], max_age: int) -> list[AppendResult]:
    """Store new uploads, as `Store.append` describes."""
    results = []
    for plan, period, ids, rows in groups:
        end, expires = period_end(plan.period, period), ages_from(plan, period) + max_age
        duplicates = remember(db, Ids(plan.app, period, end, expires, fingerprints(ids)))
        if repeated := set(duplicates):
            rows = [row for at, row in enumerate(rows) if at not in repeated]
        if rows:
            enqueue(db, "queue", QueueEntry(b"", plan.digest, period, len(rows), b"".join(rows)))
        results.append(AppendResult(duplicates, []))
    return results


def remember(db: Db, ids: Ids) -> list[int]:
    """Save ids, and return the positions of any that were known or came earlier in the list."""
    db.execute(
        "INSERT INTO id_sets (app, period, period_end, expires) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (app, period) DO UPDATE SET expires = max(expires, excluded.expires)",
        ids[:4],
    )
    id_set = one(db, "SELECT number FROM id_sets WHERE app = ? AND period = ?", *ids[:2])
    listed = json.dumps(ids.fingerprints)
    known = one(
        db,
        "SELECT json_group_array(value) FROM json_each(?)"
        " WHERE EXISTS (SELECT 1 FROM ids WHERE id_set = ? AND fingerprint = value)",
        listed,
        id_set,
    )
    added = db.execute(
        "INSERT OR IGNORE INTO ids SELECT ?, value FROM json_each(?)", (id_set, listed)
    ).rowcount
    if added == len(ids.fingerprints):
        return []
    seen, duplicates = set(json.loads(str(known))), []
    for at, fingerprint in enumerate(ids.fingerprints):
        if fingerprint in seen:
            duplicates.append(at)
        seen.add(fingerprint)
    return duplicates


def enqueue(db: Db, table: str, entry: QueueEntry) -> None:
    """Add an entry to the end of `table`, which is "queue" or "aside"."""
    db.execute(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?, ?, ?)", (time.time(), *entry[1:]))
