"""The forecast and the planner's choices, against what devices and estimators really do."""

import random
from fractions import Fraction
from statistics import pstdev

import numpy as np
import pytest

from hubbub_analysis.budget import Budget, Tickets, best_budget
from hubbub_analysis.comparisons import compare
from hubbub_analysis.counting import CountedStratum, selected_of
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import findable_rise, forecast, periods_to_detect
from hubbub_analysis.planner import make_plan
from hubbub_analysis.tallies import Options
from tests.support.followed import drawn_sums
from tests.support.plans import SECURE, plan_of, schema_of
from tests.support.tallies import LONG_AFTER, answer_of, selected

TOP = 'app = "a"\nperiod = "month"\nsend = "early"\ncount_devices = true\n'
BUDGET = TOP + "epsilon = 4\nyearly_epsilon = 16\n"
SET = f'metrics.m = {{ type = "set", items = {list("abcdefghijklmnop")}, max_items = 4 }}\n'
FLAG = 'metrics.m = { type = "flag" }\n'


def estimated_holders(token, devices, share, every, source):
    """Estimate how many of one stratum's devices used symbol 0, from the SDK's own tickets."""
    answers = check_ins = named = 0
    for device in range(devices):
        if source.randrange(every):
            continue
        ticket, made = token.draw_ticket(source.randrange), (1, 1, 3, 5)[device % 4]
        ranked = [0] if device < share * devices else []
        said = [token.tell(ticket, 1, 0, ranked)]
        said += [token.tell(ticket, number, len(ranked), []) for number in range(2, made + 1)]
        answers, check_ins, named = answers + 1, check_ins + made, named + said.count(b"\0")
    by_chance = check_ins * token.pair_weight
    return devices * (named * token.total_weight - by_chance) / (token.rank_weight * answers)


@pytest.mark.parametrize(("metric", "share", "new"), [(SET, 0.25, 0.2), (FLAG, 0.1, 0.7)])
def test_the_forecast_error_is_that_of_real_tokens_under_a_budget(metric, share, new):
    plan, devices, source = plan_of(BUDGET + metric), 400, random.Random(1)
    strata = [(round(new * devices), 1), (round((1 - new) * devices), plan.budget.every)]
    token = plan.metrics["m"].mechanism
    estimates = [
        sum(estimated_holders(token, count, share, every, source) for count, every in strata)
        for _ in range(400)
    ]
    expected = forecast(plan, "m", Fleet(devices, 1, new)).std_error(share)
    assert expected == pytest.approx(pstdev(estimates) / devices, rel=0.1)


@pytest.mark.parametrize("epsilon", [2, 4, 8, 12, 20])
@pytest.mark.parametrize("answers", [1, 12])
def test_the_planner_carries_as_many_followed_metrics_as_is_best(epsilon, answers):
    budget = f"epsilon = {epsilon}\nyearly_epsilon = {answers * epsilon}\n"
    schema = schema_of(TOP + budget + FLAG + FLAG.replace(".m ", ".n "))

    def error(count):
        draws = {frozenset(["month"]): Tickets(count, {"m": 1, "n": 1})}
        forced = count and Budget(dict.fromkeys("mn", Fraction(epsilon, count)), draws)
        return forecast(make_plan(schema, None, forced), "m", Fleet(10_000)).std_error(0.2)

    assert error(None) == pytest.approx(min(error(1), error(2)))


def test_epsilon_is_divided_for_the_devices_that_answer_under_a_budget():
    """Where few answer, sampling outweighs a flag's noise, so the set should get more."""
    schema = schema_of(
        TOP + "epsilon = 12\nyearly_epsilon = 24\n" + SET + FLAG.replace(".m ", ".n ")
    )

    def errors(budget):
        plan = make_plan(schema, None, budget)
        set_error, flag_error = (forecast(plan, name, Fleet(10_000)).std_error for name in "mn")
        return set_error(2 / 16) * flag_error(0.2)  # at the shares that the planner assumes

    assert errors(None) < errors(best_budget(schema.metrics, 12, "month"))


def test_the_time_to_detect_is_the_first_that_reaches_the_share():
    plan, fleet = plan_of(BUDGET + SET), Fleet(20_000)
    months = periods_to_detect(plan, "m", fleet, 0.005)
    before, then = (forecast(plan, "m", Fleet(20_000, each)) for each in (months - 1, months))
    assert then.smallest_share <= 0.005 < before.smallest_share


def test_nothing_is_detected_before_it_can_be_shown():
    plan = plan_of("min_crowd = 1000\n" + BUDGET + FLAG)
    assert periods_to_detect(plan, "m", Fleet(100), 0.5) == 15  # 70 answers a month


def test_the_findable_rise_is_called_real_about_four_times_in_five():
    plan, devices, source = plan_of('app = "a"\nepsilon = 2\n' + FLAG), 300, random.Random(2)
    higher = findable_rise(plan, "m", Fleet(devices), 0.2)

    def side(share):
        fleet = [{"m": source.random() < share} for _ in range(devices)]
        return selected(plan, "m", fleet, source.getrandbits(30))

    runs = [compare(side(higher), side(0.2), Options(), LONG_AFTER) for _ in range(80)]
    assert 0.65 <= sum(each.changes[0].real for each in runs) / len(runs) <= 0.92


@pytest.mark.parametrize("mode", ["", SECURE])
def test_a_monthly_rise_rests_on_new_devices(mode):
    plan = plan_of(BUDGET + FLAG + mode)
    few_new, many_new = Fleet(9000, 1, 0.1), Fleet(1000, 1, 0.9)
    assert findable_rise(plan, "m", few_new, 0.2) == findable_rise(plan, "m", many_new, 0.2) < 1


@pytest.mark.parametrize("mode", ["", SECURE + "split_by = []"])
def test_the_smallest_share_is_told_from_zero_about_four_times_in_five(mode):
    plan, rng, runs = plan_of(BUDGET + SET + mode), np.random.default_rng(3), 120
    share = forecast(plan, "m", Fleet(20_000)).smallest_share

    def stratum(devices, new, answering):
        users = round(share * devices)
        kinds = [(users, 3, [0]), (devices // 2, 2, []), (devices // 2 - users, 3, [])]
        return [
            CountedStratum(devices, {"m": (sums[0], sums[1:])}, int(bool(mode)), new, 0)
            for sums in drawn_sums(plan, kinds, answering, runs, rng)
        ]

    local = [(12_000, 12_000, 1), (8_000, 0, 1 / 4)]
    strata = [stratum(*each) for each in ([(20_000, 0, 1)] if mode else local)]
    answers = [answer_of(selected_of(plan, "m", run)) for run in zip(*strata, strict=True)]
    found = [item.above_zero for each in answers for item in each.items if item.name == "a"]
    assert 0.66 <= sum(found) / runs <= 0.9
