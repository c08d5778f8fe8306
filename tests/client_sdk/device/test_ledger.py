"""The spans that a device has sealed, and what they cost."""

import pytest

from hubbub.core.composition import optimal_epsilon
from hubbub.core.loss import Cost
from hubbub.core.periods import HOUR
from hubbub.core.rule.ledger import MAX_SPANS, Ledger
from hubbub.core.secure.zcdp import epsilon_of


def test_a_ledger_stays_small_and_forgets_no_span():
    ledger, starts = Ledger(), range(0, 3000 * HOUR, 3 * HOUR)
    for start in starts:
        ledger.enter(start, start + HOUR, Cost(0.1))
    assert len(ledger.spans) == MAX_SPANS
    assert all(ledger.overlaps(start, start + HOUR) for start in starts)
    assert not ledger.overlaps(starts[-1] + HOUR, starts[-1] + 2 * HOUR)
    one_more = [Cost(0.1)]
    assert ledger.affords(one_more, 100.1)
    assert not ledger.affords(one_more, 100.09)


@pytest.mark.parametrize(
    ("span", "spans"),
    [([20, 30], [[10, 30]]), ([12, 15], [[10, 20]]), ([21, 30], [[10, 20], [21, 30]])],
)
def test_only_spans_that_touch_become_one(span, spans):
    ledger = Ledger([[10, 20]])
    ledger.add(Ledger([span]))
    assert ledger.spans == spans


def test_a_damaged_ledger_stays_so_and_affords_nothing():
    ledger = Ledger.after_loss(0)
    ledger.enter(0, HOUR, Cost(0.1))
    assert not ledger.affords([], 1000)


def test_the_two_trust_modes_share_one_delta():
    ledger = Ledger(spent=[(0.1, 500)], rho=0.5, delta=1e-6)
    both = optimal_epsilon({0.1: 500}, 5e-7) + epsilon_of(0.5, 5e-7)
    assert ledger.epsilon_at(1e-6) == pytest.approx(both)
    assert both < ledger.epsilon() == pytest.approx(50 + epsilon_of(0.5, 1e-6))
