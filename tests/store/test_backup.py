"""Backing up, restoring and deleting."""

import asyncio
import gzip
import time
from contextlib import aclosing
from functools import partial

import msgpack
import pytest

from hubbub.core.periods import DAY
from hubbub_aggregator import _deleting, count_uploads, delete_app, delete_periods, tally_pending
from hubbub_aggregator.backup import COUNTING
from hubbub_store import backup
from hubbub_store._open import opened
from hubbub_store._protocol import Cells, Ids, QueueEntry, StoreError
from hubbub_store._redis import dumping
from hubbub_store.backup import BackupError
from tests.support.plans import NOTES, plan_of
from tests.support.stores import PLAN, TODAY, assert_holds, at, fill, send, uploads

MAIL = plan_of(NOTES.replace('"notes"', '"mail"'))
DAYS = [at(day) for day in ("2100-01-31", "2100-02-01", "2100-02-14", "2100-02-15", "2100-03-02")]
back_up = partial(backup.back_up, counting=COUNTING)
examine = partial(backup.examine, counting=COUNTING)


async def load(store, path):
    await backup.restore(store, path, examine(path), COUNTING)


async def records_of(store):
    records = [record async for record in store.dump()]
    return [record for record in records if record[-1]]


async def test_a_backup_goes_round_every_kind_of_store(empty_url, tmp_path):
    sent, today, path = [], int(time.time()) // DAY * DAY, tmp_path / "backup"
    mail = uploads(30, MAIL)
    for step, kind in enumerate(["sqlite", "cluster", "redis", "cluster", "sqlite"]):
        async with opened(empty_url(kind)) as store:
            if step:
                await load(store, path)
                assert await store.plans() == [MAIL, PLAN]
                assert await send(store, sent + mail) == 0
                assert await tally_pending(store) == 50
                await assert_holds(store, sent)
                await assert_holds(store, mail, MAIL)
                assert [each.uploads for each in await store.rejections()] == [step]
            sent += uploads(150, periods=DAYS[:2])
            await fill(store, mail + sent[:-50])
            await tally_pending(store)
            await send(store, sent[-50:])
            await store.count_rejections(today, {("notes", "invalid"): 1})
            assert (await back_up(store, path)).uploads == len(sent) + 30
            assert (await store.backlog()).uploads == 50


async def test_a_backup_under_load_has_each_id_exactly_when_it_has_its_upload(
    store, url, empty_url, tmp_path
):
    sent = uploads(300)
    await fill(store, sent)
    await tally_pending(store)
    async with opened(url) as other:
        arrived, dump = asyncio.Event(), other.dump

        async def send_some():
            some = uploads(10)
            await send(store, some)
            sent.extend(some)
            arrived.set()

        async def dump_and_send():
            """Send between each shard's ids and its queue, however fast or slow the machine is."""
            before = None
            async with aclosing(dump()) as records:
                async for record in records:
                    if isinstance(record, Ids) and not isinstance(before, QueueEntry):
                        await send_some()
                    before = record
                    yield record

        other.dump = dump_and_send
        copying = asyncio.create_task(back_up(other, tmp_path / "backup"))
        copying.add_done_callback(lambda _: arrived.set())

        async def keep_sending():
            for _ in range(100):
                if not copying.done():
                    await send_some()

        async def keep_tallying():
            while not copying.done():
                await arrived.wait()
                arrived.clear()
                await tally_pending(store)

        await asyncio.gather(copying, keep_sending(), keep_tallying())
    await tally_pending(store)
    await assert_holds(store, sent)
    async with opened(empty_url("sqlite")) as copy:
        await load(copy, tmp_path / "backup")
        assert await send(copy, sent[:300]) == 0
        await send(copy, sent)
        await tally_pending(copy)
        await assert_holds(copy, sent)


async def test_redis_tallies_while_ids_are_copied_and_then_trims(empty_url, redis_server):
    async with opened(empty_url("redis")) as store:
        await fill(store, uploads(20))
        async with aclosing(store.dump()) as records:
            assert isinstance(await anext(records), Ids)
            with pytest.raises(StoreError, match="another backup"):
                await records_of(store)
            await send(store, uploads(5))
            assert await tally_pending(store) == 25
            assert (
                sum([each.uploads async for each in records if isinstance(each, QueueEntry)]) == 25
            )
        assert redis_server.client.xlen(dumping.KEYS[0].queue) == 0


