"""The host app is unharmed and silent whatever becomes of its files."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from hubbub._device.folder import Folder
from hubbub._device.post import Collector
from hubbub.core.periods import DAY
from tests.support.apps import AS_ANOTHER_USER, MONDAY, candid_plan, told

USE = """
    telemetry = client({})
    telemetry.record("last", "sync")
    telemetry.flush(30)
    print(telemetry.status().last_error)
"""
FULL_DISK = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))
"""


@pytest.mark.parametrize("ephemeral", [False, True])
def test_with_a_read_only_folder_only_an_ephemeral_client_sends(app, collector, ephemeral):
    with tempfile.TemporaryDirectory() as folder:
        app.state, app.lock = Path(folder, "state"), Path(shutil.copy(app.lock, folder))
        app.visit()
        for path in app.state.iterdir():
            path.chmod(0o666 if path.name.endswith("mutex") else 0o444)
        app.state.chmod(0o555)
        os.chmod(folder, 0o755)
        app.clock.advance(days=1)
        error = app.run(AS_ANOTHER_USER + USE.format(f"ephemeral={ephemeral}"))
    assert collector.periods() == [MONDAY + DAY] * ephemeral
    assert error.startswith("None" if ephemeral else "PermissionError")


def test_a_missing_folder_is_made_and_an_impossible_one_is_not(app, collector):
    assert "NotADirectoryError" in app.run(USE.format(f"state_dir='{app.lock}/state'"))
    assert collector.requests == []
    app.state = app.state / "deep" / "down"
    assert app.run(USE.format("")) == "None"
    assert collector.periods() == [MONDAY]


def test_a_full_disk_sends_nothing_and_loses_nothing(app, collector):
    app.visit(("last", "export"))
    before = app.files()
    assert "OSError" in app.run(FULL_DISK.format(20) + USE.format(""))
    assert (app.files(), collector.requests) == (before, [])
    app.clock.advance(days=1)
    app.run()
    assert [told(upload) for upload in collector.uploads()] == ["export"]


def test_no_home_folder(app, collector, tmp_path):
    error = app.run(USE.format("state_dir=None"), HOME=str(tmp_path / "nowhere"))
    assert "no home folder" in error
    assert not (tmp_path / "nowhere").exists()
    assert collector.requests == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: content.replace(b"17978", b"17878"),
    ],
    ids=["emptied", "cut", "zeroed", "one digit"],
)
def test_a_damaged_ledger_closes_the_current_period_and_no_later_one(app, collector, damage):
    app.run(USE.format(""))
    path = app.state / "notes@state"
    path.write_bytes(damage(path.read_bytes()))
    app.run(USE.format(""))
    app.clock.advance(days=-3)
    app.run(USE.format(""))
    app.clock.advance(days=4)
    app.run(USE.format(""))
    assert collector.periods() == [MONDAY, MONDAY + DAY]
    assert app.visit().ledger_damaged


def test_a_damaged_ledger_can_not_vouch_for_a_lifetime_limit(app, collector):
    app.ship(candid_plan(top="lifetime_epsilon = 1000"))
    app.visit()
    (app.state / "notes@state").write_bytes(b"?")
    for _ in range(3):
        app.run(USE.format(""))
        app.clock.advance(days=1)
    assert collector.requests == []


def test_damaged_values_still_make_their_upload(app, collector):
    app.visit(("last", "export"))
    (app.state / "notes@values").write_bytes(b"\xff\xfe")
    app.clock.advance(days=1)
    app.run()
    assert [told(upload) for upload in collector.uploads()] == [None]


def test_a_period_whose_plan_is_damaged_is_dropped(app, collector):
    app.visit(("last", "export"))
    next(app.state.glob("*plan-*")).write_bytes(b"{}")
    app.ship(candid_plan(top="min_crowd = 5"))  # or the app's own lock would stand in for the copy
    app.clock.advance(days=1)
    assert app.run(USE.format("")) == "None"
    assert collector.periods() == [MONDAY + DAY]


def test_a_folder_deleted_under_a_running_app(app, collector):
    app.run(f"""
        import shutil
        telemetry = client()
        telemetry.flush(30)
        shutil.rmtree({str(app.state)!r})
        telemetry.record("last", "sync")
        telemetry.flush(30)
    """)
    assert len(collector.requests) == 1


def test_a_newer_releases_state_is_left_alone(app, collector):
    app.visit()
    Folder(str(app.state), "notes").write("state", b'{"format": 99}', durable=False)
    before = app.files()
    assert "newer Hubbub" in app.run("print(client().status().off_because)")
    app.run(USE.format(""))
    assert (app.files(), collector.requests) == (before, [])


