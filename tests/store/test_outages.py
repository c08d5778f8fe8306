"""A store that fails over, fills up, starts late, or loses its file."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from hubbub_store import StoreError, Unavailable, opened
from hubbub_store._redis import url
from hubbub_store._redis.keys import HOME
from tests.support.intake import eventually
from tests.support.redis_servers import RedisServer, failing_over
from tests.support.stores import PLAN, fill, send, uploads


async def test_after_a_failover_behind_one_address_the_next_write_reaches_the_new_master(tmp_path):
    with failing_over(tmp_path) as pair:
        async with opened(pair.url) as store:
            await fill(store, before := uploads(5))
            await asyncio.gather(*(store.plans() for _ in range(8)))  # several connections
            pair.fail_over()
            assert await asyncio.gather(*(send(store, uploads(1)) for _ in range(8))) == [1] * 8
            assert await send(store, before) == 0
            assert pair.master.client.xlen(HOME.queue) == 9


async def test_a_redis_that_would_refuse_an_upload_is_not_writable(tmp_path):
    with failing_over(tmp_path) as pair:
        async with opened(pair.master.url) as store:
            await fill(store, uploads(1))
            await store.check_writable()
            pair.master.client.config_set("maxmemory", 1)
            with pytest.raises(StoreError, match="Redis is full") as caught:
                await store.check_writable()
            assert caught.value.cause == "the store is full"
            pair.master.client.config_set("maxmemory", 0)
            pair.fail_over()
            with pytest.raises(StoreError, match="This is a replica") as caught:
                await store.check_writable()
            assert caught.value.cause == "the store is read-only"
            assert await store.plans() == [PLAN]


async def test_a_redis_that_is_down_and_then_loading_is_waited_for(tmp_path, caplog):
    slowly = ("--key-load-delay", 20_000, "--loading-process-events-interval-bytes", 1024)
    with RedisServer(tmp_path, *slowly) as server:
        server.client.mset({f"key {at}": os.urandom(1024) for at in range(3000)})
        server.client.save()
        server.kill()

        async def plans(patience):
            async with opened(server.url, patience=patience) as store:
                return await store.plans()

        with pytest.raises(Unavailable, match="Check that Redis is running"):
            await plans(0.1)
        caplog.clear()
        waiting = asyncio.create_task(plans(120))
        await eventually(lambda: "Waiting up to 120 seconds" in caplog.text)
        starting = asyncio.create_task(asyncio.to_thread(server.start))
        await eventually(lambda: "once its data is loaded" in caplog.text)
        assert "TLS" not in caplog.messages[-1]
        server.client.config_set("key-load-delay", 0)
        await starting
        assert await waiting == []


async def test_a_wrong_password_is_not_waited_for(tmp_path):
    with RedisServer(tmp_path, password="right") as server, pytest.raises(StoreError) as caught:
        async with asyncio.timeout(30), opened(server.url, patience=600):
            pass
    assert not isinstance(caught.value, Unavailable)


@pytest.mark.parametrize(
    ("text", "checked"), [("False", False), ("false", False), ("0", False), ("True", True)]
)
def test_ssl_check_hostname_is_read_in_any_spelling(text, checked):
    options = url.parse(f"rediss://redis?ssl_check_hostname={text}").options
    assert options["ssl_check_hostname"] is checked
    assert url.parse("rediss://redis").options["ssl_check_hostname"] is True


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("rediss://redis?ssl_check_hostname=flase", "true or false"),
        ("redis+sentinel://redis/master", "Sentinel or a Unix socket"),
        ("unix:///run/redis.sock", "Sentinel or a Unix socket"),
    ],
)
def test_a_url_that_cannot_work_says_why(address, message):
    with pytest.raises(StoreError, match=message):
        url.parse(address)


def test_a_stores_address_keeps_all_but_the_password():
    address = url.parse("rediss://me:s3cr%2Fet@redis:1/2?ssl_ca_certs=ca.pem").address
    assert address == "rediss://me:PASSWORD@redis:1/2?ssl_ca_certs=ca.pem"


@pytest.mark.parametrize("fate", ["deleted", "replaced", "log deleted"])
async def test_a_file_that_loses_its_name_takes_no_more(tmp_path, fate):
    path, copy = tmp_path / "a.db", tmp_path / "copy.db"
    async with opened(str(copy)) as store:
        await fill(store, uploads(3))
    async with opened(str(path)) as store:
        await fill(store, uploads(50))
        if fate == "replaced":
            shutil.move(copy, path)
        else:
            (path if fate == "deleted" else tmp_path / "a.db-wal").unlink()
        for call in (send(store, uploads(1)), store.check_writable(), store.plans()):
            with pytest.raises(StoreError, match="deleted or replaced while in use"):
                await call
    if fate != "deleted":
        async with opened(str(path)) as store:
            assert (await store.backlog()).uploads == (3 if fate == "replaced" else 50)


async def test_a_full_file_is_not_writable_until_it_has_room(tmp_path):
    async with opened(str(tmp_path / "a.db")) as store:
        await fill(store, uploads(1))
        await store._writer.run(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
        for call in (send(store, uploads(5000)), store.check_writable()):
            with pytest.raises(StoreError, match="Free some disk space"):
                await call
        await store._writer.run(lambda db: db.execute("PRAGMA max_page_count = 9999").fetchall())
        await store.check_writable()
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        assert db.execute("SELECT * FROM notes").fetchall() == []


LIMITED = """
import asyncio, resource, sys
from hubbub_store import opened

async def main():
    async with opened(sys.argv[1]) as store:
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        await store.check_writable()

asyncio.run(main())
"""


def test_a_limit_on_a_files_size_is_named(tmp_path):
    command = [sys.executable, "-c", LIMITED, tmp_path / "a.db"]
    said = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "ulimit -f" in said and "folder" not in said
