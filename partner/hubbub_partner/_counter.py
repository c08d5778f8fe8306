"""Noticing a store that was lost or restored, and has forgotten what it revealed.

A reveal is committed to the store, then counted in the file beside the key, and only then answered.
So a crash can leave the store one reveal ahead of the file, and never behind it.
"""

import logging
import secrets
from datetime import UTC, datetime
from pathlib import Path

from hubbub.core.periods import CLOCK_SLACK
from hubbub_partner._folder import COUNTER, RevealCounter, read_counter, write_counter
from hubbub_store.database import Db, one

log = logging.getLogger("hubbub.partner")


def stored_counter(db: Db) -> RevealCounter:
    """Read the store's own count of reveals."""
    reveals, token, latest = db.execute("SELECT reveals, token, latest_start FROM state").fetchone()
    return RevealCounter(reveals=reveals, token=token, latest_start=latest)


def advance(db: Db, latest_start: int) -> None:
    """Count one more reveal in the store. Call this in the transaction that commits the reveal."""
    db.execute(
        "UPDATE state SET reveals = reveals + 1, previous_token = token, token = ?,"
        " latest_start = max(latest_start, ?)",
        (secrets.token_hex(16), latest_start),
    )


def reconcile(db: Db, folder: Path, now: float) -> None:
    """Bring the counter file up to date with the store. Call this outside a transaction.

    If the two show that either was lost or restored, refuse every period that has begun.
    """
    filed, stored = read_counter(folder), stored_counter(db)
    if filed is None or filed.token not in (stored.token, _previous_token(db)):
        _refuse_begun_periods(db, folder, filed, stored, now)
    if filed != (counter := stored_counter(db)):
        write_counter(folder, counter)


def _previous_token(db: Db) -> object:
    return one(db, "SELECT previous_token FROM state")


def _refuse_begun_periods(
    db: Db, folder: Path, filed: RevealCounter | None, stored: RevealCounter, now: float
) -> None:
    latest = max(stored.latest_start, filed.latest_start if filed else -1)
    until = max(int(now) + CLOCK_SLACK, latest)  # the clock may have gone back as well
    # A file that is ahead is left as it is, so the true store still fits it if it turns up.
    is_ahead = filed is not None and filed.reveals > stored.reveals
    reveals, token = (
        (filed.reveals, filed.token)
        if filed and is_ahead
        else (stored.reveals, secrets.token_hex(16))
    )
    db.execute(
        "UPDATE state SET reveals = ?, token = ?, previous_token = NULL, latest_start = ?,"
        " refused_until = max(refused_until, ?)",
        (reveals, token, latest, until),
    )
    log.warning(
        "The store has counted %d reveals and %s %s, so one of them was lost or restored. Periods "
        "that begin before %s UTC are refused. If --store names the wrong file, stop now and "
        "correct it.",
        stored.reveals,
        folder / COUNTER,
        f"has counted {filed.reveals}" if filed else "is missing or damaged",
        f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M}",
    )
