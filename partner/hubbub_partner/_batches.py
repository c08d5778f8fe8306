"""Revealing a batch: the only step at which anything that depends on a value leaves the partner.

Each report is in one part, each part in one batch, and each batch gets the lock's full noise once.
So an upload costs what its lock says, however the maker groups it, and alone as well as in a crowd.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec import msgpack

from hubbub import Plan
from hubbub.exchange.messages import OVERLAP, UNKNOWN_PART, Batch, NoisyShare
from hubbub.exchange.sums import add, with_noise
from hubbub_partner import _counter
from hubbub_partner._limits import DiskLimit
from hubbub_partner._refusals import Refused
from hubbub_partner._tables import batch_containing, fault_of_period
from hubbub_store.database import Db

_DEPOSIT_OVERHEAD = 256  # bytes by which a deposit may be longer than the share that it encrypts


def reveal(
    db: Db, folder: Path, disk: DiskLimit, lock: int, plan: Plan, batch: Batch, now: float
) -> bytes:
    """Return a batch's encoded `NoisyShare`. Noise is drawn once, and later calls get the same
    bytes.

    Call this outside a transaction. `lock` is the lock's number in the store.
    """
    _counter.reconcile(db, folder, now)
    db.execute("BEGIN IMMEDIATE")
    with db:
        query = "SELECT start, answer FROM batches WHERE name = ?"
        earlier = db.execute(query, (batch.name(),)).fetchone()
        # A restored store may hold an answer that was never sent, beside another that was.
        if earlier and (fault := fault_of_period(db, earlier[0])):
            raise Refused.because(fault)
        if not earlier:
            disk.check_revealing(db)
        answer: bytes = earlier[1] if earlier else _first_answer(db, lock, plan, batch)
    _counter.reconcile(db, folder, now)
    return answer


def _first_answer(db: Db, lock: int, plan: Plan, batch: Batch) -> bytes:
    name = batch.name()
    periods, starts, uploads = set(), set(), 0
    for part in batch.parts:
        period, start, count = _unrevealed(db, lock, part)
        periods.add(period)
        starts.add(start)
        uploads += count
    if len(periods) > 1 or len(set(batch.parts)) < len(batch.parts):
        raise Refused(400, "bad_batch", "A batch's parts must differ, and have the same metrics.")
    shares = with_noise(plan, periods.pop(), add(_spend(db, batch)))
    if len(batch.deposit) > len(msgpack.encode(shares)) + _DEPOSIT_OVERHEAD:
        raise Refused(400, "bad_batch", "The deposit is longer than a share of this batch.")
    answer = msgpack.encode(NoisyShare(name, uploads, shares, batch.deposit))
    values = (name, max(starts), msgpack.encode(batch.parts), answer)
    db.execute("INSERT INTO batches VALUES (?, ?, ?, ?)", values)
    _counter.advance(db, max(starts))
    return answer


def _unrevealed(db: Db, lock: int, part: bytes) -> tuple[str, int, int]:
    query = "SELECT period, start, uploads, batch FROM parts WHERE (name, lock) = (?, ?)"
    found = db.execute(query, (part, lock)).fetchone()
    if found is None:
        raise Refused(409, UNKNOWN_PART, "A part has not been sent, or belongs to another lock.")
    period, start, uploads, earlier = found
    if earlier:
        parts = batch_containing(db, part)
        raise Refused(409, OVERLAP, "A part was revealed in another batch.", parts)
    if fault := fault_of_period(db, start):
        raise Refused.because(fault)
    return period, start, uploads


def _spend(db: Db, batch: Batch) -> Iterator[bytes]:
    """Yield each part's sum, and erase it, so that no sum stays on disk without its noise."""
    name = batch.name()
    for part in batch.parts:
        yield db.execute("SELECT total FROM parts WHERE name = ?", (part,)).fetchone()[0]
        db.execute("UPDATE parts SET batch = ?, total = NULL WHERE name = ?", (name, part))
