"""A period's life: opened, recorded in, sealed once, and sent."""

import json
import stat
import sys
import threading
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import hubbub
from hubbub.core.periods import DAY, HOUR
from tests.support.apps import MONDAY, candid_plan, told
from tests.support.plans import plan_of
from tests.support.servers import wait_until

SETTINGS = """
app = "notes"
epsilon = 4
[metrics.plugins]
type = "set"
items = ["a", "b", "c"]
sticky = true
[metrics.beta]
type = "flag"
sticky = true
[metrics.crashed]
type = "flag"
"""


def test_a_period_is_sent_by_the_first_run_after_it(app, collector):
    app.visit(("last", "export"), segments={"os": "macos"})
    app.visit(("last", "sync"), segments={"os": "linux"})
    assert collector.requests == []
    app.clock.advance(days=1)
    status = app.visit()
    [upload] = collector.uploads()
    assert (upload.period, upload.segments, told(upload)) == (MONDAY, [1], "sync")
    assert (status.periods_sealed, status.epsilon_spent, status.waiting) == (1, 20, [])
    assert status.last_error is None


def test_a_run_that_records_nothing_makes_the_same_request(app, collector):
    app.visit()
    app.clock.advance(days=1)
    app.visit(("last", "search"))
    app.clock.advance(days=1)
    app.visit()
    assert [told(upload) for upload in collector.uploads()] == [None, "search"]
    (path, headers, body), (other_path, other_headers, other_body) = collector.requests
    assert (path, headers, len(body)) == (other_path, other_headers, len(other_body))
    assert headers["User-Agent"] == "hubbub"


def test_recording_changes_no_file_but_the_values(app):
    client = app.client()
    before = app.files()
    client.record("last", "export")
    wait_until(lambda: "notes@values" in app.files())
    after = app.files()
    assert b"export" in after.pop("notes@values")
    assert after == before


def test_record_opens_no_period(app, collector):
    client = app.client()
    client._worker._timer.stop()  # ends it, as if it had no time to run on the second day
    client._worker._timer.thread.join()
    app.clock.advance(days=1)
    client.record("last", "export")
    app.clock.advance(days=1)
    client.flush()
    assert collector.periods() == [MONDAY, MONDAY + 2 * DAY]
    assert [told(upload) for upload in collector.uploads()] == [None, None]


def test_an_app_that_keeps_running_sends_after_a_delay(app, collector):
    client = app.client()
    client.record("last", "export")
    app.clock.now = MONDAY + DAY + 1
    client.record("last", "sync")
    wait_until(lambda: len(client.status().open_periods) == 2)
    assert collector.requests == []
    client.record("last", "search")
    app.clock.advance(hours=1)
    wait_until(collector.uploads)
    assert [told(upload) for upload in collector.uploads()] == ["export"]
    assert client.status().recorded == {"last": "search"}


def test_flush_seals_now_and_drops_later_records(app, collector):
    client = app.client()
    client.record("last", "export")
    assert client.flush() is True
    client.record("last", "sync")
    assert client.flush() is True
    assert client.status().recorded == {}
    client.close()
    app.clock.advance(days=1)
    app.visit()
    assert len(collector.requests) == 1
    assert told(collector.uploads()[0]) == "export"


@pytest.mark.parametrize(
    ("period", "start", "length"),
    [
        ("hour", MONDAY + 12 * HOUR, HOUR),
        ("day", MONDAY, DAY),
        ("week", MONDAY, 7 * DAY),
        ("month", MONDAY - 20 * DAY, 31 * DAY),
    ],
)
def test_each_kind_of_period_ends_on_time(app, collector, period, start, length):
    app.ship(candid_plan(top=f'period = "{period}"'))
    app.visit()
    app.clock.now = start + length - 1
    app.visit()
    assert collector.requests == []
    app.clock.advance(seconds=1)
    app.visit()
    assert collector.periods() == [start]


