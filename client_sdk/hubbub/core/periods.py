"""The calendar of periods, in UTC and Unix seconds."""

from __future__ import annotations

from time import gmtime

HOUR = 3600
DAY = 24 * HOUR
CLOCK_SLACK = HOUR  # how far ahead of the collector's a device's clock may run
PERIODS = ("hour", "day", "week", "month")
MOST_IN_A_YEAR = {"hour": 8760, "day": 365, "week": 53, "month": 12}  # that start in a usual one
# The most periods that 366 days in a row can touch, whichever day they start on.
MOST_IN_366_DAYS = {"hour": 8784, "day": 366, "week": 54, "month": 13}
# The most periods that start in twelve calendar months in a row.
MOST_IN_12_MONTHS = {"hour": 8784, "day": 366, "week": 53, "month": 12}
LONGEST_CARRY = 6  # calendar months; an upload covers no record from longer before it
_LENGTHS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}
_A_MONDAY = 4 * DAY  # 1970-01-05; it starts an hour and a day too


def period_start(period: str, at: float) -> int:
    """Return the start of the period that holds the moment `at`."""
    second = int(at // 1)
    if period == "month":
        return second - second % DAY - (gmtime(second).tm_mday - 1) * DAY
    return second - (second - _A_MONDAY) % _LENGTHS[period]


def period_end(period: str, start: int) -> int:
    """Return the start of the period after the one that begins at `start`."""
    if period == "month":
        return period_start(period, start + 31 * DAY)
    return start + _LENGTHS[period]


def period_number(period: str, at: float) -> int:
    """Return the number of the period that holds the moment `at`. Number 0 is the first that starts
    in 1970.
    """
    if period == "month":
        return months_between(0, at)
    return period_start(period, at) // _LENGTHS[period]


def made_of(longer: str, shorter: str) -> bool:
    """Tell whether a period of the first kind is always a whole number of the second kind."""
    in_order = PERIODS.index(longer) >= PERIODS.index(shorter)
    return in_order and (longer, shorter) != ("month", "week")


def periods_over(period: str) -> list[str]:
    """Return the kinds of period that are made of whole ones of this kind, from itself up."""
    return [longer for longer in PERIODS if made_of(longer, period)]


def first_sets(period: str) -> list[frozenset[str]]:
    """Return each set of periods of which one upload can be a device's first, if it makes at most
    one in each `period`. The first of a month is the first of its day too, but need not be of its
    week.
    """
    sets = [frozenset((period,))]
    for longer in periods_over(period)[1:]:
        inside = {each for each in periods_over(period) if made_of(longer, each)} - {longer}
        sets += [each | {longer} for each in sets if inside <= each]
    return sets


def months_between(earlier: float, later: float) -> int:
    """Count the calendar months that begin after the first moment, up to the second."""
    first, last = gmtime(earlier), gmtime(later)
    return 12 * (last.tm_year - first.tm_year) + last.tm_mon - first.tm_mon
