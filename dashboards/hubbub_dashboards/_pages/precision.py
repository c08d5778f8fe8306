"""Whether an interval is wide, and how long it would take to have a better one."""

import math
from collections.abc import Sequence
from datetime import date

from hubbub_analysis.kinds.base import Json
from hubbub_dashboards._pages.rows import Figure

_WIDE = 0.2  # a margin above this part of its figure
_RECENT_DAYS = 7


def is_wide(figure: Figure) -> bool:
    return (figure.high - figure.low) / 2 > _WIDE * abs(figure.value)


def daily_pace(periods: Sequence[Json]) -> float:
    """Uploads a day over the last week of these periods, or the last one if it is longer."""
    spans = [
        (
            *(date.fromisoformat(period[key]).toordinal() for key in ("from", "to")),
            period["uploads"],
        )
        for period in periods
    ]
    end = spans[-1][1]
    recent = [span for span in spans if span[1] > end - _RECENT_DAYS]
    return float(sum(uploads for *_, uploads in recent) / (end - recent[0][0] + 1))


def days_to_halve(uploads: int, pace: float) -> int:
    """A margin shrinks with the root of the uploads, so half of it takes four times as many."""
    return math.ceil(3 * uploads / pace)
