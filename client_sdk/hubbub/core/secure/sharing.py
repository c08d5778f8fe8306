"""A device's part: symbols become the maker's shares, and an envelope with the partner's."""

from __future__ import annotations

import secrets

from hubbub.core.secure.binding import Header, binding, prio3_of
from hubbub.core.secure.envelope import close_envelope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from hubbub.core.plan import Plan

__all__ = ["Header", "share"]


def share(
    plan: Plan, header: Header, symbols: Mapping[int, list[int]]
) -> tuple[dict[int, bytes], bytes]:
    """Return the reports and the envelope, for the symbols of the metrics that are due. A metric
    that stays local is randomized as in local mode. With no shared one, the envelope is empty.
    """
    metrics = list(plan.metrics.values())
    reports, public_shares, contents = {}, [], b""
    for index, held in symbols.items():
        if index not in plan.shared:
            reports[index] = metrics[index].mechanism.report(held, secrets.randbelow)
            continue
        mechanism = plan.shared[index]
        prio3 = prio3_of(plan, index, mechanism)
        public, (makers, partners) = prio3.shard(
            mechanism.encoding.measurement(held),
            header.upload_id,
            secrets.token_bytes(prio3.rand_size),
        )
        reports[index] = public + makers
        public_shares.append(public)
        contents += partners
    if not (plan.secure and contents):
        return reports, b""
    key = plan.secure.partner.public_key
    return reports, close_envelope(contents, key, binding(plan, header, public_shares))
