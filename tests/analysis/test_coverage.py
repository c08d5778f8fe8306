"""A quick seeded part of `python -m benchmarks.coverage` and `benchmarks.false_alarms`."""

import random

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import coverage_cases as cases
from benchmarks import false_alarms
from benchmarks.population import draw_sums, items_line, lone_plan, selected_runs
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis.estimates import estimate_groups
from hubbub_analysis.tallies import Options

FLAG = 'type = "flag"'


def answers_of(strata, **options):
    runs = len(strata[0][-1])
    return estimate_groups(selected_runs(strata), Options(**options), 0, [None] * runs)


def case_of(kind, name, *rest):
    (population,) = (each for each in cases.POPULATIONS if each[:2] == (kind, name))
    return cases.Case(population, *rest)


@pytest.mark.parametrize(
    ("table", "epsilon", "devices"),
    [
        (FLAG, 6, 100),
        (FLAG, 8, 180),
        (FLAG, 0.5, 100),
        (FLAG, 20, 100),
        (f'type = "set"\n{items_line(294)}\nmax_items = 12', 4, 129),
        (f'type = "set"\n{items_line(50)}\nmax_items = 1', 8, 300),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.9999])
def test_each_bound_is_near_the_exact_one_at_small_counts(table, epsilon, devices, confidence):
    plan = lone_plan(epsilon, table)
    metric, every = plan.metrics["m"], np.arange(devices + 1)
    held, other = rates(metric.mechanism)
    sums = np.column_stack([every * 0 + devices, *[every] * metric.mechanism.symbols])
    answers = answers_of([(plan, devices, 0, sums)], confidence=confidence, items=metric.items[:1])
    low, high = np.array([answer.figure(None)[3:5] for answer in answers]).T
    # [holders, hits]
    chances = np.array(
        [
            np.convolve(
                binom.pmf(every[: n + 1], n, held),
                binom.pmf(every[: devices - n + 1], devices - n, other),
            )
            for n in every
        ]
    )
    shares, tail = every[:, None] / devices, (1 - confidence) / 2
    for missed in (low > shares + 1e-12, high < shares - 1e-12):
        assert (chances * missed).sum(axis=1).max() <= 1.2 * tail
    # The exact interval holds each share under which these hits are in neither tail.
    at_most = chances.cumsum(axis=1)
    plausible = (at_most > tail) & (1 - at_most + chances > tail)
    likely = (chances.max(axis=0) > 0.02) & (plausible.sum(axis=0) > 0)
    likely &= (every >= other * devices) & (every <= held * devices)
    exact = (plausible.sum(axis=0) + 1) / devices
    assert likely.sum() > 5
    assert ((high - low) <= 1.25 * exact + 1 / devices)[likely].all()


@pytest.mark.parametrize("kind", sorted({case.population.kind for case in cases.CASES}))
def test_intervals_cover_on_each_side(kind):
    rng, runs = np.random.default_rng(1), 200
    chosen = random.Random(1).sample([c for c in cases.CASES if c.population.kind == kind], 12)
    measured = [cases.measure(case, runs, rng) for case in chosen]
    assert sum(each.runs for each in measured) > 0.7 * runs * len(chosen)
    assert np.mean([each.coverage for each in measured]) >= 0.94
    assert max(max(m.too_low, m.too_high) for m in measured) <= binom.ppf(1 - 1e-4, runs, 0.025)


@pytest.mark.parametrize("setting", ["plain", "sampled", "merged", "secure in 18 batches"])
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((kind, "share 0.5") for kind in ("flag", "choice", "set", "joint", "part of two joints")),
        ("mean", "both ends"),
        ("mean, half the values missing", "both ends"),
        ("conditional share", "0.3 of 0.5"),
    ],
)
def test_no_interval_is_much_wider_or_narrower_than_the_real_error(kind, name, setting):
    measured = cases.measure(
        case_of(kind, name, 2, 100_000, setting), 600, np.random.default_rng(1)
    )
    assert 0.85 <= measured.narrowest <= measured.widest <= 1.25
    assert 0.9 <= measured.width <= 1.15


