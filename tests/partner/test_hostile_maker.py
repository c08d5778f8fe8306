"""A maker has the pairing secret and every upload. It may learn one noisy sum of each report."""

import asyncio
import json
import time
from contextlib import contextmanager

import msgpack
import numpy as np
import pytest

from hubbub import Plan
from hubbub.core.marks import Marks, possible_marks
from hubbub.core.periods import DAY
from hubbub.exchange.messages import Batch, BatchPart
from hubbub_aggregator.secure import PartnerError
from tests.support.makers import SCHEMA, Maker
from tests.support.plans import SECURE, plan_of

VECTOR = '[metrics.update]\ntype = "vector"\nlength = 1000\nclip = 1.0\n'


@pytest.fixture(autouse=True)
async def _running(partner):
    async with partner.running():
        yield


@contextmanager
def refused(reason):
    with pytest.raises(PartnerError) as caught:
        yield
    assert caught.value.refusal.reason == reason


async def put_lock(session, partner, sha256, lock):
    headers = {"Authorization": partner.pairing.authorization}
    url = f"{partner.url}/v1/locks/{sha256.hex()}"
    async with session.put(url, data=lock, headers=headers) as reply:
        return reply.status, await reply.read()


async def test_an_honest_maker_gets_the_sum_with_noise(maker):
    uploads = [maker.upload(theme="dark") for _ in range(200)]
    answer = await maker.reveal(*uploads)
    assert (answer.uploads, list(answer.shares)) == (200, [0])
    errors = np.subtract(maker.learned(answer, uploads, 0), [0, 200, 0])
    assert np.abs(errors).max() < 7 * maker.plan.shared[0].sigma


async def test_a_maker_that_claims_a_restore_gets_only_the_answer_that_it_had(maker):
    uploads = [maker.upload(theme="dark") for _ in range(3)]
    await maker.verify(*uploads)
    part = await maker.part(*uploads)
    with pytest.raises(PartnerError, match="deposit is longer"):
        await maker.link.reveal(maker.plan, Batch([part], bytes(1000)))
    first = await maker.link.reveal(maker.plan, Batch([part], b"first"))
    with pytest.raises(PartnerError) as caught:
        await maker.part(*uploads[:2])
    assert (caught.value.refusal.reason, caught.value.refusal.parts) == ("replayed", (part,))
    assert first.deposit == b"first"
    assert await maker.link.reveal(maker.plan, Batch([part], b"second")) == first


async def test_a_batch_of_one_has_the_full_noise(partner, session):
    items = json.dumps([f"item{at}" for at in range(999)])
    maker = Maker(session, partner, SCHEMA.replace('["light", "dark"]', items))
    errors = []
    for _ in range(3):
        upload = maker.upload(theme="item0")
        errors += maker.learned(await maker.reveal(upload), [upload], 0)[1:]
    assert np.std(errors) == pytest.approx(maker.plan.shared[0].sigma, rel=0.08)  # 6 errors wide
    assert errors[:999] != errors[999:1998]


async def test_a_batch_asked_for_twice_gets_the_same_bytes(maker):
    uploads = [maker.upload() for _ in range(4)]
    await maker.verify(*uploads)
    parts = [await maker.part(*uploads[:2]), await maker.part(*uploads[2:])]
    first, *others = await asyncio.gather(*(maker.batch(*parts) for _ in range(8)))
    assert await maker.part(*reversed(uploads[:2])) == parts[0]
    assert [*others, await maker.batch(*reversed(parts))] == [first] * 8


async def test_a_replayed_upload_counts_once(maker):
    victim, fake = maker.upload(), maker.upload()
    assert await maker.verify(victim, victim, fake) == ["valid"] * 3  # as a retry would
    with refused("replayed"):
        await maker.part(victim, victim)
    part = await maker.part(victim)
    with pytest.raises(PartnerError, match="parts must differ"):
        await maker.batch(part, part)
    assert (await maker.batch(part)).uploads == 1
    assert await maker.verify(victim) == ["replayed"]
    with refused("replayed"):
        await maker.part(victim, fake)


async def test_batches_can_not_overlap(maker):
    uploads = [maker.upload() for _ in range(3)]
    await maker.verify(*uploads)
    a, b, c = [await maker.part(upload) for upload in uploads]
    await maker.batch(a, b)
    for parts in ([a], [b, c], [a, b, c]):
        with refused("overlap"):
            await maker.batch(*parts)
    assert (await maker.batch(c)).uploads == 1


async def test_of_racing_requests_that_share_a_report_one_wins(maker):
    victim, *fakes = [maker.upload() for _ in range(9)]
    await maker.verify(victim, *fakes)
    racing = (maker.part(victim, fake) for fake in fakes)
    [won] = [p for p in await asyncio.gather(*racing, return_exceptions=True) if type(p) is bytes]
    others = [maker.upload() for _ in range(8)]
    await maker.verify(*others)
    racing = [maker.batch(won, await maker.part(other)) for other in others]
    answers = await asyncio.gather(*racing, return_exceptions=True)
    assert sum(not isinstance(answer, PartnerError) for answer in answers) == 1


