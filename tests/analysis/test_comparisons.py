"""The three verdicts, like with like, and a joint's conditional shares."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import release_changes, release_fleet
from benchmarks.population import draw_sums, lone_plan, selected_runs
from hubbub.core.periods import DAY
from hubbub_analysis.changes import Change
from hubbub_analysis.comparisons import compare
from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate_groups
from hubbub_analysis.query import parse_query
from hubbub_analysis.searching import added_changes, searched_comparisons
from hubbub_analysis.tallies import Options
from hubbub_analysis.trends import finest_grouping
from tests.support.compared import FLAG, PAID_IN_B, TRIAL, USUAL, between_releases, newcomers, trial
from tests.support.followed import followed_plan
from tests.support.tallies import LONG_AFTER, answer_of, changed


def days_of_a_flag(share, devices, days):
    """The same devices on each day, with exactly the expected count."""
    plan, uploads = lone_plan(8, FLAG), devices * days
    counts = np.array([round(share * uploads), round((1 - share) * uploads)])
    side = selected_of(plan, "m", [(uploads, {"m": (uploads, counts)}, 0)])
    return replace(side, turnout=np.full(days, devices))


@pytest.mark.parametrize(
    ("share", "devices", "days", "verdict", "doubt"),
    [
        (0.03, 500, 30, "differs", "who_ran"),
        (0.03, 500, 300, "differs", "who_ran"),  # more uploads don't end that doubt
        (0.03, 15_000, 1, "real", None),  # more devices do
        (0.0191, 500, 30, "noise", "noise"),
    ],
)
def test_a_change_has_one_of_three_verdicts_and_says_its_doubt(
    share, devices, days, verdict, doubt
):
    sides = (days_of_a_flag(each, devices, days) for each in (share, 0.019))
    comparison = compare(*sides, Options(), LONG_AFTER)
    (change,) = comparison.changes
    assert (change.verdict, change.doubt, change.among_new) == (verdict, doubt, None)
    assert change.beyond_noise == (verdict != "noise")
    assert list(comparison.doubts) == [doubt] * bool(doubt)


def test_a_difference_that_stands_out_only_alone_says_so():
    sides = [days_of_a_flag(each, 15_000, 1) for each in (0.0196, 0.019)]
    alone, searched = (compare(*sides, Options(comparisons=n), LONG_AFTER) for n in (1, 1000))
    assert (alone.changes[0].verdict, searched.changes[0].doubt) == ("differs", "many_figures")


def test_among_new_weights_each_check_in_by_the_pooled_counts():
    comparison = between_releases([(1, 0, 20_000, 0.02), (2, 0, 18_000, 0.1)], USUAL)
    (change,) = comparison.changes
    like = change.among_new
    assert (like.current, like.baseline) == pytest.approx((0.09, 0.048), abs=2e-4)
    assert change.difference == pytest.approx(0.11 - 0.04, abs=2e-4)
    assert change.real and change.evidence.low == like.low > 0
    assert "first sitting of new devices only (20,000 against 20,000)" in comparison.notes[0]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([(1, 0, 20_000, 0.02), (2, 0, 19_000, 0.04)], USUAL),  # only the mix differs
        ([*USUAL, (6, 0, 5000, 0.5)], [*USUAL, (6, 0, 5000, 0.0)]),  # after the first sitting
        ([*USUAL, (2, 1, 5000, 0.5)], [*USUAL, (2, 1, 5000, 0.0)]),  # under another release
        ([*USUAL, (3, 0, 5000, 0.5)], [*USUAL, (3, 0, 29, 0.0)]),  # too few on one side
    ],
)
def test_what_is_not_like_with_like_is_at_most_beyond_noise(ours, theirs):
    (change,) = between_releases(ours, theirs).changes
    assert (change.verdict, change.doubt) == ("differs", "unlike_devices")
    assert change.among_new.difference == pytest.approx(0, abs=2e-4)


def test_a_real_change_that_the_mix_hides_is_shown_with_the_newcomers_range():
    ours = [(1, 0, 20_000, 0.04), (2, 0, 10_000, 0.04)]
    (change,) = between_releases(ours, [*USUAL, (7, 0, 4000, 0.1)]).changes
    assert change.low < 0 < change.high
    assert change.real and change.beyond_noise and change.evidence.low > 0


@pytest.mark.parametrize(
    ("ours", "doubt"),
    [
        ([*USUAL, (7, 0, 4000, 0.3)], "check_in_mix"),
        ([(1, 0, 20_000, 0.08), (2, 0, 10_000, 0.04)], None),
        ([(1, 0, 20_000, 0.09), (2, 0, 2000, 0.04)], None),  # fewer check-ins can't explain a rise
        ([(1, 0, 20_000, 0.02), (2, 0, 2000, 0.04)], "check_in_mix"),  # but they do explain a fall
    ],
)
def test_a_secure_change_is_not_real_if_the_mix_of_check_ins_could_explain_it(ours, doubt):
    (change,) = between_releases(ours, USUAL, secure=True).changes
    assert (change.beyond_noise, change.doubt) == (True, doubt)


def test_without_newcomers_no_change_between_releases_is_real():
    sides = [
        newcomers(followed_plan(table=FLAG, label=str(s)), [(1, 0, 9000, s)]) for s in (0.5, 0.1)
    ]
    (change,) = compare(*sides, Options(), LONG_AFTER).changes
    assert (change.verdict, change.doubt) == ("differs", "no_newcomers")


def test_a_release_that_does_not_follow_is_set_against_first_check_ins():
    older = followed_plan(6, table=FLAG + "\nsticky = true", label="1", top="")
    sums = draw_sums(older.metrics["m"], [(True, 400), (None, 19_600)], 1, np.random.default_rng(1))
    theirs = selected_of(older, "m", [(20_000, {"m": (20_000, sums[0, 1:])}, 0, 20_000)])
    sides = newcomers(followed_plan(6, table=FLAG, label="2", top=""), USUAL), theirs
    comparison = compare(*sides, Options(), LONG_AFTER, sides)
    (change,) = comparison.changes
    assert change.verdict == "differs"
    assert change.among_new.current == pytest.approx(0.02, abs=2e-4)
    assert "Only one side follows" in comparison.warnings[0]


@pytest.mark.parametrize(("day", "verdict"), [(40, "differs"), (60, "differs"), (67, "real")])
def test_a_month_so_far_is_not_compared_with_a_whole_one_as_alike(day, verdict):
    plan = followed_plan(6, table=FLAG, top="")
    january, february = newcomers(plan, [*USUAL, (7, 0, 4000, 0.3)]), newcomers(plan, USUAL)
    so_far = changed(february, first_period=31 * DAY, last_period=31 * DAY)
    comparison = compare(so_far, january, Options(), day * DAY, [february, january])
    assert (comparison.changes[0].verdict, comparison.like_with_like) == (verdict, day < 66)


@pytest.mark.parametrize("budget", release_changes.BUDGETS)
def test_a_young_releases_planted_change_is_real_and_its_mix_of_devices_is_not(budget):
    rng, plans = np.random.default_rng(1), release_changes.plans_of(budget)
    metric, months = plans[0].metrics["commands"], release_changes.RANGES["the next month"]
    now, false_alarms = release_changes.viewed_at(plans[0], months), 0
    for _ in range(3):
        runs = release_fleet.draw_runs(8000, rng)
        periods = release_fleet.periods_of(runs)
        ranked = release_fleet.ranked_symbols(metric, runs, periods, (0.2, 0.6))
        counted = release_fleet.Counted(plans, "commands", runs, periods, ranked, now, rng)
        real = {each.name for each in release_changes.search(counted, months, now) if each.real}
        assert "export" in real
        false_alarms += len(real) > 1
    assert false_alarms <= 1  # each search may raise one with a probability of 2.5%


def test_a_search_divides_half_the_chance_of_a_false_alarm_among_all_its_comparisons():
    for metrics, values in ((1, 0), (3, 0), (3, 7)):
        whole, each = searched_comparisons(metrics, values)
        assert metrics * (1 / whole + (values and values / each)) == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("overall", "within", "is_added"),
    [
        ((0.0, False, False), (0.07, True, True), True),
        ((0.0, False, False), (0.07, False, True), True),
        ((0.0, False, False), (0.0, False, False), False),
        ((0.06, False, True), (0.07, False, True), False),
        ((0.06, False, True), (0.07, True, True), True),
        ((0.06, True, True), (0.07, True, True), False),
        ((0.02, True, True), (0.07, True, True), True),
        ((-0.06, True, True), (-0.07, True, True), False),
        ((-0.06, True, True), (0.07, True, True), True),
    ],
)
def test_a_segment_is_named_only_where_it_says_more_than_the_whole(overall, within, is_added):
    def comparison(by, real, beyond_noise):
        found = between_releases(USUAL, USUAL)
        found.changes = [Change("true", by, by - 0.02, by + 0.02, real, 0, 0, True, beyond_noise)]
        return found

    assert bool(added_changes(comparison(*overall), comparison(*within))) == is_added


def test_a_joint_of_three_has_shares_given_one_part_and_a_verdict_between_them():
    found = {each.name: each for each in answer_of(trial(20)).conditionals}
    assert found[PAID_IN_B].low < 0.2 < found[PAID_IN_B].high < 0.23
    versus = found[PAID_IN_B].versus
    assert (versus.given, versus.verdict) == ({"arm": "a"}, "real")
    assert 0 < versus.low < 0.1 < versus.high
    assert found["phone=true given arm=b"].versus.verdict == "noise"
    assert found["paid=true given arm=b, phone=true"].versus is None


@pytest.mark.parametrize("epsilon", [0.5, 4])
def test_a_contrast_covers_the_truth(epsilon):
    parts = "".join(f"[metrics.{name}]\n{FLAG}\nweight = 0\n" for name in "xy")
    plan = lone_plan(epsilon, f'type = "joint"\nof = ["x", "y"]\n{parts}')
    rng, names, covered = np.random.default_rng(1), plan.metrics["m"].items, []
    for _ in range(100):
        devices = list(zip(names, rng.multinomial(100_000, [0.03, 0.47, 0.01, 0.49]), strict=True))
        sums = draw_sums(plan.metrics["m"], devices, 1, rng)
        every = answer_of(selected_runs([(plan, 100_000, 0, sums)])).conditionals
        versus = next(each.versus for each in every if each.name == "y=true given x=false")
        covered.append(versus.low <= -0.04 <= versus.high)
    assert np.mean(covered) >= 0.94


def test_a_conditional_share_is_compared_and_trended():
    before, after = trial(10), trial(20, seed=1)
    comparison = compare(after, before, Options(), LONG_AFTER)
    change = next(each for each in comparison.conditional_changes if each.name == PAID_IN_B)
    assert change.real and 0 < change.low < 0.1 < change.high
    options = parse_query((TRIAL,), "m", [("item", PAID_IN_B)]).options
    asked = compare(after, before, options, LONG_AFTER)
    assert [each.name for each in asked.all_changes] == [PAID_IN_B]
    both = selected_runs([(TRIAL, 6000, 0, np.vstack([before.tally.sums, after.tally.sums]))])
    groups = estimate_groups(both, options, LONG_AFTER, ["May", "June"])
    figures = [each[:3] for group in groups for each in group.figures()]
    assert figures == [
        ("conditional", PAID_IN_B, pytest.approx(share))
        for share in (change.baseline, change.current)
    ]


def test_an_item_that_is_new_in_the_latest_release_is_trended_by_its_own_weeks():
    answer = answer_of(changed(days_of_a_flag(0.3, 1000, 350), last_period=349 * DAY))
    (item,) = answer.items
    item.uploads, item.low, item.high = 35_000, 0.28, 0.32
    assert finest_grouping(answer) == "week"
