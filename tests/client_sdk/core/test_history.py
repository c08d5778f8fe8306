"""What is due in an upload, and its marks."""

import random
from datetime import UTC, datetime

import pytest

from hubbub.core.marks import Marks, plain_marks, possible_marks
from hubbub.core.periods import DAY, HOUR, period_end, period_start, periods_over
from hubbub.core.rule.history import History, next_upload
from tests.support.plans import flags_of

EARLY = 'send = "early"'
COUNTING = EARLY + "\ncount_devices = true"
ALL = ("day", "week", "month")
PLAN = flags_of(*ALL, top=COUNTING, label="1")
NEXT = flags_of(*ALL, top=COUNTING, label="2")


def day(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def marks_of(runs, history=None):
    """The marks of a device's uploads, for (plan, moment) pairs in distinct periods."""
    history, spans, found = history or History(), [], []
    for plan, at in runs:
        start = period_start(plan.period, at)
        marks, history = next_upload(plan, start, history, spans)
        spans.append((start, period_end(plan.period, start)))
        found.append(marks)
    return found


def test_each_period_is_due_in_its_first_upload():
    days = ["2026-09-29", "2026-09-30", "2026-10-01", "2026-10-05", "2026-10-06"]
    assert marks_of((PLAN, day(each)) for each in days) == [
        Marks(ALL, (), ALL, True, "0"),
        Marks(["day"], (), ["day"]),
        Marks(["day", "month"], (), ["day", "month"], False, "1"),
        Marks(["day", "week"], (), ["day", "week"]),
        Marks(["day"], (), ["day"]),
    ]


@pytest.mark.parametrize(
    ("later", "age"),
    [
        ("2026-02-01", "1"),
        ("2026-03-31", "2"),
        ("2026-04-01", "3-5"),
        ("2026-06-30", "3-5"),
        ("2026-07-01", "6-11"),
        ("2026-12-31", "6-11"),
        ("2027-01-01", "12+"),
        ("2025-12-31", "unknown"),
    ],
)
def test_age_is_in_calendar_months(later, age):
    assert marks_of([(PLAN, day("2026-01-31")), (PLAN, day(later))])[1].age == age


def test_a_device_with_a_lost_or_older_past_is_never_new_and_has_no_age():
    runs = [(PLAN, day("2026-01-31")), (PLAN, day("2026-02-01"))]
    assert [(m.new, m.age) for m in marks_of(runs, History(new=False))] == [(False, "unknown")] * 2
    marks, history = next_upload(PLAN, day("2026-02-01"), History(), [(0, DAY)])
    assert (marks.new, marks.age, history.born) == (False, "unknown", None)


def test_a_month_is_due_once_when_the_clock_goes_back():
    days = ["2026-10-20", "2026-11-03", "2026-10-02"]
    assert ["month" in m.due for m in marks_of((PLAN, day(d)) for d in days)] == [True, True, False]


def test_a_span_that_only_touches_a_month_leaves_it_due():
    first, end = day("2026-10-01"), day("2026-11-01")
    for span, due in [((first - DAY, first), True), ((end, end + DAY), True)]:
        assert ("month" in next_upload(PLAN, first + DAY, History(), [span])[0].due) == due
    for span in [(first - DAY, first + 1), (end - 1, end + DAY)]:
        assert "month" not in next_upload(PLAN, first + DAY, History(), [span])[0].due


def test_a_change_of_release_is_told_once_for_each_period():
    days = ["2026-10-22", "2026-10-23", "2026-10-26", "2026-11-01", "2026-12-01"]
    runs = [(PLAN, day("2026-10-21")), *((NEXT, day(each)) for each in days)]
    spanning = [set(marks.spanning) for marks in marks_of(runs)]
    assert spanning == [set(), {"day"}, set(), {"week"}, {"month"}, set()]


def test_a_plan_tells_no_more_than_it_asks_for():
    runs = [day("2026-10-21"), day("2026-10-22")]
    assert marks_of((flags_of("day"), at) for at in runs) == [Marks(["day"])] * 2
    monthly = flags_of("month", top=EARLY)
    assert marks_of((monthly, at) for at in runs) == [Marks(["month"]), Marks([])]
    upgrade = [(flags_of("day", top=EARLY, label=str(at)), at) for at in runs]
    assert marks_of(upgrade) == [Marks(["day"]), Marks(["day"], ["day"])]
    assert plain_marks(PLAN) == Marks(ALL, (), ALL, False, "unknown")


@pytest.mark.parametrize("top", [EARLY, COUNTING])
@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
def test_the_possible_marks_hold_all_that_devices_send(period, top):
    top = f'period = "{period}"\n{top}'
    plans = [flags_of(*periods_over(period), top=top, label=label) for label in "12"]
    possible, source = possible_marks(plans[0]), random.Random(1)
    for _ in range(200):
        at, runs = day("2026-01-01"), {}
        for _ in range(12):
            at += source.choice([HOUR, DAY, 3 * DAY, 20 * DAY, 100 * DAY, -40 * DAY])
            runs.setdefault(period_start(period, at), plans[source.random() < 0.2])
        history = History(new=source.random() < 0.8).ran(source.choice(plans))
        for marks in marks_of(((plan, at) for at, plan in runs.items()), history):
            assert possible[marks.code] == marks == Marks.of(marks.code)


@pytest.mark.parametrize(
    "marks",
    [
        Marks(["month"], (), ["month"], False, "1"),
        Marks(["day"], ["month"], ["day"]),
        Marks(["day"], (), ["day"], True),
        Marks(["day"], (), ["day"], False, "1"),
        Marks(["month"], (), ALL, False, "1"),
        Marks(["day"], (), ALL, True, "0"),
        Marks(ALL, (), ALL),
        Marks(ALL, (), ALL, False, "0"),
        Marks(ALL, (), ALL, True, "1"),
        Marks(ALL, ["day"], ALL, False, "1"),
        Marks(ALL, ["day"], ALL, True, "0"),
    ],
)
def test_marks_that_no_device_can_have_are_not_possible(marks):
    assert marks.code not in possible_marks(PLAN)
