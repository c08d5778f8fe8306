"""One Redis: its memory limit, outages, replicas, settings, passwords and TLS."""

import asyncio
import logging
import traceback
from pathlib import Path

import pytest
import trustme
from redis.exceptions import ResponseError

from hubbub.core.periods import DAY
from hubbub_aggregator import run_aggregator, tally_pending
from hubbub_store._open import open_store, opened
from hubbub_store._protocol import Note, StoreError
from hubbub_store._redis import keys, nodes
from hubbub_store._redis.failures import ACL_RULES, explain
from hubbub_store._redis.keys import HOME
from hubbub_store._redis.url import parse
from tests.support.intake import eventually
from tests.support.programs import free_port
from tests.support.redis_servers import DURABLE, RedisCluster, RedisServer, wait_for
from tests.support.stores import MAX_AGE, PLAN, TODAY, assert_holds, fill, send, uploads

PASSWORD = "s3cr/et#"
QUOTED = "s3cr%2Fet%23"


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path, *DURABLE) as server:
        yield server


@pytest.fixture
async def store(server):
    async with opened(server.url) as store:
        await store.add_plan(PLAN, 0)
        yield store


async def refusal(url):
    """All that would be printed of the error."""
    with pytest.raises(StoreError) as caught:
        await open_store(url)
    return "".join(traceback.format_exception(caught.value.with_traceback(None)))


async def test_at_the_memory_limit_an_append_is_whole_or_absent_and_the_queue_drains(server, store):
    server.client.config_set("maxmemory", server.client.info()["used_memory"] + 600_000)
    stored = []
    with pytest.raises(StoreError, match="Redis is full"):
        for _ in range(100):
            await send(store, refused := uploads(2000))
            stored += refused
    assert stored
    server.client.config_set("maxmemory", 1)
    async with opened(server.url) as late:
        assert await tally_pending(late) == len(stored)
        assert server.client.xlen(HOME.queue) == 0
        await assert_holds(late, stored)
        await late.forget(TODAY)
    server.client.config_set("maxmemory", 0)
    assert await send(store, refused) == len(refused)


async def test_an_append_that_fails_half_way_remembers_no_id(server, store):
    server.client.set(HOME.queue, "not a stream")
    sent = uploads(50)
    with pytest.raises(StoreError, match="WRONGTYPE"):
        await send(store, sent)
    server.client.delete(HOME.queue)
    assert await send(store, sent) == 50


async def test_ids_outgrow_their_buckets_and_stay_known_until_they_expire(
    server, store, monkeypatch
):
    monkeypatch.setattr(keys, "IDS_PER_BUCKET", 1)
    sent = uploads(12_000)
    assert await send(store, sent[:9000]) == 9000
    assert await send(store, sent) == 3000
    assert await send(store, sent) == 0
    buckets = server.client.keys(HOME.buckets + b"*")
    assert {len(key.rpartition(b":")[2]) for key in buckets} == {4, 5}
    assert server.client.object("encoding", buckets[0]) == b"intset"
    copied = [f async for record in store.dump() for f in getattr(record, "fingerprints", ())]
    assert len(set(copied)) == 12_000
    await store.forget(TODAY + MAX_AGE + 2 * DAY)
    assert server.client.keys(b"hubbub:*:id*") == []


async def test_a_foreign_entry_holds_up_nothing(server, store):
    server.client.xadd(HOME.queue, {"some": "thing"})
    await send(store, sent := uploads(10))
    assert await tally_pending(store) == 10
    await store.requeue()
    assert await tally_pending(store) == 0
    await assert_holds(store, sent)


async def test_entries_that_redis_has_lost_are_not_committed(server, store):
    await send(store, uploads(5))
    revision, taken = await store.take(0)
    server.client.xdel(HOME.queue, taken[0].position)
    assert not await store.commit(0, revision, [], taken)


async def test_an_aggregator_outlives_a_crash_of_redis(server, store, caplog):
    caplog.set_level(logging.INFO)
    sent, stop = uploads(200), asyncio.Event()
    await send(store, sent[:100])
    server.kill()
    running = asyncio.create_task(run_aggregator(store, stop))
    await eventually(lambda: "held up" in caplog.text)
    server.start()
    assert await send(store, sent) == 100
    await eventually(lambda: server.client.xlen(HOME.queue) == 0 and "resumed" in caplog.text)
    stop.set()
    await running
    await assert_holds(store, sent)


async def test_a_stalled_redis_times_out_and_its_late_reply_answers_no_one(
    server, store, monkeypatch
):
    sent = uploads(10)
    with server.stalled(), monkeypatch.context() as patch:
        patch.setattr(nodes, "TIMEOUT", 0.2)
        with pytest.raises(StoreError, match="no answer"):
            await send(store, sent)
    assert await store.plans() == [PLAN]
    await send(store, sent)
    assert await tally_pending(store) == 10