async def test_a_stalled_backup_lets_tallying_go_on_and_then_fails(empty_url, monkeypatch):
    async with opened(empty_url("redis")) as store:
        await fill(store, uploads(20))
        await tally_pending(store)
        monkeypatch.setattr(dumping, "LEASE", 1.5)
        async with aclosing(store.dump()) as records:
            assert isinstance(await anext(records), Cells)
            await send(store, uploads(5))
            assert await tally_pending(store) == 5
            with pytest.raises(StoreError, match="stalled"):
                await anext(records)


async def test_damage_anywhere_in_a_backup_is_found(empty_url, tmp_path):
    path = tmp_path / "backup"
    async with opened(empty_url("sqlite")) as store:
        await fill(store, uploads(50))
        await back_up(store, path)
    whole = path.read_bytes()
    inner = gzip.decompress(whole)
    cut = [whole[:size] for size in [*range(0, len(whole), 37), *range(-9, 0)]]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(11, 999, 41)]
    repacked = map(
        gzip.compress, [inner[:-5], inner + inner, inner.replace(b"\xa3ids", b"\xa3new")]
    )
    for damaged in [*cut, *flipped, *repacked]:
        path.write_bytes(damaged)
        with pytest.raises(BackupError):
            examine(path)
    path.write_bytes(gzip.compress(msgpack.packb(["hubbub backup", 4])))
    with pytest.raises(BackupError, match="Upgrade Hubbub"):
        examine(path)


async def test_a_restore_is_refused_by_a_store_in_use_and_can_be_run_again_if_cut_short(
    store, empty_url, tmp_path, monkeypatch
):
    path, sent = tmp_path / "backup", uploads(100)
    async with opened(empty_url("sqlite")) as source:
        await fill(source, sent[:50])
        await tally_pending(source)
        await send(source, sent[50:])
        await back_up(source, path)

    async def fail(*_):
        raise StoreError("cut short")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="cut short"):
        patch.setattr(store, "finish_restore", fail)
        await load(store, path)
    assert await store.plans() == []
    await load(store, path)
    with pytest.raises(StoreError, match="in use"):
        await load(store, path)
    await tally_pending(store)
    await assert_holds(store, sent)


async def test_deleting_by_age_mends_the_rollups(store):
    sent, mail = uploads(300, periods=DAYS), uploads(20, MAIL, DAYS)
    await fill(store, sent + mail)
    kept = [upload for upload in sent if upload.period >= at("2100-02-15")]
    assert await count_uploads(store, [PLAN], at("2100-02-15T13:00")) == 300 - len(kept)
    await delete_periods(store, [PLAN], at("2100-02-15T13:00"))
    assert await send(store, sent) == 0
    await assert_holds(store, kept)
    await assert_holds(store, mail, MAIL)
    await delete_periods(store, [PLAN, MAIL], TODAY)
    assert not any(isinstance(record, Cells) for record in await records_of(store))


async def test_deleting_an_app_leaves_nothing_of_it_even_as_uploads_arrive(store, monkeypatch):
    monkeypatch.setattr(_deleting, "COLLECTORS_NOTICE", 0)
    mail, drop_plans = uploads(40, MAIL), store.drop_plans

    async def drop_plans_unnoticed(app):
        await drop_plans(app)
        await send(store, uploads(40))

    monkeypatch.setattr(store, "drop_plans", drop_plans_unnoticed)
    await fill(store, uploads(40) + mail)
    await store.count_rejections(
        int(time.time()), {("notes", "invalid"): 1, ("mail", "invalid"): 1}
    )
    await delete_app(store, "notes")
    assert await store.plans() == [MAIL]
    assert [each.app for each in await store.rejections()] == ["mail"]
    assert {
        record[0 if not isinstance(record, QueueEntry) else 1] for record in await records_of(store)
    } == {"mail", MAIL.digest}
    await assert_holds(store, mail, MAIL)
