"""Adding plans, by publishing or by a restore. Each function runs inside a transaction."""

import time
from collections.abc import Sequence

from hubbub import Plan
from hubbub_store import _refusals
from hubbub_store.database import Db, one


def add_plan(db: Db, path: str, plan: Plan, known: int) -> bool:
    """Add a plan if the store holds exactly `known` plans, and say whether it was added."""
    if one(db, "SELECT restorer FROM state"):
        raise _refusals.half_restored(path)
    return one(db, "SELECT count(*) FROM plans") == known and _insert_plan(db, plan)


def _insert_plan(db: Db, plan: Plan) -> bool:
    values = (plan.digest, plan.app, bytes(plan))
    return db.execute("INSERT OR IGNORE INTO plans VALUES (NULL, ?, ?, ?)", values).rowcount == 1


def claim(db: Db, path: str, token: bytes, seconds: float) -> None:
    """Reserve a store that has no plans for the restore that has `token`, for `seconds`."""
    if one(db, "SELECT count(*) FROM plans"):
        raise _refusals.in_use(path)
    now = time.time()
    if one(db, "SELECT restorer != ? AND restorer_until > ? FROM state", token, now):
        raise _refusals.claimed(path)
    db.execute("UPDATE state SET restorer = ?, restorer_until = ?", (token, now + seconds))


def finish_restore(db: Db, path: str, token: bytes, plans: Sequence[Plan]) -> None:
    """Add the restored plans and end the claim. Raise if another restore has taken over."""
    if one(db, "SELECT restorer FROM state") != token:
        raise _refusals.claimed(path)
    for plan in plans:
        _insert_plan(db, plan)
    db.execute("UPDATE state SET restorer = NULL, restorer_until = NULL")
