"""One figure over time, by day, week or month."""

import math
from typing import NamedTuple

from hubbub.core.periods import DAY, period_end, period_start, periods_over
from hubbub_analysis.query import day_start, iso_day
from hubbub_analysis.shapes import Answer, AnyAnswer
from hubbub_analysis.trends import finest_grouping
from hubbub_dashboards import wording
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.view import View
from hubbub_dashboards.readings import Reading, reading_of

_MOST_DAYS = {"hour": 14, "day": 366, "week": 5 * 366, "month": 20 * 366}


class TrendPoint(NamedTuple):
    group: Answer
    reading: Reading
    by: str
    is_part: bool  # whether the trend starts or ends within this week or month

    @property
    def title(self) -> str:
        """Name the point's dates. A part of a week or a month is not called the whole."""
        group, so_far = self.group, ", so far" * self.group.so_far
        if self.is_part:
            return wording.dates(group.first_day, group.last_day) + so_far
        return wording.group(str(group.group), self.by) + so_far

    @property
    def uploads(self) -> int:
        """The uploads that the figure is of, which for an item are those that list it."""
        figure = self.reading.figure
        return figure.item.uploads if figure and figure.item else self.group.uploads


class Trend(NamedTuple):
    by: str
    choices: list[str]  # the groupings that the metric's period allows
    points: list[TrendPoint]
    is_cut: bool  # whether older periods were left out, to keep to a few hundred points

    @property
    def known(self) -> list[TrendPoint]:
        return [point for point in self.points if point.reading.figure]

    @property
    def certainties(self) -> set[str]:
        return {point.reading.figure.certainty for point in self.points if point.reading.figure}

    @property
    def gaps(self) -> list[str]:
        """The reasons that some points have no figure."""
        return list(
            dict.fromkeys(it.reading.why.lower() for it in self.points if not it.reading.figure)
        )

    @property
    def ends(self) -> tuple[TrendPoint, TrendPoint] | None:
        """The first and the last point that can be compared, being over and, if possible, whole."""
        over = [point for point in self.known if not point.group.so_far]
        whole = [point for point in over if not point.is_part]
        points = whole if len(whole) > 1 else over
        return (points[0], points[-1]) if len(points) > 1 else None

    @property
    def ends_overlap(self) -> bool:
        """Whether the ranges of the two `ends` have a value in common."""
        figures = [point.reading.figure for point in self.ends or ()]
        lows = [it.low for it in figures if it and it.low is not None and it.certainty != "at_most"]
        highs = [it.high for it in figures if it and it.high is not None]
        return max(lows, default=-math.inf) <= min(highs, default=math.inf)

    def comparing_ends(self, view: View) -> dict[str, str]:
        """Return the parameters that compare the later of the two `ends` with the earlier."""
        first, last = (
            view.filters | {"from": point.group.first_day or "", "to": point.group.last_day or ""}
            for point in self.ends or ()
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
    groups = list(grouped.groups or ())
    points = [
        TrendPoint(
            group,
            reading_of(group, focus.name),
            by,
            _is_part(group, by, group is groups[0], group is groups[-1]),
        )
        for group in groups
    ]
    return Trend(by, choices, points, bool(recent))


def _is_part(group: Answer, by: str, is_first: bool, is_last: bool) -> bool:
    if by not in ("week", "month") or not (group.first_day and group.last_day):
        return False
    start = day_start(str(group.group))
    starts_late = day_start(group.first_day) > start
    ends_early = day_start(group.last_day) + DAY < period_end(by, start)
    return (is_first and starts_late) or (is_last and ends_early)


def api_grouping(answer: Answer, by: str) -> str:
    """Return the API's name for the grouping `by`, which is "period" for the metric's own."""
    return "period" if by == answer.period else by
