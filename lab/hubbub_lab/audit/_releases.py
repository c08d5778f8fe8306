"""Playing a maker who knows every value, and so sees the very noise that a partner adds."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import aiohttp
import msgpack

from hubbub import Plan, seal
from hubbub.core.secure import verify
from hubbub.exchange.messages import Batch, BatchPart, Verdict
from hubbub.exchange.sums import elements, shared_by_period
from hubbub_aggregator.secure import PartnerLink
from hubbub_lab.audit._inputs import Input
from hubbub_lab.partners import trial_partner
from hubbub_partner import PartnerKeys


class RevealedSum(NamedTuple):
    """What a partner revealed of one metric, in a batch of one upload."""

    summand: tuple[int, ...]  # what the device's two shares add up to
    noise: list[int]


class InvalidUpload(Exception):
    """The partner turned down an honest device's upload. The message says whose, and why."""


async def releases(
    plan: Plan, inputs: Sequence[Input], most: int, seconds: float
) -> dict[int, list[RevealedSum]]:
    """Have a partner reveal up to `most` batches of one upload, and return them by metric index.

    The partner is the audit's own. It replaces the one in the lock, which is otherwise unchanged.
    """
    found = defaultdict(list)
    async with trial_partner("The audit") as keys, aiohttp.ClientSession() as session:
        lock = json.loads(bytes(plan))
        lock["secure"]["partner"] = {k: keys.pairing.public()[k] for k in lock["secure"]["partner"]}
        plan, link = Plan(json.dumps(lock)), PartnerLink(session, keys.pairing)
        deadline = time.monotonic() + seconds
        for done, each in enumerate(islice(cycle(inputs), most), 1):
            for index, release in (await _reveal_alone(plan, keys, link, each)).items():
                found[index].append(release)
            if done >= len(inputs) and time.monotonic() > deadline:
                break
    return found


async def _reveal_alone(
    plan: Plan, keys: PartnerKeys, link: PartnerLink, recorded: Input
) -> dict[int, RevealedSum]:
    body = seal(plan, recorded.values, recorded.segments)
    *_, upload_id, start, segments, reports, marks, envelope = msgpack.unpackb(
        body, strict_map_key=False
    )
    header, verify_key = verify.Header(upload_id, start, segments, marks), keys.pairing.verify_key
    try:
        request, makers = verify.maker_share(plan, verify_key, header, reports, envelope)
        read = verify.read_request(plan, request)
        seeds = verify.partner_share(plan, verify_key, keys.private_key, read)
        if (verdicts := (await link.verify(plan, [request])).verdicts) != [Verdict.VALID]:
            raise verify.Rejected(verdicts[0].value)
    except verify.Rejected as rejected:
        raise InvalidUpload(
            f"An honest upload with {recorded.name} was dropped as {rejected.reason}."
        ) from None
    found = {}
    for period, mechanisms in shared_by_period(plan).items():
        part = BatchPart(period, start, upload_id)
        await link.send_part(plan, part)
        noisy = await link.reveal(plan, Batch([part.name(plan.sha256)]))
        for index, mechanism in mechanisms.items():
            exact, modulus = verify.partner_output(plan, index, seeds[index]), mechanism.modulus
            shares = list(zip(makers[index], exact, elements(noisy.shares[index]), strict=True))
            found[index] = RevealedSum(
                tuple(verify.signed(maker + own, modulus) for maker, own, _ in shares),
                [verify.signed(told - own, modulus) for _, own, told in shares],
            )
    return found
