"""A device that can be heard is heard: far from its collector, and however its run ends."""

import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import msgpack
import pytest

import hubbub
from hubbub._device.folder import Folder
from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, candid_plan, finish, told
from tests.support.distance import distant_collector
from tests.support.servers import wait_until

EARLY = candid_plan(top='send = "early"')
RUN = "telemetry = client({}); telemetry.record('last', 'sync')"
SPAWNS = "sys.addaudithook(lambda event, _: event == 'os.posix_spawn' and print('spawned'))\n"
# As in a systemd unit, where the sender is killed with the job before it has done anything.
SENDER_DIES = """
spawn = os.posix_spawn
def doomed(path, command, *rest, **options):
    print("spawned")
    return spawn(path, [path, "-S", "-c", ""], *rest, **options)
os.posix_spawn = doomed
"""
# Starts the sender only once the test has made the file `go`.
SENDER_WAITS = """
spawn = os.posix_spawn
def late(path, command, *rest, **options):
    wait = 'for i in $(seq 600); do [ -e go ] && exec "$@"; sleep 0.1; done'
    return spawn("/bin/sh", ["sh", "-c", wait, "sh", *command], *rest, **options)
os.posix_spawn = late
"""


@pytest.fixture
def distant(app, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with distant_collector(tmp_path / "ca.pem") as collector:
        app.url = collector.url
        yield collector


def wait_for_sender(app):
    wait_until(lambda: not (app.state / "notes@sender").exists())


@pytest.mark.parametrize(("plan", "runs"), [(EARLY, 2), (candid_plan(), 3)], ids=["early", "after"])
def test_by_default_each_day_of_short_runs_reaches_a_distant_collector(app, distant, plan, runs):
    app.ship(plan)
    for _ in range(runs):
        app.run(RUN.format("exit_timeout=0.5"))
        wait_for_sender(app)
        app.clock.advance(days=1)
    assert distant.periods() == [MONDAY, MONDAY + DAY]
    assert [told(upload) for upload in distant.uploads()] == ["sync", "sync"]


@pytest.mark.parametrize(
    "code", [RUN.format("{}, ephemeral=True"), "client({}).record('last', 'sync')"]
)
def test_an_ephemeral_or_dropped_client_hands_over_too(app, distant, code):
    app.ship(EARLY)
    app.run(code.format("exit_timeout=0"))
    assert wait_until(distant.periods) == [MONDAY]


def test_detach_false_starts_no_process(app, distant):
    app.ship(EARLY)
    assert app.run(SPAWNS + RUN.format("exit_timeout=0.1, detach=False")) == ""


@pytest.mark.parametrize("reply", [None, "hang up", (503, b"", {"Retry-After": 7200})])
def test_an_exit_that_finishes_its_attempt_starts_no_process(app, collector, reply):
    app.ship(EARLY)
    collector.reply = reply
    assert app.run(SPAWNS + RUN.format("")) == ""
    assert len(collector.requests) == 1


def test_a_sender_does_not_cut_short_the_wait_that_the_collector_asked_for(app, collector):
    app.ship(EARLY)
    collector.reply = (503, b"", {"Retry-After": DAY})
    app.run()
    app.clock.advance(hours=13)
    app.run("client(exit_timeout=0)")
    wait_for_sender(app)
    assert len(collector.requests) == 1


def test_where_senders_are_killed_the_exit_sends_and_tries_one_again_a_week_later(app, collector):
    app.ship(EARLY)
    said = []
    for days in (1, 1, 6, 1):
        said.append(app.run(SENDER_DIES + RUN.format("detach=True")))
        app.clock.advance(days=days)
    assert said == ["spawned", "", "", "spawned"]
    assert collector.periods() == [MONDAY, MONDAY + DAY, MONDAY + 2 * DAY]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("options", ["exit_timeout=0", "detach=True"])
def test_the_sender_outlives_an_app_that_is_deleted(app, distant, tmp_path, options, zipped):
    app.ship(EARLY)
    installed = tmp_path / "installed"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", installed], check=True)
    library = installed / "library"
    for package in (hubbub, msgpack):
        shutil.copytree(Path(package.__file__).parent, library / package.__name__)
    if zipped:
        with zipfile.ZipFile(installed / "app.pyz", "w") as archive:
            for path in library.rglob("*.py"):
                archive.write(path, path.relative_to(library))
        library = installed / "app.pyz"
    command = [installed / "bin/python", "-c", app.source(SENDER_WAITS + RUN.format(options))]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(library)}, cwd=tmp_path, check=True)
    shutil.rmtree(installed)
    app.lock.unlink()
    (tmp_path / "go").touch()
    assert [told(upload) for upload in wait_until(distant.uploads)] == ["sync"]


def test_a_stuck_sender_ends_itself_without_an_alarm_signal(app, collector):
    app.ship(EARLY)
    collector.reply = "stall"
    ended = app.run("""
        import subprocess
        import hubbub._device.notes
        hubbub._device.notes.SENDER_LIFE = 0.5
        jobs = []
        os.posix_spawn = lambda _, command, env, **options: jobs.append((command, env)) or 1
        client(detach=True).close()
        [(command, env)] = jobs
        command[3] = "import os, signal; del os.fork, signal.alarm\\n" + command[3]  # as on Windows
        print(subprocess.run(command, env=env, capture_output=True, text=True).stderr)
    """)
    assert ended.startswith("Timeout (0:00:00.5")


SERVER = RUN.format("") + "; telemetry.status(); print(flush=True); input()"


def test_a_server_that_sigterm_stopped_is_heard_as_soon_as_it_starts_again(app, collector):
    app.ship(EARLY)
    for heard in (0, 1):
        server = app.start(SERVER)
        server.stdout.readline()
        if heard:
            wait_until(collector.uploads)
        server.terminate()
        finish(server, -signal.SIGTERM)
        assert [told(upload) for upload in collector.uploads()] == ["sync"] * heard


def test_a_second_server_leaves_the_period_to_the_first_while_that_lives(app, collector):
    app.ship(EARLY)
    first = app.start(SERVER)
    first.stdout.readline()
    threads = "import threading; t = client(); print(threading.active_count(), flush=True)"
    assert app.run(threads + "; os._exit(0)") == "2"  # the app's thread and the timer
    assert collector.requests == []
    first.stdin.write("\n")
    finish(first)


def test_a_record_in_a_pools_worker_after_midnight_opens_no_period(app):
    said = app.run("""
        import multiprocessing
        import hubbub._device.background
        hubbub._device.background.TICK = 10**6  # so that no timer opens it
        def work():
            global now
            now += 86400
            telemetry.record("last", "sync")
        telemetry = client()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(work)
        print(len(telemetry.status().open_periods))
    """)
    assert said == "1"
    app.clock.advance(days=1)
    assert app.visit().recorded == {"last": "sync"}


@pytest.mark.parametrize("supported", [True, False])
def test_on_macos_a_durable_write_empties_the_drives_cache(tmp_path, monkeypatch, supported):
    calls = []

    def control(file, command):
        if not supported:
            raise OSError("not supported")
        calls.append(command)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda file: calls.append("fsync"))
    Folder(str(tmp_path), "notes").write("state", b"", durable=True)
    assert calls == [51 if supported else "fsync"] * 2  # the file, and then its folder
