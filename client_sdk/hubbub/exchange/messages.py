"""What an aggregator and a partner say to each other. docs/secure.md has the protocol.

Bodies are msgpack maps. No message carries a key or a noise scale.
"""

from __future__ import annotations

import hashlib
from enum import Enum
from typing import Annotated

from msgspec import Meta, Struct

from hubbub.core.seal import ID_LENGTH

CONTENT_TYPE = "application/msgpack"
MAX_BODY = 4 << 20
MAX_UPLOADS = 256  # in one request to verify
PART_SIZE = 1024  # reports in a part, at most
MAX_PARTS = 100_000  # in a batch

Name = Annotated[bytes, Meta(min_length=32, max_length=32)]


class Verdict(str, Enum):
    """What the partner says of an upload. The last four also refuse a part."""

    VALID = "valid"
    BAD_SHARES = "bad_shares"
    UNDECRYPTABLE = "undecryptable"
    BAD_PROOF = "bad_proof"
    FUTURE_PERIOD = "future_period"  # the only one that is not final
    REPLAYED = "replayed"
    TOO_OLD = "partner_too_old"
    RESTORED = "partner_restored"

    @classmethod
    def of_rejection(cls, reason: str) -> Verdict:
        """Return the verdict for the reason that a `Rejected` error gives."""
        return cls.BAD_SHARES if reason == "malformed" else cls(reason)


UNKNOWN_LOCK = "unknown_lock"
UNKNOWN_PART = "unknown_part"
OVERLAP = "overlap"
RATE_LIMITED, BUSY = TRY_AGAIN = "rate_limited", "busy"


class LockTaken(Struct):
    verify_key_sha256: bytes  # with another key, every honest proof would fail for good
    keeps_deposits: bool = False  # a partner that does not say so refuses a batch that has one


class Verify(Struct, forbid_unknown_fields=True):
    uploads: Annotated[list[bytes], Meta(min_length=1, max_length=MAX_UPLOADS)]


class Verdicts(Struct):
    verdicts: list[Verdict]
    # By position, for a `replayed` upload that was valid: the periods whose reports it can still
    # spend. A maker asks so after a restore, when an upload's day is revealed and its month is not.
    unspent: dict[int, list[str]] = {}


class BatchPart(Struct, forbid_unknown_fields=True):
    """The reports, of the metrics that have `period`, in some verified uploads."""

    period: Annotated[str, Meta(max_length=8)]
    start: Annotated[int, Meta(ge=0, lt=2**62)]  # of the uploads' own period
    ids: Annotated[bytes, Meta(min_length=ID_LENGTH, max_length=ID_LENGTH * PART_SIZE)]

    def split_ids(self) -> list[bytes]:
        """Return the ids of the uploads, one by one."""
        return [self.ids[at : at + ID_LENGTH] for at in range(0, len(self.ids), ID_LENGTH)]

    def name(self, lock_sha256: bytes) -> bytes:
        """Return the hash that names these reports under one lock. Each server hashes what it
        summed, so equal names mean the same reports.
        """
        head = lock_sha256 + f"{self.period} {self.start} ".encode()
        return hashlib.sha256(head + b"".join(sorted(self.split_ids()))).digest()


class PartTaken(Struct):
    name: bytes


class Batch(Struct, forbid_unknown_fields=True, omit_defaults=True):
    parts: Annotated[list[Name], Meta(min_length=1, max_length=MAX_PARTS)]
    # The maker's own noisy share, encrypted with a key that the partner lacks. It is at most
    # twice as long as the largest upload, so it fits in a body beside `MAX_PARTS` names.
    deposit: bytes = b""

    def name(self) -> bytes:
        """Return the hash that names this batch, whatever the order of its parts."""
        return hashlib.sha256(b"".join(sorted(self.parts))).digest()


class NoisyShare(Struct):
    batch: bytes
    uploads: int
    shares: dict[int, bytes]  # by metric index
    deposit: bytes = b""  # that of the first request for this batch


class Refusal(Struct, omit_defaults=True):
    """The body, in JSON, of any reply but a 200."""

    reason: str
    message: str
    # For an overlap or a replayed part: the parts of the batch that was revealed, if known.
    parts: tuple[Name, ...] = ()
