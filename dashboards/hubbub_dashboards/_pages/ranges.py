"""Ranges of dates that are made of whole periods."""

from dataclasses import replace
from datetime import date

from hubbub.core.periods import period_end, period_start
from hubbub_analysis.query import day_start, iso_day
from hubbub_dashboards._pages.view import View

_PRESETS = {"day": (7, 30, 90), "week": (4, 12, 26), "month": (3, 12)}


def between(start: int, end: int) -> dict[str, str]:
    """Return the `from` and `to` filters for the Unix times from `start` to just before `end`."""
    return {"from": iso_day(start), "to": iso_day(end - 1)}


def periods_before(period: str, end: int, count: int) -> int:
    """Return the Unix time that is `count` whole periods before `end`."""
    for _ in range(count):
        end = period_start(period, end - 1)
    return end


async def presets(view: View) -> list[tuple[str, dict[str, str]]]:
    """List the ready-made date ranges of the filter form, each as a title and its filters.

    Ranges such as "7 days" end with the latest period that devices have begun to send. A range in
    which the app has no upload is not offered.
    """
    period = "day" if view.period == "hour" else view.period
    days = [each.period[:10] for each in await replace(view, filters={}).activity()]
    end = period_start(period, view.now)
    has_begun = bool(days) and day_start(days[-1]) >= end
    if has_begun or view.period == "hour" or view.plans[-1].send == "early":
        end = period_end(period, end)
    found = [
        (f"{count} {period}s", between(periods_before(period, end, count), end))
        for count in _PRESETS[period]
    ]
    metrics = [view.metric] if view.metric else view.metrics.values()
    if any(metric.period == "month" for metric in metrics):
        # Only within one month does each device count once.
        this = period_start("month", view.now)
        months = [(periods_before("month", this, 1), this), (this, period_end("month", this))]
        spans = [between(*month) for month in months]
        found += [(f"{date.fromisoformat(span['from']):%b}", span) for span in spans]
    useful = [each for each in found if any(each[1]["from"] <= it <= each[1]["to"] for it in days)]
    return [*useful, ("All time", {"from": "", "to": ""})]
