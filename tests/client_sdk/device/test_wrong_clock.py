"""A device whose clock was wrong for a run is still counted, and reported, as it really is."""

import pytest

from hubbub.core.marks import possible_marks
from hubbub.core.periods import DAY
from tests.support.apps import NOON, people_plan
from tests.support.collectors import receipt

WRONG = {"1970": DAY, "2020": 1_590_000_000, "a year ahead": NOON + 365 * DAY}
TOO_OLD = (400, receipt(0, {"too_old": 1}), {})


@pytest.fixture(autouse=True)
def early(app):
    app.ship(people_plan())


def run_at(app, moment, *records):
    app.clock.now = moment
    app.visit(*records)


@pytest.mark.parametrize(
    ("wrong", "reply"),
    [
        *((moment, "hang up") for moment in WRONG.values()),
        (NOON + 40 * DAY, "hang up"),
        (WRONG["1970"], TOO_OLD),
        (NOON - 60 * DAY, TOO_OLD),
    ],
)
def test_a_device_is_new_at_its_first_run_with_the_right_time(app, collector, wrong, reply):
    collector.reply = reply
    run_at(app, wrong)
    run_at(app, wrong + DAY)
    collector.reply = None
    collector.requests.clear()
    for days in (0, 31, 370):
        run_at(app, NOON + days * DAY)
    assert [(each.new, each.age) for each in collector.marks()] == [
        *((True, "0"), (False, "1"), (False, "12+"))
    ]


def test_a_device_that_is_new_again_after_an_upgrade_has_possible_marks(app, collector):
    collector.reply = TOO_OLD
    run_at(app, NOON)
    app.ship(upgraded := people_plan(label="2"))
    run_at(app, NOON + DAY)
    run_at(app, NOON + 14 * DAY)
    marks = collector.marks()[-1]
    assert marks.new and marks.code in possible_marks(upgraded)


def test_a_device_that_was_counted_is_never_new_again(app, collector):
    for moment in (NOON, WRONG["1970"], NOON + 31 * DAY, NOON + 400 * DAY):
        run_at(app, moment)
    assert [each.new for each in collector.marks()] == [True, False, False, False]


def test_a_collector_that_refuses_everything_gets_no_more_answers_for_it(app, collector):
    collector.reply = TOO_OLD
    for day in range(10):
        run_at(app, NOON + day * DAY)
    assert ["month" in each.due for each in collector.marks()] == [True] + [False] * 9


@pytest.mark.parametrize("wrong", [*WRONG.values(), NOON - 40 * DAY])
def test_a_run_at_a_false_time_leaves_the_next_report_whole(app, seals, wrong):
    app.visit()
    app.visit(("monthly", 1))
    run_at(app, wrong)
    run_at(app, NOON + 14 * DAY, ("monthly", 10))
    assert list(seals.values()) == [{}, {}, {"monthly": 11}]


def test_a_report_is_left_out_if_a_run_in_the_near_future_used_its_records(app, collector):
    app.visit()
    app.visit(("monthly", 1))
    run_at(app, NOON + 80 * DAY)
    run_at(app, NOON + 14 * DAY)
    marks = collector.marks()[-1]
    assert (marks.due, "month" in marks.first) == (set(), True)
