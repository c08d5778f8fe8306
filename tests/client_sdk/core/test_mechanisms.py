"""The mechanisms' exact distributions, from enumerating every draw that the real code makes."""

import itertools
import json
import math
import random
from collections import Counter
from fractions import Fraction

import pytest
from scipy.stats import chisquare

from hubbub import Plan, PlanError
from hubbub.core.draw import systematic
from hubbub.core.laplace import Laplace
from hubbub.core.seal import draw_reports
from hubbub.core.subset import Subset
from hubbub_analysis._statistics.subsets import exact_rates
from tests.support.outcomes import distribution, largest_ratio
from tests.support.plans import plan_of

SMALL = [(2, 1, 1, 1), (5, 1, 1, 1), (5, 1, 2, 1), (6, 2, 2, 1), (6, 3, 2, 2), (6, 3, 4, 3)]


def subset(odds="3/1", size=1, threshold=1):
    return {"name": "subset", "size": size, "threshold": threshold, "odds": odds}


def lock_of(*metrics, epsilon="2", count=1):
    tables = [{"name": f"m{at}", "tickets": 1} | metric for at, metric in enumerate(metrics)]
    lock = {"format": 1, "app": "a", "period": "day", "epsilon": epsilon, "min_crowd": 0}
    return Plan(json.dumps(lock | {"segments": [], "metrics_per_upload": count, "metrics": tables}))


def reports_of(metric, value):
    held = None if value is None else metric.hold(value)
    return distribution(lambda below: metric.report(held, below))


@pytest.mark.parametrize(("symbols", "members", "size", "threshold"), SMALL)
def test_the_largest_ratio_is_the_odds_and_the_rates_are_exact(symbols, members, size, threshold):
    mechanism = Subset(symbols, members, size, threshold, (5, 2))
    held_rate, other_rate = exact_rates(mechanism)
    distributions = []
    for held in itertools.combinations(range(symbols), members):
        chances = distribution(lambda below, held=held: tuple(mechanism.draw(held, below)))
        assert set(chances) == set(itertools.combinations(range(symbols), size))
        for symbol in range(symbols):
            rate = sum(chance for drawn, chance in chances.items() if symbol in drawn)
            assert rate == (held_rate if symbol in held else other_rate)
        distributions.append(chances)
    assert largest_ratio(distributions) == Fraction(5, 2)


EVERY_SET = [set(each) for size in range(4) for each in itertools.combinations("abc", size)]
NUMBER = {"type": "number", "min": "0", "max": "4", "combine": "last", "levels": 3}
LAPLACE = {"default": "0", "mechanism": {"name": "laplace", "step_odds": "3/2"}}


@pytest.mark.parametrize(
    ("table", "values", "odds"),
    [
        ({"type": "set", "items": list("abc"), "max_items": 2}, EVERY_SET, 3),
        (
            {"type": "set", "items": list("abc"), "max_items": 3, "mechanism": subset("3/1", 2, 2)},
            EVERY_SET,
            3,
        ),
        ({"type": "choice", "items": list("abc"), "mechanism": subset("7/2", 2)}, "abc", 3.5),
        ({"type": "flag"}, [True, False], 3),
        ({"type": "histogram", "buckets": ["1", "2"], "combine": "last"}, [-5, 1, 2, 9], 3),
        (NUMBER, [-1, 0, 0.5, 3, 4, 99], 3),
        (NUMBER | LAPLACE, [-1, 0, 0.5, 3, 4, 99], 2.25),
    ],
)
def test_no_two_values_of_a_metric_differ_by_more_than_the_odds(table, values, odds):
    metric = lock_of({"mechanism": subset()} | table).metrics["m0"]
    distributions = [reports_of(metric, value) for value in (None, *values)]
    assert largest_ratio(distributions) == odds == Fraction(*metric.mechanism.odds)
    assert all(metric.mechanism.accepts(report) for report in distributions[0])
    assert {len(report) for report in distributions[0]} == {metric.mechanism.report_length}


def test_a_whole_upload_loses_the_largest_odds_of_the_metrics_it_can_carry():
    flags = [
        {"type": "flag", "tickets": 2, "mechanism": subset(odds)} for odds in ("2/1", "3/1", "3/2")
    ]
    plan = lock_of(*flags, count=2)
    distributions = []
    for values in itertools.product([True, False], repeat=3):
        held = dict(zip(plan.metrics, values, strict=True))
        distributions.append(
            distribution(lambda below, held=held: tuple(draw_reports(plan, held, below).items()))
        )
    assert largest_ratio(distributions) == 6


def test_a_lock_that_understates_epsilon_by_one_float_is_refused():
    flag = {"type": "flag", "mechanism": subset("3/1")}
    assert lock_of(flag, epsilon=repr(math.log(3))).epsilon == math.log(3)
    with pytest.raises(PlanError, match="the mechanisms lose"):
        lock_of(flag, epsilon=repr(math.nextafter(math.log(3), 0)))
    with pytest.raises(PlanError, match=r"lose 2\.197"):
        lock_of(flag, flag, epsilon="2.19", count=2)
    with pytest.raises(PlanError, match=r"lose 0\.405"):
        lock_of(flag | {"mechanism": subset("3/2")}, epsilon="0.4")


