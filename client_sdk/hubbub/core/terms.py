"""The terms of a plan: what a user's yes agrees to."""

from __future__ import annotations

import math

from hubbub.core.loss import USUAL_DELTA
from hubbub.core.marks import COUNTED_PERIODS
from hubbub.core.metrics.base import OTHER
from hubbub.core.periods import MOST_IN_A_YEAR, made_of, periods_over
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from hubbub.core.plan import Plan


class Terms(Value):
    """The epsilon of one `upload`, of a `year` and for `life` (None for no limit); the facts that
    are sent in the `clear`; whom the promise `trusts`; and the `recipient`, if one is named.

    In secure mode each epsilon is at the usual delta, so that those of any two plans compare.
    """

    def __init__(
        self,
        upload: float,
        year: float,
        life: float | None,
        clear: Iterable[str],
        trusts: Iterable[str],
        recipient: str | None,
    ) -> None:
        self.upload = upload
        self.year = year
        self.life = life
        self.clear = frozenset(clear)
        self.trusts = frozenset(trusts)
        self.recipient = recipient

    @staticmethod
    def of(plan: Plan) -> Terms:
        upload, life, trusts = plan.epsilon, plan.lifetime_epsilon, []
        if plan.secure:
            delta, partner = plan.secure.delta, plan.secure.partner
            upload = _restated(upload, delta) + (plan.secure.local_epsilon or 0.0)
            # All of it may be spent on local metrics, whose loss is the same at any delta.
            life = life and max(_restated(life, delta), life if plan.secure.local_epsilon else 0)
            # Not by its fingerprint: every run reads these, and hashlib is slow to import.
            trusts = [f"{partner.name} (public key {partner.public_key.hex()}) as its partner"]
        year = min(epsilon_over(plan, MOST_IN_A_YEAR, USUAL_DELTA), life or math.inf)
        return Terms(upload, year, life, _clear(plan), trusts, plan.recipient)

    def wider_than(self, agreed: Terms) -> list[str]:
        """How these terms go beyond those agreed to, in plain words. Nothing, if they don't."""
        reasons = []
        if _exceeds(self.year, agreed.year):
            reasons.append(f"the loss for a year rises from {agreed.year:g} to {self.year:g}")
        if agreed.life is not None and _exceeds(self.life or math.inf, agreed.life):
            reasons.append(f"the loss for life is no longer limited to {agreed.life:g}")
        reasons += [f"it tells {fact}" for fact in sorted(self.clear - agreed.clear)]
        reasons += [f"it trusts {whom}" for whom in sorted(self.trusts - agreed.trusts)]
        # To name a recipient for the first time changes nothing.
        if agreed.recipient not in (None, self.recipient):
            reasons.append(f"it no longer goes to {agreed.recipient}")
        return reasons

    def may_seal(self, earlier: Terms) -> bool:
        """Whether records made under the earlier terms may be sent under these."""
        return not _exceeds(self.upload, earlier.upload) and self.trusts == earlier.trusts


def spending_uploads(
    plan: Plan, periods: Mapping[str, int], own: frozenset[str] | None = None
) -> int:
    """The most uploads that can spend privacy in a time that has so many periods of each kind.

    An upload spends only if a metric is due. One that is due each day covers the first uploads of
    weeks and months, but those of weeks need not be those of months. `own` are the periods of the
    metrics in question, by default all.
    """
    own = plan.metric_periods if own is None else own
    shortest = (each for each in own if not any(made_of(each, other) for other in own - {each}))
    return min(sum(periods[each] for each in shortest), periods[plan.period])


def epsilon_over(plan: Plan, periods: Mapping[str, int], delta: float | None = None) -> float:
    """The most that a device loses in a time that has so many periods of each kind. In secure mode
    that holds but for a chance of `delta`, by default the plan's.
    """
    if not plan.secure:
        return spending_uploads(plan, periods) * plan.epsilon
    from hubbub.core.secure.zcdp import epsilon_of

    costs = {period: plan.cost((period,)) for period in plan.metric_periods}
    rho = math.fsum(periods[period] * cost.rho for period, cost in costs.items())
    local = frozenset(period for period, cost in costs.items() if cost.epsilon)
    added = spending_uploads(plan, periods, local) * (plan.secure.local_epsilon or 0.0)
    return epsilon_of(rho, delta or plan.secure.delta) + added


def _restated(epsilon: float, delta: float) -> float:
    """The epsilon at the usual delta of the least noise that meets this one at `delta`."""
    from hubbub.core.secure.zcdp import epsilon_of, rho_for

    return epsilon if delta == USUAL_DELTA else epsilon_of(rho_for(epsilon, delta), USUAL_DELTA)


def _exceeds(loss: float, limit: float) -> bool:
    return loss > limit * (1 + 1e-12)  # beyond the last bits of a float


def _clear(plan: Plan) -> Iterator[str]:
    """These words are stored with each yes, so to reword one would ask everybody again."""
    over = periods_over(plan.period)
    yield from (f"in which {period}s the app ran" for period in over)
    for name, values in plan.segments.items():
        yield from (f"whether {name} is {value}" for value in values if value != OTHER)
    if plan.send == "early":
        yield "when a first run ended, and whether the release changed"
        firsts = plan.metric_periods | (COUNTED_PERIODS if plan.count_devices else frozenset())
        yield from (
            f"which upload is a {period}'s first" for period in over[1:] if period in firsts
        )
    if plan.count_devices:
        yield "whether the device is new, and its age in months"
