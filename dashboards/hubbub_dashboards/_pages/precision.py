"""Whether an interval is wide, and what would narrow it."""

import math
from collections.abc import Sequence

from hubbub.core.periods import DAY
from hubbub_analysis.explaining import REASONS
from hubbub_analysis.query import day_start, iso_day
from hubbub_analysis.shapes import Answer
from hubbub_analysis.words import counted
from hubbub_dashboards._pages.trend import TrendPoint
from hubbub_dashboards._pages.view import View
from hubbub_dashboards.readings import Reading

_WIDE = 0.2  # a margin above this fraction of its figure
_RECENT = 7 * DAY
_LONGEST_WAIT = 365  # in days


def is_wide(reading: Reading) -> bool:
    """Return whether a figure's margin is large enough to advise on narrowing it.

    A quantile never is: its interval is its bucket, which more uploads don't narrow.
    """
    figure = reading.figure
    if not figure or figure.figure == "quantile":
        return False
    assert figure.value is not None and figure.low is not None and figure.high is not None
    return (figure.high - figure.low) / 2 > _WIDE * abs(figure.value)


def is_growing(view: View, answer: Answer) -> bool:
    """Return whether waiting would add uploads: the dates are open, and devices still send."""
    still_sent = answer.provisional or not answer.uploads
    return still_sent and view.filters.get("to", "9") > iso_day(int(view.now))


def how_to_halve(
    view: View, answer: Answer, focus: Reading | None = None, points: Sequence[TrendPoint] = ()
) -> str:
    """Advise in a sentence how to halve the margin of `focus`, or else of all of `answer`.

    In local mode the margin is proportional to 1 / sqrt(uploads), so halving it takes three times
    as many uploads again. `points`, the trend of `focus`, gives the recent rate of uploads. For an
    item, only the uploads whose release lists it count.
    """
    if is_growing(view, answer) and answer.trust == "local" and "to" not in view.filters:
        item = focus.figure.item if focus and focus.figure else None
        needed = 3 * (item.uploads if item else answer.uploads)
        groups = [
            (point.group, 0 if point.reading.why == REASONS["not_listed"] else point.uploads)
            for point in points
        ]
        pace = _daily_pace(groups or [(answer, answer.uploads)], view.now)
        if needed <= _LONGEST_WAIT * pace:
            days = math.ceil(needed / pace)
            return f"About {counted(days, 'more day')} of uploads would halve it."
    wider = ": choose more days or fewer filters" * bool(view.counting)
    if answer.trust == "secure":  # its noise is drawn for each batch, however large
        return f"More devices would narrow it{wider}."
    return f"Four times the uploads would halve it{wider}."


def _daily_pace(groups: Sequence[tuple[Answer, int]], now: float) -> float:
    """Return the uploads a day in the last week of `groups`, or in the last group if longer.

    Each group comes with the number of its uploads that count.
    """
    spans = [
        (day_start(each.first_day), day_start(each.last_day) + DAY, uploads)
        for each, uploads in groups
        if each.first_day and each.last_day and each.uploads
    ]
    recent = [span for span in spans if span[1] > spans[-1][1] - _RECENT]
    seconds = max(min(recent[-1][1], now) - recent[0][0], DAY)
    return sum(uploads for *_, uploads in recent) * DAY / seconds