def test_values_combine_across_runs(app):
    app.ship(plan_of())
    app.visit(("features", "sync"), ("notes_written", 2), ("crashed",), ("startup_ms", 90))
    status = app.visit(
        ("features", ["export"]), ("notes_written", 3.5), ("crashed", False), ("startup_ms", 412)
    )
    assert status.recorded == {
        "features": ["export", "sync"],
        "notes_written": 5.5,
        "crashed": True,
        "startup_ms": 412,
    }


def test_threads_lose_no_record(app):
    app.ship(plan_of(SETTINGS + '[metrics.n]\ntype="number"\nmin=0\nmax=1e6\ncombine="sum"'))
    client = app.client()
    threads = [
        threading.Thread(target=lambda: [client.record("n", 1) for _ in range(50_000)])
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    client.close()
    assert client.status().recorded == {"n": 200_000}


def test_a_setting_carries_until_it_is_recorded_anew(app):
    app.ship(plan_of(SETTINGS))
    app.visit(("plugins", "a"), ("beta",), ("crashed",))
    app.visit(("plugins", "b"))
    app.clock.advance(days=3)
    assert app.visit().recorded == {"plugins": ["a", "b"], "beta": True}
    assert app.visit(("plugins", "c"), ("beta", False)).recorded == {
        "plugins": ["c"],
        "beta": False,
    }
    app.clock.advance(days=1)
    assert app.visit().recorded == {"plugins": ["c"], "beta": False}


def test_a_new_setting_does_not_reach_back_into_an_unsealed_period(app):
    app.ship(plan_of(SETTINGS))
    app.visit(("plugins", "a"))
    app.clock.advance(days=1)
    client = app.client()
    wait_until(lambda: client.status().periods_sealed)
    app.clock.now = MONDAY + 2 * DAY + 1
    wait_until(lambda: len(client.status().open_periods) == 2)
    client.record("plugins", "b")
    client.close()
    assert [period["values"] for period in client.status().open_periods] == [
        {"plugins": ["a"]},
        {"plugins": ["b"]},
    ]


def test_raw_values_are_erased_on_sealing_and_files_are_private(app, collector):
    collector.reply = "hang up"
    app.visit(("last", "export"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in app.state.iterdir()} == {0o600}
    assert stat.S_IMODE(app.state.stat().st_mode) == 0o700
    app.client().flush()
    assert sorted(app.files()) == ["notes@mutex", "notes@state"]
    assert b"export" not in app.files()["notes@state"]


def test_the_queue_is_bounded(app, collector, monkeypatch):
    monkeypatch.setattr("hubbub.core.rule.outbox.MAX_UPLOADS", 10)
    collector.reply = "hang up"
    for _ in range(16):
        status = app.visit()
        app.clock.advance(days=1)
    assert (len(status.waiting), status.periods_sealed) == (10, 15)
    assert status.waiting[0]["start"] == "2026-12-26T00:00:00Z"


def test_a_device_stops_before_its_lifetime_epsilon(app, collector):
    app.ship(candid_plan(top="lifetime_epsilon = 59"))
    for _ in range(5):
        status = app.visit(("last", "sync"))
        app.clock.advance(days=1)
    assert collector.periods() == [MONDAY, MONDAY + DAY]
    assert (status.epsilon_spent, status.recorded) == (40, {})
    assert "lifetime_epsilon" in app.client().status().off_because


def test_apps_can_share_a_folder(app, collector):
    other = plan_of('app = "notes.pro"\nepsilon = 1\n[metrics.crashed]\ntype = "flag"')
    client = hubbub.Client(other, app.url, consent="opt-out", state_dir=app.state)
    client.opt_out()
    assert app.visit(("last", "sync")).recorded == {"last": "sync"}


def test_status_shows_what_is_recorded_and_what_will_be_sent(app, collector):
    collector.reply = "hang up"
    app.visit(("last", "export"))
    app.clock.advance(days=1)
    app.visit(("last", "sync"), segments={"os": "plan9"})
    status = app.client().status()
    assert json.loads(json.dumps(status))["consent"] == status.consent == "unasked"
    assert [bytes.fromhex(each["body"]) for each in status.waiting] == [collector.requests[0][2]]
    for words in ("is on", "last: 'sync'", "os = other", "Epsilon spent: 20", "could not reach"):
        assert words in str(status)


def test_the_default_folder_is_the_platforms(app, tmp_path, monkeypatch):
    assert app.visit(state_dir=None).state_dir == str(tmp_path / "home/.local/state/hubbub/notes")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    assert app.visit(state_dir=None).state_dir == str(tmp_path / "xdg/hubbub/notes")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"url": "telemetry.example.com"}, "url"),
        ({"url": None}, "url"),
        ({"consent": "yes"}, "consent"),
        ({"exit_timeout": float("nan")}, "exit_timeout"),
    ],
)
def test_a_wrong_argument_turns_the_client_off_or_if_strict_raises(app, options, named):
    status = app.visit(("last", "sync"), strict=False, **options)
    assert not status.enabled
    assert named in status.last_error
    assert not app.state.exists()
    with pytest.raises(ValueError, match=named):
        app.client(**options)


