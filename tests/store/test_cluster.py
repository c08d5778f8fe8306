"""A real Redis Cluster: spreading, a node that is down, a failover and a slot that moves."""

import asyncio
from contextlib import suppress

from redis.crc import key_slot

from hubbub_aggregator import run_aggregator, tally_pending
from hubbub_store._open import opened
from hubbub_store._protocol import StoreError
from hubbub_store._redis.keys import KEYS
from tests.support.redis_servers import DURABLE, RedisCluster, node_id
from tests.support.stores import MAX_AGE, PLAN, assert_holds, batches, fill, send, uploads


async def unacknowledged(store, sent):
    try:
        [stored] = await store.append(batches(sent), MAX_AGE)
    except StoreError:
        return sent
    return [sent[at] for at in stored.failed]


async def deliver(store, sent):
    """Send as devices do: again, but only what was not acknowledged."""
    async with asyncio.timeout(120):
        while sent := await unacknowledged(store, sent):  # noqa: ASYNC110
            await asyncio.sleep(0.1)


def test_shards_lie_evenly_over_the_slots():
    assert [key_slot(keys.state) // 1024 for keys in KEYS] == list(range(16))


async def test_one_app_spreads_over_every_node_and_one_seed_finds_them(redis_cluster):
    async with opened(redis_cluster.url.split(",")[0]) as store:
        await fill(store, uploads(3000))
    assert all(node.client.dbsize() > 700 for node in redis_cluster.nodes)


async def test_a_node_that_is_down_fails_only_its_own_uploads(tmp_path):
    with RedisCluster(tmp_path, *DURABLE, node_timeout=60_000) as cluster:
        async with opened(cluster.url) as store:
            await store.add_plan(PLAN, 0)
            cluster.nodes[2].kill()
            sent = uploads(600, seed=1)
            failed = await unacknowledged(store, sent)
            assert 120 < len(failed) < 260
            cluster.nodes[2].start()
            await deliver(store, failed)
            assert await tally_pending(store) == 600
            await assert_holds(store, sent)


async def test_every_acknowledged_upload_counts_once_through_a_failover(tmp_path):
    with RedisCluster(tmp_path, replicas=1) as cluster:
        async with opened(cluster.url, wait_replicas=1) as store:
            await store.add_plan(PLAN, 0)
            sent, stop, done = uploads(2400), asyncio.Event(), []
            aggregators = asyncio.gather(*(run_aggregator(store, stop) for _ in range(2)))
            first = cluster.nodes[0]  # it has the plans too

            async def sender(own):
                for at in range(0, len(own), 50):
                    await deliver(store, own[at : at + 50])
                    done.append(at)
                    if len(done) == 20:
                        first.kill()
                        await asyncio.to_thread(cluster.wait_until_whole)
                        assert cluster.nodes[3] in cluster.masters()
                        await asyncio.to_thread(first.start)  # as the new master's replica

            await asyncio.gather(*(sender(sent[at::4]) for at in range(4)))
            stop.set()
            await aggregators
        await asyncio.to_thread(cluster.wait_until_whole)
        async with opened(cluster.url) as store:
            assert await send(store, sent) == 0
            await tally_pending(store)
            await assert_holds(store, sent)


async def test_a_slot_that_moves_key_by_key_loses_nothing(tmp_path):
    with RedisCluster(tmp_path, node_timeout=60_000) as cluster:
        source, target = cluster.nodes[:2]
        slot = key_slot(KEYS[1].state)

        def mark(node, state, other):
            node.client.execute_command("CLUSTER", "SETSLOT", slot, state, node_id(other))

        def move(keys):
            source.client.migrate("127.0.0.1", target.port, keys, 0, 10_000)

        async with opened(cluster.url) as store:
            await fill(store, before := uploads(20_000, seed=1))
            mark(target, "IMPORTING", source)
            mark(source, "MIGRATING", target)
            keys = source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 10_000)
            buckets = sorted(key for key in keys if key.startswith(KEYS[1].buckets))
            move(buckets[::4])
            during = uploads(2000, seed=2)
            failed = await unacknowledged(store, during)
            assert 0 < len(failed) < 250
            with suppress(StoreError):
                await tally_pending(store)
            move(source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 10_000))
            for node in (target, source, cluster.nodes[2]):
                mark(node, "NODE", target)
            await deliver(store, failed)
            await tally_pending(store)
            await assert_holds(store, before + during)
