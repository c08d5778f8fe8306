"""`hubbub.testing`, as an app's own tests would use it."""

import threading

import pytest

from hubbub.testing import Clock, FakeClient
from tests.support.apps import MONDAY, NOON, candid_plan, people_plan, told
from tests.support.collectors import unpack
from tests.support.plans import plan_of


def test_it_shows_what_was_recorded_without_a_thread_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    threads = set(threading.enumerate())
    telemetry = FakeClient(plan_of(), url="https://t.example.com", state_dir=tmp_path / "state")
    telemetry.record("features", "sync")
    telemetry.record("theme", "dark")
    assert telemetry.recorded == {"features": ["sync"], "theme": "dark"}
    telemetry.advance(days=1)
    assert telemetry.recorded == {"theme": "dark"}
    assert set(threading.enumerate()) <= threads
    assert not (tmp_path / "state").exists()


def test_moving_the_clock_makes_the_upload():
    telemetry = FakeClient(candid_plan(), clock=Clock(NOON))
    telemetry.record("last", "search")
    telemetry.advance(hours=11)
    assert telemetry.uploads == []
    telemetry.advance(hours=1)
    [upload] = unpack(*telemetry.uploads)
    assert (upload.period, told(upload)) == (MONDAY, "search")


@pytest.mark.parametrize("record", [("feature", "sync"), ("features", "fax"), ("theme", 3)])
def test_a_name_that_the_plan_lacks_fails(record):
    with pytest.raises(ValueError, match=r"feature|theme"):
        FakeClient(plan_of(), strict=False).record(*record)


def test_consent_and_ephemeral_runs_work_as_in_a_real_client():
    telemetry = FakeClient(plan_of(), consent="opt-in", ephemeral=True)
    telemetry.record("theme", "dark")
    telemetry.opt_in()
    telemetry.record("crashed")
    assert telemetry.recorded == {"crashed": True}
    telemetry.close()
    assert len(telemetry.uploads) == 1


def test_a_clock_that_is_moved_by_itself_loses_no_record():
    clock = Clock(NOON)
    telemetry = FakeClient(candid_plan(), clock=clock)
    clock.advance(days=1)
    telemetry.record("last", "sync")
    assert telemetry.recorded == {"last": "sync"}


def test_a_restart_is_another_run_of_the_same_device(seals):
    telemetry = FakeClient(people_plan(), clock=Clock(NOON), detach=True)
    telemetry.record("daily", 1)
    telemetry.restart()
    telemetry.record("daily", 10)
    telemetry.restart(people_plan(label="2"))
    assert (len(telemetry.uploads), telemetry.recorded) == (1, {"daily": 10})
    telemetry.advance(days=1)
    assert [seals[body] for body in telemetry.uploads] == [{"daily": 1}, {"daily": 10}]
    assert telemetry.opt_out() is True


def test_one_line_keeps_test_runs_from_counting(app, collector):
    app.ship(candid_plan(top='send = "early"'))
    child = app.source("print(client().status().off_because)")
    said = app.run(f"""
        import subprocess, hubbub.testing
        earlier = client()
        hubbub.testing.disable()
        print(earlier.flush(), client().flush(), flush=True)
        subprocess.run([sys.executable, "-c", {child!r}])
    """)
    assert (said, collector.requests) == ("False False\nHUBBUB_TESTING is set", [])
