import io
import random

import msgpack
import pytest

from hubbub.exchange.messages import MAX_BODY, MAX_UPLOADS
from tests.support.partners import NAME


@pytest.fixture
def ask(partner, session):
    async def request(path, body=None, authorization=partner.pairing.authorization):
        method = "GET" if body is None else "POST"
        headers = {"Authorization": authorization} if authorization else {}
        async with session.request(method, partner.url + path, data=body, headers=headers) as reply:
            await reply.read()
            return reply

    return request


def route(maker, name):
    return f"/v1/locks/{maker.plan.sha256.hex()}/{name}"


async def test_anyone_may_see_its_health_and_its_fingerprint(partner, maker, ask):
    fingerprint = maker.plan.secure.partner.fingerprint
    async with partner.running():
        replies = [await ask(path, None, "") for path in ("/healthz", "/readyz", "/")]
        about = await (await ask("/partner.json", None, "")).json()
    assert [reply.status for reply in replies] == [200] * 3
    page = await replies[2].text()
    assert page.startswith(f"Hubbub partner: {NAME}\nKey fingerprint: {fingerprint}\n")
    assert about == {**partner.pairing.public(), "fingerprint": fingerprint}


async def test_all_else_needs_the_pairing_secret(partner, maker, ask):
    right = partner.pairing.authorization
    async with partner.running():
        await maker.reveal(maker.upload())
        for wrong in ("", "Bearer", right[:-1], right + "0", "Bearer é"):
            assert (await ask("/metrics", None, wrong)).status == 401
            for name in ("verify", "parts", "batches"):
                for path in (route(maker, name), route(maker, name).replace("v1", "%761")):
                    assert (await ask(path, b"x", wrong)).status == 401
        metrics = await (await ask("/metrics")).text()
    assert 'hubbub_partner_uploads_total{verdict="valid"} 1.0' in metrics
    assert "unauthorized" not in metrics  # those requests were not this maker's
    assert "hubbub_partner_batches_total 1.0" in metrics


async def test_a_body_past_a_limit_is_refused(partner, maker, ask):
    async def endless():
        for _ in range(MAX_BODY // 65536 + 2):
            yield bytes(65536)

    too_many = msgpack.packb({"uploads": [b""] * (MAX_UPLOADS + 1)})
    async with partner.running():
        for body, status in (
            (io.BytesIO(bytes(MAX_BODY + 1)), 413),
            (endless(), 413),
            (too_many, 400),
        ):
            assert (await ask(route(maker, "verify"), body)).status == status


async def test_the_maker_and_strangers_have_a_rate_limit_each(partner, maker, ask):
    async with partner.running(rate_limit=20):
        while (reply := await ask("/", None, "")).status == 200:
            pass
        assert reply.status == 429
        assert await maker.verify(*(maker.upload() for _ in range(40))) == ["valid"] * 40
        reply = await ask("/metrics")
        assert (reply.status, 30 < int(reply.headers["Retry-After"]) <= 66) == (429, True)
        assert (await ask("/readyz", None, "")).status == 200


async def test_damaged_requests_are_refused_and_break_nothing(partner, maker, ask, caplog):
    rng, upload = random.Random(0), maker.upload()
    request = maker.shares(upload)[0]
    bodies = {
        "verify": {"uploads": [request]},
        "parts": {"period": "day", "start": upload.start, "ids": upload.id},
        "batches": {"parts": [bytes(32)]},
    }

    def damaged(body):
        at = rng.randrange(min(len(body), rng.choice((50, 5000))))
        return body[:at] + rng.randbytes(1) + body[at + 1 :] * rng.choice((0, 1, 1, 1))

    async with partner.running():
        await maker.verify(maker.upload())
        for name, body in bodies.items():
            for each in (b"\x91" * 100_000, *(damaged(msgpack.packb(body)) for _ in range(60))):
                assert (await ask(route(maker, name), each)).status in (200, 400, 409)
        junk = [b"", b"\x91" * 100_000, *(damaged(request) for _ in range(200))]
        assert len((await maker.link.verify(maker.plan, junk)).verdicts) == len(junk)
        assert (await maker.reveal(maker.upload())).uploads == 1
    assert caplog.text == ""
