"""The comparisons that a reader is likeliest to want, given where they are."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from hubbub.core.periods import DAY, period_end, period_start
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BASELINE, SEGMENT, iso_day
from hubbub_dashboards._pages.view import View
from hubbub_dashboards._pages.wording import dates


class Suggestion(NamedTuple):
    title: str
    changes: dict[str, str]  # to the view's filters


def over_time(view: View, activity: Sequence[Json]) -> list[Suggestion]:
    """A release against the one before, and a range against the one before."""
    periods = [each["period"][:10] for each in activity]
    return [*_releases(view), *(_ranges(view, periods[0], periods[-1]) if periods else ())]


def between_segments(view: View) -> Iterator[Suggestion]:
    for name, values in view.segments.items():
        ours = view.filters.get(SEGMENT + name, values[0])
        if theirs := next((value for value in values if value != ours), None):
            changes = {SEGMENT + name: ours, BASELINE + SEGMENT + name: theirs}
            yield Suggestion(f"{name}: {ours} against {theirs}", changes)


def _releases(view: View) -> Iterator[Suggestion]:
    releases = view.releases
    ours = view.filters.get("plan", releases[-1])
    if ours in releases[1:]:
        theirs = releases[releases.index(ours) - 1]
        changes = {"plan": ours, BASELINE + "plan": theirs}
        yield Suggestion(f"Release {ours} against {theirs}", changes)


def _ranges(view: View, first: str, last: str) -> Iterator[Suggestion]:
    """The range in the filters, or else the last week or period that has uploads."""
    period = view.period
    end = _moment(view.filters.get("to", last)) + DAY
    end = period_end(period, period_start(period, end - 1))
    if "from" in view.filters:
        start = period_start(period, _moment(view.filters["from"]))
    else:
        start = period_start(period, end - 7 * DAY)
        if start <= _moment(first):
            return
    # Months differ in length, so aim at the middle of the first one.
    earlier = 2 * start - end + (15 * DAY if period == "month" else 0)
    if earlier < 0:
        return
    ours = iso_day(start), iso_day(end - 1)
    theirs = iso_day(period_start(period, earlier)), iso_day(start - 1)
    keys = ("from", "to", BASELINE + "from", BASELINE + "to")
    title = f"{dates(*ours)} against {dates(*theirs)}"
    yield Suggestion(title, dict(zip(keys, ours + theirs, strict=True)))


def _moment(day: str) -> int:
    return (date.fromisoformat(day) - date(1970, 1, 1)).days * DAY
