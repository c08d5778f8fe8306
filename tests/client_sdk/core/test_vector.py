import array
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub import PlanError, seal
from tests.support.outcomes import distribution
from tests.support.plans import SECURE, plan_of
from tests.support.sharing import added_by, opened

SCHEMA = 'app = "a"\nepsilon = 1\n[metrics.v]\ntype = "vector"\nlength = {}\nclip = {}\n'


def vector_plan(length=3, clip=2):
    return plan_of(SCHEMA.format(length, clip) + SECURE)


PLAN = vector_plan()
METRIC = PLAN.metrics["v"]


def test_local_mode_refuses_a_vector_and_says_why():
    with pytest.raises(PlanError, match=r"metrics\.v\.type: a vector needs secure mode: .*noise"):
        plan_of(SCHEMA.format(3, 1))


@pytest.mark.parametrize(("length", "clip"), [(0, 1), (1001, 1), (3, 0), (3, -1), (3, "nan")])
def test_a_length_or_clip_out_of_range_is_refused(length, clip):
    with pytest.raises(PlanError, match=r"metrics\.v\.(length|clip): must be"):
        vector_plan(length, clip)


def test_the_longest_vector_fits_in_an_upload():
    plan = vector_plan(1000)
    added = added_by(plan, opened(seal(plan, {"v": [2] + [0] * 999})))["v"]
    half = plan.metrics["v"].half_range
    assert added == [2 * half] + [half] * 999


def test_a_vector_is_no_part_of_a_joint_but_may_stand_beside_one():
    others = '[metrics.f]\ntype = "flag"\n[metrics.g]\ntype = "flag"\n[metrics.j]\ntype = "joint"\n'
    assert len(plan_of(SCHEMA.format(3, 1) + others + 'of = ["f", "g"]' + SECURE).shared) == 4
    with pytest.raises(PlanError, match="'v' is a vector"):
        plan_of(SCHEMA.format(3, 1) + others + 'of = ["f", "v"]' + SECURE)


@pytest.mark.parametrize(
    "value",
    [
        [0, 1, 2],
        (0.0, Fraction(1), np.int8(2)),
        range(3),
        np.arange(3),
        np.arange(3, dtype=np.float32),
        array.array("d", [0, 1, 2]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_sequence_of_real_numbers_is_held(value):
    held = METRIC.hold(value)
    assert held == [0, 1, 2]
    assert {type(each) for each in held} == {float}


@pytest.mark.parametrize(
    "value",
    [
        [1, 2],
        [1, 2, 3, 4],
        [1, 2, math.nan],
        np.array([1, 2, math.inf]),
        [1, 2, 3j],
        [1, 2, "3"],
        [1, 2, None],
        np.zeros((3, 2)),
        np.float64(3),
        "123",
        b"123",
        {1, 2, 3},
        {0: 1, 1: 2, 2: 3},
        iter([1, 2, 3]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_anything_else_is_a_mistake(value):
    with pytest.raises(ValueError, match="takes a sequence of 3 finite numbers"):
        METRIC.hold(value)


def test_a_long_vector_is_scaled_down_and_a_short_one_kept():
    assert METRIC.clipped([30, 0, -40]) == pytest.approx([1.2, 0, -1.6])
    assert METRIC.clipped([1e308, 1e308, 0]) == pytest.approx([2**0.5, 2**0.5, 0])
    assert METRIC.clipped([0.3, 0, -0.4]) == pytest.approx([0.3, 0, -0.4])


def test_nothing_recorded_is_the_zero_vector_in_an_upload_of_the_same_size():
    nothing = seal(PLAN, {})
    assert added_by(PLAN, opened(nothing))["v"] == [METRIC.half_range] * 3
    assert len(nothing) == len(seal(PLAN, {"v": [1e9, -3, 0.1]}))


def test_rounding_has_no_bias():
    metric = vector_plan(1).metrics["v"]
    levels = distribution(lambda below: metric.symbols([-0.375], below)[0])
    mean = sum(level * chance for level, chance in levels.items())
    assert len(levels) == 2
    assert (mean / metric.half_range - 1) * metric.clip == -0.375


@pytest.mark.parametrize("length", [1, 2, 3, 4, 63, 64, 1000])
def test_rounding_stays_within_the_sensitivity_and_adds_little_to_it(length):
    metric = vector_plan(length).metrics["v"]
    up = metric.symbols([1e9] * length, lambda count: 0)
    down = metric.symbols([-1e9] * length, lambda count: count - 1)
    sensitivity = math.sqrt(metric.mechanism.squared_sensitivity)
    assert 2 * metric.half_range <= math.dist(up, down) <= sensitivity <= 2.04 * metric.half_range


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3))
def test_every_vector_is_valid_and_within_half_the_sensitivity_of_zero(vector):
    levels = METRIC.symbols(METRIC.hold(vector), random.Random(1).randrange)
    assert all(0 <= level < METRIC.alphabet.size for level in levels)
    assert math.dist(levels, [METRIC.half_range] * 3) <= METRIC.alphabet.diameter / 2
