"""`ask`, `command`, `timed` and `record_usage`."""

import argparse
import asyncio
import inspect
import os
import pty
import subprocess
import sys

import pytest

from hubbub.testing import FakeClient
from tests.support.apps import candid_plan, people_plan
from tests.support.plans import plan_of

ASK = "t = client({}); print('on' if t.ask('notes telemetry off') | t.ask() else 'off', end='.')"


def at_terminal(app, typed, options="consent='opt-in'", piped=None, code=ASK, **env):
    """All that appears on the terminal."""
    ours, theirs = pty.openpty()
    streams = {name: theirs for name in ("stdin", "stdout", "stderr") if name != piped}
    streams |= {piped: subprocess.PIPE} if piped else {}
    os.write(ours, typed)
    command = [sys.executable, "-c", app.source(code.format(options))]
    done = subprocess.run(command, env=os.environ | env, timeout=60, check=True, **streams)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            shown += terminal.read(4096)
    return (shown + (done.stdout or b"") + (done.stderr or b"")).decode()


def test_a_library_can_leave_the_terminal_alone(app):
    assert at_terminal(app, b"", code="print(client({}).ask(terminal=False), end='')") == "False"


@pytest.mark.parametrize(
    ("consent", "typed", "answer"),
    [
        ("opt-in", b" Yes\n", "in"),
        ("opt-in", b"\n", "out"),
        ("opt-in", b"what?\ny\n", "in"),
        ("opt-out", b"\n", "in"),
        ("opt-out", b"N\n", "out"),
    ],
)
def test_ask_prompts_once_and_remembers(app, consent, typed, answer):
    shown = at_terminal(app, typed, f"consent={consent!r}")
    assert shown.count("run `notes telemetry off`") == 1
    assert ("[Y/n]" if consent == "opt-out" else "[y/N]") in shown
    assert shown.count("\n") - typed.count(b"\n") <= 6
    assert shown.endswith("on." if answer == "in" else "off.")
    assert app.visit().consent == answer
    assert at_terminal(app, b"") == ("on." if answer == "in" else "off.")


@pytest.mark.parametrize("typed", [b"\x04", b"a\nb\nc\ny\n"])
def test_no_answer_is_not_saved_and_not_asked_for_again_in_that_run(app, typed):
    shown = at_terminal(app, typed)
    assert (shown.count("would send"), shown[-4:], app.state.exists()) == (1, "off.", False)


@pytest.mark.parametrize(
    "where",
    [
        *({"piped": stream} for stream in ("stdin", "stdout", "stderr")),
        {"CI": "1", "options": "consent='opt-in', count_ci=True"},
        {"DO_NOT_TRACK": "1"},
        {"options": "consent='opt-in', state_dir=os.devnull"},
        {"code": "sys.stdin = None; " + ASK},
        {"code": "os.tcgetpgrp = lambda _: os.getpgrp() + 1; " + ASK},
    ],
    ids=str,
)
def test_ask_is_silent_where_nobody_can_answer(app, where):
    assert at_terminal(app, b"", **where) == "off."


def test_ask_says_why_it_asks_again_and_enter_then_refuses(app):
    app.ship(people_plan(epsilon=1))
    app.client().opt_in()
    app.close()
    app.ship(people_plan(epsilon=2))
    shown = at_terminal(app, b"\n", "consent='opt-out'")
    assert "asked again" in shown and "rises from 365 to 730" in shown and shown.endswith("off.")


def test_the_telemetry_command(app):
    client = app.client(consent="opt-in")
    assert client.command().startswith("Telemetry is off: the user has not opted in.\n")
    assert client.command(" ON").startswith("Telemetry is on.\n")
    client.record("last", "sync")
    assert "sync" not in client.command("status")
    assert client.command("show") == f"{candid_plan().describe()}\n\n{client.status()}"
    assert "last: 'sync'" in client.command("show")
    assert client.command("of").startswith("Say on, off, status")
    assert client.status().enabled
    assert client.command("off").startswith("Telemetry is off.")
    assert app.visit().consent == "out"


