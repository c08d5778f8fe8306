"""What the servers write is flushed from the drive's cache on macOS, for which a stand-in acts."""

import errno
import fcntl
import os
from itertools import pairwise
from types import SimpleNamespace

import pytest

from hubbub_aggregator import publish
from hubbub_aggregator.backup import COUNTING
from hubbub_partner import _folder
from hubbub_store import files, opened
from hubbub_store.backup import back_up
from hubbub_store.database import one
from tests.support import snapshots
from tests.support.stores import fill, uploads

F_FULLFSYNC = 51


@pytest.fixture
def flushed(monkeypatch):
    """The inode of each file and folder that got a full flush, in order."""
    inodes = []

    def control(descriptor, command):
        assert command == F_FULLFSYNC
        inodes.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    return inodes


def assert_flushed_before_their_folder(flushed, paths):
    assert paths
    pairs = set(pairwise(flushed))
    for path in paths:
        assert (path.stat().st_ino, path.parent.stat().st_ino) in pairs, path


def test_the_partners_key_and_counter(tmp_path, flushed):
    _folder.write_keys(tmp_path, "Example Foundation", "https://partner.example")
    assert_flushed_before_their_folder(flushed, list(tmp_path.iterdir()))
    flushed.clear()
    _folder.write_counter(tmp_path, _folder.RevealCounter(reveals=1, token="a", latest_start=0))
    assert_flushed_before_their_folder(flushed, [tmp_path / _folder.COUNTER])


async def test_a_backup(tmp_path, flushed):
    async with opened(str(tmp_path / "a.db")) as store:
        await fill(store, uploads(3))
        await back_up(store, tmp_path / "a.gz", COUNTING)
    assert_flushed_before_their_folder(flushed, [tmp_path / "a.gz"])


async def test_a_snapshot(tmp_path, flushed):
    async with opened(str(tmp_path / "a.db")) as store:
        await publish(store, snapshots.plan())
        await snapshots.Site(store, tmp_path / "site").take()
    assert_flushed_before_their_folder(flushed, list((tmp_path / "site").iterdir()))


async def test_sqlite_is_told_to_flush_each_commit(tmp_path):
    async with opened(str(tmp_path / "a.db")) as store:
        assert await store._writer.read(one, "PRAGMA fullfsync") == 1
        assert await store._writer.read(one, "PRAGMA synchronous") == 2  # FULL


@pytest.mark.usefixtures("flushed")
def test_a_share_without_full_flushes_is_used_but_a_failing_disk_is_not(tmp_path, monkeypatch):
    def replace_with(text, code):
        def failing(*_):
            raise OSError(code, os.strerror(code))

        monkeypatch.setattr(fcntl, "fcntl", failing)
        (tmp_path / "draft").write_text(text)
        files.replace_durably(tmp_path / "draft", tmp_path / "file")

    replace_with("first", errno.ENOTSUP)
    with pytest.raises(OSError, match="Input/output"):
        replace_with("second", errno.EIO)
    assert (tmp_path / "file").read_text() == "first"
