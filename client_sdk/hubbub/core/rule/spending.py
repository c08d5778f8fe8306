"""What a device has spent in each calendar month, and whether it may answer in a period."""

from __future__ import annotations

from hubbub.core.loss import USUAL_DELTA, Cost
from hubbub.core.periods import period_number, period_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from hubbub.core.marks import Marks
    from hubbub.core.plan import Plan


class Spending:
    """An answer is charged in full when its period opens, and nothing is ever refunded.

    turn     Decides in which periods the device answers. It is a random number below 2 ** 48,
             drawn once, so it depends neither on the device's age nor on how often it runs.
    months   Rows of [month, is budgeted, epsilon, rho]. A month is counted from January 1970. Only
             what was spent under a `yearly_epsilon` is budgeted, or an app's move to a budget would
             silence its regular users for a year.
    lost_in  The month in which the state was found damaged. Anything may have been spent up to
             then.
    """

    def __init__(
        self, turn: int, months: Iterable[Sequence[float]] = (), lost_in: int | None = None
    ) -> None:
        self.turn = turn
        self.months = [list(row) for row in months]
        self.lost_in = lost_in

    def may_answer(self, plan: Plan, marks: Marks, start: int) -> bool:
        """Return whether the upload with these marks is an answer: it must be the device's turn,
        and every twelve months that the answer falls in must stay within the plan's budget.
        """
        budget = plan.budget
        if budget is None:
            return True
        from hubbub.core.yearly import is_within, total_epsilon

        is_turn = all(
            (period_number(kind, start) - self.turn) % budget.every == 0 for kind in marks.due
        )
        if not (is_turn or (marks.new and budget.new_answer)):
            return False
        charges = list(_charges(plan, marks.due, start))
        first, last = min(month for month, _ in charges), max(month for month, _ in charges)
        if self.lost_in is not None and first < self.lost_in + 12:
            return False
        spent = [*self._costs(only_budgeted=True), *charges]
        delta = plan.secure.delta if plan.secure else USUAL_DELTA
        # Later months count too, since the clock may have gone back.
        return all(
            is_within(total_epsilon(_in_year_to(end, spent), delta), budget.epsilon)
            for end in range(first, last + 12)
        )

    def charge(self, plan: Plan, due: frozenset[str], start: int) -> None:
        """Charge an answer to the month in which its period starts."""
        for month, cost in _charges(plan, due, start):
            self._add(month, plan.budget is not None, cost)

    def add(self, other: Spending) -> None:
        """Take on what the app spent under a former name."""
        for month, budgeted, epsilon, rho in other.months:
            self._add(int(month), bool(budgeted), Cost(epsilon, rho))
        lost = [each for each in (self.lost_in, other.lost_in) if each is not None]
        self.lost_in = max(lost, default=None)

    def epsilon_this_year(self, now: float, delta: float) -> float:
        """Return all that was charged to this calendar month and the eleven before it."""
        from hubbub.core.yearly import total_epsilon

        costs = _in_year_to(period_number("month", now), self._costs(only_budgeted=False))
        return total_epsilon(costs, delta)

    def _costs(self, *, only_budgeted: bool) -> list[tuple[int, Cost]]:
        rows = (row for row in self.months if row[1] or not only_budgeted)
        return [(int(month), Cost(epsilon, rho)) for month, _, epsilon, rho in rows]

    def _add(self, month: int, budgeted: bool, cost: Cost) -> None:
        row = next((row for row in reversed(self.months) if row[:2] == [month, budgeted]), None)
        if row is None:
            self.months.append([month, budgeted, cost.epsilon, cost.rho])
        else:
            row[2:] = [row[2] + cost.epsilon, row[3] + cost.rho]


def _charges(plan: Plan, due: frozenset[str], start: int) -> Iterator[tuple[int, Cost]]:
    """Yield what an answer costs, by month. In secure mode each due period has its own cost, and a
    week may start in an earlier month than its upload. In local mode they share one epsilon.
    """
    for kinds in [[kind] for kind in sorted(due)] if plan.secure else [sorted(due)] * bool(due):
        latest = max(period_start(kind, start) for kind in kinds)
        yield period_number("month", latest), plan.cost(kinds)


def _in_year_to(end: int, costs: Iterable[tuple[int, Cost]]) -> list[Cost]:
    return [cost for month, cost in costs if end - 12 < month <= end]
