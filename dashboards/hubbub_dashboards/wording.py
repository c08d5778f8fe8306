"""Dates, durations and filters in a reader's words."""

import math
from collections.abc import Mapping
from datetime import date

from hubbub_analysis.query import SEGMENT
from hubbub_analysis.shapes import Answer


def when(answer: Answer) -> str:
    """Say which dates an answer covers."""
    return periods_between(answer.period, answer.first_day, answer.last_day)


def periods_between(period: str, first_day: str | None, last_day: str | None) -> str:
    """Name a range of whole periods. Months go by name, as the last may not be over."""
    if period != "month" or not (first_day and last_day):
        return dates(first_day, last_day)
    first, last = (date.fromisoformat(each) for each in (first_day, last_day))
    if (first.year, first.month) == (last.year, last.month):
        return f"{last:%B %Y}"
    return f"{first:%b}{f' {first.year}' * (first.year != last.year)} to {last:%b %Y}"


def unit(answer: Answer) -> str:
    """Say what one value of a mean belongs to. A reading at a first run is no period's total."""
    return f"device and {answer.period}" if answer.covers == "period" else "upload"


def filter_name(name: str, value: str | None) -> str:
    """Describe a filter, as "release 3.2", "os linux" or "new devices". A date gives ""."""
    if name == "plan":
        return f"release {value}" if value else "all releases"
    if name == "devices":
        return f"{value or 'all'} devices"
    if name.startswith(SEGMENT):
        segment = name.removeprefix(SEGMENT)
        return f"{segment} {value}" if value else f"any {segment}"
    return ""


def filter_names(filters: Mapping[str, str]) -> list[str]:
    """Describe each filter that is set, other than the dates."""
    return [it for name, value in filters.items() if value and (it := filter_name(name, value))]


def odds_in_words(epsilon: float) -> str:
    """Format e^epsilon, rounded up so that the privacy promise is never overstated."""
    places = 0 if epsilon > 2 else 2
    return f"{math.ceil(math.exp(epsilon) * 10**places) / 10**places:,.{places}f}"


def duration(seconds: float) -> str:
    """Format a length of time in the largest unit that fits twice, such as "90 min"."""
    for unit, length in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s".replace(".0", "")


def day(text: str) -> str:
    """Format an ISO date or hour, as "7 Dec 2026" or "7 Dec 2026, 14:00"."""
    iso, _, hour = text.partition("T")
    when = date.fromisoformat(iso)
    return f"{when.day} {when:%b} {when.year}" + (f", {hour.removesuffix('Z')}" if hour else "")


def group(start: str, by: str) -> str:
    """Name the hour, day, week or month (`by`) that begins at the ISO date `start`."""
    if by == "month":
        return f"{date.fromisoformat(start):%B %Y}"
    return f"Week of {day(start)}" if by == "week" else day(start)


def during(start: str, by: str) -> str:
    """Say "on 7 Dec 2026", "in the week of 7 Dec 2026" or "in December 2026"."""
    if by == "week":
        return f"in the week of {day(start)}"
    return f"{'in' if by == 'month' else 'on'} {group(start, by)}"


def percent_of(count: int, whole: int) -> str:
    """Format `count` out of `whole` in percent. Only none is 0%, and only all is 100%."""
    percent = round(100 * count / (whole or 1))
    if count and not percent:
        return "under 1%"
    return "over 99%" if percent == 100 and count < whole else f"{percent}%"


def dates(first: str | None, last: str | None) -> str:
    """Format a range of ISO dates, as "1 to 7 Dec 2026". None leaves that end open."""
    if not first:
        return f"up to {day(last)}" if last else "all time"
    if not last:
        return f"since {day(first)}"
    start, end = day(first), day(last)
    if start == end:
        return start
    words = start.split()
    while words[-1] == end.split()[len(words) - 1] and len(words) > 1:
        words.pop()  # the year, then the month, is said once
    return f"{' '.join(words)} to {end}"