async def test_neither_an_upload_nor_its_repeat_is_acknowledged_before_the_replica_has_it(
    server, tmp_path
):
    server.client.config_set("repl-diskless-sync-delay", 0)
    with RedisServer(tmp_path / "replica", "--replicaof", "127.0.0.1", server.port) as replica:
        wait_for(lambda: replica.client.info()["master_link_status"] == "up", "the replica")
        async with opened(server.url, wait_replicas=1) as store, opened(server.url) as hasty:
            await fill(store, uploads(5))
            sent = uploads(10)
            with replica.stalled():
                await send(hasty, sent)
                for answer in await asyncio.gather(
                    send(store, sent), send(store, uploads(1)), return_exceptions=True
                ):
                    assert "0 of 1 replicas" in str(answer)
            assert await send(store, sent) == 0
            assert replica.client.xlen(HOME.queue) == 3


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (DURABLE, []),
        ((), ["appendonly no"]),
        (("--appendonly", "yes"), ["appendfsync everysec"]),
        ((*DURABLE, "--maxmemory-policy", "allkeys-lru"), ["deletes tallies"]),
        ((*DURABLE, "--set-max-intset-entries", 16), ["intset"]),
        (("--rename-command", "CONFIG", ""), ["appendonly no"]),
        (("--user", "default", "on", "nopass", "~*", "+@all", "-config"), ["appendonly no"]),
    ],
)
async def test_warnings(tmp_path, config, expected):
    with RedisServer(tmp_path, *config) as server:
        async with opened(server.url) as store:
            found = await store.warnings()
    assert all(part in warning for part, warning in zip(expected, found, strict=True))


async def test_the_user_that_the_docs_describe_has_all_it_needs(server):
    assert ACL_RULES in (Path(__file__).parents[2] / "docs/stores.md").read_text()
    rules = ["on", ">word", *ACL_RULES.split()]
    server.client.execute_command("ACL", "SETUSER", "hubbub", *rules)
    async with opened(server.url.replace("//", "//hubbub:word@") + "/3") as store:
        await fill(store, sent := uploads(20))
        await tally_pending(store)
        await assert_holds(store, sent)
        await store.check_writable()
        await store.note([Note("topic", "", TODAY)])
        await store.freeze("app", {b"key": b"value"})
        assert [record async for record in store.dump()]
        await store.forget(TODAY + 2 * MAX_AGE)
        assert await store.warnings() == []
        server.client.execute_command("ACL", "SETUSER", "hubbub", "-time", "-info")
        assert "does not show its settings" in (await store.warnings())[0]
        with pytest.raises(StoreError, match=r"these rules: .* \+time"):
            await store.backlog()
    assert list(server.client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize(
    "said",
    [  # as Valkey 9.1.0 said them
        "ACL failure in script: User h has no permissions to run the 'xadd' command",
        "ACL failure in script: User h has no permissions to run the 'time' command script: on "
        "@user_script:6.",
    ],
)
def test_valkeys_refusal_inside_a_script_names_the_rules(said):
    assert ACL_RULES in str(explain(ResponseError(said), parse("redis://valkey"), 1))


async def test_a_newer_format_is_left_alone(server):
    server.client.hset(HOME.meta, "format", 4)
    assert "has format 4" in await refusal(server.url)
    assert server.client.hgetall(HOME.meta) == {b"format": b"4"}


@pytest.mark.parametrize("make", [RedisServer, RedisCluster])
async def test_tls_and_a_password(tmp_path, make):
    authority = trustme.CA()
    certificate, ca = tmp_path / "server.pem", tmp_path / "ca.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    authority.cert_pem.write_to_path(ca)
    with make(tmp_path, password=PASSWORD, tls=(certificate, certificate, ca)) as server:
        plain = server.url.replace("//", f"//:{QUOTED}@")
        secure, trust = plain.replace("redis", "rediss", 1), f"?ssl_ca_certs={ca}"
        async with opened(secure + trust) as store:
            await fill(store, sent := uploads(100))
            await tally_pending(store)
            await assert_holds(store, sent)
        for url, advice in [
            (secure, "certificate verify failed"),
            (secure + trust + ".missing", "No such file"),
            (plain, "needs TLS"),
            (secure.replace(QUOTED, "s3crwrong") + trust, "the password in the URL"),
        ]:
            said = await refusal(url)
            assert advice in said
            assert "s3cr" not in said


@pytest.mark.parametrize(
    "url",
    [
        "redis://:s3cr@{}",
        "redis+cluster://me:s3cr@{}",
        "redis://:s3cr/et@{}",
        "redis://:s3cr#et@{}",
        "redis://:s3cr?et@{}",
        "redis://:[s3cr@{}",
        "redis://me:s3cr",
        "redis://{}/s3cr",
        "redis://{}?password=s3cr",
        "redis:/:s3cr@{}",
        "postgres://me:s3cr@{}",
    ],
)
async def test_no_error_shows_a_password(url):
    assert "s3cr" not in await refusal(url.format(f"127.0.0.1:{free_port()}"))


async def test_the_wrong_scheme_names_the_right_one(server, redis_cluster):
    assert "Remove +cluster" in await refusal(server.url.replace("redis", "redis+cluster"))
    for node in redis_cluster.nodes:
        assert "Use redis+cluster://" in await refusal(node.url)
