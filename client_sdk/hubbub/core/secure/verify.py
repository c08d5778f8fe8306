"""The servers' part: one request from the maker's server, and one verdict from the partner.

The draft ends with each server comparing a message with its own joint randomness. The maker's
comparison holds exactly when the partner's part of it is the one in the public share. The partner
can check that for it, so the verdict is enough, and the two can never disagree.
"""

from __future__ import annotations

import msgpack

from hubbub.core.marks import possible_marks
from hubbub.core.periods import period_start
from hubbub.core.secure.binding import MAKER, PARTNER, Header, binding, prio3_of
from hubbub.core.secure.envelope import open_envelope
from hubbub.core.secure.prio3 import SEED_SIZE
from hubbub.core.secure.prio3.vdaf import NONCE_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from hubbub.core.plan import Plan

__all__ = [
    "VERIFY_KEY_LENGTH",
    "Header",
    "Rejected",
    "Request",
    "maker_share",
    "partner_output",
    "partner_share",
    "read_request",
    "signed",
]

VERIFY_KEY_LENGTH = SEED_SIZE
_LATEST_START = 2**37  # a year that the calendar still has


class Rejected(Exception):
    """An upload that both servers drop. Its `reason` is malformed, undecryptable or bad_proof."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Request:
    """What the partner is told of one upload. Nothing in it is true until the envelope opens.
    `shares` are the public share and the maker's verifier share, by the index of the metric.
    """

    def __init__(
        self, header: Header, envelope: bytes, shares: Mapping[int, tuple[bytes, bytes]]
    ) -> None:
        self.header = header
        self.envelope = envelope
        self.shares = shares
        self.indexes = tuple(shares)


def maker_share(
    plan: Plan, verify_key: bytes, header: Header, reports: Mapping[int, bytes], envelope: bytes
) -> tuple[bytes, dict[int, list[int]]]:
    """Return the partner's request, and the maker's output shares, which count if it agrees."""
    shares, outputs = [], {}
    for index in sorted(reports.keys() & plan.shared.keys()):
        mechanism, report = plan.shared[index], reports[index]
        public, own = report[: mechanism.public_length], report[mechanism.public_length :]
        prio3 = prio3_of(plan, index, mechanism)
        try:
            state, verifier = prio3.verify_init(verify_key, MAKER, header.upload_id, public, own)
        except ValueError:
            raise Rejected("malformed") from None
        shares.append((public, verifier))
        outputs[index] = state[0]
    told = [header.upload_id, header.start, header.segments, header.marks, envelope, shares]
    return msgpack.packb(told), outputs


def read_request(plan: Plan, request: bytes) -> Request:
    """Parse the maker's request, which must have the form of an upload under this plan."""
    try:
        upload_id, start, segments, marks, envelope, pairs = msgpack.unpackb(request)
        carried = plan.draw_for(possible_marks(plan)[marks]).indexes
        indexes = [index for index in carried if index in plan.shared]
        shares = {at: (public, verifier) for at, (public, verifier) in zip(indexes, pairs)}
        texts = [upload_id, envelope, *(each for pair in shares.values() for each in pair)]
        if (
            all(type(each) is bytes for each in texts)
            and all(type(each) is int for each in (start, marks, *segments))
            and len(upload_id) == NONCE_SIZE
            and 0 <= start < _LATEST_START
            and start == period_start(plan.period, start)
            and len(segments) == len(plan.segments)
            and all(0 <= at < len(values) for at, values in zip(segments, plan.segments.values()))
            and len(pairs) == len(indexes) > 0
            and all(len(shares[at][0]) == plan.shared[at].public_length for at in indexes)
        ):
            return Request(Header(upload_id, start, segments, marks), envelope, shares)
    except (ValueError, TypeError, KeyError, msgpack.UnpackException):
        pass
    raise Rejected("malformed")


def partner_share(
    plan: Plan, verify_key: bytes, private_key: bytes, request: Request
) -> dict[int, bytes]:
    """Return the seed of each of the partner's output shares, if all the upload's proofs hold."""
    bound = binding(plan, request.header, [public for public, _ in request.shares.values()])
    try:
        contents = open_envelope(request.envelope, private_key, bound)
    except ValueError:
        raise Rejected("undecryptable") from None
    if len(contents) != sum(plan.shared[at].circuit.helper_size for at in request.indexes):
        raise Rejected("malformed")
    seeds, nonce = {}, request.header.upload_id
    for index, (public, makers) in request.shares.items():
        mechanism = plan.shared[index]
        size = mechanism.circuit.helper_size
        own, contents = contents[:size], contents[size:]
        prio3 = prio3_of(plan, index, mechanism)
        try:
            state, verifier = prio3.verify_init(verify_key, PARTNER, nonce, public, own)
            prio3.verify_next(state, prio3.verifier_shares_to_message([makers, verifier]))
        except ValueError:
            raise Rejected("bad_proof") from None
        if not verifier.endswith(public[mechanism.circuit.blind_size :]):
            raise Rejected("bad_proof")
        seeds[index] = own[:SEED_SIZE]
    return seeds


def partner_output(plan: Plan, index: int, seed: bytes) -> list[int]:
    """Return the output share that a seed from `partner_share` stands for."""
    prio3 = prio3_of(plan, index, plan.shared[index])
    return prio3.circuit.truncate(prio3.measurement_share(PARTNER, seed))


def signed(total: int, modulus: int) -> int:
    """Return the sum of both servers' noisy shares as an integer. Noise can make it negative."""
    return (total + modulus // 2) % modulus - modulus // 2
