"""The host app is unharmed and silent whatever its process does."""

import signal
import subprocess
import sys

import pytest

from hubbub._device.folder import Folder
from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, finish, told
from tests.support.plans import plan_of
from tests.support.programs import require
from tests.support.servers import wait_until

COUNTER = """
app = "notes"
epsilon = 4
[metrics.n]
type = "number"
min = 0
max = 1e9
combine = "sum"
"""


def test_a_fork_counts_each_record_once(app):
    app.ship(plan_of(COUNTER))
    app.run("""
        telemetry = client()
        telemetry.record("n", 1)
        if os.fork() == 0:
            telemetry.record("n", 10)
            sys.exit()
        os.wait()
        import multiprocessing
        fork = multiprocessing.get_context("fork")
        worker = fork.Process(target=telemetry.record, args=("n", 100))
        worker.start()
        worker.join()
    """)
    assert app.visit().recorded == {"n": 111}


def test_a_fork_while_locks_are_held_by_a_parent_that_then_dies(app, collector):
    app.run("""
        import threading
        telemetry = client()
        device, held = telemetry._worker.device, threading.Event()
        def hold():
            with device.files.folder.locked(30), device.buffer._lock:
                held.set()
                time.sleep(60)
        threading.Thread(target=hold, daemon=True).start()
        held.wait()
        if os.fork():
            os._exit(0)
        for _ in range(1000):
            telemetry.record("last", "sync")
        telemetry.flush(30)
    """)
    assert [told(upload) for upload in collector.uploads()] == ["sync"]


def test_forks_while_the_courier_imports(app, collector):
    app.visit()
    app.clock.advance(days=1)
    app.run("""
        import signal
        telemetry = client()
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(60)
                import msgpack, secrets, ssl, urllib.request
                os._exit(0)
            time.sleep(0.002)
        assert all(os.wait()[1] == 0 for _ in range(20))
    """)
    assert collector.periods() == [MONDAY]


def test_a_daemon_keeps_reporting_without_a_record(app, collector):
    app.run("""
        telemetry = client()
        if os.fork():
            sys.exit()
        now += 2 * 86400
        while not telemetry.status().periods_sealed:
            time.sleep(0.05)
    """)
    assert collector.periods() == [MONDAY]


@pytest.mark.parametrize("step", range(1, 7))
def test_a_kill_at_any_write_seals_once_and_loses_nothing(app, collector, step):
    app.visit(("last", "export"))
    app.clock.advance(days=1)
    app.run(
        f"""
        steps = iter(range(1, 100))
        def die_at_the_step(event, args):
            if event in ("os.rename", "os.remove") and next(steps) == {step}:
                os.kill(os.getpid(), 9)
        sys.addaudithook(die_at_the_step)
        client()
        """,
        status=-signal.SIGKILL,
    )
    app.clock.advance(hours=1)
    app.run()
    assert [told(upload) for upload in collector.uploads()] == ["export"]
    assert "notes@values" not in app.files()


def test_a_kill_between_sealing_and_the_reply_sends_the_same_bytes_again(app, collector):
    collector.reply = "stall"
    child = app.start("client().flush(60)")
    wait_until(lambda: collector.requests)
    child.kill()
    finish(child, -signal.SIGKILL)
    collector.reply = None
    app.clock.advance(hours=1)
    app.run()
    first, second = collector.requests
    assert first == second


def test_records_outlive_a_kill(app):
    child = app.start("client().record('last', 'sync'); input()")
    wait_until(lambda: "notes@values" in app.files())
    child.kill()
    finish(child, -signal.SIGKILL)
    assert app.visit().recorded == {"last": "sync"}


def test_eight_processes_at_once(app, collector):
    app.ship(plan_of(COUNTER))
    app.visit()
    app.clock.advance(days=1)
    code = "input(); t = client()\nfor _ in range(20): t.record('n', 1); t.status()"
    children = [app.start(code) for _ in range(8)]
    for child in children:
        child.stdin.write("\n")
        child.stdin.flush()
    for child in children:
        finish(child)
    assert len(collector.requests) == 1
    assert app.visit().recorded == {"n": 160}