async def test_each_period_of_an_upload_is_revealed_once_and_apart(maker):
    upload, fake = maker.upload(), maker.upload()
    await maker.verify(upload, fake)
    day, month = await maker.part(upload), await maker.part(upload, period="month")
    with pytest.raises(PartnerError, match="the same metrics"):
        await maker.batch(day, month)
    assert [list((await maker.batch(part)).shares) for part in (day, month)] == [[0], [1]]
    for period in ("month", "week", ""):
        with refused("replayed"):
            await maker.part(upload, fake, period=period)


async def test_nothing_that_an_upload_says_in_the_clear_can_be_altered(maker):
    upload, other = maker.upload(), maker.upload()
    marks = [
        code
        for code, marks in possible_marks(maker.plan).items()
        if marks.due == {"day", "month"} and code != upload.marks
    ]
    for changes in (
        {"id": other.id},
        {"start": upload.start - DAY},
        {"segments": [1]},
        {"reports": other.reports},
        {"envelope": other.envelope},
        *({"marks": code} for code in marks),
    ):
        # A later check-in or a silent upload has fewer reports, so this one does not even parse.
        told = Marks.of(changes.get("marks", upload.marks))
        verdict = "bad_shares" if told.check_in > 1 or told.silent else "undecryptable"
        assert await maker.verify(upload, **changes) == [verdict], changes
    with refused("replayed"):
        await maker.part(upload)
    assert await maker.verify(upload, other) == ["valid"] * 2
    with refused("replayed"):
        await maker.link.send_part(maker.plan, BatchPart("day", upload.start - DAY, upload.id))


async def test_an_id_gets_one_verdict_so_its_proof_is_no_oracle(maker):
    upload = maker.upload()
    request = msgpack.unpackb(maker.shares(upload)[0])
    request[-1][1][1] = bytes(len(request[-1][1][1]))
    assert (await maker.link.verify(maker.plan, [msgpack.packb(request)])).verdicts == ["bad_proof"]
    assert await maker.verify(upload) == ["replayed"]
    with refused("replayed"):
        await maker.part(upload)


async def test_a_swapped_lock_opens_nothing(partner, maker):
    weaker = partner.plan(SCHEMA.replace("epsilon = 1.0", "epsilon = 20.0"))
    lock = json.loads(bytes(maker.plan))
    lock["epsilon"] = json.loads(bytes(weaker))["epsilon"]
    for metric, quiet in zip(lock["metrics"], json.loads(bytes(weaker))["metrics"], strict=True):
        metric["mechanism"]["sigma"] = quiet["mechanism"]["sigma"]
    weaker, upload = Plan(json.dumps(lock)), maker.upload()
    assert await maker.verify(upload, plan=weaker) == ["undecryptable"]
    assert await maker.verify(upload) == ["valid"]
    with refused("replayed"):
        await maker.part(upload, plan=weaker)
    with refused("unknown_part"):
        await maker.batch(await maker.part(upload), plan=weaker)


async def test_a_lock_must_have_its_hash_its_noise_and_this_key(partner, session, maker):
    weaker = partner.plan(SCHEMA.replace("epsilon = 1.0", "epsilon = 20.0"))
    understated = json.loads(bytes(weaker))
    understated["epsilon"] = json.loads(bytes(maker.plan))["epsilon"]
    anothers, local = plan_of(SCHEMA + SECURE), plan_of(SCHEMA)
    huge = json.loads(bytes(partner.plan(SCHEMA + VECTOR)))
    huge["metrics"] = [huge["metrics"][-1] | {"name": name} for name in "ab"]
    del huge["check_in_gaps"]
    huge = Plan(json.dumps(huge | {"epsilon": "2"}))
    for sha256, lock, why in (
        (huge.sha256, bytes(huge), b"larger than 256 KiB"),
        (maker.plan.sha256, bytes(weaker), b"hash"),
        (weaker.digest + maker.plan.sha256[16:], bytes(weaker), b"hash"),
        (maker.plan.sha256, json.dumps(understated).encode(), b"epsilon"),
        (anothers.sha256, bytes(anothers), b"this partner's key"),
        (local.sha256, bytes(local), b"this partner's key"),
    ):
        status, body = await put_lock(session, partner, sha256, lock)
        assert (status, why in body) == (400, True), body


async def test_no_request_sets_a_key_or_the_noise(partner, session, maker):
    upload = maker.upload()
    await maker.verify(upload)
    bodies = {
        "verify": {"uploads": [maker.shares(upload)[0]], "verify_key": bytes(32)},
        "batches": {"parts": [await maker.part(upload)], "sigma": 0},
    }
    for route, body in bodies.items():
        async with session.post(
            f"{partner.url}/v1/locks/{maker.plan.sha256.hex()}/{route}",
            data=msgpack.packb(body),
            headers={"Authorization": partner.pairing.authorization},
        ) as reply:
            assert (reply.status, (await reply.json())["reason"]) == (400, "malformed")


async def test_periods_whose_ids_it_would_not_keep_are_refused(maker):
    now = time.time()
    future, old, kept = (maker.upload(now + days * DAY) for days in (2, -101, -98))
    assert await maker.verify(future, old, kept) == ["future_period", "partner_too_old", "valid"]
