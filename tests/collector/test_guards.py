"""The rate limit, slow senders, and what reaches the logs."""

import asyncio
import logging
from ipaddress import ip_network

import pytest

from hubbub_collector import _bodies, _limiter, _listening
from hubbub_collector._checking import UploadChecker
from hubbub_collector._limiter import Limiter
from hubbub_collector._senders import sender_at
from tests.support.intake import eventually, head, intake_on, reply, upload, uploads

PROXIES = [ip_network("127.0.0.1"), ip_network("10.0.0.0/8")]


async def test_the_rate_limit_counts_uploads_and_names_those_over_it(tmp_path):
    async with intake_on(tmp_path, rate_limit=3) as intake:
        assert await intake.post(upload()) == (202, reply(1))
        answer = await intake.post(b"".join(uploads(4)))
        assert answer == (202, reply(2, retry=[2, 3], rate_limited=2))
        answer = await intake.post(upload(), headers={"X-Forwarded-For": "192.0.2.1"})
        assert answer == (429, reply(retry=[0], rate_limited=1))
        assert intake.headers["Retry-After"] == "20"
        assert await intake.stored() == 3


async def test_senders_behind_a_trusted_proxy_are_limited_apart(tmp_path):
    async with intake_on(tmp_path, rate_limit=1, trusted_proxies=PROXIES) as intake:
        for chain, status in [("192.0.2.1", 202), ("192.0.2.2", 202), ("::9, 192.0.2.1", 429)]:
            assert (await intake.post(upload(), headers={"X-Forwarded-For": chain}))[0] == status


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "sender"),
    [
        ("192.0.2.1", ["198.51.100.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1, 192.0.2.1, 10.1.1.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1", "192.0.2.1:443"], "192.0.2.1"),
        ("::ffff:10.0.0.1", ["::ffff:192.0.2.1"], "192.0.2.1"),
        ("127.0.0.1", ["[2001:db8:0:ff::1]:443"], "2001:db8::2"),
        ("127.0.0.1", ["192.0.2.1, nonsense"], "127.0.0.1"),
        ("127.0.0.1", [], "127.0.0.1"),
    ],
)
def test_who_the_sender_is(peer, forwarded_for, sender):
    assert sender_at(peer, forwarded_for, PROXIES) == sender_at(sender, [], [])


def test_neighbours_are_told_apart():
    addresses = ["192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8:0:100::1"]
    assert len({sender_at(address, [], []) for address in addresses}) == len(addresses)


def test_an_allowance_refills_and_a_silent_sender_is_forgotten():
    limiter = Limiter(per_minute=120)
    limiter.charge(1, 120, now=0)
    assert [limiter.allowance(1, now) for now in (0, 10, 59, 600)] == [0, 20, 118, 120]
    limiter.age(700)
    limiter.age(760)
    assert len(limiter) == 0


def test_a_crowd_costs_bounded_memory_and_frees_no_active_sender(monkeypatch):
    monkeypatch.setattr(_limiter, "MAX_SENDERS", 100)
    limiter = Limiter(per_minute=1)
    limiter.charge(-1, 1, now=0)
    for sender in range(1000):
        assert (limiter.allowance(sender, 0), limiter.allowance(-1, 0)) == (1, 0)
        assert len(limiter) <= 200


@pytest.mark.parametrize("sent", [b"", b"POST /v1/reports HTTP/1.1\r\nHost: x\r\nX-Slow: "])
async def test_slow_headers_are_cut_off(tmp_path, monkeypatch, sent):
    monkeypatch.setattr(_listening, "HEADER_TIMEOUT", 0.1)
    async with intake_on(tmp_path) as intake:
        reader, writer = await intake.connect(sent)
        assert await asyncio.wait_for(reader.read(), 30) == b""
        writer.close()


async def test_a_slow_body_is_cut_off_with_a_reply_that_means_retry(intake, monkeypatch):
    monkeypatch.setattr(_bodies, "BODY_TIMEOUT", 0.1)
    reader, writer = await intake.connect(head(1000) + upload())
    answer = await asyncio.wait_for(reader.read(), 30)
    assert answer.startswith(b"HTTP/1.1 408") and b"accepted" not in answer
    assert await intake.stored() == 0
    writer.close()


async def test_a_huge_content_length_is_refused_before_any_body(intake):
    reader, writer = await intake.connect(head(2**50))
    assert (await asyncio.wait_for(reader.readline(), 20)).startswith(b"HTTP/1.1 413")
    writer.close()


async def test_unfinished_bodies_share_a_budget_that_spares_small_ones(intake, monkeypatch):
    async def batch_gets(status):
        return (await intake.post(b"".join(uploads(10_000))))[0] == status

    monkeypatch.setattr(_bodies, "MAX_BUFFERED", 1_000_000)
    _, writer = await intake.connect(head(2**20) + bytes(1_000_000))
    await writer.drain()
    for _ in range(20):  # turns of the event loop, in which the collector reads all of that
        await intake.status_of("/healthz")
    assert await batch_gets(503)
    assert await intake.post(upload(), chunked=True) == (202, reply(1))
    writer.close()
    await eventually(lambda: batch_gets(202))


async def test_a_large_batch_lets_other_requests_run(intake, monkeypatch):
    turn, uploads_by_turn = 0, {}
    add = UploadChecker.add

    def counting_add(self, values):
        uploads_by_turn[turn] = uploads_by_turn.get(turn, 0) + len(values)
        add(self, values)

    monkeypatch.setattr(UploadChecker, "add", counting_add)
    post = asyncio.create_task(intake.post(b"".join(uploads(15_000))))
    while not post.done():
        turn += 1
        await asyncio.sleep(0)
    assert post.result() == (202, reply(15_000))
    assert max(uploads_by_turn.values()) < 1000


async def test_no_address_header_or_body_reaches_a_log(intake, monkeypatch, caplog):
    secret = "hush" + "hush"  # in two parts, because a traceback quotes this file

    def crash(self, values):
        raise KeyError(secret)

    caplog.set_level(logging.DEBUG)
    for request in [
        b"\x16\x03\x01%b\r\n\r\n",
        b"GET /%b HTTP/9.9\r\n\r\n",
        b"GET / HTTP/1.1\r\nBad Header: %b\r\n\r\n",
        b"GET / HTTP/1.1\r\nX: %b" + b"x" * 10_000 + b"\r\n\r\n",
        b"POST /v1/reports HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n%b\r\n",
    ]:
        reader, writer = await intake.connect(request % secret.encode())
        assert b" 40" in await reader.readline()
        writer.close()
    assert caplog.text == ""

    monkeypatch.setattr(UploadChecker, "add", crash)
    async with intake.session.post(f"{intake.url}/v1/reports", data=upload()) as response:
        assert response.status == 500
    asyncio.get_running_loop().call_exception_handler(
        {"message": "Fatal error", "peername": "127.0.0.1", "exception": OSError(24, secret)}
    )
    assert "KeyError" in caplog.text and "in crash" in caplog.text and "errno 24" in caplog.text
    assert secret not in caplog.text and "127.0.0.1" not in caplog.text