@pytest.mark.parametrize("epsilon", [4, 8])
@pytest.mark.parametrize(
    ("kind", "name", "setting"),
    [
        ("flag", "share 0", "a small plan unlike the rest"),
        ("flag", "share 0", "first uploads unlike the rest"),
        ("flag", "share 1", "a small plan beside an unlike one"),
        ("mean", "at one end", "a small plan unlike the rest"),
        ("mean, half the values missing", "at one end", "a small plan unlike the rest"),
        ("mean", "between levels", "plain"),
    ],
)
def test_plans_with_different_truths_merge(kind, name, setting, epsilon):
    case = case_of(kind, name, epsilon, 2100, setting)
    assert cases.measure(case, 4000, np.random.default_rng(1)).coverage >= 0.94


@pytest.mark.parametrize(
    ("kind", "name", "devices"),
    [("set", "share 0", 10_000), ("conditional share", "0 of 0.5", 2100)],
)
def test_a_thin_plan_whose_reports_all_missed_the_item_may_still_hold_it(kind, name, devices):
    case = case_of(kind, name, 4, devices, "a small plan unlike the rest")
    assert cases.measure(case, 3000, np.random.default_rng(1)).coverage >= 0.945


@pytest.mark.parametrize("kind", ["mean", "mean, half the values missing"])
def test_a_secure_mean_allows_for_rounding_where_that_outweighs_the_noise(kind):
    case = case_of(kind, "just past a level", 8, 1_000_000, "secure")
    assert cases.measure(case, 2000, np.random.default_rng(1)).coverage >= 0.94


def test_each_plans_noise_is_judged_at_its_own_share():
    """Pooled, the share is a half, whose sampling would be noisy. Neither plan's own is."""
    plan, rng, runs = lone_plan(8, FLAG), np.random.default_rng(1), 500
    strata = [
        (plan, 5000, 0, draw_sums(plan.metrics["m"], [(held, 5000)], runs, rng, chance=0.2))
        for held in (True, False)
    ]
    items = [answer.items[0] for answer in answers_of(strata)]
    real = np.std([item.unbiased for item in items])
    assert np.mean([item.std_error for item in items]) <= 3 * real
    assert np.mean([item.high - item.low for item in items]) <= 0.01
    assert np.mean([item.low <= 0.5 <= item.high for item in items]) >= 0.95


def test_rank_ranges_hold_for_all_items_together_and_unused_items_stay_at_zero():
    plan = lone_plan(4, f'type = "choice"\n{items_line(30)}')
    counts = [3000, 1500, 1000, 980, 960, 500, 490, 200, 100, 50]
    devices = [(str(item), count) for item, count in enumerate(counts)]
    sums = draw_sums(plan.metrics["m"], devices, 300, np.random.default_rng(1), chance=0.5)
    right = 0
    for answer in answers_of([(plan, sum(counts), 0, sums)]):
        items = {int(item.name): item for item in answer.items}
        assert (items[0].rank_low, items[0].rank_high) == (1, 1)
        ranked = all(items[at].rank_low <= at + 1 <= items[at].rank_high for at in range(10))
        right += ranked and not any(items[at].above_zero for at in range(10, 30))
    assert right >= 0.95 * 300


@pytest.mark.parametrize("name", false_alarms.TYPES)
def test_users_who_never_change_seldom_differ_between_segments(name):
    table, values = false_alarms.TYPES[name]
    plan = lone_plan(8, table, secure=name == "vector")
    assert false_alarms.steady_users(plan, "m", values, 30, np.random.default_rng(1)) <= 5


def test_chance_in_who_ran_the_app_is_no_change_but_six_points_in_5000_is():
    plan, rng = lone_plan(4, FLAG), np.random.default_rng(1)
    assert false_alarms.dealt_onto_days(plan, np.arange(12_000) < 3000, 200, rng) <= 16
    assert false_alarms.found(plan, 50, rng) >= 49
