"""The SDK in other Pythons: those whose paths are in HUBBUB_PYTHONS, each with msgpack."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import hubbub
from tests.client_sdk.device.test_host_process import COUNTER, POOL
from tests.support.apps import App, candid_plan, told
from tests.support.collectors import FakeCollector
from tests.support.plans import NOTES, SECURE, plan_of
from tests.support.servers import wait_until

PYTHONS = [sys.executable, *filter(None, os.environ.get("HUBBUB_PYTHONS", "").split(os.pathsep))]
EVERYTHING = (
    NOTES.replace("[segments]", 'send = "early"\ncount_devices = true\n[segments]\npython = "auto"')
    + '[metrics.wish]\ntype = "text"\nperiod = "month"\n'
    + '[metrics.both]\ntype = "joint"\nof = ["theme", "features:sync"]\n'
)
VECTOR = '[metrics.update]\ntype = "vector"\nlength = 2\nclip = 1\n'
LIFE = """
    import argparse, json, pkgutil, hubbub.testing
    for module in pkgutil.walk_packages(hubbub.__path__, "hubbub."):
        if "secure." not in module.name and "exchange" not in module.name:  # these need extras
            __import__(module.name)
    telemetry = client(consent="opt-in", strict=True, segments={"os": "Linux"})
    telemetry.ask(), telemetry.command("on")
    parser = argparse.ArgumentParser()
    parser.add_subparsers().add_parser("sync")
    for day in range(2):
        now += 86400 - now % 86400  # midnight, so that the timer has nothing to seal yet
        telemetry.record_usage(parser, ["sync"], commands="features")
        with telemetry.timed("startup_ms"):
            telemetry.record("theme", "dark"), telemetry.record("wish", "é" * 99)
            telemetry.record("crashed"), telemetry.record("notes_written", 3)
        day or telemetry.flush(30)
    status = json.loads(json.dumps(telemetry.status()))
    assert "features: ['sync']" in telemetry.command("show")
    assert status["open_periods"][0]["segments"]["python"] == "%d.%d" % sys.version_info[:2]
    assert hubbub.Plan(bytes(telemetry._plan)).describe(short=True)
    print(status["last_error"])
"""


@pytest.fixture(params=PYTHONS)
def run(request, tmp_path):
    """Runs a program as a script, and returns its output."""

    def run(code, status=0):
        (tmp_path / "app.py").write_text(run.app.source(code), encoding="utf-8")
        sdk = str(Path(hubbub.__file__).parents[1])
        command = [request.param, "-W", "error", "app.py"]
        options = {"capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": sdk}, **options)
        assert (done.returncode, done.stderr) == (status, "")
        return done.stdout.strip()

    with FakeCollector() as run.collector:
        run.app = App(tmp_path, run.collector.url)
        yield run


@pytest.mark.parametrize("secure", [False, True])
def test_every_call_and_every_type(run, secure):
    run.app.ship(plan_of(EVERYTHING + (VECTOR + SECURE + "local_epsilon = 4") * secure))
    if secure and "hubbub[secure]" in run("print(client(consent='opt-in').status().off_because)"):
        pytest.skip("this Python lacks the secure extra")
    assert run(LIFE) == "None"
    assert [marks.new for marks in run.collector.marks()] == [True, False, False]


@pytest.mark.parametrize("options", ["", "detach=True", "detach=True, ephemeral=True"])
def test_the_exit_sends(run, options):
    run.app.ship(candid_plan(top='send = "early"'))
    run(f"telemetry = client({options}); telemetry.record('last', 'sync')")
    assert [told(upload) for upload in wait_until(run.collector.uploads)] == ["sync"]


@pytest.mark.parametrize("options", ["detach=True", "exit_timeout=0"])
def test_the_exit_hands_over_without_waiting_for_the_collector(run, options):
    run.app.ship(candid_plan(top='send = "early"'))
    run.collector.reply = "stall"
    said = run(f"""
        spawn = os.posix_spawn
        os.posix_spawn = lambda *given, **named: [spawn(*given, **named), print("spawned")][0]
        telemetry = client({options})
        telemetry.record("last", "sync")
    """)
    assert said == "spawned"
    assert [told(upload) for upload in wait_until(run.collector.uploads)] == ["sync"]


def test_its_default_pool_keeps_records(run):
    run.app.ship(plan_of(COUNTER))
    run(POOL.format(method=None))
    assert run("print(client().status().recorded['n'])") == str(2.0**15 - 1)


def test_the_command_says_which_python_it_needs(run):
    folder = Path(hubbub.__file__).parents[2] / "cli"
    said = run(f"""
        sys.path.append({str(folder)!r})
        sys.version_info = min(sys.version_info, (3, 10))
        from hubbub_cli._entry import main
        try:
            main()
        except SystemExit as refusal:
            print(refusal)
    """)
    assert "needs Python 3.11 or later" in said


FORKS = """
    import threading, warnings
    def is_warned():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            os.fork() or os._exit(0)
            if sys.version_info < (3, 12):  # do as later versions do
                text = "This process (pid=%d) is multi-threaded, use of fork() may" % os.getpid()
                warnings.warn(text, DeprecationWarning)
        os.wait()
        return bool(caught)
    telemetry = client()
    print(is_warned())
    threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
    print(is_warned())
"""


def test_a_fork_is_warned_of_only_if_the_app_has_threads_of_its_own(run):
    assert run(FORKS).split() == ["False", "True"]
