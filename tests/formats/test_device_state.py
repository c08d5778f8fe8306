"""Device state of format 2 opens whole, and the first release shares a folder safely.

The sample's device ran as jotter 1.0 in local mode, and on the next two days as notes 2.0 in secure
mode, out of reach of its collector. Its last run died with a period open.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

import hubbub
from benchmarks.first_release import COMMIT, first_release_python
from hubbub.core.marks import Marks
from hubbub.core.periods import DAY
from hubbub.testing import Clock
from tests.support.apps import MONDAY, NOON, App, people_plan, told
from tests.support.collectors import FakeCollector
from tests.support.plans import plan_of
from tests.support.programs import require

SAMPLE = Path(__file__).with_name("2") / "device"


@pytest.fixture
def collector(monkeypatch):
    for name in ("CI", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    with FakeCollector() as server:
        yield server


@pytest.fixture
def app(tmp_path, collector):
    return App(tmp_path, collector.url)


@pytest.fixture
def first_release(app, tmp_path):
    """Runs a program in it, and returns the output."""
    git = [require("git"), "cat-file", "-e", COMMIT]
    if subprocess.run(git, cwd=SAMPLE, capture_output=True).returncode:
        pytest.skip("this clone lacks the first release")

    app.ship(hubbub.Plan.load(Path(__file__).with_name("candid_format_1.lock")))

    def run(code):
        python = first_release_python(tmp_path / "first", f"exec({app.source(code)!r})")
        return subprocess.check_output(python, text=True).strip()

    return run


def test_a_device_keeps_its_terms_ledger_history_records_and_queue(tmp_path, collector):
    state, clock = shutil.copytree(SAMPLE / "state", tmp_path / "state"), Clock(NOON + 2 * DAY)
    options = {"consent": "opt-in", "state_dir": state, "clock": clock}
    client = hubbub.Client(SAMPLE / "hubbub.lock", collector.url, **options)
    status = client.status()
    assert (status.consent, status.periods_sealed, status.ledger_damaged) == ("in", 2, False)
    assert status.epsilon_spent == pytest.approx(1.805, abs=0.001)
    assert status.open_periods[0]["values"] == {"theme": "dark", "count": 31}
    assert status.carried == {"used": ["other", "é"]}
    assert client.flush(30)
    clock.advance(days=10)
    assert client.flush(30)
    client.close()
    assert collector.requests[0][2].startswith(bytes.fromhex(status.waiting[0]["body"]))
    assert collector.periods() == [MONDAY + days * DAY for days in (1, 2, 12)]
    both = ("day", "month")
    assert collector.marks() == [
        Marks(["day"], ["day"], ["day"]),
        Marks(["day"], [], ["day"]),
        Marks(both, ["month"], [*both, "week"], age="1"),
    ]


def test_the_first_release_stays_off_on_newer_state_and_its_opt_out_holds(
    app, collector, first_release
):
    older = app.lock.read_bytes()
    app.ship(people_plan())
    app.visit()
    app.visit(("daily", 1))
    app.lock.write_bytes(older)
    app.clock.advance(days=1)
    before = app.files()
    said = first_release("t = client(); print(t.flush(), t.status().off_because)")
    assert said == "False the state folder was written by a newer Hubbub"
    assert (app.files(), len(collector.requests)) == (before, 1)
    first_release("client().opt_out()")
    assert (app.visit().consent, "notes@values" in app.files()) == ("out", False)


def test_the_first_releases_yes_and_open_period_are_taken_over(app, collector, first_release):
    first_release("t = client(consent='opt-in'); t.opt_in(); t.record('last', 'export')")
    app.clock.advance(days=1)
    app.visit(("last", "sync"), consent="opt-in")
    assert app.client(consent="opt-in").flush(30)
    assert [told(upload) for upload in collector.uploads()] == ["export", "sync"]


def test_a_setting_saved_in_secure_mode_is_not_sent_in_local_mode(tmp_path, collector):
    state = shutil.copytree(SAMPLE / "state", tmp_path / "state")
    local = plan_of(
        'app = "notes"\nepsilon = 20\n[metrics.theme]\ntype = "choice"\n'
        'items = ["light", "dark"]\nsticky = true'
    )
    clock = Clock(NOON + 40 * DAY)
    client = hubbub.Client(local, collector.url, consent="opt-in", state_dir=state, clock=clock)
    assert client.status().should_ask
    client.opt_in()
    assert client.flush(30)
    client.close()
    assert told(collector.uploads()[-1], ["light", "dark"]) is None
