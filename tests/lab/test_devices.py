"""The model of a device that `simulate`, `replay` and the demo use, beside the real one."""

import random
from datetime import UTC, datetime
from itertools import accumulate
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.core.marks import Marks
from hubbub.core.periods import DAY, HOUR
from hubbub.core.seal import draw_first_check_in, draw_reports, hold_values, seal_held
from hubbub.testing import Clock, FakeClient
from hubbub_lab.answering import RehearsedDevice, drawn_afresh
from hubbub_lab.devices import RUN_GAP, Record, SimulatedDevice, by_period
from tests.support.plans import plan_of

SCHEMA = """
app = "a"
epsilon = 4
send = "early"
count_devices = true
[metrics.features]
type = "set"
items = ["export", "search", "sync"]
period = "month"
[metrics.notes]
type = "number"
min = 0
max = 1000
combine = "sum"
[metrics.theme]
type = "choice"
items = ["light", "dark"]
sticky = true
"""
CARRIED = SCHEMA.replace('"set"', '"choice"')  # which follows nothing
PLAN = plan_of(CARRIED, "1")


def moment(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=UTC).timestamp()


def records(plan, by_time):
    return [Record(moment(at), {}, hold_values(plan, values)) for at, values in by_time.items()]


def notes(uploads):
    return [upload.held.get("notes", [None])[0] for upload in uploads]


def test_an_early_upload_ends_with_the_first_run_and_later_records_wait():
    times = ["11-03 09:00", "11-03 09:29", "11-03 09:58", "11-03 10:28", "11-05 09:00"]
    life = records(PLAN, {at: {"notes": 2**order} for order, at in enumerate(times)})
    assert notes(SimulatedDevice().use(PLAN, life)) == [1 + 2 + 4, 8 + 16]
    assert notes(by_period(PLAN, "", life, "day")) == [1 + 2 + 4 + 8, 16]


def test_a_run_across_midnight_makes_an_upload_on_each_side():
    life = records(PLAN, {"11-03 23:50": {"notes": 1}, "11-04 00:10": {"notes": 2}})
    assert notes(SimulatedDevice().use(PLAN, life)) == [1, 2]


def test_a_monthly_metric_covers_all_since_it_was_last_due():
    life = {
        "11-03 09:00": {"features": "export", "theme": "dark"},
        "11-04 09:00": {"features": "search"},
        "12-01 09:00": {},
        "12-02 09:00": {"features": "export"},
    }
    uploads = list(SimulatedDevice().use(PLAN, records(PLAN, life)))
    assert [upload.held for upload in uploads] == [
        {"features": "export", "theme": "dark"},
        {"theme": "dark"},
        {"features": "search", "theme": "dark"},
        {"theme": "dark"},
    ]
    everything = {"day", "week", "month"}
    assert [upload.marks for upload in uploads[:3]] == [
        Marks({"day", "month"}, (), everything, True, "0"),
        Marks({"day"}, (), {"day"}),
        Marks({"day", "month"}, (), everything, False, "1"),
    ]


def test_an_upgrade_keeps_carried_records_unless_epsilon_rose():
    def after_upgrade(epsilon):
        device, later = SimulatedDevice(), plan_of(CARRIED.replace("= 4", f"= {epsilon}"), "2")
        before = {"11-03 09:00": {"theme": "dark"}, "11-03 12:00": {"notes": 5}}
        list(device.use(PLAN, records(PLAN, before)))
        [upload] = device.use(later, records(later, {"11-04 09:00": {}}))
        assert upload.marks.spanning == upload.marks.due
        return upload.marks.due, upload.held

    assert after_upgrade(3) == ({"day"}, {"theme": "dark", "notes": [5, 1]})
    assert after_upgrade(5) == (set(), {})


