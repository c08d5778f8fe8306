"""What one plan allows in an upload. Metric types are known only through their mechanisms."""

from typing import Any

from hubbub import Plan
from hubbub.core.periods import CLOCK_SLACK, period_end, period_start
from hubbub_collector._reasons import Reason
from hubbub_store import COMBINATION_LENGTH, RowLayout


class Rules:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        layout = RowLayout(plan)
        self.row_width = layout.width
        self._prefixes = {
            segments: layout.pack(segments, {})[:COMBINATION_LENGTH]
            for segments in layout.combinations
        }
        self._metrics = [
            (bytes([index]), metric.mechanism.accepts)
            for index, metric in enumerate(plan.metrics.values())
        ]
        self._metric_count = len(plan.metrics)
        self._report_count = plan.metrics_per_upload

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

        Types are compared exactly, because True and 1.0 both equal 1. The row is that of
        `RowLayout.pack`, built during the checks because this is the collector's inner loop.
        """
        for index in segments:
            if type(index) is not int:
                return None
        front = self._prefixes.get(segments)
        if front is None or len(reports) != self._report_count:
            return None
        back = b""
        last = -1
        for index, report in reports:
            if type(index) is not int or not last < index < self._metric_count:
                return None
            index_byte, accepts = self._metrics[index]
            if type(report) is not bytes or not accepts(report):
                return None
            front += index_byte
            back += report
            last = index
        return (front + back).ljust(self.row_width, b"\0")
