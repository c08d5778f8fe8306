"""The maker's arithmetic on an upload. It is here so that a worker need not import numpy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.secure.verify import Header, Rejected, maker_share
from hubbub.exchange.sums import as_sum, periods_of


class Unverified(NamedTuple):
    header: Header
    reports: Mapping[int, bytes]
    envelope: bytes


class MakerShare(NamedTuple):
    request: bytes  # for the partner
    sums: dict[str, bytes]  # by period; they count if the partner agrees


def prepare_shares(
    plan: Plan, verify_key: bytes, uploads: Sequence[Unverified]
) -> list[MakerShare | None]:
    """Compute the maker's share of each upload, or None where its shares are malformed."""
    return [_prepare(plan, verify_key, upload) for upload in uploads]


def _prepare(plan: Plan, verify_key: bytes, upload: Unverified) -> MakerShare | None:
    try:
        request, outputs = maker_share(plan, verify_key, *upload)
    except Rejected:
        return None
    sums = {period: as_sum(plan, period, outputs) for period in periods_of(plan, outputs)}
    return MakerShare(request, sums)