VALUES = st.fixed_dictionaries(
    {},
    optional={
        "features": st.sampled_from(["export", "search", "sync"]),
        "notes": st.integers(0, 9),
        "theme": st.sampled_from(["light", "dark"]),
    },
)
PAUSES = st.sampled_from([5, 90, RUN_GAP, 5 * HOUR, DAY, 6 * DAY, 25 * DAY, 200 * DAY])
CHANGES = [('"sync"]', '"sync", "tags"]'), ('"sum"', '"sum"\nperiod = "week"'), ("= 4", "= 5")]
SCHEMAS = accumulate(CHANGES, lambda schema, change: schema.replace(*change), initial=SCHEMA)
RELEASES = [plan_of(schema, str(at)) for at, schema in enumerate(SCHEMAS)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(PAUSES, st.sampled_from(RELEASES), VALUES), min_size=1, max_size=12))
def test_the_model_seals_what_a_real_client_seals(runs):
    real, modelled = [], []

    def spy(plan, held, segments, start, marks, check_in):
        real.append((plan, start, marks, held))
        return seal_held(plan, held, segments, start, marks, check_in)

    def draw_alike(plan, marks, below):
        return draw_first_check_in(plan, marks, random.Random(len(runs)).randrange)

    clock, device, client = Clock(moment("11-03 09:00")), SimulatedDevice(), None
    with (
        mock.patch("hubbub.core.seal.seal_held", spy),
        mock.patch("hubbub.core.rule.events.draw_first_check_in", draw_alike),
        mock.patch("hubbub_lab.devices.draw_first_check_in", draw_alike),
    ):
        upgrades = sorted((plan for _, plan, _ in runs), key=RELEASES.index)
        for (pause, _, values), plan in zip(runs, upgrades, strict=True):
            clock.advance(seconds=pause)
            if client:
                client.restart(plan)
            client = client or FakeClient(plan, clock=clock)
            for name, value in values.items():
                client.record(name, value)
            client.close()
            modelled += device.use(plan, [Record(clock.now, {}, hold_values(plan, values))])
    assert real == [(each.plan, each.start, each.marks, each.held) for each in modelled]


FOLLOWED = """
app = "a"
epsilon = 4
send = "early"
count_devices = true
[metrics.features]
type = "set"
items = ["export", "search", "sync"]
period = "month"
"""
BUDGETED = FOLLOWED.replace("send =", "yearly_epsilon = 16\nsend =") + (
    '[metrics.crashed]\ntype = "flag"\nperiod = "month"'
)


def check_ins(uploads):
    """The number of each check-in, and its new items."""
    return [(it.marks.check_in, *it.held.get("features", ())) for it in uploads if it.check_in]


def test_a_run_that_is_said_to_end_makes_its_check_in():
    plan, start = plan_of(FOLLOWED), moment("11-03 09:00")
    used = {0: "export", 10: "search", 20: "sync"}

    def uploads(ends_run):
        life = [
            Record(start + at, {}, {"features": frozenset([used[at]])}, ends_run) for at in used
        ]
        return check_ins(SimulatedDevice().use(plan, life))

    assert uploads(True) == [(1, "export"), (2, "search")]  # the third must wait a minute
    assert [len(each) for each in uploads(None)] == [len(each) for each in uploads(False)] == [4]


def test_a_long_run_checks_in_once_an_hour_and_when_it_ends():
    plan, start = plan_of(FOLLOWED), moment("11-03 09:00")
    used = {0: "export", 1.5 * HOUR: "search", 2.5 * HOUR: "sync"}
    life = [Record(start + at, {}, {"features": frozenset([used[at]])}, False) for at in used]
    assert check_ins(SimulatedDevice().use(plan, life)) == [
        (1, "export"),
        (2, "search"),
        (3, "sync"),
    ]


def test_a_run_that_lasts_for_days_counts_on_each_of_them():
    life = [Record(moment(at), {}, {}, False) for at in ("11-03 09:00", "11-06 09:00")]
    uploads = SimulatedDevice().use(plan_of(FOLLOWED), life)
    starts = [each.start for each in uploads if each.marks.check_in == 1]
    assert starts == [moment(f"11-0{day} 00:00") for day in (3, 4, 5, 6)]


def test_a_rehearsed_device_drawn_afresh_sends_what_a_device_with_those_draws_does():
    plan, source = plan_of(BUDGETED), random.Random(1)
    items = plan.metrics["features"].items
    times = accumulate(source.choice([30, 400, DAY, 9 * DAY]) for _ in range(120))
    life = [
        Record(
            moment("01-01 00:00") + at, {}, {"features": frozenset([source.choice(items)])}, True
        )
        for at in times
    ]
    rehearsed = list(RehearsedDevice().use(plan, life))

    def told(uploads, seed):
        below = random.Random(seed).randrange
        return [
            (it.start, it.marks, draw_reports(plan, it.held, below, it.marks.answered, it.check_in))
            for it in uploads
        ]

    silences = set()
    for seed in range(12):
        direct = told(SimulatedDevice(random.Random(seed)).use(plan, life), seed)
        assert told(drawn_afresh(rehearsed, random.Random(seed)), seed) == direct
        silences.add(tuple(start for start, marks, _ in direct if marks.silent))
    assert len(silences) == plan.budget.every
