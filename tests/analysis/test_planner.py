import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.population import items_line, lone_metric
from hubbub import Plan
from hubbub.core.subset import Subset
from hubbub_analysis._statistics.means import worst_variance
from hubbub_analysis._statistics.subsets import best_subset, exact_rates, rates
from hubbub_analysis.planner import chance_drawn, lock_text
from tests.support.plans import plan_of


def schema(epsilon, *tables):
    metrics = "".join(f"[metrics.m{at}]\n{table}\n" for at, table in enumerate(tables))
    return f'app = "a"\nepsilon = {epsilon!r}\n{metrics}'


def test_a_flag_at_ln_3_is_the_two_coin_survey():
    truthful, lying = exact_rates(lone_metric(math.log(3), 'type = "flag"').mechanism)
    assert truthful == Fraction(3, 4)
    assert truthful / 3 + 2 * lying / 3 == Fraction(5, 12)


@pytest.mark.parametrize(
    ("items", "cap", "share", "variances"),
    [
        (294, 8, 0.0103, (31.6, 5.53, 0.38, 0.08)),
        (294, 35, 0.0103, (112, 14.4, 1.18, 0.23)),
        (17, 17, 0.101, (24.6, 5.59, 1.08, 0.25)),
    ],
)
def test_sets_reach_the_known_least_variance(items, cap, share, variances):
    for epsilon, expected in zip((1, 2, 4, 8), variances, strict=True):
        metric = lone_metric(epsilon, f'type = "set"\n{items_line(items)}\nmax_items = {cap}')
        # The known values are rounded to two decimals at best.
        assert 0.97 * expected - 0.005 <= rates(metric.mechanism).variance(share) <= 1.03 * expected


@pytest.mark.parametrize(("symbols", "members"), [(2, 1), (9, 1), (12, 6), (40, 7), (60, 30)])
@pytest.mark.parametrize("odds", [Fraction(11, 10), Fraction(7), Fraction(3000), Fraction(10**8)])
def test_the_search_finds_what_trying_every_pair_finds(symbols, members, odds):
    every_pair = [
        rates(Subset(symbols, members, size, threshold, odds.as_integer_ratio()))
        for size in range(1, symbols)
        for threshold in range(max(0, size + members - symbols) + 1, min(members, size) + 1)
    ]
    least = min(each.variance(0.1) for each in every_pair if each.held > each.other)
    assert best_subset(symbols, members, odds, 0.1)[1] == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize(("epsilon", "most"), [(1, 4.7), (2, 1.05), (4, 0.19), (8, 0.013)])
def test_means_beat_laplace(epsilon, most):
    table = 'type = "number"\nmin = -1\nmax = 1\ndefault = 0\n'
    assert 4 * worst_variance(lone_metric(epsilon, table)) <= most
    jittered = 4 * worst_variance(lone_metric(epsilon, table + 'mechanism = "laplace"'))
    assert most < jittered <= 1.01 * 8 / epsilon**2


def test_a_small_budget_goes_to_one_metric_and_a_large_one_to_several():
    flags = ['type = "flag"'] * 6
    counts = [plan_of(schema(epsilon, *flags)).metrics_per_upload for epsilon in (1, 8, 20)]
    assert counts[0] == 1 < counts[1] < counts[2] == 6


def test_weight_sets_the_chance_of_being_drawn():
    plan = plan_of(schema(1, 'type = "flag"\nweight = 2', 'type = "flag"', 'type = "flag"'))
    assert [chance_drawn(plan, name) for name in plan.metrics] == [0.5, 0.25, 0.25]


def test_weight_divides_epsilon_when_every_metric_is_carried():
    plan = plan_of(schema(10, 'type = "flag"\nweight = 3', 'type = "flag"'))
    heavy, light = (Fraction(*metric.mechanism.odds) for metric in plan.metrics.values())
    assert plan.metrics_per_upload == 2
    assert heavy > 2 * light


TABLES = st.sampled_from(
    [
        'type = "flag"',
        f'type = "set"\n{items_line(1)}',
        f'type = "set"\n{items_line(40)}\nmax_items = 5',
        f'type = "choice"\n{items_line(300)}',
        'type = "number"\nmin = 0.1\nmax = 0.3',
        'type = "number"\nmin = 0\nmax = 9\ndefault = 0\nmechanism = "laplace"',
        'type = "histogram"\nbuckets = [1]\ndefault = 0',
    ]
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(0.05, 20), st.lists(st.tuples(TABLES, st.floats(0.01, 100)), min_size=1))
def test_any_schema_gives_a_lock_that_spends_its_budget_and_no_more(epsilon, metrics):
    text = schema(epsilon, *(f"{table}\nweight = {weight!r}" for table, weight in metrics))
    plan = plan_of(text)
    losses = sorted(math.log(Fraction(*metric.mechanism.odds)) for metric in plan.metrics.values())
    assert 0.999 * epsilon < sum(losses[-plan.metrics_per_upload :]) <= epsilon
    assert Plan(lock_text(plan).replace("\n", "\r\n")).digest == plan_of(text).digest
