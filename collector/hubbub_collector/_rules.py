"""What one plan allows in an upload. Metric types are known only through their mechanisms."""

from typing import Any

from hubbub import Plan
from hubbub._periods import HOUR, period_end, period_start
from hubbub_collector._reasons import Reason
from hubbub_store._rows import RowLayout

CLOCK_SLACK = HOUR  # how far ahead a device's clock may run


class Rules:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._layout = RowLayout(plan)
        self.row_width = self._layout.width
        self._combinations = frozenset(self._layout.combinations)
        self._accepts = [metric.mechanism.accepts for metric in plan.metrics.values()]

    def fault_of_period(self, period: int, now: float, max_age: int) -> Reason | None:
        if period > now + CLOCK_SLACK:
            return Reason.FUTURE_PERIOD
        if period < 0 or period != period_start(self.plan.period, period):
            return Reason.INVALID
        if period_end(self.plan.period, period) + max_age < now:
            return Reason.TOO_OLD
        return None

    def row(self, segments: tuple[Any, ...], reports: list[tuple[Any, Any]]) -> bytes | None:
        """The row to store, or None if no honest device could have sent this.

        Types are compared exactly, because True and 1.0 both equal 1.
        """
        for index in segments:
            if type(index) is not int:
                return None
        if segments not in self._combinations or len(reports) != self.plan.metrics_per_upload:
            return None
        accepts = self._accepts
        last = -1
        for index, report in reports:
            if type(index) is not int or not last < index < len(accepts):
                return None
            if type(report) is not bytes or not accepts[index](report):
                return None
            last = index
        return self._layout.pack(segments, dict(reports))
