"""The overview's table of how many new devices came back in later months."""

from datetime import date
from typing import NamedTuple

from hubbub.core.marks import AGES
from hubbub_analysis.devices import Retention
from hubbub_analysis.query import day_start, groupings, iso_day
from hubbub_dashboards._pages.people import count_devices, is_over
from hubbub_dashboards._pages.ranges import periods_before
from hubbub_dashboards._pages.view import View

_MONTHS_SHOWN = 6


class Month(NamedTuple):
    """One row of the retention table."""

    start: str
    is_open: bool
    active: int
    by_age: dict[str, Retention]

    def cohort(self, age: str) -> str:
        """Say when the devices of this `age`, such as "3-5", were new."""
        youngest, _, oldest = age.removesuffix("+").partition("-")
        last, first = (
            date.fromisoformat(iso_day(periods_before("month", day_start(self.start), int(months))))
            for months in (youngest, oldest or youngest)
        )
        if age.endswith("+"):
            return f"new by {last:%b %Y}"
        return f"new in {first:%b} to {last:%b}" if oldest else f"new in {last:%b}"


async def retention_of(view: View) -> tuple[list[str], list[Month]] | None:
    """Return the retention table's columns (device ages) and rows (the latest months).

    Only the date filters apply, since a device may change its release or segment between two
    months. Return None if the app does not count devices by month.
    """
    if not view.counts_devices or "month" not in groupings(view.period):
        return None
    dates = {name: value for name, value in view.filters.items() if name in ("from", "to")}
    months = [
        Month(each.group, not is_over(each.group, "month", view.now), each.active, each.retention)
        for each in (await count_devices(view, dates, "month")).groups[-_MONTHS_SHOWN:]
        if each.retention or not each.active
    ]
    return [age for age in AGES if any(age in month.by_age for month in months)], months
