"""Early sending: when an upload is made, what it covers, and how it is marked."""

import signal

import pytest

from hubbub.core.marks import Marks
from hubbub.core.periods import DAY, HOUR
from tests.support.apps import MONDAY, candid_plan, people_plan, told
from tests.support.collectors import unpack
from tests.support.plans import SECURE, plan_of
from tests.support.servers import wait_until

EARLY = 'send = "early"'
FIRSTS = ("day", "week", "month")


@pytest.fixture(autouse=True)
def early(app):
    app.ship(people_plan())


def test_a_device_that_runs_once_is_heard(app, collector):
    app.ship(candid_plan(top=EARLY))
    app.run("client().record('last', 'sync')")
    assert [(each.version, each.period, told(each)) for each in collector.uploads()] == [
        (3, MONDAY, "sync")
    ]
    assert sorted(app.files()) == ["notes@mutex", "notes@state"]


def test_each_record_is_in_the_next_upload_that_its_metric_is_due_in(app, collector, seals):
    for run, days in enumerate([0, 0, 0, 1, 0, 13, 1]):
        app.clock.advance(days=days)
        status = app.visit(("daily", 10**run), ("monthly", 10**run))
    assert list(seals.values()) == [
        {"daily": 1, "monthly": 1},
        {"daily": 1110},
        {"daily": 110_000, "monthly": 111_110},
        {"daily": 1_000_000},
    ]
    assert collector.periods() == [MONDAY + day * DAY for day in (0, 1, 14, 15)]
    assert status.carried == status.recorded == {"monthly": 1_000_000}
    assert "Kept for a later upload:\n  monthly: 1000000" in str(status)


def test_the_marks_count_a_device_once_in_each_day_week_and_month(app, collector):
    for days in (0, 0, 1, 6, 4, 400):
        app.clock.advance(days=days)
        app.visit()
    assert collector.marks() == [
        Marks(("day", "month"), first=FIRSTS, new=True, age="0"),
        Marks(("day",), first=("day",)),
        Marks(("day",), first=("day", "week")),
        Marks(("day", "month"), first=("day", "month"), age="1"),
        Marks(("day", "month"), first=FIRSTS, age="12+"),
    ]


def test_an_upload_with_nothing_due_has_no_report_and_spends_nothing(app, collector):
    schema = f'app = "notes"\nepsilon = 3\n{EARLY}\n[metrics.a]\ntype = "flag"\nperiod = "month"'
    schema += "\nsticky = true"  # or it would be followed, and make check-ins
    app.ship(plan_of(schema))
    for _ in range(3):
        status = app.visit(("a",))
        app.clock.advance(days=1)
    assert [len(each.reports) for each in collector.uploads()] == [1, 0, 0]
    assert (status.periods_sealed, status.epsilon_spent, status.epsilon_at_delta <= 3) == (3, 3, 1)


def test_a_setting_stays_and_a_change_waits_for_the_next_upload(app, seals):
    app.visit(("theme", "dark"))
    app.clock.advance(days=1)
    app.visit()
    assert app.visit(("theme", "light")).carried == {"theme": "light"}
    app.clock.advance(days=1)
    app.visit()
    assert [each["theme"] for each in seals.values()] == ["dark", "dark", "light"]


def test_an_app_that_keeps_running_sends_within_the_hour_and_carries_on(app, collector, seals):
    client = app.client()
    client.record("daily", 1)
    app.clock.advance(seconds=59)
    assert (client.status().periods_sealed, collector.requests) == (0, [])
    app.clock.advance(hours=1)
    wait_until(collector.uploads)
    client.record("daily", 10)
    app.clock.now = MONDAY + DAY + 1
    wait_until(lambda: client.status().open_periods)
    client.record("daily", 100)
    app.clock.advance(hours=1)
    wait_until(lambda: len(collector.uploads()) == 2)
    assert list(seals.values()) == [{"daily": 1}, {"daily": 110}]