def test_a_stopped_process_that_holds_the_lock_blocks_nobody(app, collector):
    app.visit()
    with Folder(str(app.state), "notes").locked(1):
        error = app.run("""
            telemetry = client(exit_timeout=0.1)
            telemetry.record("last", "sync")
            telemetry.flush(0.1)
            print(telemetry.status().last_error)
        """)
    assert "locked by another run" in error
    assert collector.requests == []


def test_records_from_a_signal_handler(app):
    app.ship(plan_of(COUNTER))
    recorded = app.run("""
        import itertools, signal
        telemetry, signals = client(), itertools.count()
        def on_alarm(*_):
            next(signals)
            telemetry.record("n", 1)
        signal.signal(signal.SIGALRM, on_alarm)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        for _ in range(300_000):
            telemetry.record("n", 1)
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(300_000 + next(signals))
    """)
    assert app.visit().recorded["n"] == int(recorded) > 300_000


def test_our_threads_take_none_of_the_apps_signals(app):
    output = app.run("""
        import signal
        telemetry = client()
        time.sleep(0.2)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.1)
        print(signal.sigwait([signal.SIGTERM]).name)
    """)
    assert output == "SIGTERM"


def test_record_takes_any_object(app):
    app.ship(plan_of())
    output = app.run("""
        class Nasty(Exception):
            def fail(self, *args):
                raise Nasty(self)
            __hash__ = __eq__ = __repr__ = __str__ = __iter__ = __float__ = __bool__ = fail
        class NastyText(str):
            __hash__ = __eq__ = Nasty.fail
        endless = iter(int, 1)
        junk = [None, b"sync", "fax", "\\ud800", float("nan"), float("inf"), 1j, object(), endless,
                {"a": 1}, [[]], [Nasty()], Nasty(), Nasty, NastyText("sync")]
        telemetry = client()
        for value in junk:
            for name in ("features", "theme", "crashed", "notes_written", "startup_ms", *junk):
                telemetry.record(name, value)
        print(telemetry.status().recorded)
        telemetry.record("notes_written", 10**5000)
        print(telemetry.status().recorded, telemetry.flush(30))
    """)
    assert output == "{}\n{'notes_written': 50.0} True"


def test_record_does_no_io_and_a_quiet_run_loads_no_networking(app):
    output = app.run("""
        import threading
        telemetry, events = client(), []
        main = threading.get_ident()
        sys.addaudithook(lambda event, _: threading.get_ident() == main and events.append(event))
        for _ in range(10_000):
            telemetry.record("last", "sync")
        print(events, {"socket", "ssl", "msgpack", "typing", "hashlib"} & set(sys.modules))
    """)
    assert output == "[] set()"


def test_a_frozen_app(app, collector, tmp_path):
    require("objdump")
    script = tmp_path / "frozen.py"
    script.write_text(app.source("t = client(); t.record('last', 'sync'); print(t.flush(30))"))
    freeze = [sys.executable, "-m", "PyInstaller", "--log-level=ERROR", script.name]
    subprocess.run(freeze, cwd=tmp_path, check=True)
    run = subprocess.run([tmp_path / "dist/frozen/frozen"], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "True\n", "")
    assert [(upload.period, told(upload)) for upload in collector.uploads()] == [(MONDAY, "sync")]
    app.clock.now += DAY
    assert app.visit().periods_sealed == 1


def test_a_worker_process_with_its_own_client_and_a_parent_that_skips_atexit(app):
    app.ship(plan_of(COUNTER))
    app.run("""
        import multiprocessing
        worker = multiprocessing.get_context("fork").Process(target=lambda: client().record("n", 1))
        worker.start()
        worker.join()
        client().record("n", 10)
        os.fork()
        os._exit(0)
    """)
    assert app.visit().recorded == {"n": 11}
