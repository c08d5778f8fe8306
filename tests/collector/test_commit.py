"""Group commit, and what senders are told when the store is slow, down or partly down."""

import asyncio
import json
import sqlite3
from contextlib import closing

from hubbub_aggregator import publish
from hubbub_collector import _collector, _commit, _plans, _readiness
from hubbub_store._protocol import AppendResult
from tests.support.intake import NOW, eventually, head, intake_on, reply, upload, uploads
from tests.support.plans import plan_of


async def stall(intake):
    """Stall the store with every writer in it. Returns those writers' requests."""
    intake.store.flowing.clear()
    posts = []
    for _ in range(_commit.WRITERS):
        posts.append(asyncio.create_task(intake.post(upload())))
        await eventually(lambda: len(intake.store.groups) == len(posts))
    return posts


async def test_nothing_is_acknowledged_early_and_waiting_requests_share_a_round_trip(intake):
    posts = await stall(intake)
    repeated = upload()
    bodies = [*uploads(20), *uploads(20, at=NOW - 86400), repeated, repeated]
    connections = [await intake.connect(head(len(body)) + body) for body in bodies]
    assert await intake.status_of("/healthz") == 200
    assert not any(post.done() for post in posts)
    intake.store.flowing.set()
    replies = [await reader.readuntil(b"]}") for reader, _ in connections]
    assert sum(b'"accepted": 1' in text for text in replies) == 41
    assert sum(b'"duplicates": 1' in text for text in replies) == 1
    assert intake.store.groups[len(posts) :] == [42]
    await asyncio.gather(*posts)
    for _, writer in connections:
        writer.close()


async def test_single_uploads_that_arrive_together_each_get_their_own_receipt(intake):
    stored = upload()
    assert await intake.post(stored) == (202, reply(1))
    expected = {
        upload(): reply(1),
        stored: reply(duplicates=1),
        upload(at=0): reply(too_old=1),
        upload(plan=bytes(16)): reply(retry=[0], unknown_plan=1),
        upload(segments=[9]): reply(invalid=1),
        upload(at=NOW - 86400): reply(1),
    }
    connections = [await intake.connect() for _ in expected]
    assert await intake.status_of("/healthz") == 200
    for (_, writer), body in zip(connections, expected, strict=True):
        writer.write(head(len(body)) + body)
    for (reader, writer), receipt in zip(connections, expected.values(), strict=True):
        await reader.readuntil(b"\r\n\r\n")
        assert json.loads(await reader.readuntil(b"]}")) == receipt
        writer.close()


async def test_a_sender_that_hangs_up_does_not_disturb_its_group(intake):
    posts = await stall(intake)
    body = upload()
    _, writer = await intake.connect(head(len(body)) + body)
    posts.append(asyncio.create_task(intake.post(upload())))
    assert await intake.status_of("/healthz") == 200
    writer.transport.abort()
    assert await intake.status_of("/healthz") == 200
    intake.store.flowing.set()
    assert await asyncio.gather(*posts) == [(202, reply(1))] * len(posts)
    assert await intake.post(body) == (202, reply(duplicates=1))


async def test_a_full_queue_answers_at_once(intake, monkeypatch):
    monkeypatch.setattr(_commit, "MAX_QUEUED", 1)
    posts = await stall(intake)
    rivals = [asyncio.create_task(intake.post(upload() + upload())) for _ in range(2)]
    (refused,), (queued,) = await asyncio.wait(rivals, return_when=asyncio.FIRST_COMPLETED)
    assert refused.result() == (503, reply(retry=[0, 1], busy=2))
    assert intake.headers["Retry-After"] == "5"
    intake.store.flowing.set()
    assert await queued == (202, reply(2))
    await asyncio.gather(*posts)


async def test_a_store_that_never_answers_means_retry(intake, monkeypatch):
    monkeypatch.setattr(_commit, "STORE_TIMEOUT", 0.1)
    intake.store.flowing.clear()
    answers = await asyncio.gather(*(intake.post(body) for body in uploads(10)))
    assert answers == [(503, reply(retry=[0], busy=1))] * 10


async def test_an_outage_shows_in_readiness_and_is_logged_once(intake, caplog):
    async def readiness_is(status):
        return await intake.status_of("/readyz") == status

    body = upload()
    intake.store.down = True
    for _ in range(3):
        assert await intake.post(upload(at=0) + body) == (503, reply(retry=[1], too_old=1, busy=1))
    assert caplog.text.count("The store is down.") == 1
    await eventually(lambda: readiness_is(503))
    assert await intake.status_of("/healthz") == 200
    intake.store.down = False
    assert await intake.post(body) == (202, reply(1))
    await eventually(lambda: readiness_is(200))


async def test_a_store_whose_lock_is_held_is_not_ready(intake, tmp_path, monkeypatch):
    async def readiness_is(status):
        return await intake.status_of("/readyz") == status

    with closing(sqlite3.connect(tmp_path / "hubbub.db")) as other, monkeypatch.context() as patch:
        other.execute("BEGIN IMMEDIATE")
        patch.setattr(_readiness, "CHECK_TIMEOUT", 0.1)
        await eventually(lambda: readiness_is(503))
    await eventually(lambda: readiness_is(200))


async def test_uploads_of_a_shard_that_is_down_are_named_by_position(intake):
    async def append(batches, max_age):
        return [AppendResult(duplicates=[0], failed=[2])]

    intake.store.append = append
    body = upload(at=0) + b"".join(uploads(3))
    assert await intake.post(body) == (202, reply(1, 1, retry=[3], too_old=1, busy=1))
    assert intake.headers["Retry-After"] == "5"


async def test_a_plan_published_a_moment_ago_is_known(intake):
    plan = plan_of(label="2.0")
    body = upload(plan)
    assert await intake.post(body) == (409, reply(retry=[0], unknown_plan=1))
    await publish(intake.store.real, plan)
    assert await intake.post(upload() + body) == (202, reply(2))


async def test_a_flood_of_unknown_plans_does_not_reach_the_store(tmp_path):
    loop = asyncio.get_running_loop()
    began = loop.time()
    async with intake_on(tmp_path) as intake:
        template = upload(plan=b"\xee" * 16)
        for number in range(500):
            assert (await intake.post(template.replace(b"\xee" * 16, number.to_bytes(16))))[
                0
            ] == 409
        seconds = loop.time() - began
        allowed = 2 + _plans.EARLY_READS + seconds * (1 + 1 / _collector.CHORE_INTERVAL)
        assert intake.store.plan_reads <= allowed
        assert intake.store.groups == []