def test_records_after_a_flush_wait_for_the_next_upload(app, seals):
    client = app.client()
    assert client.flush(30)
    client.record("daily", 1)
    app.clock.advance(days=1)
    assert client.flush(30)
    assert list(seals.values()) == [{}, {"daily": 1}]


@pytest.mark.parametrize("days", [0, 3])
def test_a_later_run_makes_the_upload_of_one_that_died(app, collector, seals, days):
    app.run("t = client(); t.record('daily', 1); t.status(); os._exit(0)")
    assert collector.requests == []
    app.clock.advance(days=days)
    waiting = app.visit(("daily", 10)).carried.get("daily", 0)
    assert collector.periods() == sorted({MONDAY, MONDAY + days * DAY})
    # On the same day, the upload is made as the run begins, so its record may come just too late.
    sent = [each["daily"] for each in seals.values()]
    assert sent == ([1, 10] if days else [11 - waiting]) and waiting in (0, 10)
    assert [marks.new for marks in collector.marks()] == [True, False][: 1 + bool(days)]


@pytest.mark.parametrize("step", range(1, 9))
def test_a_kill_at_any_write_sends_a_carried_record_once(app, collector, step):
    app.ship(candid_plan(top=EARLY))
    app.visit()
    app.visit(("last", "export"))
    app.clock.advance(days=1)
    app.run(
        f"""
        steps = iter(range(1, 100))
        def die_at_the_step(event, args):
            if event in ("os.rename", "os.remove") and next(steps) == {step}:
                os.kill(os.getpid(), 9)
        sys.addaudithook(die_at_the_step)
        telemetry = client()
        """,
        status=-signal.SIGKILL,
    )
    for _ in range(2):
        app.clock.advance(days=1)
        app.visit()
    assert list(filter(None, map(told, collector.uploads()))) == ["export"]


def test_a_helper_process_does_not_end_the_run(app, collector):
    app.ship(candid_plan(top=EARLY))
    app.run("""
        import multiprocessing
        telemetry = client()
        helper = multiprocessing.get_context("fork").Process(target=print)
        helper.start()
        helper.join()
        telemetry.record("last", "sync")
    """)
    assert [told(upload) for upload in collector.uploads()] == ["sync"]


def test_opting_out_erases_carried_records(app, collector, seals):
    app.visit()
    client = app.client()
    client.record("monthly", 1)
    assert client.status().carried == {"monthly": 1}
    kept = app.files()["notes@values"]
    client.opt_out()
    assert "notes@values" not in app.files()
    (app.state / "notes@values").write_bytes(kept)  # as a crash might leave it
    app.state.joinpath("notes@opted-out").unlink()
    app.clock.advance(days=31)
    app.visit()
    assert list(seals.values()) == [{}, {}]
    assert [marks.age for marks in collector.marks()] == ["0", "1"]


def test_a_device_that_opts_out_before_its_first_upload_is_still_new(app, collector):
    client = app.client()
    client.opt_out()
    client.opt_in()
    client.close()
    assert [marks.new for marks in collector.marks()] == [True]


@pytest.mark.parametrize(
    ("upgrade", "kept"),
    [
        ({"label": "2"}, True),
        ({"epsilon": 3}, True),
        ({"epsilon": 5}, False),
        ({"end": SECURE}, False),
        ({"top": ""}, True),
    ],
    ids=str,
)
def test_an_upgrade_seals_carried_records_unless_its_promise_is_weaker(app, seals, upgrade, kept):
    app.visit()
    app.visit(("daily", 1))
    app.ship(people_plan(**upgrade))
    app.clock.advance(days=1)
    client = app.client()
    client.record("daily", 10)
    client.flush(30)
    assert list(seals.values())[1] == ({"daily": 11} if kept else {})


