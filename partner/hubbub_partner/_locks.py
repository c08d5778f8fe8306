"""The locks that the maker has shown. Each is known by its whole SHA-256, as envelopes bind it."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import NamedTuple

from hubbub import Plan, PlanError
from hubbub.core.secure.trust import MAX_SECURE_UPLOAD
from hubbub.exchange.messages import UNKNOWN_LOCK
from hubbub.exchange.workers import Workers
from hubbub_partner._limits import DiskLimit
from hubbub_partner._refusals import Refused
from hubbub_store.database import Database, Db, one

_PLANS_KEPT = 16
TakeTurn = Callable[[], AbstractAsyncContextManager[None]]


class StoredLock(NamedTuple):
    number: int
    plan: Plan


def _checked(text: bytes, sha256: bytes, public_key: bytes) -> bytes | str:
    """Return the lock's bytes to store, or else a sentence that says why it is refused.

    Parsing a lock works out its privacy loss from its noise, and fails if it claims less.
    """
    try:
        plan = Plan(text)
    except PlanError as error:
        return f"The lock is refused: {error}"
    if plan.sha256 != sha256:
        return "The lock does not have the hash that names it."
    if plan.secure is None or plan.secure.partner.public_key != public_key:
        return "The lock does not name this partner's key for this maker."
    if plan.largest_upload > MAX_SECURE_UPLOAD:
        return f"The lock's uploads are larger than {MAX_SECURE_UPLOAD // 1024} KiB."
    return bytes(plan)


class Locks:
    """One maker's locks. Parsing a lock is work that the maker must wait its turn for."""

    def __init__(self, database: Database, public_key: bytes, limit: int, disk: DiskLimit) -> None:
        self._database, self._public_key = database, public_key
        self._limit, self._disk = limit, disk
        self._plans: dict[bytes, Plan] = {}  # those parsed last, by their text

    async def add(self, sha256: bytes, text: bytes, workers: Workers, turn: TakeTurn) -> None:
        """Store a lock that the maker sent, or raise `Refused`."""
        # In a worker, as megabytes of hostile JSON would stop this process for every maker.
        async with turn():
            checked = await workers.call(partial(_checked, text, sha256, self._public_key))
        if isinstance(checked, str):
            raise Refused(400, "bad_lock", checked)
        await self._database.write(self._insert, sha256, checked)

    async def find(self, sha256: bytes, turn: TakeTurn) -> StoredLock:
        """Return the stored lock that has this hash, or raise `Refused`."""
        query = "SELECT number, lock FROM locks WHERE sha256 = ?"
        found = await self._database.run(lambda db: db.execute(query, (sha256,)).fetchone())
        if found is None:
            raise Refused(404, UNKNOWN_LOCK, "Send the lock first.")
        return StoredLock(found[0], await self._parse(found[1], turn))

    def forget_plans(self) -> None:
        """Free the memory of the parsed locks."""
        self._plans.clear()

    async def _parse(self, text: bytes, turn: TakeTurn) -> Plan:
        if (plan := self._plans.get(text)) is None:
            async with turn():  # an earlier request may parse it meanwhile
                plan = self._plans.get(text) or await asyncio.to_thread(Plan, text)
            self._plans[text] = plan
            if len(self._plans) > _PLANS_KEPT:
                del self._plans[next(iter(self._plans))]
        return plan

    def _insert(self, db: Db, sha256: bytes, text: bytes) -> None:
        if one(db, "SELECT 1 FROM locks WHERE sha256 = ?", sha256):
            return
        if self._limit and one(db, "SELECT max(number) >= ? FROM locks", self._limit):
            message = f"This maker has reached its limit of {self._limit:,} locks."
            raise Refused(400, "too_many_locks", message)
        self._disk.check_intake(db)
        db.execute("INSERT INTO locks VALUES (NULL, ?, ?)", (sha256, text))
