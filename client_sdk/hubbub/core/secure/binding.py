"""What ties a device's shares to one lock and one upload, so that a maker can't move them."""

from __future__ import annotations

import hashlib

from hubbub.core.secure.prio3.vdaf import Prio3
from hubbub.core.secure.shared import Shared
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from hubbub.core.plan import Plan

MAKER, PARTNER = 0, 1  # Prio3's leader and helper


class Header(Value):
    """What an upload says in the clear. `marks` is their number on the wire."""

    def __init__(self, upload_id: bytes, start: int, segments: Sequence[int], marks: int) -> None:
        self.upload_id = upload_id
        self.start = start
        self.segments = tuple(segments)
        self.marks = marks


def prio3_of(plan: Plan, index: int, mechanism: Shared) -> Prio3:
    """Return the Prio3 instance of one metric, whose proofs hold only for that lock and index."""
    return Prio3(mechanism.circuit, b"hubbub" + plan.sha256 + bytes([index]))


def binding(plan: Plan, header: Header, public_shares: Iterable[bytes]) -> bytes:
    """HPKE's `info`. The lock fixes how many segments there are, and with the marks which public
    shares follow and how long each is, so no two uploads give the same bytes.
    """
    bound = [plan.sha256, header.upload_id, header.start.to_bytes(8, "big", signed=True)]
    bound += [number.to_bytes(2, "big") for number in header.segments]
    bound.append(header.marks.to_bytes(plan.marks_length, "big"))
    return b"hubbub envelope" + hashlib.sha256(b"".join([*bound, *public_shares])).digest()
