"""Verifying uploads. An id gets one verdict, so a maker can't try other shares against it."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.periods import CLOCK_SLACK
from hubbub.core.secure.verify import Rejected, partner_share, read_request
from hubbub.exchange.messages import Verdict, Verdicts
from hubbub.exchange.sums import periods_of, shared_by_period
from hubbub_partner._tables import fault_of_period
from hubbub_store.database import Db, one

_DIGEST_LENGTH = 16


class CheckedUpload(NamedTuple):
    start: int
    upload_id: bytes
    request: bytes  # a digest, to tell a retry from a second try with other shares
    verdict: Verdict
    seeds: dict[str, bytes]  # by period, end to end; none unless it is valid


def check(
    plan: Plan, verify_key: bytes, private_key: bytes, requests: Sequence[bytes]
) -> list[CheckedUpload | None]:
    """Open each request's envelope and check its proofs. Runs in a worker.

    The result is None for a request that is too malformed to have an id.
    """
    return [_check(plan, verify_key, private_key, request) for request in requests]


def _check(
    plan: Plan, verify_key: bytes, private_key: bytes, packed: bytes
) -> CheckedUpload | None:
    try:
        request = read_request(plan, packed)
    except Rejected:
        return None
    header = request.header
    known_by = header.start, header.upload_id, hashlib.sha256(packed).digest()[:_DIGEST_LENGTH]
    try:
        seeds = partner_share(plan, verify_key, private_key, request)
    except Rejected as rejected:
        return CheckedUpload(*known_by, Verdict.of_rejection(rejected.reason), {})
    by_period = {
        period: b"".join(seeds.get(index, b"") for index in shared_by_period(plan)[period])
        for period in periods_of(plan, seeds)
    }
    return CheckedUpload(*known_by, Verdict.VALID, by_period)


def record(db: Db, lock: int, uploads: Sequence[CheckedUpload | None], now: float) -> Verdicts:
    """Store the verdicts and seeds of checked uploads, and return the reply for the maker.

    The reply may be sent only once this transaction is committed.
    """
    found = [_record(db, lock, each, now) if each else (Verdict.BAD_SHARES, []) for each in uploads]
    unspent = {at: periods for at, (_, periods) in enumerate(found) if periods}
    return Verdicts([verdict for verdict, _ in found], unspent)


def _record(db: Db, lock: int, upload: CheckedUpload, now: float) -> tuple[Verdict, list[str]]:
    # No device sent this, so it uses up no id. The verdict depends on no answer, so it is safe to
    # give in any period, and the maker needs it to take the upload out of its device counts.
    if upload.verdict is Verdict.UNDECRYPTABLE:
        return upload.verdict, []
    if upload.start > now + CLOCK_SLACK:
        return Verdict.FUTURE_PERIOD, []
    if fault := fault_of_period(db, upload.start):
        return fault, []
    key = upload.start, lock, upload.upload_id
    earlier = db.execute(
        "SELECT request, verdict FROM uploads WHERE (start, lock, id) = (?, ?, ?)", key
    ).fetchone()
    if earlier is None:
        values = (*key, upload.request, upload.verdict.value)
        db.execute("INSERT INTO uploads VALUES (?, ?, ?, ?, ?)", values)
        db.executemany(
            "INSERT INTO reports (start, lock, id, period, seeds) VALUES (?, ?, ?, ?, ?)",
            [(*key, *report) for report in upload.seeds.items()],
        )
        return upload.verdict, []
    if earlier[0] != upload.request:
        return Verdict.REPLAYED, []
    query = "SELECT 1 FROM reports WHERE (start, lock, id, period) = (?, ?, ?, ?)"
    unspent = [period for period in upload.seeds if one(db, query, *key, period)]
    if len(unspent) == len(upload.seeds):
        return Verdict(earlier[1]), []
    return Verdict.REPLAYED, unspent
