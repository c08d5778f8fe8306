"""A store that waiting secure uploads have filled still drains, and can still be deleted from."""

import contextlib
import os
import resource
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from hubbub.core.periods import DAY
from hubbub_aggregator import _deleting, delete_app, delete_periods, publish, tally_pending
from hubbub_aggregator.secure import PartnerError
from hubbub_store import NewUploads, Parcels, StoreError, layouts_by_marks, opened
from tests.support.crowds import DAILY, SCHEMA, Crowd
from tests.support.makers import Held
from tests.support.redis_servers import RedisServer

MEBIBYTE = 1 << 20


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """Return a function that makes a folder with so many bytes of room, and gives a store's path.

    Tests can't mount a file system. So the folder reports the free space of a disk of that size,
    and the system refuses to grow any file past it, as a full disk would.
    """
    folder, limits = tmp_path / "disk", resource.getrlimit(resource.RLIMIT_FSIZE)
    real_usage = shutil.disk_usage

    def make(size):
        def usage(path):
            if Path(path).parent != folder:
                return real_usage(path)
            return SimpleNamespace(free=size - sum(f.stat().st_size for f in folder.iterdir()))

        folder.mkdir()
        monkeypatch.setattr(shutil, "disk_usage", usage)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        return str(folder / "hubbub.db")

    yield make
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture(params=["sqlite", "redis"])
async def full(request, tmp_path, partner, plain_noise):
    """A crowd whose store has refused an upload for lack of room, while the partner was away."""
    async with contextlib.AsyncExitStack() as stack:
        if request.param == "sqlite":
            address = request.getfixturevalue("small_disk")(6 * MEBIBYTE)
        else:
            server = stack.enter_context(RedisServer(tmp_path / "redis"))
            address = server.url
        store = await stack.enter_async_context(opened(address))
        await publish(store, plan := partner.plan(SCHEMA))
        crowd = Crowd(store, plan, partner.pairing)
        await crowd.send(5, marks=DAILY)
        await tally_pending(store)
        if request.param == "redis":
            used = server.client.info("memory")["used_memory"]
            server.client.config_set("maxmemory", used + MEBIBYTE)
        await fill_with_copies(crowd)
        yield crowd


async def fill_with_copies(crowd):
    """Sealing is slow, so this stores copies of one upload, which the partner will turn down."""
    [body] = Crowd(crowd.store, crowd.plan, crowd.pairing).seal(1, marks=DAILY)
    upload = Held(body)
    layout = layouts_by_marks(crowd.plan)[upload.marks]
    with pytest.raises(StoreError) as caught:
        for _ in range(1000):
            ids = [os.urandom(16) for _ in range(50)]
            parts = upload.segments, upload.reports, DAILY
            rows = [layout.pack(*parts, each, upload.envelope) for each in ids]
            await crowd.store.append([NewUploads(crowd.plan, upload.start, ids, rows)], DAY)
            await tally_pending(crowd.store)
    assert caught.value.cause == "the store is full"


async def assert_empty_and_writable(crowd):
    waiting = await crowd.store.read_parcels(0, crowd.plan.digest, b"r", keys_only=True)
    assert not waiting.values and not (await crowd.store.backlog()).uploads
    await crowd.store.check_writable()


async def test_it_drains_when_the_partner_returns(full, partner):
    async with partner.running():
        assert (await full.reveal()).uploads == 5
        await assert_empty_and_writable(full)
        await full.send(3, marks=DAILY)
        await full.reveal()
    assert (await full.counted()).buckets == full.sent["daily"]


async def test_its_old_periods_can_be_deleted(full):
    await delete_periods(full.store, [full.plan], time.time() + 100 * DAY)
    await assert_empty_and_writable(full)


async def test_its_app_can_be_deleted(full, monkeypatch):
    monkeypatch.setattr(_deleting, "COLLECTORS_NOTICE", 0)
    await delete_app(full.store, full.plan.app)
    assert await full.store.plans() == []
    await assert_empty_and_writable(full)


async def test_more_can_be_deleted_than_the_disk_has_room_for(tmp_path, partner):
    """One large deletion would log every page with a header, and so outgrow the file itself."""
    path, plan = tmp_path / "hubbub.db", partner.plan(SCHEMA)
    async with opened(str(path)) as store:
        for key in range(24):
            revision, _ = await store.take(0)
            parcel = Parcels(plan.digest, {b"r%d" % key: os.urandom(MEBIBYTE // 2)})
            assert await store.commit(0, revision, [], parcels=[parcel])
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
        try:
            await store.drop_data(plan.app, [plan.digest])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not (await store.read_parcels(0, plan.digest)).values


async def test_a_partner_keeps_its_reserve_and_the_uploads_wait(tmp_path, partner, monkeypatch):
    async with opened(str(tmp_path / "hubbub.db")) as store, partner.running():
        await publish(store, plan := partner.plan(SCHEMA))
        crowd = Crowd(store, plan, partner.pairing)
        await crowd.send(3, marks=DAILY)

        def usage(path):
            return SimpleNamespace(free=MEBIBYTE if path.parent == partner.folder else 1 << 40)

        with monkeypatch.context() as patch, pytest.raises(PartnerError):
            patch.setattr(shutil, "disk_usage", usage)
            await crowd.reveal()
        assert (await crowd.reveal()).uploads == 3
