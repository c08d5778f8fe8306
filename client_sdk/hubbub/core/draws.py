"""Which metrics an upload carries. A plan has a draw for each set of periods that can be due."""

from __future__ import annotations

import math

from hubbub.core.draw import systematic
from hubbub.core.loss import within
from hubbub.core.periods import PERIODS, first_sets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.metrics.base import Metric

MAX_TICKETS = 10**9
REPLAN = "Don't edit a lock; make it anew with `hubbub plan`."


class Draw:
    """`count` distinct metrics, picked without a look at any value. `tickets` are by the index of
    the metric, in rising order.

    A later check-in repeats only the followed metrics among those that were drawn. So it may carry
    fewer than `count`, down to `fewest`.
    """

    def __init__(self, count: int, tickets: Mapping[int, int], fewest: int | None = None) -> None:
        self.count = count
        self.fewest = count if fewest is None else fewest
        self.tickets = tickets
        self.indexes = tuple(tickets)

    def chance(self, index: int) -> float:
        """Return the probability that an upload with this draw carries the metric at `index`."""
        return self.count * self.tickets.get(index, 0) / (sum(self.tickets.values()) or 1)

    def pick(self, below: Below) -> list[int]:
        """Pick the metrics for one upload at random, and return their indexes in rising order."""
        picked = systematic(list(self.tickets.values()), self.count, below)
        return [self.indexes[at] for at in picked]

    def only(self, indexes: Collection[int]) -> Draw:
        """Return what is left of this draw for a check-in that can repeat just these metrics."""
        tickets = {at: held for at, held in self.tickets.items() if at in indexes}
        fewest = max(1, self.count - (len(self.tickets) - len(tickets)))
        return Draw(min(self.count, len(tickets)), tickets, fewest)


NO_DRAW = Draw(0, {})  # of an upload that answers nothing


def due_sets(period: str, metric_periods: Collection[str]) -> list[frozenset[str]]:
    """Return each set of the metrics' periods that can be due together, with the empty one if it
    can.
    """
    return list(dict.fromkeys(first.intersection(metric_periods) for first in first_sets(period)))


def in_order(periods: Collection[str]) -> list[str]:
    """Return these kinds of period from the shortest to the longest."""
    return [period for period in PERIODS if period in periods]


def read_draws(
    lock: Fields, period: str, metrics: Sequence[Metric], epsilon: float
) -> dict[frozenset[str], Draw]:
    """Read and check a lock's `draws`, and return them by the set of periods that is due."""
    sets = due_sets(period, {metric.period for metric in metrics})
    draws = {due: NO_DRAW for due in sets if not due}
    for table in lock.children("draws"):
        table.allow_only(("due", "metrics_per_upload", "tickets"))
        due = frozenset(table.items("due"))
        if due not in sets or due in draws:
            raise table.error("due", f"is repeated, or can't be due. {REPLAN}")
        names = {
            at: each.name for at, each in enumerate(metrics) if each.sent and each.period in due
        }
        given = table.child("tickets")
        given.allow_only(names.values())
        tickets = {at: given.integer(name, 1, MAX_TICKETS) for at, name in names.items()}
        draws[due] = checked_draw(lock, table, tickets, metrics, epsilon)
    for due in sets:
        if due not in draws:
            raise lock.error("draws", f"there is none for {' and '.join(in_order(due))}. {REPLAN}")
    return draws


def carry_all(lock: Fields, period: str, metrics: Sequence[Metric]) -> dict[frozenset[str], Draw]:
    """Return the draws of a secure lock, which lists none: an upload carries every metric that is
    due.
    """
    if "draws" in lock:
        raise lock.error("draws", f"a secure plan draws no metrics. {REPLAN}")
    draws = {}
    for due in due_sets(period, {metric.period for metric in metrics}):
        tickets = {at: 1 for at, each in enumerate(metrics) if each.sent and each.period in due}
        draws[due] = Draw(len(tickets), tickets)
    return draws


def checked_draw(
    lock: Fields, table: Fields, tickets: dict[int, int], metrics: Sequence[Metric], epsilon: float
) -> Draw:
    """Return the draw that `table` describes, or raise PlanError if it can lose over `epsilon`.

    An upload holds `count` independent reports, drawn without looking at the values, so its
    loss is at most the sum of that many of the largest losses.
    """
    count = table.integer("metrics_per_upload", 1, len(tickets))
    odds = [metrics[index].mechanism.odds for index in tickets]
    if not within(odds, count, epsilon):
        losses = sorted(math.log(top) - math.log(bottom) for top, bottom in odds)
        lost = sum(losses[-count:])
        raise lock.error(
            "epsilon", f"says {epsilon:g}, but the mechanisms lose {lost:.9g}. {REPLAN}"
        )
    total = sum(tickets.values())
    if total % count or max(tickets.values()) * count > total:
        raise lock.error("metrics", f"the tickets can't draw {count} distinct metrics. {REPLAN}")
    return Draw(count, tickets)
