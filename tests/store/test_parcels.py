"""What format 2 added, on every kind of store: parcels, frozen cells and notes."""

import asyncio
import time
from contextlib import aclosing

import pytest

from hubbub.core.periods import DAY
from hubbub_aggregator.backup import COUNTING
from hubbub_store import TAKE_BYTES, Cells, Note, Parcels, opened
from hubbub_store.backup import back_up, examine, restore
from tests.support.stores import PLAN, fill, uploads

DIGEST = PLAN.digest


async def put(store, values, shard=0):
    revision, _ = await store.read_parcels(shard, DIGEST)
    return await store.commit(shard, revision, [], parcels=[Parcels(DIGEST, values)])


async def held(store, shard=0, **options):
    return (await store.read_parcels(shard, DIGEST, **options)).values


async def test_parcels_change_with_the_queue_and_the_cells_or_not_at_all(store):
    await fill(store, uploads(400))
    revision, taken = await store.take(0)
    other = Parcels(bytes(16), {b"a": b"other"})
    change = ([Cells(DIGEST, {b"a": b"cell"})], taken, (), [Parcels(DIGEST, {b"a": b"1"}), other])
    assert not await store.commit(0, b"stale", *change)
    assert await held(store) == {}
    assert await store.commit(0, revision, *change)
    assert await held(store) == {b"a": b"1"}
    assert (await store.read_cells(0, DIGEST, [b"a"])).values == [b"cell"]
    assert (await store.take(0)).entries == []
    assert await put(store, {b"a": b"", b"b": b"2"})
    assert await held(store) == {b"b": b"2"}


async def test_parcels_are_read_in_order_by_prefix_and_in_bounded_pieces(store):
    keys = [b"\0", b"a", b"a\0", b"a\xff", b"a\xff\xff", b"b", b"\xff", b"\xff\xff"]
    await put(store, {key: key * 2 for key in reversed(keys)})
    for prefix in (b"", b"c", *keys):
        for after in (b"", *keys):
            found = await held(store, prefix=prefix, after=after, limit=5)
            expected = [(key, key * 2) for key in keys if key.startswith(prefix) and key > after]
            assert list(found.items()) == expected[:5]
    await put(store, {b"big%d" % at: bytes(TAKE_BYTES // 2) for at in range(3)})
    assert list(await held(store, prefix=b"big")) == [b"big0", b"big1"]
    assert list((await held(store, prefix=b"big", keys_only=True)).values()) == [b""] * 3


async def test_a_cell_is_frozen_by_its_first_writer(store, url):
    async with opened(url) as other:
        first, second = await asyncio.gather(
            store.freeze("notes", {b"a": b"1", b"b": b"1"}),
            other.freeze("notes", {b"b": b"2", b"\xff": b""}),
        )
    assert first[b"b"] == second[b"b"]
    assert await store.frozen("notes") == {b"a": b"1", b"b": first[b"b"], b"\xff": b""}
    assert await store.frozen("mail") == await store.freeze("mail", {}) == {}


async def test_notes_add_up_and_age_out(store):
    now = time.time()
    await store.note([Note("a:1", "notes", now - DAY, 2, "old"), Note("b", "", now - 36 * DAY)])
    await store.note([Note("a:1", "notes", now, 3, "né"), Note("a:1", "", now)])
    await store.forget(now)
    expected = [Note("a:1", "", now, 1, ""), Note("a:1", "notes", now, 5, "né")]
    assert await store.notes("a:") == await store.notes("") == expected
    assert await store.notes("b") == []


async def test_deleting_an_app_takes_its_parcels_frozen_cells_and_notes(store):
    await put(store, {b"a": b"1"}, store.shards - 1)
    for app in ("notes", "mail"):
        await store.freeze(app, {b"a": b"1"})
        await store.note([Note("topic", app, time.time())])
    await store.drop_data("notes", [DIGEST])
    assert await held(store, store.shards - 1) == await store.frozen("notes") == {}
    assert await store.frozen("mail")
    assert [note.app for note in await store.notes("")] == ["mail"]


@pytest.mark.parametrize("kinds", [("cluster", "sqlite"), ("sqlite", "redis")])
async def test_a_backup_holds_parcels_and_frozen_cells(empty_url, tmp_path, kinds):
    path, frozen = tmp_path / "backup", {b"%d" % at: b"v" for at in range(700)}
    async with opened(empty_url(kinds[0])) as store:
        await store.add_plan(PLAN, 0)
        for at in range(16):
            await put(store, {bytes([at]): b"parcel"}, at % store.shards)
        await store.freeze("notes", frozen)
        await back_up(store, path, COUNTING)
    async with opened(empty_url(kinds[1])) as store:
        await put(store, {b"left": b"by a restore that was cut short"})
        await store.freeze("notes", {b"0": b"left"})
        await restore(store, path, examine(path, COUNTING), COUNTING)
        assert await held(store) == {bytes([at]): b"parcel" for at in range(16)}
        assert await store.frozen("notes") == frozen


async def test_no_shard_commits_until_a_backup_has_its_parcels(empty_url):
    async with opened(empty_url("cluster")) as store:
        await put(store, {b"first": b"1"})
        async with aclosing(store.dump()) as records:
            assert await anext(records) == Parcels(DIGEST, {b"first": b"1"})
            assert not await put(store, {b"last": b"1"}, 15)
        assert await put(store, {b"last": b"1"}, 15)
