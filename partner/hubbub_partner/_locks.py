"""The locks that the maker has shown. Each is known by its whole SHA-256, as envelopes bind it."""

import asyncio
from functools import lru_cache
from typing import NamedTuple

from hubbub import Plan, PlanError
from hubbub.core.secure.trust import MAX_SECURE_UPLOAD
from hubbub.exchange.messages import UNKNOWN_LOCK
from hubbub_partner._refusals import Refused
from hubbub_store.database import Database, Db, one

MAX_LOCKS = 10_000
_parse = lru_cache(maxsize=16)(Plan)


class StoredLock(NamedTuple):
    number: int
    plan: Plan


async def add_lock(database: Database, public_key: bytes, sha256: bytes, text: bytes) -> None:
    """Store a lock that the maker sent, or raise `Refused`.

    Parsing a lock works out its privacy loss from its noise, and fails if it claims less.
    """
    try:
        plan = await asyncio.to_thread(_parse, text)
    except PlanError as error:
        raise Refused(400, "bad_lock", f"The lock is refused: {error}") from None
    if plan.sha256 != sha256:
        raise Refused(400, "bad_lock", "The lock does not have the hash that names it.")
    if plan.secure is None or plan.secure.partner.public_key != public_key:
        raise Refused(400, "bad_lock", "The lock does not name this partner's key.")
    if plan.largest_upload > MAX_SECURE_UPLOAD:
        limit = f"{MAX_SECURE_UPLOAD // 1024} KiB"
        raise Refused(400, "bad_lock", f"The lock's uploads are larger than {limit}.")
    await database.write(_insert, sha256, bytes(plan))


def _insert(db: Db, sha256: bytes, text: bytes) -> None:
    db.execute("INSERT OR IGNORE INTO locks VALUES (NULL, ?, ?)", (sha256, text))
    if one(db, "SELECT max(number) > ? FROM locks", MAX_LOCKS):
        raise Refused(400, "too_many_locks", f"A partner keeps {MAX_LOCKS:,} locks at most.")


async def find_lock(database: Database, sha256: bytes) -> StoredLock:
    """Return the stored lock that has this hash, or raise `Refused`."""
    query = "SELECT number, lock FROM locks WHERE sha256 = ?"
    found = await database.run(lambda db: db.execute(query, (sha256,)).fetchone())
    if found is None:
        raise Refused(404, UNKNOWN_LOCK, "Send the lock first.")
    return StoredLock(found[0], await asyncio.to_thread(_parse, found[1]))
