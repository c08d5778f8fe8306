"""The sums of privacy loss, against Google's dp-accounting."""

import functools

import pytest
from dp_accounting.pld import accountant, common
from dp_accounting.pld import privacy_loss_distribution as pld

from hubbub.core.composition import optimal_epsilon

# Past a sum of 709 the reference overflows.
CASES = [(0.05, 365), (0.5, 7), (1.0, 30), (1.0, 365), (4.0, 30), (4.0, 170)]


def reference(epsilons, delta):
    parts = [
        pld.from_privacy_parameters(common.DifferentialPrivacyParameters(e, 0), 0.01).self_compose(
            n
        )
        for e, n in epsilons.items()
    ]
    return functools.reduce(lambda a, b: a.compose(b), parts).get_epsilon_for_delta(delta)


@pytest.mark.parametrize(("epsilon", "periods"), CASES)
def test_optimal_composition(epsilon, periods):
    ours = optimal_epsilon({epsilon: periods}, 1e-6)
    assert ours == pytest.approx(reference({epsilon: periods}, 1e-6), rel=1e-4)
    # This one gives the nearest point above that the theorem of Kairouz et al. lists.
    parameters = common.DifferentialPrivacyParameters(epsilon, 0)
    assert 0 <= accountant.advanced_composition(parameters, periods, 1e-6) - ours < 2 * epsilon


@pytest.mark.parametrize("epsilons", [{1.0: 10, 2.0: 5}, {0.25: 400, 0.5: 300, 1.0: 200}])
def test_plans_of_different_epsilons(epsilons):
    exact = reference(epsilons, 1e-6)
    assert exact * (1 - 1e-6) <= optimal_epsilon(epsilons, 1e-6) <= exact * 1.01


@pytest.mark.parametrize(("epsilon", "periods"), CASES)
def test_the_bound_is_no_more_than_the_sum(epsilon, periods):
    best = optimal_epsilon({epsilon: periods}, 1e-6)
    assert best <= optimal_epsilon({epsilon: periods}, 0) == epsilon * periods
