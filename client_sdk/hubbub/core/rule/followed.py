"""A week or a month through which a device follows some metrics, and when it checks in."""

from __future__ import annotations

import math

from hubbub.core.following import CHECK_INS, CLOSING_TIME, CheckIn
from hubbub.core.marks import Marks
from hubbub.core.periods import period_end, period_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from hubbub.core.plan import Plan


class FollowedPeriod:
    """It begins with the device's first upload in a period of one `kind`, and keeps that upload's
    `plan`, `start`, `segments` and `marks`. `opened_by` is the key of that upload's open period.

    made      The number of the last check-in, or 0 before the first. It was made at `made_at`.
    metrics   The indexes of the followed metrics that were drawn at the first check-in. If there
              are none, as when the device does not answer, it makes no other check-in.
    tickets   Their secret tickets, by index.
    seen      How many distinct items of each the check-ins have covered. This is the only part of
              the state that depends on what was recorded, and it decides only what a report says.
              It is committed with each upload, so that no rank is ever given out twice. Once a
              metric's records are found lost, it is one more than the metric has items.
    changed   Another release has run since the period opened.
    stopped   A plan has run that this one may not send for, so only the first check-in is made.
    """

    def __init__(
        self,
        opened_by: str,
        kind: str,
        plan: Plan,
        start: int,
        segments: list[int],
        marks: Marks,
        made: int = 0,
        made_at: float = 0.0,
        metrics: Iterable[int] = (),
        tickets: Mapping[int, int] | Iterable[tuple[int, int]] = (),
        seen: Mapping[int, int] | Iterable[tuple[int, int]] = (),
        changed: bool = False,
        stopped: bool = False,
    ) -> None:
        self.opened_by = opened_by
        self.kind = kind
        self.plan = plan
        self.start = start
        self.segments = segments
        self.marks = marks
        self.made = made
        self.made_at = made_at
        self.metrics = list(metrics)
        self.tickets = dict(tickets)
        self.seen = dict(seen)
        self.changed = changed
        self.stopped = stopped
        self.begins = period_start(kind, start)
        self.ends = period_end(kind, self.begins)

    @property
    def key(self) -> str:
        """The key of the next check-in, under which its records wait. It changes with each
        check-in, so two processes that both find one due make it only once.
        """
        return self.key_after(self.made)

    def key_after(self, made: int) -> str:
        """Return the key of the records that were saved after check-in number `made`."""
        return f"{self.opened_by}-{self.kind}-{made}"

    def keys(self) -> list[str]:
        """Return the keys of all of the period's records, oldest first."""
        return [self.key_after(made) for made in range(self.made + 1)]

    def meet(self, plan: Plan) -> None:
        """Note that the app runs with `plan`, and stop if that plan protects records better."""
        ours = self.plan
        self.changed |= (plan.label or plan.checksum) != (ours.label or ours.checksum)
        self.stopped |= not plan.protection.allows(ours.protection) or _yearly(plan) < _yearly(ours)

    def is_over(self, now: float) -> bool:
        """Return whether the first check-in is made, and no other can follow."""
        is_late = now >= self.ends + CLOSING_TIME
        return self.made > 0 and (self.stopped or self.made == CHECK_INS or is_late)

    def next_check_in_at(self, now: float) -> float:
        """Return the time from which the end of a run makes another check-in, or infinity."""
        if not (self.made and self.metrics) or self.is_over(now):
            return math.inf
        if self.made == CHECK_INS - 1:
            return self.ends
        return min(self.made_at + self.plan.check_in_gaps[self.made - 1], self.ends)

    def later_check_in(self, now: float) -> tuple[Marks, CheckIn]:
        """Return the marks and the details of the later check-in that is due `now`."""
        number = CHECK_INS if now >= self.ends else self.made + 1
        marks = self.marks.of_check_in(self.kind, number, self.changed)
        return marks, CheckIn(number, self.metrics, self.tickets, dict(self.seen))


def _yearly(plan: Plan) -> float:
    return plan.budget.epsilon if plan.budget else math.inf
