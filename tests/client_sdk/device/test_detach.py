"""What is due at exit is sent by a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, candid_plan, told
from tests.support.servers import wait_until

RUN = "telemetry = client(detach=True, {}); telemetry.record('last', 'sync')"
SPAWNS = "sys.addaudithook(lambda event, _: event == 'os.posix_spawn' and print('spawned'))\n"


@pytest.fixture(autouse=True)
def early(app):
    app.ship(candid_plan(top='send = "early"'))


def senders(app):
    """The folders in /proc of this app's detached processes."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"detach import deliver" in (process / "cmdline").read_bytes():
                found += [process] * (bytes(app.state) in (process / "environ").read_bytes())
        except OSError:
            pass
    return found


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux's /proc")
@pytest.mark.parametrize("ephemeral", [False, True])
def test_the_app_ends_and_its_sender_holds_nothing_of_its(app, collector, tmp_path, ephemeral):
    collector.reply = "stall"
    reader, writer = os.pipe()
    code = app.source(RUN.format(f"ephemeral={ephemeral}"))
    options = {"capture_output": True, "pass_fds": [writer], "cwd": tmp_path, "timeout": 9}
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], **options)
    os.close(writer)
    assert (done.returncode, done.stdout, done.stderr, os.read(reader, 1)) == (0, b"", b"", b"")
    os.close(reader)
    assert [told(upload) for upload in wait_until(collector.uploads)] == ["sync"]
    [sender] = senders(app)
    held = {os.readlink(file).partition(":")[0] for file in (sender / "fd").iterdir()}
    assert (held, os.readlink(sender / "cwd")) == ({os.devnull, "socket"}, "/")
    assert os.getsid(int(sender.name)) == int(sender.name)
    assert app.state.exists() != ephemeral
    collector.ended.set()
    wait_until(lambda: not senders(app))


def test_only_a_run_with_something_due_starts_a_process(app, collector):
    assert app.run(SPAWNS + RUN.format("")) == "spawned"
    wait_until(lambda: collector.uploads() and b'"body"' not in app.files()["notes@state"])
    assert app.run(SPAWNS + RUN.format("") + "; print('msgpack' in sys.modules)") == "False"
    assert len(collector.requests) == 1


def test_it_sends_an_ended_period_and_opens_none(app, collector):
    app.ship(candid_plan())
    app.visit(("last", "export"))
    app.clock.advance(days=1)
    app.run(RUN.format(""))
    assert [told(upload) for upload in wait_until(collector.uploads)] == ["export"]
    app.client().flush(30)
    assert collector.periods() == [MONDAY, MONDAY + DAY]
    assert told(collector.uploads()[1]) == "sync"


@pytest.mark.parametrize(
    ("before", "options"),
    [
        ("sys.frozen = True", ""),
        ("sys.executable = '/opt/editor/editor'", ""),
        ("sys.executable = None", ""),
        ("os.getpid = lambda: 1", ""),
        ("import ssl", "ssl_context=ssl.create_default_context()"),
    ],
)
def test_where_no_process_may_start_the_exit_sends(app, collector, before, options):
    assert app.run(f"{SPAWNS}{before}\n{RUN.format(options)}") == ""
    assert [told(upload) for upload in collector.uploads()] == ["sync"]


def test_where_none_can_start_the_exit_sends(app, collector, tmp_path):
    app.run(f"sys._base_executable = '{tmp_path}/python'\n{RUN.format('')}")
    assert [told(upload) for upload in collector.uploads()] == ["sync"]


def test_the_sender_obeys_an_opt_out_that_came_after_the_exit(app, collector):
    app.run(f"""
        import subprocess
        jobs = []
        os.posix_spawn = lambda _, command, env, **options: jobs.append((command, env)) or 1
        {RUN.format("ephemeral=True")}
        telemetry.close()
        client().opt_out()
        [(command, env)] = jobs
        subprocess.run(command, env=env, capture_output=True)
    """)
    assert collector.requests == []
