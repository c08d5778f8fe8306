import math

import dp_accounting
import pytest

from hubbub.core.secure.zcdp import epsilon_of, rho_for


def accounted(accountant, rho, delta):
    accountant.compose(dp_accounting.GaussianDpEvent(math.sqrt(0.5 / rho)))
    return accountant.get_epsilon(delta)


def test_epsilon_one_takes_a_sigma_of_4_53_and_twelve_periods_cost_about_four():
    rho = rho_for(1.0, 1e-6)
    assert math.sqrt(0.5 / rho) == pytest.approx(4.53, abs=0.005)
    assert epsilon_of(12 * rho, 1e-6) == pytest.approx(3.85, abs=0.05)


@pytest.mark.parametrize("delta", [1e-3, 1e-6, 1e-12])
@pytest.mark.parametrize("rho", [1e-4, 0.024, 0.5, 9.0, 400.0])
def test_epsilon_equals_that_of_dp_accounting_and_is_above_the_exact_one(rho, delta):
    orders = [1 + 10 ** (step / 200) for step in range(-380, 700)]
    renyi = accounted(dp_accounting.rdp.RdpAccountant(orders), rho, delta)
    exact = dp_accounting.gaussian_mechanism.get_epsilon_gaussian(math.sqrt(0.5 / rho), delta)
    assert exact <= epsilon_of(rho, delta) == pytest.approx(renyi, rel=1e-4)


@pytest.mark.parametrize("epsilon", [0.05, 1.0, 20.0])
def test_rho_for_gives_the_largest_rho_within_epsilon(epsilon):
    rho = rho_for(epsilon, 1e-6)
    assert epsilon_of(rho, 1e-6) <= epsilon < epsilon_of(rho * 1.000001, 1e-6)
