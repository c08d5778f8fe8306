"""The terms of a secure plan, which are stated at the usual delta and add what stays local."""

import pytest

from hubbub.core.secure.zcdp import epsilon_of, rho_for
from hubbub.core.terms import Terms
from tests.support.plans import SECURE, plan_of

TEXT = 'local_epsilon = 6\n[metrics.word]\ntype = "text"\nperiod = "month"'


def plan(secure="", top=""):
    flag = '[metrics.crashed]\ntype = "flag"'
    return plan_of(f'app = "a"\nepsilon = 1\nsend = "early"\n{top}\n{flag}{SECURE}{secure}')


def test_a_local_metric_adds_its_epsilon_each_time_that_it_is_due():
    plain, mixed = Terms.of(plan()), Terms.of(plan(TEXT))
    assert plain.year == pytest.approx(epsilon_of(365 * rho_for(1, 1e-6), 1e-6), rel=0.01)
    assert (plain.protection.epsilon, mixed.protection.epsilon) == (1, 7)
    assert mixed.year == pytest.approx(plain.year + 12 * 6)
    assert not plain.protection.allows(mixed.protection)


@pytest.mark.parametrize("delta", [1e-5, 1e-12])
def test_another_delta_is_restated_at_the_usual_one(delta):
    terms, rho = Terms.of(plan(f"delta = {delta}")), rho_for(1, delta)
    assert terms.protection.epsilon == pytest.approx(epsilon_of(rho, 1e-6))
    assert terms.year == pytest.approx(epsilon_of(365 * rho, 1e-6), rel=0.01)


def test_a_small_delta_lowers_the_limit_for_life_unless_local_metrics_can_spend_it():
    shared, mixed = (
        Terms.of(plan(f"delta = 1e-12\n{end}", "lifetime_epsilon = 20")) for end in ("", TEXT)
    )
    assert shared.life == pytest.approx(epsilon_of(rho_for(20, 1e-12), 1e-6))
    assert shared.life < mixed.life == 20
