"""Spending verified reports on a part, all or none. A report can be spent once."""

from collections.abc import Sequence

from hubbub import Plan
from hubbub.core.secure.prio3 import SEED_SIZE
from hubbub.core.secure.verify import partner_output
from hubbub.exchange.messages import BatchPart, Verdict
from hubbub.exchange.sums import add, as_sum, shared_by_period
from hubbub_partner._limits import DiskLimit
from hubbub_partner._refusals import Refused
from hubbub_partner._tables import batch_containing, fault_of_period
from hubbub_store.database import Db, one

_BY_KEY = "WHERE (start, lock, period, id) = (?, ?, ?, ?)"
_REPORT = f"FROM reports {_BY_KEY}"


def read_seeds(db: Db, lock: int, name: bytes, part: BatchPart) -> list[bytes] | None:
    """Return the seeds of a part's reports, or None if the part has been summed already.

    Raise `Refused` if any report is unknown, is named twice, or is in another part.
    """
    if fault := fault_of_period(db, part.start):
        raise Refused.because(fault)
    if one(db, "SELECT 1 FROM parts WHERE name = ?", name):
        return None
    keys = set(_keys(lock, part))
    rows = [db.execute(f"SELECT seeds {_REPORT}", key).fetchone() for key in keys]
    if None in rows or len(rows) < len(part.split_ids()):
        grown = one(db, f"SELECT part FROM first_reports {_BY_KEY}", *_keys(lock, part)[0])
        raise Refused.because(Verdict.REPLAYED, batch_containing(db, grown))
    return [seeds for (seeds,) in rows]


def add_up(plan: Plan, period: str, reports: Sequence[bytes], so_far: bytes | None) -> bytes:
    """Expand each report's seeds into the partner's shares, and add them to the sum `so_far`.

    Runs in a worker.
    """
    total = add(as_sum(plan, period, _outputs(plan, period, seeds)) for seeds in reports)
    return total if so_far is None else add((so_far, total))


def _outputs(plan: Plan, period: str, seeds: bytes) -> dict[int, list[int]]:
    """Expand one report's seeds, by the index of their metric.

    A report has a seed for each metric of its period, or in a later check-in for each followed one.
    """
    indexes = list(shared_by_period(plan)[period])
    if len(seeds) < SEED_SIZE * len(indexes):
        indexes = [index for index in indexes if index in plan.followed_in(period)]
    starts = range(0, len(seeds), SEED_SIZE)
    return {
        index: partner_output(plan, index, seeds[start : start + SEED_SIZE])
        for index, start in zip(indexes, starts, strict=True)
    }


def spend(db: Db, disk: DiskLimit, lock: int, name: bytes, part: BatchPart, total: bytes) -> None:
    """Store a part with its sum, and delete its reports so that no other part can use them."""
    # Checked again, as another request may have spent them while they were added up.
    if seeds := read_seeds(db, lock, name, part):
        disk.check_revealing(db)
        db.executemany(f"DELETE {_REPORT}", _keys(lock, part))
        values = (name, part.start, lock, part.period, len(seeds), total)
        db.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?, NULL, ?)", values)
        first = (*_keys(lock, part)[0], name)
        db.execute("INSERT INTO first_reports VALUES (?, ?, ?, ?, ?)", first)


def _keys(lock: int, part: BatchPart) -> list[tuple[int, int, str, bytes]]:
    return [(part.start, lock, part.period, upload_id) for upload_id in part.split_ids()]
