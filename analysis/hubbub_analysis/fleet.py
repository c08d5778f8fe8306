"""The devices that a forecast is for, and how many of them answer."""

from typing import NamedTuple

from hubbub.core.yearly import YearlyBudget

# The share of a period's devices that are taken to be new, where the maker doesn't say. With four
# answers a year, a month's margin is within 25% for any true share from 3% to 86%. The shorter
# periods follow from the share of their uploads that budget.py takes to be a month's first.
ASSUMED_NEW = {"hour": 0.06, "day": 0.15, "week": 0.3, "month": 0.6}


class Fleet(NamedTuple):
    """So many `devices` run the app in each of so many `periods` of a metric's own."""

    devices: int
    periods: int = 1
    new_share: float | None = None  # of each period's devices; by default from `ASSUMED_NEW`

    @property
    def uploads(self) -> int:
        """The number of uploads in which the metric is due, whether or not they answer."""
        return self.devices * self.periods

    def share_new(self, period: str) -> float:
        """Return the share of the devices that are new in one period of this kind."""
        return ASSUMED_NEW[period] if self.new_share is None else self.new_share

    def newcomers(self, period: str) -> "Fleet":
        """Return the fleet of the new devices alone."""
        return Fleet(max(1, round(self.devices * self.share_new(period))), self.periods, 1.0)

    def share_answering(self, budget: YearlyBudget | None, period: str) -> float:
        """Return the share of the uploads that answer under `budget`."""
        always, every = self._turns(budget, period)
        return always + (1 - always) / every

    def equivalent_answering(self, budget: YearlyBudget | None, period: str) -> float:
        """Return the one probability of answering that gives the variance that the budget does.

        A share f of the devices always answers, and the others in one period of G. The two groups
        are estimated apart and weighted by their sizes, so the variance is proportional to
        f + (1 - f) G. That is more than the number of answers alone would suggest.
        """
        always, every = self._turns(budget, period)
        return 1 / (always + (1 - always) * every)

    def _turns(self, budget: YearlyBudget | None, period: str) -> tuple[float, int]:
        if not budget:
            return 0.0, 1
        return self.share_new(period) * budget.new_answer, budget.every
