"""Opting in and out, vetoes in the environment, and ephemeral runs."""

import pytest

from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, finish, told
from tests.support.collectors import unpack

BUSY_WHILE_OFF = """
    import threading
    telemetry = client(consent={consent!r})
    telemetry.record("last", "sync")
    telemetry.flush()
    print(telemetry.status().off_because, threading.active_count(), "socket" in sys.modules)
"""


@pytest.mark.parametrize(
    ("consent", "env", "reason"),
    [
        ("opt-in", {}, "the user has not opted in"),
        ("opt-out", {"DO_NOT_TRACK": "1"}, "DO_NOT_TRACK is set"),
        ("opt-out", {"CI": "true"}, "CI is set"),
    ],
)
def test_a_client_that_is_off_does_nothing(app, collector, consent, env, reason):
    assert app.run(BUSY_WHILE_OFF.format(consent=consent), **env) == f"{reason} 1 False"
    assert not app.state.exists()
    assert collector.requests == []


def test_do_not_track_beats_an_opt_in_and_count_ci(app, collector, monkeypatch):
    app.client(consent="opt-in").opt_in()
    app.close()
    before = app.files()
    app.clock.advance(days=1)
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    client = app.client(consent="opt-in", count_ci=True)
    client.opt_in()
    assert client.flush() is False
    assert (app.files(), collector.requests) == (before, [])


@pytest.mark.parametrize(("value", "options"), [("1", {"count_ci": True}), ("false", {}), ("", {})])
def test_ci_can_be_counted_or_denied(app, monkeypatch, value, options):
    monkeypatch.setenv("CI", value)
    assert app.client(**options).status().enabled


def test_an_opt_in_is_remembered_and_keeps_nothing_from_before(app):
    client = app.client(consent="opt-in")
    client.record("last", "export")
    client.opt_in()
    assert client.status().recorded == {}
    client.close()
    status = app.visit(("last", "sync"), consent="opt-in")
    assert (status.consent, status.recorded) == ("in", {"last": "sync"})


def test_opting_out_deletes_all_but_the_ledger_and_sends_nothing(app, collector):
    collector.reply = "hang up"
    app.visit(("last", "export"))
    app.clock.advance(days=1)
    app.visit(("last", "sync"))
    collector.requests.clear()
    collector.reply = None
    app.client().opt_out()
    app.clock.advance(days=5)
    status = app.visit(("last", "sync"))
    assert (status.consent, status.open_periods, status.waiting) == ("out", [], [])
    assert status.epsilon_spent == 20
    assert sorted(app.files()) == ["notes@mutex", "notes@opted-out", "notes@state"]
    assert collector.requests == []


def test_opting_out_and_in_again_does_not_reopen_a_sealed_period(app, collector):
    client = app.client()
    client.flush()
    client.opt_out()
    client.opt_in()
    client.record("last", "sync")
    client.flush()
    app.clock.advance(days=1)
    client.flush()
    assert collector.periods() == [MONDAY, MONDAY + DAY]


def test_an_opt_out_reaches_a_process_that_is_already_running(app, collector):
    child = app.start("""
        telemetry = client()
        print(flush=True)
        input()
        telemetry.record("last", "sync")
        print(telemetry.flush(), telemetry.status().enabled)
    """)
    child.stdout.readline()
    app.client().opt_out()
    child.stdin.write("\n")
    assert finish(child) == "False False"
    assert collector.requests == []
    assert "notes@values" not in app.files()


def test_an_opt_out_outlasts_damage_and_a_veto(app, monkeypatch):
    app.visit()
    with monkeypatch.context() as patch:
        patch.setenv("DO_NOT_TRACK", "1")
        app.client().opt_out()
    for path in app.state.iterdir():
        path.write_bytes(b"\xff" * 50)
    assert app.client().status().off_because == "the user opted out"


def test_an_ephemeral_run_sends_at_exit_and_keeps_nothing(app, collector):
    for item in ("export", "sync"):
        app.run(f"client(ephemeral=True).record('last', {item!r})")
    assert [told(unpack(body)[0]) for _, _, body in collector.requests] == ["export", "sync"]
    assert not app.state.exists()
    collector.requests.clear()  # each run counts as a device, so both sealed the same period


def test_an_ephemeral_run_seals_a_period_once(app, collector):
    app.run("""
        telemetry = client(ephemeral=True)
        telemetry.record("last", "sync")
        if os.fork() == 0:
            sys.exit()
        os.wait()
        telemetry.flush()
    """)
    assert len(collector.requests) == 1


def test_an_ephemeral_run_saves_and_obeys_an_opt_out(app, collector):
    app.visit(("last", "sync"))
    running = app.client(ephemeral=True)
    app.run("client(ephemeral=True).opt_out()")
    running.close()
    app.run("client(ephemeral=True)")
    assert app.visit().open_periods == []
    assert "notes@values" not in app.files()
    assert collector.requests == []


def test_an_ephemeral_opt_in_leaves_no_file(app, collector):
    app.run("client(ephemeral=True, consent='opt-in').opt_in()")
    assert (len(collector.requests), app.state.exists()) == (1, False)


@pytest.mark.parametrize("ephemeral", [False, True])
def test_only_an_ephemeral_yes_holds_without_its_file(app, ephemeral):
    client = app.client(consent="opt-in", ephemeral=ephemeral)
    client.opt_in()
    assert ("notes@opted-in" in app.files()) != ephemeral
    (app.state / "notes@opted-in").unlink(missing_ok=True)
    assert client.status().consent == ("in" if ephemeral else "unasked")


def test_an_opt_in_after_another_process_opted_out(app):
    client = app.client()
    app.run("client().opt_out()")
    client.opt_in()
    client.record("last", "sync")
    assert client.status().recorded == {"last": "sync"}


def test_an_opt_out_while_connecting_stops_the_upload(app, collector):
    app.run("""
        telemetry = client()
        sys.addaudithook(lambda event, _: event == "socket.connect" and telemetry.opt_out())
        telemetry.flush(30)
    """)
    assert (collector.requests, app.visit().periods_sealed) == ([], 1)
