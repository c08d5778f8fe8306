"""One figure by release, by each segment, and for new and returning devices."""

import asyncio
from typing import NamedTuple

from hubbub_analysis.query import SEGMENT
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.view import View
from hubbub_dashboards.readings import Reading, reading_of

_LATEST_RELEASES = 8


class BreakdownRow(NamedTuple):
    value: str | None  # None for the releases that lack the segment
    uploads: int
    reading: Reading


class Breakdown(NamedTuple):
    """A table of one figure for each value of a filter, such as each release."""

    parameter: str
    rows: list[BreakdownRow]
    left_out: int  # how many earlier releases have no row

    @property
    def title(self) -> str:
        titles = {"plan": "release", "devices": "new or returning"}
        return titles.get(self.parameter, self.parameter.removeprefix(SEGMENT))

    def first_two(self, view: View) -> dict[str, str] | None:
        """Return the parameters that compare the first two rows that have a figure."""
        known = [row.value for row in self.rows if row.value and row.reading.figure]
        sides = [view.filters | {self.parameter: value} for value in known[:2]]
        return against(*sides) if len(sides) == 2 else None


def splits(view: View) -> list[str]:
    """List the values of `by` that would divide the selected uploads into groups."""
    options = [
        *["plan"] * (len(view.releases) > 1),
        *(SEGMENT + name for name in view.offered_segments),
    ]
    return [by for by in options if by not in view.filters]


async def breakdowns_of(view: View, metric: str, name: str, items: list[str]) -> list[Breakdown]:
    """Estimate the figure `name` by release, by each segment, and by new or returning.

    `items` restricts the queries to those items of the metric; if empty, all are estimated.
    """

    async def split(by: str) -> Breakdown:
        groups = list((await view.query(metric, {"by": by}, *items)).groups or ())
        shown = groups[::-1][:_LATEST_RELEASES] if by == "plan" else groups
        rows = [
            BreakdownRow(each.group or None, each.uploads, reading_of(each, name)) for each in shown
        ]
        return Breakdown(by, rows, len(groups) - len(shown))

    found = list(await asyncio.gather(*map(split, splits(view))))
    if view.offers_newness and "devices" not in view.filters:
        rows = []
        for kind in ("new", "returning"):
            answer = await view.query(metric, {"devices": kind}, *items)
            rows.append(BreakdownRow(kind, answer.uploads, reading_of(answer, name)))
        found.append(Breakdown("devices", rows, 0))
    return found
