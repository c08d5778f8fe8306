"""The comparisons that a reader is likeliest to want, given where they are."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hubbub.core.periods import DAY, PERIODS, period_end, period_start
from hubbub_analysis.query import SEGMENT, day_start
from hubbub_analysis.releases import latest_two
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.ranges import between, periods_before
from hubbub_dashboards._pages.view import View
from hubbub_dashboards.wording import periods_between


class Suggestion(NamedTuple):
    title: str
    parameters: dict[str, str]  # of both sides


async def over_time(view: View) -> list[Suggestion]:
    """Suggest comparing a release with the one before, and a date range with the one before."""
    undated = {name: it for name, it in view.filters.items() if name not in ("from", "to")}
    activity, releases = await asyncio.gather(
        replace(view, filters=undated).activity(), view.release_uploads()
    )
    found = list(_ranges(view, [each.period[:10] for each in activity]))
    if pair := latest_two(releases, view.filters.get("plan")):
        ours, theirs = pair
        title = f"Release {ours} against {theirs}"
        found.insert(0, _suggest(view, title, {"plan": ours}, {"plan": theirs}))
    return found


def _ranges(view: View, periods: Sequence[str]) -> Iterator[Suggestion]:
    """Suggest comparing the filtered dates with the same number of periods before them.

    The periods are those of the metric that is sent most often. Without dates in the filters, the
    last seven days are used, or the last week or month that is over. `periods` are the days on
    which a period with uploads starts, under all filters but the dates.
    """
    if not periods:
        return
    first, last = day_start(periods[0]), day_start(periods[-1])
    metrics = [view.metric] if view.metric else view.metrics.values()
    period = max("day", min((it.period for it in metrics), key=PERIODS.index), key=PERIODS.index)
    if "to" in view.filters:
        last = min(day_start(view.filters["to"]), max(last, int(view.now)))
    end = period_end(period, period_start(period, last))
    if period != "day" and end > view.now and not view.filters.keys() & {"from", "to"}:
        end = period_start(period, last)
    start = day_start(view.filters["from"]) if "from" in view.filters else end - 7 * DAY
    if not first < start < end or (start := period_start(period, start)) <= first:
        return
    count = round((end - start) / {"day": 1, "week": 7, "month": 30.44}[period] / DAY)
    ours, theirs = between(start, end), between(periods_before(period, start, count), start)
    titles = (periods_between(period, *side.values()) for side in (ours, theirs))
    yield _suggest(view, " against ".join(titles), ours, theirs)


def between_groups(view: View) -> Iterator[Suggestion]:
    """Suggest comparing two values of each segment, and new devices with returning ones."""
    for name, values in view.offered_segments.items():
        ours = view.filters.get(SEGMENT + name, values[0])
        if theirs := next((value for value in values if value != ours), None):
            title = f"{name}: {ours} against {theirs}"
            yield _suggest(view, title, {SEGMENT + name: ours}, {SEGMENT + name: theirs})
    if view.offers_newness:
        yield _suggest(view, "New against returning", {"devices": "new"}, {"devices": "returning"})


def _suggest(view: View, title: str, ours: dict[str, str], theirs: dict[str, str]) -> Suggestion:
    return Suggestion(title, against(view.filters | ours, view.filters | theirs))
