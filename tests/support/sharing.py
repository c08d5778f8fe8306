"""Both servers' work on one secure upload, with no server."""

from typing import NamedTuple

import msgpack

from hubbub.core.secure import verify
from tests.support.plans import PARTNER_KEY

VERIFY_KEY = bytes(range(100, 132))


class Opened(NamedTuple):
    header: verify.Header
    reports: dict
    envelope: bytes


def opened(upload):
    *_, upload_id, start, segments, reports, marks, envelope = msgpack.unpackb(
        upload, strict_map_key=False
    )
    return Opened(verify.Header(upload_id, start, segments, marks), reports, envelope)


def added_by(plan, upload, partners_plan=None):
    """By metric, the sum of the two servers' output shares. Raises `Rejected` as they would."""
    partners_plan = partners_plan or plan
    request, makers = verify.maker_share(plan, VERIFY_KEY, *upload)
    request = verify.read_request(partners_plan, request)
    seeds = verify.partner_share(partners_plan, VERIFY_KEY, PARTNER_KEY, request)
    return {
        list(plan.metrics)[index]: [
            verify.signed(own + other, plan.shared[index].modulus)
            for own, other in zip(
                makers[index], verify.partner_output(plan, index, seed), strict=True
            )
        ]
        for index, seed in seeds.items()
    }
