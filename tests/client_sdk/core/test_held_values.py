"""How the records of one period combine, and which symbols they become."""

import functools
from fractions import Fraction

import pytest

from benchmarks.population import items_line, lone_metric
from tests.support.outcomes import distribution

NUMBER = 'type = "number"\nmin = 0\nmax = 20\n'


def combined(metric, *values):
    return functools.reduce(metric.merge, map(metric.hold, values))


@pytest.mark.parametrize(("combine", "number"), [("last", 3), ("sum", 12), ("mean", 4), ("max", 7)])
def test_numbers_combine_as_the_schema_says(combine, number):
    metric = lone_metric(4, f'{NUMBER}combine = "{combine}"')
    assert metric.number(combined(metric, 2, 7, 3)) == number


@pytest.mark.parametrize(("keys", "held"), [("", True), ("sticky = true", False)])
def test_only_a_sticky_flag_can_be_unset(keys, held):
    assert combined(lone_metric(4, f'type = "flag"\n{keys}'), True, False) is held


def test_a_set_takes_one_item_or_several_and_never_spells_a_string_out():
    metric = lone_metric(4, f'type = "set"\n{items_line(3)}')
    assert combined(metric, "0", ["2"], ("0",)) == {"0", "2"}
    for value in ("01", 7):
        with pytest.raises(ValueError, match="the items that the plan lists"):
            metric.hold(value)


def test_a_mean_counts_any_kind_of_number_once():
    metric = lone_metric(4, f'{NUMBER}combine = "mean"')
    assert metric.number(combined(metric, 1, Fraction(5), 6.0)) == 4


@pytest.mark.parametrize("value", [float("inf"), -float("inf"), float("nan"), True, "1"])
def test_what_is_no_finite_number_is_refused(value):
    with pytest.raises(ValueError, match="a finite number"):
        lone_metric(4, NUMBER).hold(value)


@pytest.mark.parametrize("number", [-3.0, -1.25, 0.0, 5.0])
def test_rounding_is_unbiased_in_a_range_that_does_not_start_at_zero(number):
    metric = lone_metric(4, 'type = "number"\nmin = -3\nmax = 5')
    levels = distribution(lambda below: metric.level(number, below))
    mean = sum(level * chance for level, chance in levels.items())
    assert -3 + 8 * mean / (metric.levels - 1) == number
