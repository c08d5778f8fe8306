"""The host app is unharmed and silent whatever its process does."""

import copy
import pickle
import signal
import subprocess
import sys
import zipfile

import pytest

from hubbub._device.folder import Folder
from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, candid_plan, finish, told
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


def test_forks_while_the_uploader_imports(app, collector):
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


def test_under_gevent_the_app_still_gets_its_signals_and_the_upload_goes(app, collector):
    app.ship(candid_plan(top='send = "early"'))
    source = "from gevent import monkey; monkey.patch_all()\n" + app.source("""
        import signal
        telemetry = client()
        telemetry.record("last", "sync")
        time.sleep(0.1)
        print(signal.pthread_sigmask(signal.SIG_BLOCK, []))
    """)
    run = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("set()\n", "")
    assert [told(upload) for upload in collector.uploads()] == ["sync"]


POOL = """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    telemetry = client()
    def work(power):
        telemetry.record("n", 2**power)
    if __name__ == "__main__":
        context = multiprocessing.get_context({method!r})
        with context.Pool(3) as pool:
            pool.map(work, range(10), 1)
        with ProcessPoolExecutor(2, context) as pool:
            list(pool.map(work, range(10, 14)))
        helper = context.Process(target=work, args=[14])
        helper.start()
        helper.join()
"""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_the_workers_of_a_pool_keep_their_records(app, tmp_path, method):
    app.ship(plan_of(COUNTER))
    (tmp_path / "pool.py").write_text(app.source(POOL.format(method=method)))
    subprocess.run([sys.executable, "pool.py"], cwd=tmp_path, check=True, timeout=120)
    assert app.visit().recorded == {"n": 2**15 - 1}


def test_fifty_runs_at_one_instant_keep_every_item(app):
    items = [f"item {number}" for number in range(50)]
    app.ship(plan_of(f'app = "notes"\nepsilon = 4\n[metrics.used]\ntype = "set"\nitems = {items}'))
    app.run("""
        import hubbub._device.worker, hubbub._device.environment
        gate, opener = os.pipe()
        for number in range(50):
            if os.fork() == 0:
                os.close(opener)
                os.read(gate, 1)
                telemetry = client(exit_timeout=0.5)
                telemetry.record("used", f"item {number}")
                telemetry.close()
                os._exit(0)
        os.close(opener)
        assert all(os.wait()[1] == 0 for _ in range(50))
    """)
    assert app.visit().recorded == {"used": sorted(items)}


def test_an_exit_lets_a_slow_save_of_the_timers_finish(app):
    app.ship(plan_of(COUNTER))
    app.run("""
        import threading, time
        from hubbub._device.files import Files
        save, begun = Files.save, threading.Event()
        def slowly(*arguments):
            begun.set()
            time.sleep(0.4)
            save(*arguments)
        Files.save = slowly
        telemetry = client(exit_timeout=0)
        telemetry.record("n", 7)
        assert begun.wait(60)
        telemetry.close()
        os._exit(0)
    """)
    assert app.visit().recorded == {"n": 7}


def test_records_put_down_beside_a_held_lock_count_once(app, seals):
    app.ship(plan_of(COUNTER))
    app.visit(("n", 1))
    with Folder(str(app.state), "notes").locked(1):
        for value in (10, 100):
            status = app.visit(("n", value), exit_timeout=0)
    assert status.recorded == app.visit().recorded == {"n": 111}
    app.visit(("n", 1000))
    app.client().flush(30)
    assert list(seals.values()) == [{"n": 1111}]
    assert sorted(app.files()) == ["notes@mutex", "notes@state"]


def test_dropped_clients_keep_their_records_and_leave_no_thread(app):
    app.ship(plan_of(COUNTER))
    app.run("""
        import gc, threading
        gc.disable()
        for _ in range(300):
            client().record("n", 1)
        while threading.active_count() > 1:
            time.sleep(0.01)
        assert not hubbub._device.process.registered()
    """)
    assert app.visit().recorded == {"n": 300}


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda held: pickle.loads(pickle.dumps(held))]
)
def test_a_copy_is_the_same_device(app, collector, duplicate):
    app.ship(plan_of(COUNTER))
    client = app.client()
    other = duplicate({"telemetry": client})["telemetry"]
    client.record("n", 1)
    duplicate(other).record("n", 10)
    wait_until(lambda: client.status().recorded == {"n": 11})
    assert other.flush(30) and client.flush(30)
    other.close()
    assert len(collector.requests) == 1


def test_an_ephemeral_client_is_not_a_second_device_when_unpickled(app):
    copied = pickle.loads(pickle.dumps(app.client(ephemeral=True)))
    assert "another process" in copied.status().off_because


def test_a_lock_inside_a_zipapp(app, collector, tmp_path):
    code = "import tool; from importlib.resources import files\n" + app.source("""
        telemetry = client()
        telemetry.record("last", "sync")
        telemetry.flush(30)
    """).replace(repr(str(app.lock)), 'files("tool") / "hubbub.lock"')
    with zipfile.ZipFile(tmp_path / "tool.pyz", "w") as archive:
        archive.writestr("__main__.py", code)
        archive.writestr("tool/__init__.py", "")
        archive.write(app.lock, "tool/hubbub.lock")
    subprocess.run([sys.executable, tmp_path / "tool.pyz"], check=True)
    assert [told(upload) for upload in collector.uploads()] == ["sync"]


def test_a_lock_call_that_never_returns_holds_up_nothing(app, collector):
    app.visit()
    app.clock.advance(days=1)
    said = app.run("""
        import fcntl
        fcntl.flock = lambda *_: time.sleep(3600)
        telemetry = client(exit_timeout=0.1)
        telemetry.record("last", "sync")
        print(telemetry.flush(0.1), telemetry.status().last_error, telemetry.opt_out())
    """)
    assert said.startswith("False TimeoutError: the file system does not") and said.endswith("True")
    assert collector.requests == []
