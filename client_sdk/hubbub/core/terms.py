"""The terms of a plan: what a user's yes agrees to."""

from __future__ import annotations

import math

from hubbub.core.loss import USUAL_DELTA, exceeds
from hubbub.core.marks import COUNTED_PERIODS
from hubbub.core.metrics.base import OTHER
from hubbub.core.periods import MOST_IN_A_YEAR, made_of, periods_over
from hubbub.core.protection import Protection, at_usual_delta
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence
    from typing import Any

    from hubbub.core.plan import Plan

_MOST_AGREED = 20  # more than the versions of one app that anyone has installed
# A fact that is sent in the clear is a tuple: one of these kinds, then what fills its sentence.
_FACT_IN_WORDS = {
    "ran": "in which {}s the app ran",
    "segment": "whether {} is {}",
    "early": "when a first run ended, and whether the release changed",
    "first": "which upload is a {}'s first",
    "answers": "in which periods the device answers",
    "check-ins": "when up to eight runs in a {} ended",
    "age": "whether the device is new, and its age in months",
}


class Terms(Value):
    """The `protection` of one upload, the epsilon of a `year` and for `life` (None for no limit),
    and the facts that are sent in the `clear`.

    In secure mode each epsilon is at the usual delta, so that those of any two plans compare.
    """

    def __init__(
        self,
        protection: Protection,
        year: float,
        life: float | None,
        clear: Iterable[Sequence[str]],
    ) -> None:
        self.protection = protection
        self.year = year
        self.life = life
        self.clear = frozenset(map(tuple, clear))

    @staticmethod
    def of(plan: Plan) -> Terms:
        """Return the terms that a yes to `plan` agrees to."""
        life = plan.lifetime_epsilon and _restated(plan, plan.lifetime_epsilon)
        # A budget is what the ledger enforces, even if this plan alone would spend a little less.
        if plan.budget:
            year = _restated(plan, plan.budget.epsilon)
        else:
            year = epsilon_over(plan, MOST_IN_A_YEAR, USUAL_DELTA)
        year = min(year, life or math.inf)
        return Terms(plan.protection, year, life, _clear(plan))

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Terms:
        """Read what `stored` returned."""
        return Terms(**{**stored, "protection": Protection(**stored["protection"])})

    def stored(self) -> dict[str, object]:
        """Return the terms in JSON's types."""
        return {**super().stored(), "protection": self.protection.stored()}

    def objection(self, agreed: Sequence[Terms]) -> str | None:
        """Return why none of a user's yeses covers these terms, or None if one does."""
        wider = min((self.wider_than(each) for each in reversed(agreed)), key=len)
        return f"the user agreed to narrower terms ({'; '.join(wider)})" if wider else None

    def naming(self, recipient: str | None) -> Terms:
        """Return these terms once a plan has named `recipient`. Only the first name sticks."""
        return Terms(self.protection.naming(recipient), self.year, self.life, self.clear)

    def added_to(self, agreed: Sequence[Terms]) -> list[Terms]:
        """Return a user's yeses after a yes to these terms. Those that it doesn't cover are kept,
        so that two installed versions of an app don't ask by turns.
        """
        return [*(each for each in agreed if each.wider_than(self)), self][-_MOST_AGREED:]

    def wider_than(self, agreed: Terms) -> list[str]:
        """Say in plain words each way in which these terms go beyond those that were agreed to."""
        ours, theirs, reasons = self.protection, agreed.protection, []
        if exceeds(ours.epsilon, theirs.epsilon):
            reasons.append(
                f"the loss for one upload rises from {theirs.epsilon:g} to {ours.epsilon:g}"
            )
        if exceeds(self.year, agreed.year):
            reasons.append(f"the loss for a year rises from {agreed.year:g} to {self.year:g}")
        if agreed.life is not None and exceeds(self.life or math.inf, agreed.life):
            reasons.append(f"the loss for life is no longer limited to {agreed.life:g}")
        for kind, *details in sorted(self.clear - agreed.clear):
            reasons.append("it tells " + _FACT_IN_WORDS[kind].format(*details))
        if ours.partner and ours.partner != theirs.partner:
            key, name = ours.partner.split(" ", 1)
            reasons.append(f"it trusts {name} (public key {key}) as its partner")
        elif ours.partner != theirs.partner:
            reasons.append("each device's noisy answer is seen, and not only a crowd's total")
        if not theirs.allows_recipient(ours.recipient):
            reasons.append(f"it no longer goes to {theirs.recipient}")
        return reasons


def spending_uploads(
    plan: Plan, periods: Mapping[str, int], own: frozenset[str] | None = None
) -> int:
    """Return the most uploads that can spend privacy in a time that has so many periods of each
    kind.

    An upload spends only if a metric is due. One that is due each day covers the first uploads of
    weeks and months, but those of weeks need not be those of months. `own` are the periods of the
    metrics in question, by default all.
    """
    own = plan.metric_periods if own is None else own
    shortest = (each for each in own if not any(made_of(each, other) for other in own - {each}))
    return min(sum(periods[each] for each in shortest), periods[plan.period])


def epsilon_over(plan: Plan, periods: Mapping[str, int], delta: float | None = None) -> float:
    """Return the most that a device loses in a time that has so many periods of each kind. In
    secure mode it is the epsilon at `delta`, by default the plan's.
    """
    if not plan.secure:
        return spending_uploads(plan, periods) * plan.epsilon
    from hubbub.core.secure.zcdp import epsilon_of

    costs = {period: plan.cost((period,)) for period in plan.metric_periods}
    rho = math.fsum(periods[period] * cost.rho for period, cost in costs.items())
    local = frozenset(period for period, cost in costs.items() if cost.epsilon)
    added = spending_uploads(plan, periods, local) * (plan.secure.local_epsilon or 0.0)
    return epsilon_of(rho, delta or plan.secure.delta) + added


def _restated(plan: Plan, limit: float) -> float:
    """Return a limit on a plan's spending as an epsilon at the usual delta."""
    if not plan.secure:
        return limit
    # All of it may be spent on local metrics, whose loss is the same at any delta.
    return max(at_usual_delta(limit, plan.secure.delta), limit if plan.secure.local_epsilon else 0)


def _clear(plan: Plan) -> Iterator[tuple[str, ...]]:
    over = periods_over(plan.period)
    yield from (("ran", period) for period in over)
    for name, values in plan.segments.items():
        yield from (("segment", name, value) for value in values if value != OTHER)
    if plan.send == "early":
        yield ("early",)
        firsts = plan.metric_periods | (COUNTED_PERIODS if plan.count_devices else frozenset())
        yield from (("first", period) for period in over[1:] if period in firsts)
    if plan.count_devices:
        yield ("age",)
    if plan.budget and plan.budget.every > 1:
        yield ("answers",)
    yield from (("check-ins", period) for period in plan.followed_periods)