def test_a_record_is_dropped_when_its_metric_changes_its_meaning(app, seals):
    schema = f'app = "notes"\nepsilon = 1\n{EARLY}\n[metrics.n]\ntype = "number"\nmin = 0\nmax = '
    app.ship(plan_of(schema + "9"))
    app.visit()
    app.visit(("n", 1))
    app.ship(plan_of(schema + "99"))
    app.clock.advance(days=1)
    app.visit()
    assert list(seals.values()) == [{}, {}]


def test_uploads_say_when_they_span_a_change_of_release(app, collector):
    for label, days in [("1", 0), ("2", 0), ("2", 1), ("2", 1), ("2", 14), ("2", 31)]:
        app.ship(people_plan(label=label))
        app.clock.advance(days=days)
        app.visit()
    assert [sorted(marks.spanning) for marks in collector.marks()] == [
        *([], ["day"], []),
        *(["month"], []),
    ]


def test_an_open_period_keeps_its_send_and_an_older_ledger_is_never_new(app, collector, seals):
    app.ship(people_plan(top=""))
    app.visit(("daily", 1))
    app.ship(people_plan())
    app.visit(("daily", 10), ("monthly", 10))
    assert collector.requests == []
    for days in (1, 14):
        app.clock.advance(days=days)
        app.visit()
    # One run seals the first two, in different threads and so in either order.
    held = {unpack(body)[0].id: values for body, values in seals.items()}
    uploads = sorted(collector.uploads(), key=lambda each: each.period)
    assert [each.version for each in uploads] == [3, 3, 3]
    assert [held[each.id] for each in uploads] == [{"daily": 11}, {}, {"monthly": 10}]
    assert [(sorted(marks.due), marks.new, marks.age) for marks in collector.marks()] == [
        *[(["day"], False, None)] * 2,
        (["day", "month"], False, "unknown"),
    ]


def test_a_damaged_ledger_is_never_new_and_waits_for_the_next_month(app, collector, seals):
    app.visit()
    app.visit(("monthly", 1))
    (app.state / "notes@state").write_bytes(b"?")
    for days in (0, 1, 14):
        app.clock.advance(days=days)
        app.visit()
    assert [(sorted(marks.due), marks.new, marks.age) for marks in collector.marks()[1:]] == [
        (["day"], False, None),
        (["day", "month"], False, "unknown"),
    ]
    assert not any(seals.values())


def test_an_ephemeral_run_is_neither_new_nor_a_weeks_or_months_device(app, collector):
    app.visit(ephemeral=True)
    assert collector.marks() == [Marks(("day", "month"), first=["day"])]


def test_a_month_is_not_due_again_when_the_clock_goes_back(app, collector):
    for hours in (0, -48, 24, 48):
        app.clock.advance(seconds=hours * HOUR)
        app.visit()
    assert ["month" in marks.due for marks in collector.marks()] == [True, False, False, False]


def test_a_joint_is_read_from_what_its_parts_carried(app, collector):
    plan = plan_of(f"""
        app = "notes"
        epsilon = 20
        {EARLY}
        [metrics.theme]
        type = "choice"
        items = ["light", "dark"]
        weight = 0
        [metrics.features]
        type = "set"
        items = ["export", "sync"]
        other = true
        weight = 0
        [metrics.both]
        type = "joint"
        of = ["theme", "features:other"]
    """)
    app.ship(plan)
    app.visit()
    assert app.visit(("features", "fax"), ("theme", "dark")).carried["features"] == ["other"]
    app.clock.advance(days=1)
    app.visit()
    items = plan.metrics["both"].items
    said = [items[report[0]] for each in collector.uploads() for report in each.reports.values()]
    assert said == ["(none) & false", "dark & true"]
    with pytest.raises(ValueError, match="record those instead"):
        app.client().record("both", "dark & true")


def test_a_tick_that_outlives_its_run_opens_no_period(app, collector):
    client = app.client()
    client.close()
    app.clock.advance(days=1)
    assert not client._worker.check()
    assert client.status().open_periods == [] and len(collector.uploads()) == 1
