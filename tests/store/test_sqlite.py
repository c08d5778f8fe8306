import asyncio
import sqlite3
import sys
from contextlib import closing

import pytest

from hubbub_aggregator import tally_pending
from hubbub_store._open import open_store, opened
from hubbub_store._protocol import StoreError
from tests.support.stores import MAX_AGE, TODAY, assert_holds, batches, fill, uploads

WRITER = """
import asyncio, sys
from hubbub_aggregator import tally_pending
from hubbub_store._open import opened
from tests.support.stores import fill, uploads

async def main(sent, new=0):
    async with opened(sys.argv[1]) as store:
        for at in range(0, len(sent), 40):
            new += await fill(store, sent[at : at + 40])
            await tally_pending(store)
    print(new)

asyncio.run(main(uploads(400, seed=1)))
"""


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


async def assert_refused_unharmed(path, message):
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        await open_store(str(path))
    assert path.read_bytes() == before


async def test_files_that_are_not_ours_are_left_alone(tmp_path):
    (tmp_path / "text").write_text("device,os\n" * 100)
    await assert_refused_unharmed(tmp_path / "text", "not a database. Give --store")
    run_sql(tmp_path / "other.db", "CREATE TABLE users (name)")
    await assert_refused_unharmed(tmp_path / "other.db", "another program's database")


async def test_a_newer_format_is_left_alone(tmp_path):
    await (await open_store(str(tmp_path / "a.db"))).close()
    run_sql(tmp_path / "a.db", "PRAGMA user_version = 4")
    await assert_refused_unharmed(tmp_path / "a.db", "format 4.*Upgrade Hubbub")


async def test_a_file_that_is_cut_short(tmp_path):
    path = tmp_path / "a.db"
    async with opened(str(path)) as store:
        await fill(store, uploads(500))
    path.write_bytes(path.read_bytes()[:9000])
    await assert_refused_unharmed(path, "malformed. Restore a backup")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.db", {"create": False}, "no such store"),
        ("missing/a.db", {}, "folder exists"),
        ("", {}, "unable to open"),
        ("a.db", {"wait_replicas": 1}, "no replicas"),
    ],
)
async def test_what_cannot_be_opened_leaves_no_file(tmp_path, name, options, message):
    with pytest.raises(StoreError, match=message):
        await open_store(str(tmp_path / name), **options)
    assert not list(tmp_path.iterdir())


async def test_tallied_rows_are_gone_from_the_disk(tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    sent = uploads(5000)
    rows = b"".join(batches(sent)[0].rows)
    samples = [rows[at : at + 64] for at in range(0, len(rows) - 64, 1000)]
    async with opened(str(tmp_path / "a.db")) as store:
        await fill(store, sent)
        assert any(sample in on_disk() for sample in samples)
        await tally_pending(store)
        assert not any(sample in on_disk() for sample in samples)


async def test_expired_ids_leave_the_file(tmp_path):
    async with opened(str(tmp_path / "a.db")) as store:
        await fill(store, uploads(25_000) + uploads(7, periods=[TODAY + MAX_AGE]))
        await store.forget(TODAY + 2 * MAX_AGE)
    assert run_sql(tmp_path / "a.db", "SELECT count(*) FROM ids") == [(7,)]


async def test_a_locked_file_holds_up_neither_the_event_loop_nor_reads(tmp_path):
    async with opened(str(tmp_path / "a.db")) as store:
        with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            writing = asyncio.create_task(store.append(batches(uploads(3)), MAX_AGE))
            await asyncio.sleep(0.1)
            assert (await store.backlog()).uploads == 0
            assert not writing.done()
        await writing
        assert (await store.backlog()).uploads == 3


async def test_processes_share_a_new_file(tmp_path, request):
    path = str(tmp_path / "a.db")
    writers = [
        await asyncio.create_subprocess_exec(
            sys.executable, "-c", WRITER, path, stdout=-1, cwd=request.config.rootpath
        )
        for _ in range(3)
    ]
    assert sum([int((await writer.communicate())[0]) for writer in writers]) == 400
    async with opened(path) as store:
        await assert_holds(store, uploads(400, seed=1))
