"""What a cap does to a followed set."""

import pytest

from hubbub_analysis.caps import HeldSets, cap_errors
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import forecast
from tests.support.plans import SECURE, plan_of

SCHEMA = """
app = "a"
epsilon = 4
period = "month"
send = "early"
metrics.m = {{ type = "set", items = ["a", "b", "c", "d"], max_items = {} }}
"""


def test_a_followed_set_keeps_its_first_items():
    periods = [[{"a"}, None, {"b", "c"}, {"d"}], [None]]
    sets = HeldSets(plan_of(SCHEMA.format(2)).metrics["m"], periods)
    assert sets.cut_truth() == {"a": 0.5, "b": 0.25, "c": 0.25, "d": 0}
    assert sets.share_cut() == 0.5


@pytest.mark.parametrize("mode", ["", SECURE])
@pytest.mark.parametrize("cap", [1, 2])
def test_a_cap_that_cuts_nothing_has_the_error_that_is_forecast_for_it(mode, cap):
    periods = [[{item}] for item in "abcd"] * 250
    errors = cap_errors(HeldSets(plan_of(SCHEMA.format(2) + mode).metrics["m"], periods))
    expected = forecast(plan_of(SCHEMA.format(cap) + mode), "m", Fleet(1000)).std_error(0.25)
    assert errors[cap] == pytest.approx(expected, rel=1e-3)