@pytest.mark.parametrize("lock", [None, b"", b"[1]", b"\xff"])
def test_a_missing_or_broken_lock(app, lock):
    app.lock.unlink() if lock is None else app.lock.write_bytes(lock)
    assert "hubbub.lock" in app.run(USE.format("") + "    telemetry.opt_in(); telemetry.opt_out()")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux's /proc")
def test_no_file_stays_open(app):
    counts = app.run("""
        print(len(os.listdir("/proc/self/fd")))
        telemetry = client()
        telemetry.record("last", "sync")
        telemetry.flush(30)
        telemetry._worker._timer.stop()
        telemetry._worker._timer.thread.join()
        print(len(os.listdir("/proc/self/fd")))
    """).split()
    assert counts[0] == counts[1]


def test_the_windows_path_makes_no_unix_only_call(app, collector, tmp_path):
    """No proof that it runs on Windows: msvcrt is a stand-in, and only our modules are fooled."""
    output = app.run(
        """
        import fcntl, json, secrets, signal, ssl, threading, types, urllib.request
        sys.modules["msvcrt"] = types.SimpleNamespace(
            LK_NBLCK=fcntl.LOCK_EX | fcntl.LOCK_NB, LK_UNLCK=fcntl.LOCK_UN,
            locking=lambda file, mode, length: fcntl.flock(file, mode))
        sys.modules["fcntl"] = sys.modules["pwd"] = None
        del os.fork, os.register_at_fork, os.getuid, os.geteuid, os.fchmod, signal.pthread_sigmask
        sys.platform = "win32"
        telemetry = client(state_dir=None)
        telemetry.record("last", "sync")
        print(telemetry.flush(30), telemetry.status().state_dir)
        """,
        LOCALAPPDATA=str(tmp_path / "Local"),
    )
    assert output == f"True {tmp_path}/Local/hubbub/notes"
    assert told(collector.uploads()[0]) == "sync"


@pytest.mark.parametrize("records", [[], [("last", "sync")]])
def test_a_lost_plan_has_the_same_effect_with_and_without_a_record(app, collector, records):
    app.visit()
    app.ship(candid_plan(top="min_crowd = 5"))
    client = app.client()
    for record in records:
        client.record(*record)
        client.status()
    next(app.state.glob("*plan-*")).unlink()
    app.clock.advance(days=1)
    client.flush()
    assert collector.periods() == [MONDAY + DAY]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("ephemeral", [False, True])
@pytest.mark.parametrize(
    ("state_dir", "xdg"),
    [(None, ""), (None, "home/.state"), ("~/.tool", ""), ("~/a/b", ""), ("link/.tool", "")],
)
def test_root_leaves_nothing_in_a_users_home(app, tmp_path, monkeypatch, state_dir, xdg, ephemeral):
    home = tmp_path / "home"
    os.chown(home, 65534, 65534)
    (tmp_path / "link").symlink_to(home)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", xdg and str(tmp_path / xdg))
    client = app.client(state_dir=state_dir, ephemeral=ephemeral)
    assert "another user's" in client.status().off_because
    assert (client.opt_out(), list(home.iterdir())) == (False, [])


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_may_use_a_volume_of_any_owner(app):
    app.state.mkdir()
    os.chown(app.state, 12345, 12345)
    assert app.visit(("last", "sync")).recorded == {"last": "sync"}


@pytest.mark.parametrize("send", ["after", "early"])
def test_all_but_values_are_on_the_disk_before_anything_is_sent(app, monkeypatch, send):
    """A power cut keeps the bytes that were synced, under the names that were synced."""
    synced, unsynced_names, at_risk = {}, set(), []
    fsync, replace, post = os.fsync, os.replace, Collector.post

    def on_fsync(file):
        fsync(file)
        found = os.fstat(file)
        synced[found.st_ino] = found.st_size
        if found.st_ino == app.state.stat().st_ino:
            unsynced_names.clear()

    def on_replace(draft, path):
        if not path.endswith("values"):
            found = os.stat(draft)
            if synced.pop(found.st_ino, None) != found.st_size:
                at_risk.append(path)
            unsynced_names.add(path)
        replace(draft, path)

    def on_post(collector, uploads):
        at_risk.extend(unsynced_names)
        return post(collector, uploads)

    monkeypatch.setattr(os, "fsync", on_fsync)
    monkeypatch.setattr(os, "replace", on_replace)
    monkeypatch.setattr(Collector, "post", on_post)
    app.ship(candid_plan(top=f'send = "{send}"'))
    client = app.client(consent="opt-in")
    client.opt_in()
    assert client.flush(30) and client.status().periods_sealed == 1
    assert at_risk == []


def test_a_refusal_is_on_the_disk_when_opt_out_returns(app, monkeypatch):
    client, synced = app.client(consent="opt-in"), []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.listdir(file)))
    assert client.opt_out()
    assert synced[0] == ["notes@opted-out"]
