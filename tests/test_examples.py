"""The example apps, run as their users would run them."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import hubbub
from hubbub.testing import FakeClient
from hubbub_cli._main import hubbub as command
from tests.support.collectors import FakeCollector
from tests.support.servers import wait_until

EXAMPLES = Path(__file__).parents[1] / "examples"
TODO, TIMER = EXAMPLES / "todo_cli/todo.py", EXAMPLES / "timer_app/timer.py"


@pytest.fixture
def run(tmp_path):
    def run(script, *arguments, typed="", **more):
        env = {**os.environ, "CI": "", "DO_NOT_TRACK": "", "XDG_STATE_HOME": str(tmp_path), **more}
        copy = shutil.copytree(script.parent, tmp_path / "app", dirs_exist_ok=True) / script.name
        copy.write_text(script.read_text().replace("http://127.0.0.1:8470", collector.url))
        done = subprocess.run(
            [sys.executable, copy, *arguments],
            input=typed,
            env=env | {"HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        return done.stdout

    with FakeCollector() as collector:
        run.collector = collector
        yield run


@pytest.mark.parametrize("script", [TODO, TIMER])
def test_the_lock_is_fresh_and_can_be_described(script):
    schema, lock = (str(script.with_name(name)) for name in ("hubbub.toml", "hubbub.lock"))
    assert CliRunner().invoke(command, ["plan", schema, "--check"]).exit_code == 0
    described = CliRunner().invoke(command, ["describe", lock]).stdout
    assert described == hubbub.Plan.load(lock).describe() + "\n"
    assert all(name in described for name in hubbub.Plan.load(lock).metrics)


def test_the_cli_sends_shows_what_it_holds_and_can_be_turned_off(run):
    assert run(TODO, "add", "see the doctor", "--urgent") == "Added see the doctor!\n"
    wait_until(lambda: run.collector.requests)
    # A run's own records are shown, as no check-in covers them before it ends.
    shown = run(TODO, "telemetry", "show")
    assert "commands: ['telemetry']\n" in shown
    assert "Uploads made: 1." in shown
    run(TODO, "telemetry", "off")
    run(TODO, "list")
    assert run(TODO, "telemetry").startswith("Telemetry is off: the user opted out.\nUploads")


def test_the_cli_records_names_and_no_values(monkeypatch):
    monkeypatch.setattr(hubbub, "Client", FakeClient)
    spec = importlib.util.spec_from_file_location("todo", TODO)
    app = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(app)
    monkeypatch.setattr(sys, "argv", ["todo", "list", "--sort", "secret"])
    with pytest.raises(SystemExit, match="0"):
        app.main()
    assert app.telemetry.recorded == {"commands": ["list"], "flags": ["list --sort"]}


def test_the_schema_of_the_cli_is_in_line_with_its_parser():
    schema = str(TODO.with_name("hubbub.toml"))
    checked = CliRunner().invoke(command, ["sync", schema, "--check"])
    assert (checked.exit_code, checked.stderr) == (0, "")


@pytest.mark.parametrize("answer", ["yes", ""])
def test_the_long_running_app_asks_once(run, answer):
    assert "Send these" not in run(TIMER, typed="quit\n", DO_NOT_TRACK="1")
    first = run(TIMER, typed=f"{answer}\nstart 25\nstart 5\nsound bell\nquit\n")
    assert "one of: bell, beep, silent" in first
    second = run(TIMER, typed="privacy\n")
    assert "Send these" not in second
    for line in ("minutes: 25.0", "sound: 'bell'"):
        assert (line in second) == (answer == "yes")
