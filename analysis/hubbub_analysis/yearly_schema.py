"""A schema's `epsilon` and `yearly_epsilon`, and what a year's budget asks of its metrics."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, Context

from hubbub.core.fields import Fields
from hubbub.core.loss import MAX_EPSILON, MIN_EPSILON
from hubbub.core.periods import MOST_IN_12_MONTHS, PERIODS, periods_over
from hubbub.core.secure.trust import Secure
from hubbub.core.secure.zcdp import epsilon_of, rho_for
from hubbub.core.yearly import MAX_YEARLY_EPSILON
from hubbub_analysis.words import listed

_ROUND_UP = Context(prec=2, rounding=ROUND_CEILING)


def read_epsilons(
    schema: Fields, secure: Secure | None, period: str, send: str
) -> tuple[float, float | None]:
    """Return a schema's `epsilon`, and its `yearly_epsilon` or None. `period` is the app's own."""
    if "yearly_epsilon" not in schema:
        if secure and "epsilon" not in schema:
            raise schema.error("yearly_epsilon", "is missing. Add it, like yearly_epsilon = 4.0")
        return schema.number("epsilon", MIN_EPSILON, MAX_EPSILON), None
    yearly = schema.number("yearly_epsilon", MIN_EPSILON, MAX_YEARLY_EPSILON)
    if "epsilon" not in schema:
        if secure:
            return upload_epsilon(yearly, secure.delta, period, send), yearly
        raise schema.error(
            "epsilon", "is missing. Local mode needs the loss of one answer, like epsilon = 4.0"
        )
    epsilon = schema.number("epsilon", MIN_EPSILON, MAX_EPSILON)
    if not secure and yearly < epsilon:
        raise schema.error(
            "yearly_epsilon",
            f"is {yearly:g}, and one answer costs epsilon = {epsilon:g}, so no device could ever "
            f"answer. Raise it to {epsilon:g} or more, or lower epsilon.",
        )
    return epsilon, yearly


def upload_epsilon(yearly: float, delta: float, period: str, send: str) -> float:
    """Return the `epsilon` of a secure schema that gives only its `yearly` budget.

    That is the most that one upload can cost, which it does if every metric has the longest period
    that the app allows. It does not depend on the metrics, because users who opted in are asked
    again whenever `epsilon` rises.
    """
    longest = periods_over(period)[-1] if send == "early" else period
    exact = epsilon_of(rho_for(yearly, delta) / MOST_IN_12_MONTHS[longest], delta)
    return min(max(float(_ROUND_UP.create_decimal(exact)), MIN_EPSILON), MAX_EPSILON)


def check_one_period(schema: Fields, periods: Mapping[str, str]) -> None:
    """Raise PlanError unless all metrics have one period, as a budget in local mode needs.

    `periods` has each metric's period, by its name.
    """
    longest = max(periods.values(), key=PERIODS.index)
    if shorter := [name for name, period in periods.items() if period != longest]:
        raise schema.error(
            "yearly_epsilon",
            "in local mode it needs all metrics to have one period, and the longest is a "
            f'{longest}. Set period = "{longest}" for: {listed(shorter)}. If one of them is '
            "published already, give it a new name too.",
        )
