"""One figure over time, by day, week or month."""

from typing import NamedTuple

from hubbub.core.periods import DAY, period_start, periods_over
from hubbub_analysis.query import day_start, iso_day
from hubbub_analysis.shapes import Answer, AnyAnswer
from hubbub_analysis.trends import finest_grouping
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.view import View
from hubbub_dashboards.readings import Reading, reading_of

_MOST_DAYS = {"hour": 14, "day": 366, "week": 5 * 366, "month": 20 * 366}


class TrendPoint(NamedTuple):
    group: Answer
    reading: Reading


class Trend(NamedTuple):
    by: str
    choices: list[str]  # the groupings that the metric's period allows
    points: list[TrendPoint]
    is_cut: bool  # whether older periods were left out, to keep to a few hundred points

    @property
    def known(self) -> list[TrendPoint]:
        return [point for point in self.points if point.reading.figure]

    @property
    def gaps(self) -> list[str]:
        """The reasons that some points have no figure."""
        return list(dict.fromkeys(it.why.lower() for _, it in self.points if not it.figure))

    def ends(self, view: View) -> dict[str, str]:
        """Return the parameters that compare the trend's last point with its first."""
        last, first = (
            view.filters | {"from": group.first_day or "", "to": group.last_day or ""}
            for group, _ in (self.known[-1], self.known[0])
        )
        return against(last, first)


async def trend_of(view: View, whole: AnyAnswer, focus: Reading, items: list[str]) -> Trend:
    """Estimate the figure `focus` for each hour, day, week or month.

    `whole` is the ungrouped answer that `focus` came from, and must have uploads. `items` restricts
    the query to those items of the metric; if empty, all are estimated.
    """
    assert whole.first_day is not None
    assert whole.last_day is not None
    choices = periods_over(whole.period)
    by = view.options.get("by", "")
    if by not in choices:
        by = finest_grouping(whole, focus.name)
    start = period_start(by, day_start(whole.last_day) - (_MOST_DAYS[by] - 1) * DAY)
    recent = {"from": iso_day(start)} if start > day_start(whole.first_day) else {}
    grouped = await view.query(whole.metric, {"by": api_grouping(whole, by), **recent}, *items)
    points = [TrendPoint(group, reading_of(group, focus.name)) for group in grouped.groups or ()]
    return Trend(by, choices, points, bool(recent))


def api_grouping(answer: Answer, by: str) -> str:
    """Return the API's name for the grouping `by`, which is "period" for the metric's own."""
    return "period" if by == answer.period else by