def test_rounding_to_levels_is_unbiased():
    metric = lock_of(NUMBER | {"mechanism": subset()}).metrics["m0"]
    for number in (0.0, 0.25, 2.0, 3.5, 4.0):
        levels = distribution(lambda below, number=number: metric.level(number, below))
        assert 2 * sum(level * chance for level, chance in levels.items()) == number


def test_laplace_jitter_is_two_sided_geometric_with_its_tails_on_the_ends():
    chances = distribution(lambda below: Laplace(4, (2, 1)).report([1], below)[0])
    assert chances == {0: Fraction(1, 3), 1: Fraction(1, 3), 2: Fraction(1, 6), 3: Fraction(1, 6)}


def test_laplace_jitter_states_its_whole_odds_and_accepts_only_its_levels():
    mechanism = Laplace(4, (3, 2))
    assert mechanism.odds == (27, 8)
    reports = (b"\0", b"\3", b"\4", b"\0\0", b"")
    assert list(map(mechanism.accepts, reports)) == [True, True, False, False, False]
    assert [Laplace(levels, (2, 1)).symbols for levels in (2, 256)] == [2, 256]
    for levels, odds in ((1, (2, 1)), (257, (2, 1)), (4, (2, 2)), (4, (2, 0))):
        with pytest.raises(ValueError, match="2 to 256 levels and odds above 1"):
            Laplace(levels, odds)


def test_metrics_are_drawn_by_their_tickets_and_never_twice():
    chances = distribution(lambda below: tuple(systematic([4, 1, 2, 1], 2, below)))
    assert all(len(set(drawn)) == 2 and list(drawn) == sorted(drawn) for drawn in chances)
    rates = [sum(chance for drawn, chance in chances.items() if at in drawn) for at in range(4)]
    assert rates == [1, 0.25, 0.5, 0.25]


def test_the_sampler_draws_a_planned_mechanism_with_its_stated_weights():
    plan = plan_of(
        'app = "a"\nepsilon = 3\n[metrics.m]\ntype = "set"\nitems = ["a", "b", "c", "d"]'
    )
    mechanism, below = plan.metrics["m"].mechanism, random.Random(1).randrange
    assert mechanism.size > 1
    held, draws = (0, 2, 4, 5), 30_000
    seen = Counter(tuple(mechanism.draw(held, below)) for _ in range(draws))
    outcomes = list(itertools.combinations(range(mechanism.symbols), mechanism.size))
    odds = mechanism.odds[0] / mechanism.odds[1]
    weights = [odds if len({*each} & {*held}) >= mechanism.threshold else 1 for each in outcomes]
    expected = [draws * weight / sum(weights) for weight in weights]
    assert chisquare([seen[each] for each in outcomes], expected).pvalue > 0.01


@pytest.mark.parametrize(("symbols", "size"), [(9, 1), (9, 2), (9, 3), (300, 1)])
def test_only_the_one_encoding_of_each_subset_is_accepted(symbols, size):
    mechanism = Subset(symbols, 1, size, 1, (3, 1))
    candidates = itertools.product(range(256), repeat=mechanism.report_length)
    assert sum(mechanism.accepts(bytes(each)) for each in candidates) == math.comb(symbols, size)
    assert not mechanism.accepts(b"")


@pytest.mark.parametrize(
    ("symbols", "size", "bitmap", "length"),
    [
        (256, 1, False, 1),
        (257, 1, False, 2),
        (16, 2, False, 2),
        (16, 3, True, 2),
        (17, 3, False, 3),
        (257, 16, False, 32),
        (257, 17, True, 33),
    ],
)
def test_a_report_is_a_bitmap_only_where_that_is_shorter(symbols, size, bitmap, length):
    mechanism = Subset(symbols, 1, size, 1, (3, 1))
    assert (mechanism.bitmap, mechanism.report_length) == (bitmap, length)


@pytest.mark.parametrize(("threshold", "odds"), [(1, (3, 1)), (2, (3, 3)), (2, (3, 0))])
def test_a_mechanism_that_tells_nothing_or_everything_is_refused(threshold, odds):
    with pytest.raises(ValueError, match=r"same weight|above 1"):
        Subset(3, 2, 2, threshold, odds)


@pytest.mark.parametrize(("size", "threshold", "key"), [(4, 2, "size"), (3, 1, "threshold")])
def test_a_lock_with_an_impossible_subset_names_the_key(size, threshold, key):
    table = {"type": "set", "items": ["a", "b"], "max_items": 2}
    with pytest.raises(PlanError, match=f"mechanism.{key}"):
        lock_of(table | {"mechanism": subset(size=size, threshold=threshold)})