def test_an_unknown_segment_or_item_costs_only_itself(app):
    app.ship(plan_of())
    client = app.client(strict=False, segments={"os": "linux", "arch": "arm"})
    assert "'arch'" in client.status().last_error
    client.record("features", ["sync", "fax"])
    status = client.status()
    assert "'fax'" in status.last_error
    assert status.recorded == {"features": ["sync"]}
    assert status.open_periods[0]["segments"] == {"os": "linux"}


def test_strict_raises_on_a_wrong_name_even_while_off(app, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(ValueError, match="no metric 'lats'; it has last"):
        app.client().record("lats", "sync")


def test_the_delay_is_drawn_anew_for_each_period(app, collector):
    client, delays = app.client(), set()
    for day in range(1, 4):
        delays.add(client._worker.device.run.delay)
        app.clock.advance(days=1)
        wait_until(lambda day=day: len(collector.requests) == day)
    assert len(delays) == 3


@pytest.mark.parametrize(
    "three",
    [np.int64(3), np.uint8(3), np.float32(3), np.float16(3), np.array(3), Fraction(3), Decimal(3)],
    ids=repr,
)
def test_any_real_number_or_boolean_can_be_recorded(app, three):
    app.ship(plan_of())
    records = ("notes_written", three), ("startup_ms", three), ("crashed", np.True_)
    assert app.visit(*records).recorded == {"notes_written": 3, "startup_ms": 3, "crashed": True}


@pytest.mark.parametrize(
    ("given", "sent", "other"),
    [
        ({"os": " Linux"}, "linux", {}),
        ({"os": "other"}, "other", {}),
        ({"os": "Plan 9"}, "other", {"os": "Plan 9"}),
        ({"os": 9}, "other", {"os": "9"}),
        ({}, "other", {"os": None}),
    ],
)
def test_segments_match_loosely_and_status_names_what_became_other(app, given, sent, other):
    status = app.visit(segments=given)
    assert (status.open_periods[0]["segments"], status.other_segments) == ({"os": sent}, other)
    assert ("counts as other" in str(status)) == bool(other)


@pytest.mark.parametrize(
    ("platform", "given", "system"),
    [("darwin", {}, "macos"), ("freebsd14", {}, "other"), ("linux", {"os": "windows"}, "windows")],
)
def test_automatic_segments_are_filled_in(app, monkeypatch, platform, given, system):
    app.ship(plan_of(SETTINGS + '[segments]\nos = "auto"\npython = "auto"'))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        client = app.client(segments=given)
    python = "{}.{}".format(*sys.version_info)
    assert client.status().open_periods[0]["segments"] == {"os": system, "python": python}
