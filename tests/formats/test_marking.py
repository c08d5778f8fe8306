"""An older store keeps its format while it is only read, and gets the newest when it is written."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
import redis
from click.testing import CliRunner

from hubbub_aggregator import tally_pending
from hubbub_cli._main import hubbub
from hubbub_store import Note, StoreError, is_url, opened
from hubbub_store._redis.keys import HOME
from tests.support.stores import MAX_AGE, batches, uploads

FOLDER = Path(__file__).with_name("1")
older_stores = pytest.mark.parametrize("store_url", ["sqlite.gz", "dump.rdb"], indirect=True)
WRITES = {
    "append": lambda store: store.append(batches(uploads(1)), MAX_AGE),
    "tally": tally_pending,
    "note": lambda store: store.note([Note("topic", "", 0)]),
    "freeze": lambda store: store.freeze("notes", {b"key": b"value"}),
    "delete": lambda store: store.drop_data("notes", []),
}


def format_of(url, change_to=None):
    if is_url(url):
        with redis.Redis.from_url(url) as client:
            if change_to:
                client.hset(HOME.meta, "format", change_to)
            return int(client.hget(HOME.meta, "format"))
    with closing(sqlite3.connect(url)) as db:
        if change_to:
            db.execute(f"PRAGMA user_version = {change_to}")
        return db.execute("PRAGMA user_version").fetchone()[0]


@older_stores
def test_a_backup_has_format_3_and_leaves_the_stores_format_alone(store_url, tmp_path):
    path = tmp_path / "backup"
    assert CliRunner().invoke(hubbub, ["backup", str(path), "--store", store_url]).exit_code == 0
    assert gzip.decompress(path.read_bytes()).startswith(msgpack.packb(["hubbub backup", 3]))
    assert format_of(store_url) == 1


@older_stores
@pytest.mark.parametrize("write", WRITES)
async def test_a_write_marks_the_store(store_url, write):
    async with opened(store_url) as store:
        await WRITES[write](store)
    assert format_of(store_url) == 3


@older_stores
async def test_a_later_format_set_meanwhile_is_not_lowered(store_url):
    async with opened(store_url) as store:
        format_of(store_url, change_to=4)
        with pytest.raises(StoreError, match="has format 4"):
            await WRITES["note"](store)
    assert format_of(store_url) == 4