def test_the_command_does_not_claim_what_it_could_not_do(app, monkeypatch):
    assert "this run only" in app.client(state_dir=app.lock / "state").command("off")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    assert app.client().command("on").startswith("Telemetry is off: DO_NOT_TRACK is set.")
    app.lock.unlink()
    assert "hubbub.lock" in app.client(strict=False).command("show")


@pytest.fixture
def spend(monkeypatch):
    """Moves the clock that `timed` reads, by so many milliseconds."""
    spent = []
    monkeypatch.setattr("hubbub._device.timing.perf_counter", lambda: sum(spent) / 1000)
    return spent.append


def test_timed_blocks_and_functions_also_when_they_raise(spend):
    telemetry = FakeClient(people_plan())
    with pytest.raises(KeyError), telemetry.timed("daily"):
        spend(250)
        raise KeyError

    @telemetry.timed("monthly")
    def nested(depth):
        spend(125)
        return depth and nested(depth - 1) + 1

    assert (nested(depth=2), nested.__name__) == (2, "nested")
    assert telemetry.recorded == {"daily": 250, "monthly": 125 + 250 + 375}


def test_timed_waits_for_a_coroutine(spend):
    telemetry = FakeClient(people_plan())

    @telemetry.timed("daily")
    async def fetch():
        await asyncio.sleep(0)
        spend(500)
        return "page"

    assert inspect.iscoroutinefunction(fetch) and asyncio.run(fetch()) == "page"
    assert telemetry.recorded == {"daily": 500}


USAGE = """
app = "notes"
epsilon = 4
[metrics.commands]
type = "set"
items = ["add"]
[metrics.flags]
type = "set"
items = ["add --tag"]
other = true
"""


def test_record_usage_keeps_names_and_no_value(app, monkeypatch):
    parser = argparse.ArgumentParser()
    add = parser.add_subparsers().add_parser("add")
    add.add_argument("-t", "--tag")
    add.add_argument("--new", action="store_true")
    app.ship(plan_of(USAGE))
    monkeypatch.setattr(sys, "argv", ["notes", "add", "-t", "secret", "--secret", "--new"])
    client = app.client()
    client.record_usage(parser)
    assert client.status().recorded == {"commands": ["add"], "flags": ["add --tag", "other"]}
    assert b"secret" not in b"".join(app.files().values())
    telemetry = FakeClient(plan_of(USAGE))
    telemetry.record_usage(parser, ["add", "--tag=x"], commands="flags")
    assert telemetry.recorded == {"flags": ["add --tag", "other"]}


def test_record_usage_is_quiet_about_what_the_schema_leaves_out():
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers()
    for name in ("add", "new"):
        commands.add_parser(name).add_argument("--urgent", action="store_true")
    schema = 'app = "a"\nepsilon = 1\n[metrics.commands]\ntype = "set"\nitems = ["add", "list"]'
    telemetry = FakeClient(plan_of(schema))
    telemetry.record_usage(parser, ["add", "--urgent"])
    telemetry.record_usage(parser, ["new"])
    assert (telemetry.recorded, telemetry.status().last_error) == ({"commands": ["add"]}, None)
    with pytest.raises(ValueError, match="no set or choice named 'watched'"):
        telemetry.record_usage(parser, ["add"], flags="watched")


def test_record_usage_of_what_is_no_parser_is_a_mistake(app):
    client = app.client(strict=False)
    client.record_usage("parser", [])
    assert "argparse parser or a Click command" in client.status().last_error


def test_a_reason_of_whole_sentences_gets_no_second_full_stop(app):
    app.lock.unlink()
    headline = str(app.client(strict=False).status()).splitlines()[0]
    assert headline.startswith("Telemetry is off: ") and headline.endswith("hubbub.toml`.")
