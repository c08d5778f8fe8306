import pytest

from hubbub.core.periods import DAY, HOUR, period_end, period_start
from hubbub_analysis.batches import Arrivals, batch_key, batched_as, implied_batches, ripe, to_mix
from tests.support.plans import NOTES, PEOPLE, SECURE, plan_of

MONDAY = 4 * DAY + 2900 * 7 * DAY
END = MONDAY + DAY
MONTH_END = period_end("month", period_start("month", MONDAY))
SCHEMA = NOTES.replace("epsilon = 4.0", 'epsilon = 1.0\nperiod = "day"\n{}') + SECURE
EARLY = plan_of(SCHEMA.format('send = "early"\ncount_devices = true'))
AFTER = plan_of(SCHEMA.format(""))
MAIN, SMALL = (batch_key("day", MONDAY, combination, False) for combination in (0, 1))


def came(uploads, at=MONDAY):
    return Arrivals(uploads, at, at)


def test_a_monthly_metric_has_one_batch_for_all_the_days_of_its_month():
    first = batch_key("month", MONDAY, 0, False).start
    assert len({batch_key("month", first + day * DAY, 0, False) for day in range(28)}) == 1


def test_a_schema_implies_its_listed_segments_times_new_or_returning():
    assert (implied_batches(AFTER), implied_batches(EARLY)) == (3, 6)


@pytest.mark.parametrize(
    ("plan", "too_soon", "due"), [(EARLY, END - 1, END + HOUR), (AFTER, END + HOUR, END + DAY)]
)
def test_a_period_is_revealed_once_its_uploads_are_in(plan, too_soon, due):
    assert ripe(plan, {MAIN: came(1000)}, {}, too_soon) == []
    assert ripe(plan, {MAIN: came(1000)}, {}, due) == [MAIN]


def test_a_burst_of_old_uploads_is_one_batch_but_a_trickle_can_not_put_it_off():
    now = END + 9 * DAY
    assert ripe(EARLY, {MAIN: Arrivals(500, now - 30, now)}, {}, now) == []
    assert ripe(EARLY, {MAIN: Arrivals(500, now - 100, now - 70)}, {}, now) == [MAIN]
    assert ripe(EARLY, {MAIN: Arrivals(500, now - HOUR, now)}, {}, now) == [MAIN]


def test_late_uploads_wait_a_week_for_each_other():
    late, revealed = {MAIN: came(400, END + DAY)}, {MAIN: 1000}
    assert ripe(EARLY, late, revealed, END + 7 * DAY) == []
    assert ripe(EARLY, late, revealed, END + 8 * DAY) == [MAIN]


def test_a_batch_with_more_noise_than_news_is_held_back_for_a_time():
    waiting = {MAIN: came(1000), SMALL: came(2)}
    assert ripe(EARLY, waiting, {}, END + HOUR) == [MAIN]
    assert ripe(EARLY, {SMALL: came(2)}, {MAIN: 1000}, MONTH_END + 39 * DAY) == []
    assert ripe(EARLY, {SMALL: came(2)}, {MAIN: 1000}, MONTH_END + 40 * DAY) == [SMALL]


def test_batches_that_stay_too_small_share_one_draw_of_noise():
    other, revealed = SMALL._replace(combination=2), {MAIN: 1000}
    waiting = {SMALL: came(2), other: came(1), other._replace(new=True): came(1)}
    assert to_mix(EARLY, waiting, revealed, MONTH_END + 39 * DAY) == []
    assert sorted(to_mix(EARLY, waiting, revealed, MONTH_END + 40 * DAY)) == [SMALL, other]
    waiting = {SMALL: came(2), SMALL.mixed: came(1)}
    assert to_mix(EARLY, waiting, revealed, MONTH_END + 40 * DAY) == [SMALL]


def test_no_more_than_a_twentieth_of_a_period_is_held_back():
    waiting = {batch_key("day", MONDAY, at, False): came(2) for at in range(100)}
    assert len(ripe(EARLY, waiting, {}, END + HOUR)) == 95
    assert ripe(EARLY, {SMALL: came(2)}, {}, END + HOUR) == [SMALL]


FOLLOWED = plan_of(PEOPLE.replace("epsilon = 4.0", "epsilon = 1.0") + SECURE)
MONTH, FEW = (batch_key("month", MONDAY, combination, False) for combination in (0, 1))


def test_a_followed_period_waits_for_its_closing_check_ins():
    due = MONTH_END + 7 * DAY + 15 * 60
    assert ripe(FOLLOWED, {MONTH: came(1000), MAIN: came(1000)}, {}, due - 1) == [MAIN]
    assert ripe(FOLLOWED, {MONTH: came(1000)}, {}, due) == [MONTH]


def test_later_check_ins_do_not_make_a_batch_of_few_devices_large():
    waiting = {MONTH: came(10_000), FEW: Arrivals(3, MONDAY, MONDAY, later_check_ins=21)}
    assert ripe(FOLLOWED, waiting, {}, MONTH_END + 8 * DAY) == [MONTH]


def test_many_check_ins_after_an_early_reveal_are_not_held_back():
    now = MONTH_END + 8 * DAY
    many, few = (Arrivals(0, MONDAY, MONDAY, later_check_ins=count) for count in (3000, 3))
    assert ripe(FOLLOWED, {MONTH: many}, {MONTH: 1000}, now) == [MONTH]
    assert ripe(FOLLOWED, {MONTH: few}, {MONTH: 1000}, now) == []


@pytest.mark.parametrize(
    ("split_by", "batches", "batch"),
    [
        ("", 12, (7, True)),
        ('split_by = ["os"]', 3, (6, False)),
        ('split_by = ["devices", "python"]', 4, (1, True)),
        ("split_by = []", 1, (0, False)),
    ],
)
def test_only_what_a_plan_splits_by_makes_batches(split_by, batches, batch):
    schema = SCHEMA.format('send = "early"\ncount_devices = true') + split_by
    plan = plan_of(schema.replace('"windows"]', '"windows"]\npython = ["3.9", "3.13"]'))
    assert (implied_batches(plan), batched_as(plan, [2, 1], True)) == (batches, batch)
