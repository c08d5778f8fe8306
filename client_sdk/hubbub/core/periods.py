"""The calendar of periods, in UTC and Unix seconds."""

from __future__ import annotations

import time

HOUR = 3600
DAY = 24 * HOUR
CLOCK_SLACK = HOUR  # how far ahead of the collector's a device's clock may run
PERIODS = ("hour", "day", "week", "month")
_LENGTHS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}
_A_MONDAY = 4 * DAY  # 1970-01-05; it starts an hour and a day too


def period_start(period: str, at: float) -> int:
    """The start of the period that holds the moment `at`."""
    second = int(at // 1)
    if period == "month":
        return second - second % DAY - (time.gmtime(second).tm_mday - 1) * DAY
    return second - (second - _A_MONDAY) % _LENGTHS[period]


def period_end(period: str, start: int) -> int:
    """The start of the period after the one that begins at `start`."""
    if period == "month":
        return period_start(period, start + 31 * DAY)
    return start + _LENGTHS[period]
