"""Under opt-out, a consent prompt that gets no yes lets nothing be sent. In a real terminal."""

import os
import pty
import select
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, candid_plan, told

ASK = """
telemetry = client({options})
telemetry.record("last", "export")
time.sleep(0.2)  # in which an upload thread would send what is due
print("on" if telemetry.ask(timeout={timeout}) else "off")
telemetry.record("last", "export")
"""
TAKE_TERMINAL = """\
import fcntl, signal, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
"""


class Terminal:
    """Runs `code` in the foreground of a terminal of its own."""

    def __init__(self, app, code, **env):
        self.ours, theirs = pty.openpty()
        self.shown = ""
        self.child = subprocess.Popen(
            [sys.executable, "-c", TAKE_TERMINAL + app.source(code)],
            env=os.environ | env,
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)

    def read_until(self, text):
        while text not in self.shown:
            assert select.select([self.ours], [], [], 60)[0], self.shown
            self.shown += os.read(self.ours, 4096).decode()

    def finish(self, typed=b""):
        os.write(self.ours, typed)
        with suppress(OSError):  # the child has closed its side
            self.read_until("the end of all output")
        status = self.child.wait(60)
        os.close(self.ours)
        return status


def prompt(app, options="", timeout=60, code=ASK):
    terminal = Terminal(app, code.format(options=options, timeout=timeout))
    terminal.read_until("[Y/n]")
    return terminal


@pytest.fixture(autouse=True)
def early(app):
    app.ship(candid_plan(top='send = "early"'))


def assert_only_a_later_run_is_heard(app, collector):
    assert collector.requests == []
    app.clock.advance(days=1)
    assert app.visit().consent == "unasked"
    assert [(each.period, told(each)) for each in collector.uploads()] == [
        (app.clock.now // DAY * DAY, None)
    ]


@pytest.mark.parametrize("options", ["", "detach=True", "ephemeral=True"])
@pytest.mark.parametrize(
    ("typed", "timeout", "status"),
    [(b"\x03", 60, -signal.SIGINT), (b"\x04", 60, 0), (b"y", 0.3, 0)],
    ids=["Ctrl-C", "Ctrl-D", "no Enter in time"],
)
def test_a_run_without_an_answer_is_never_heard(app, collector, options, typed, timeout, status):
    terminal = prompt(app, options, timeout)
    assert terminal.finish(typed) == status
    assert "Traceback" not in terminal.shown and "KeyboardInterrupt" not in terminal.shown
    assert terminal.shown.endswith("off\r\n") == (status == 0)
    assert_only_a_later_run_is_heard(app, collector)


@pytest.mark.parametrize("killer", [signal.SIGHUP, signal.SIGKILL])
def test_nor_is_one_that_is_killed_at_the_prompt(app, collector, killer):
    terminal = prompt(app, code=ASK.replace("time.sleep(0.2)", "telemetry.status()"))
    terminal.child.send_signal(killer)
    assert terminal.finish() == -killer
    assert_only_a_later_run_is_heard(app, collector)


# As in the README, the client is given no function of the app's, such as a clock. That would make
# a cycle of references, and Python would delete the client earlier in its shutdown.
README_APP = """
import hubbub
telemetry = hubbub.Client({lock!r}, url={url!r}, consent="opt-out")
try:
    telemetry.ask()
except {caught}:
    pass
"""


@pytest.mark.parametrize(
    ("caught", "status"), [("ValueError", -signal.SIGINT), ("KeyboardInterrupt", 0)]
)
def test_shutdown_prints_no_traceback_after_ctrl_c(app, caught, status):
    app.source = lambda code: code
    terminal = Terminal(app, README_APP.format(lock=str(app.lock), url=app.url, caught=caught))
    terminal.read_until("[Y/n]")
    assert terminal.finish(b"\x03") == status
    assert "Traceback" not in terminal.shown


def test_the_app_can_catch_ctrl_c(app):
    terminal = prompt(app, code="try: client().ask()\nexcept KeyboardInterrupt: 1 / 0")
    assert terminal.finish(b"\x03") == 1
    assert "ZeroDivisionError" in terminal.shown


def test_what_an_earlier_run_left_waits_for_the_answer_whoever_would_send_it(app, collector):
    app.ship(candid_plan())
    app.visit(("last", "search"))
    app.clock.advance(days=1)
    terminal = prompt(app)
    assert not app.client().flush(30)
    assert app.visit(detach=True).periods_sealed == 0
    assert collector.requests == []
    assert terminal.finish(b"y\n") == 0
    assert [(each.period, told(each)) for each in collector.uploads()] == [(MONDAY, "search")]
    assert app.visit().recorded == {"last": "export"}


@pytest.mark.parametrize("options", ["", "ephemeral=True"])
def test_the_timer_sends_nothing_while_the_prompt_is_open(app, collector, options):
    code = """
        import threading
        from hubbub._device import background, worker
        background.TICK, worker._SHORT_RUN = 0.02, 0
        def let_time_pass():
            global now
            while not telemetry._worker.uploader.paused:
                time.sleep(0.01)
            now += 2 * 3600
            time.sleep(0.5)
            print("hours later", telemetry.status().periods_sealed, "sealed")
        telemetry = client({options})
        threading.Thread(target=let_time_pass).start()
        telemetry.ask()
    """
    terminal = prompt(app, options, code=code)
    terminal.read_until("sealed")
    assert "hours later 0 sealed" in terminal.shown and collector.requests == []
    assert terminal.finish(b"\n") == 0
    assert collector.periods() == [MONDAY]


def test_a_fake_client_at_a_terminal_holds_nothing_back(app):
    code = f"""
        from hubbub.testing import Clock, FakeClient
        telemetry = FakeClient({str(app.lock)!r}, clock=Clock(now))
        telemetry.advance(days=1)
        print(len(telemetry.uploads))
    """
    terminal = Terminal(app, code)
    assert (terminal.finish(), terminal.shown) == (0, "2\r\n")  # one for each day


@pytest.mark.parametrize(
    "variable", ["AI_AGENT", "CLAUDECODE", "CODEX_THREAD_ID", "CURSOR_AGENT", "GEMINI_CLI"]
)
def test_a_coding_agent_is_not_asked(app, variable):
    terminal = Terminal(app, "print(client(consent='opt-in').ask(timeout=0))", **{variable: "1"})
    assert (terminal.finish(), terminal.shown) == (0, "False\r\n")
