"""Estimates of followed metrics, from strata in which only some devices answer."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.population import draw_sums, selected_runs
from hubbub.core.periods import DAY
from hubbub_analysis.counting import CountedStratum, count_reports, selected_of
from hubbub_analysis.estimates import estimate, estimate_groups
from hubbub_analysis.stopping import stopping_plans
from hubbub_analysis.tallies import Options
from tests.support.followed import ITEMS, drawn_sums, followed_plan, real_stratum
from tests.support.plans import plan_of
from tests.support.tallies import LONG_AFTER, answer_of, selected, together

PLAN = followed_plan()
MORE = len(ITEMS)  # the symbol for "more than the cap"
# A sticky metric is never followed, so this stands for a plan of an earlier format.
OLDER = plan_of(
    'app = "a"\nepsilon = 4\nsend = "early"\n[metrics.m]\ntype = "set"\nperiod = "month"\n'
    f"items = {ITEMS}\nmax_items = 3\nsticky = true"
)
NEWCOMERS = [(1500, 1, [0]), (500, 4, [0, 1]), (40, 2, [2])]
RETURNING = [(1000, 8, [1, 3, 4, MORE]), (3000, 6, [1]), (500, 3, [])]


def test_a_share_is_the_formula_of_the_design():
    token = PLAN.metrics["m"].mechanism
    odds, counts = token.odds[0] / token.odds[1], np.array([90, 40, 12, 9, 10, 11, 30, 2798])
    total = 4 * odds + 8 * 7
    answer = answer_of(selected_of(PLAN, "m", [(1000, {"m": (1000, counts)}, 0, 0, 3000)]))
    shares = (counts - 3000 / total) * total / ((odds - 1) * 1000)
    assert {i.name: i.unbiased for i in answer.items} == pytest.approx(
        dict(zip(ITEMS, shares, strict=False))
    )
    assert answer.at_cap.value == pytest.approx(shares[MORE])
    assert (answer.followed, answer.uploads, answer.reports) == (True, 1000, 1000)
    assert (answer.check_ins, answer.covers) == (3000, "period")


def test_real_tokens_give_the_shares_of_new_and_returning_by_their_exact_counts():
    new = real_stratum(PLAN, [[[0]], [[0], [1]]] * 3000, new=True)
    returning = real_stratum(PLAN, [[[2], [], [], [3], [4], [5], [], []]] * 18_000, 0.25)
    answer = answer_of(selected_of(PLAN, "m", [new, returning]), confidence=0.999)
    truth = dict(zip(ITEMS, [0.25, 0.125, 0.75, 0.75, 0.75, 0], strict=True))
    for item in answer.items:
        assert item.low <= truth[item.name] <= item.high < item.low + 0.2
    assert answer.at_cap.low < 0.75 < answer.at_cap.high
    assert (answer.uploads, answer.new) == (24_000, 6000)


def test_tokens_of_two_bytes_are_counted():
    plan = followed_plan(table=f'type = "set"\nitems = {[str(at) for at in range(300)]}')
    reports = np.array([[0, 3], [1, 2], [1, 44]], np.uint8)
    assert np.flatnonzero(count_reports(plan.metrics["m"], reports)).tolist() == [3, 258, 300]


@pytest.mark.parametrize("with_older", [False, True])
@pytest.mark.parametrize(("epsilon", "secure"), [(2, False), (4, False), (8, False), (4, True)])
def test_intervals_cover_what_the_check_ins_carried(epsilon, secure, with_older):
    plan = followed_plan(epsilon, secure, top="yearly_epsilon = 32")
    rng, runs = np.random.default_rng(1), 2000
    strata = [
        (plan, sum(each[0] for each in kinds), int(secure), drawn_sums(plan, kinds, p, runs, rng))
        for kinds, p in ((NEWCOMERS, 1), (RETURNING, 1 if secure else 0.25))
    ]
    devices = NEWCOMERS + RETURNING
    if with_older:
        held = [(frozenset(ITEMS[:3]), 400), (frozenset(ITEMS[:1]), 1600)]
        strata.insert(0, (OLDER, 2000, 0, draw_sums(OLDER.metrics["m"], held, runs, rng)))
        devices = [*devices, (400, 1, [0, 1, 2, MORE]), (1600, 1, [0])]
    holders = [sum(n for n, _, symbols in devices if at in symbols) for at in range(MORE + 1)]
    truth = dict(
        zip([*ITEMS, "at_cap"], np.array(holders) / sum(n for n, *_ in devices), strict=True)
    )
    answers = estimate_groups(selected_runs(strata), Options(), LONG_AFTER, [None] * runs)
    for name, share in truth.items():
        figures = [answer.figure(name) for answer in answers]
        assert np.mean([each.low <= share <= each.high for each in figures]) >= 0.94, name
        if share > 0.1:  # where no bound is clipped, an interval is not needlessly wide either
            margin = np.mean([each.high - each.low for each in figures]) / 2
            assert margin < 1.3 * 1.96 * np.std([each.value for each in figures]), name
    merging = [each for each in answers[0].warnings if "Only some releases here follow" in each]
    assert (len(merging), answers[0].covers) == ((1, "mixed") if with_older else (0, "period"))


def test_a_stratum_in_which_nobody_answered_widens_the_interval_and_is_named():
    new = real_stratum(PLAN, [[[0]]] * 3000, new=True)
    silent = CountedStratum(3000, {"m": (0, np.zeros(8, int))}, 0)
    answer = answer_of(selected_of(PLAN, "m", [new, silent]))
    assert answer.figure("item0").low < 0.5 < answer.figure("item1").high
    assert answer.unanswered == 3000
    assert "No report speaks for 3,000 of the 6,000 uploads" in " ".join(answer.warnings)


def test_a_followed_flag_is_so_far_until_its_month_is_over():
    plan = followed_plan(table='type = "flag"')
    month = selected_of(plan, "m", [real_stratum(plan, [[[], [0]], [[]], [[]], [[]]] * 1000)])
    during, after = (estimate(month, Options(), day * DAY) for day in (30.9, 31))
    assert during.items[0].low < 0.25 < during.items[0].high < 0.28
    assert (during.so_far, during.whom) == (True, "January's 4,000 devices so far")
    assert (after.so_far, after.whom) == (False, "January's 4,000 devices")
    assert after.what == "This counts what a device did at any time in the month."


def test_a_metric_that_is_not_followed_says_that_it_is_a_reading_at_the_first_run():
    answer = answer_of(selected(OLDER, "m", [{"m": "item0"}] * 200))
    assert (answer.followed, answer.check_ins, answer.covers) == (False, 0, "first_run")
    assert "first run of the month, and not the month's use" in answer.what


def test_check_ins_after_a_change_of_release_are_warned_of():
    month = selected_of(PLAN, "m", [real_stratum(PLAN, [[[0], []]] * 200)])
    month = replace(month, tally=month.tally._replace(spanning=np.array([100])))
    assert "25% of these check-ins were made after a change" in answer_of(month).warnings[0]


def test_an_item_that_a_small_release_does_not_list_is_not_called_too_few_reports():
    short = followed_plan(table=f'type = "set"\nitems = {ITEMS[:2]}')
    both = together(*(selected_of(p, "m", [real_stratum(p, [[[0]]] * 5)]) for p in (short, PLAN)))
    both = replace(both, tally=both.tally._replace(group=both.tally.plan))
    old, new = estimate_groups(both, Options(items=("item5",)), LONG_AFTER, ["old", "new"])
    assert [each.reason for each in old.left_out] == ["not_listed"]
    assert (new.left_out, new.reason) == ([], "too_few_reports")


def test_an_unused_item_is_seldom_seen_in_any_group_of_a_trend():
    rng, seen = np.random.default_rng(3), 0
    for _ in range(60):
        groups = selected_runs([(PLAN, 2040, 0, drawn_sums(PLAN, NEWCOMERS, 1, 40, rng))])
        answers = estimate_groups(groups, Options(items=("item5",)), LONG_AFTER, [None] * 40)
        seen += any(each.figure("item5").certainty == "measured" for each in answers)
    assert seen <= 4


def test_only_a_later_and_stricter_plan_stops_check_ins():
    plans = [PLAN, followed_plan(6, top="yearly_epsilon = 24"), followed_plan(label="same")]
    plans.append(followed_plan(top="yearly_epsilon = 8"))
    assert [stopping_plans(plans, each) for each in plans] == [plans[3:], plans[2:], plans[3:], []]
