"""No span of time is sealed twice, whatever the clock or an upgrade does."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub._device.consent import Consent
from hubbub._device.folder import MemoryFolder
from hubbub._device.storage import StoredDevice
from hubbub.core.periods import DAY, HOUR, PERIODS, period_end
from hubbub.core.rule.events import Run
from hubbub.testing import Clock
from tests.support.apps import MONDAY, NOON, candid_plan, told
from tests.support.collectors import unpack
from tests.support.plans import NOTES, plan_of

YEARS = 5 * 365


def test_the_clock_jumps_years_ahead_and_back(app, collector):
    for days, item in [(0, "export"), (YEARS, "search"), (-YEARS, "search"), (1, "sync"), (1, "")]:
        app.clock.advance(days=days)
        app.run(f"client().record('last', {item!r})")
    assert collector.periods() == [MONDAY, MONDAY + DAY]
    assert [told(upload) for upload in collector.uploads()] == ["export", "sync"]
    assert "notes@values" not in app.files()  # those of the future day are sealed too


def test_a_wait_set_in_the_future_does_not_outlast_the_jump_back(app, collector):
    collector.reply = "hang up"
    app.visit()
    app.clock.advance(days=YEARS)
    app.visit()
    collector.reply = None
    app.clock.advance(days=1 - YEARS)
    app.run()
    assert [each["start"][:4] for each in app.visit().waiting] == ["2031"]


def test_a_small_step_back_over_midnight_seals_nothing(app, collector):
    app.clock.now = MONDAY + 1
    app.visit(("last", "sync"))
    app.clock.advance(seconds=-2)
    app.visit()
    app.clock.advance(hours=1)
    assert app.visit().recorded == {"last": "sync"}


def test_the_laptop_sleeps_for_a_week(app, collector):
    app.run("""
        telemetry = client()
        telemetry.record("last", "export")
        now += 7 * 86400
        while not telemetry.status().periods_sealed:
            time.sleep(0.05)
        telemetry.record("last", "sync")
        telemetry.flush(30)
    """)
    assert collector.periods() == [MONDAY, MONDAY + 7 * DAY]
    assert [told(upload) for upload in collector.uploads()] == ["export", "sync"]


def test_an_upgrade_at_noon_leaves_the_day_with_its_plan_and_segments(app, collector):
    items = ("print", "sync", "export")
    old, new = candid_plan(), candid_plan(items)
    app.run("client(segments={'os': 'linux'}).record('last', 'export')")
    app.ship(new)
    upgraded = "t = client(segments={'os': 'macos'}); t.record('last', 'sync')"
    app.run(upgraded)
    app.run("client().record('last', 'print')")
    app.clock.advance(days=1)
    app.run(upgraded + "; t.record('last', 'print'); t.flush(30)")
    first, second = collector.uploads()
    assert (first.plan, first.segments, told(first)) == (old.digest, [0], "sync")
    assert (second.plan, second.segments, told(second, items)) == (new.digest, [1], "print")


def test_an_upgrade_keeps_values_and_settings_only_where_they_mean_the_same(app):
    app.ship(plan_of())
    app.visit(("theme", "dark"), ("notes_written", 1))
    app.ship(plan_of(NOTES.replace('"sync"]', '"sync", "ai"]').replace("max = 50", "max = 9")))
    status = app.visit(("features", ["ai", "sync"]), ("notes_written", 2))
    assert status.recorded == {"theme": "dark", "notes_written": 1, "features": ["sync"]}
    app.clock.advance(days=1)
    assert app.visit().recorded == {"theme": "dark"}
    app.ship(candid_plan())
    for _ in range(3):  # until then, an earlier release may come back for them
        app.client().flush()
        app.close()
        app.clock.advance(days=63)
    assert "notes@values" not in app.files()


def test_a_longer_period_waits_until_it_overlaps_nothing(app, collector):
    app.client().flush()
    app.close()
    app.ship(candid_plan(top='period = "week"'))
    for _ in range(8):
        app.clock.advance(days=1)
        app.client().flush()
        app.close()
    assert collector.periods() == [MONDAY, MONDAY + 7 * DAY]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(PERIODS),
            st.sampled_from([0, HOUR, -HOUR, DAY, -DAY, 9 * DAY, -9 * DAY, 40 * DAY]),
            st.sampled_from(["open", "seal ended", "flush", "opt out and in"]),
        ),
        max_size=25,
    )
)
def test_no_history_makes_two_uploads_overlap(history):
    folder, clock, spans = MemoryFolder(), Clock(NOON), {}
    plans = {period: candid_plan(top=f'period = "{period}"') for period in PERIODS}
    period_of = {plan.digest: period for period, plan in plans.items()}
    for period, jump, action in history:
        clock.now += jump
        device = StoredDevice(Run(plans[period], [0]), Consent(folder, plans[period]), clock)
        opened = device.tick(clock.now, 1).open
        if action == "opt out and in":
            device.consent.withdraw()
            device.erase(1)
            folder.remove("opted-out")  # a yes would not cover the shorter periods
        elif action != "open":
            device.seal([p.key for p in opened if action == "flush" or p.end <= clock.now], 1)
        for waiting in device.files.state().outbox.uploads:
            [upload] = unpack(bytes.fromhex(waiting["body"]))
            spans[upload.id] = (upload.period, period_end(period_of[upload.plan], upload.period))
    for (_, end), (start, _) in itertools.pairwise(sorted(spans.values())):
        assert end <= start
    if history:
        assert device.files.state().ledger.periods() == len(spans)
