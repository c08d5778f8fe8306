"""How the records of one period combine, and which symbols they become."""

import functools

import pytest

from benchmarks.population import items_line, lone_metric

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
