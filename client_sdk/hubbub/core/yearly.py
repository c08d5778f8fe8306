"""A year's budget: what a device may spend in twelve months, and how often it answers."""

from __future__ import annotations

import math

from hubbub.core.loss import MIN_EPSILON, Cost
from hubbub.core.periods import MOST_IN_12_MONTHS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hubbub.core.fields import Fields
    from hubbub.core.plan import Plan

MAX_YEARLY_EPSILON = 1e6


class YearlyBudget:
    """A plan's `yearly_epsilon`, and what follows from it.

    epsilon      The most that any twelve calendar months in a row may cost.
    answers      The most periods in which a device answers in those months. It is None in secure
                 mode, where a device answers in every period and the budget sets the noise.
    new_answer   Whether a new device always answers for its first period.
    every        Apart from that, a device answers in one period out of this many.
    """

    def __init__(
        self, epsilon: float, answers: int | None = None, new_answer: bool = False, every: int = 1
    ) -> None:
        self.epsilon = epsilon
        self.answers = answers
        self.new_answer = new_answer
        self.every = every


def local_budget(yearly: float, epsilon: float, period: str, count_devices: bool) -> YearlyBudget:
    """Return the budget of a local plan, whose metrics all have this `period`.

    Twelve months hold P periods and allow N answers. A device that answers in one period of each G
    gives at most ceil(P / G) answers in them. If its first period is always answered too, it gives
    at most 1 + ceil((P - 1) / G). G is the least number for which that is no more than N.
    """
    periods = MOST_IN_12_MONTHS[period]
    answers = min(math.floor(round(yearly / epsilon, 9)), periods)  # so that 0.3 holds 0.1 thrice
    new_answer = count_devices and answers >= 2
    every = math.ceil((periods - new_answer) / (answers - new_answer))
    return YearlyBudget(yearly, answers, new_answer, every)


def read_budget(lock: Fields, plan: Plan) -> YearlyBudget:
    """Read a lock's `yearly_epsilon`. Raises PlanError if the rest of the plan can't keep to it."""
    key = "yearly_epsilon"
    yearly = lock.number(key, MIN_EPSILON if plan.secure else plan.epsilon, MAX_YEARLY_EPSILON)
    if plan.secure:
        costs = [(plan.cost([each]), MOST_IN_12_MONTHS[each]) for each in plan.metric_periods]
        year = total_epsilon((Cost(n * c.epsilon, n * c.rho) for c, n in costs), plan.secure.delta)
        if not is_within(year, yearly):
            problem = f"says {yearly:g}, but the noise is only enough for {year:.9g}. Plan it anew."
            raise lock.error(key, problem)
        return YearlyBudget(yearly)
    if len(plan.metric_periods) > 1:
        raise lock.error(key, "needs all metrics to have one period. Give them the same one.")
    [period] = plan.metric_periods
    return local_budget(yearly, plan.epsilon, period, plan.count_devices)


def total_epsilon(costs: Iterable[Cost], delta: float) -> float:
    """Return the epsilon of these costs: the local ones added, and the rhos taken at `delta`."""
    costs = list(costs)
    local, rho = math.fsum(c.epsilon for c in costs), math.fsum(c.rho for c in costs)
    if not rho:
        return local
    from hubbub.core.secure.zcdp import epsilon_of

    return local + epsilon_of(rho, delta)


def is_within(spent: float, limit: float) -> bool:
    """Return whether `spent` is at most `limit`, rounded so that three times 0.1 fits in 0.3."""
    return round(spent - limit, 9) <= 0
