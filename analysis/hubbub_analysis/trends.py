"""How finely an answer can be split over time before its groups are mostly noise."""

import math
from datetime import date

from hubbub.core.periods import periods_over
from hubbub_analysis.shapes import AnyAnswer, Mean, Vector

_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4}
_MOST_GROUPS = 400
_FEWEST_GROUPS = 2
# A group can be read if its margin is within this part of the figure, kept within these limits.
_PART = 0.25
_FINEST, _COARSEST = 0.01, 0.08


def finest_grouping(whole: AnyAnswer, name: str | None = None) -> str:
    """Return the shortest period by which the figure `name` can be split and still be read.

    `whole` is the answer before splitting, and the figure is its first by default. Among g equal
    groups, each has a margin of about sqrt(g) times the whole's. If no period is readable, return
    the longest that still gives two groups.
    """
    if not whole.first_day or not whole.last_day:
        return whole.period
    days = (date.fromisoformat(whole.last_day) - date.fromisoformat(whole.first_day)).days + 1
    # An item that only some releases list has figures for about that part of the range.
    figure = whole.figure(name)
    part = figure.item.uploads / whole.uploads if figure and figure.item else 1
    choices = [
        (period, max(part * days / _DAYS[period], 1))
        for period in periods_over(whole.period)
        if period == whole.period or round(part * days / _DAYS[period]) >= _FEWEST_GROUPS
    ]
    value, margin = _in_unit_range(whole, name)
    readable = min(max(_PART * value, _FINEST), _COARSEST)
    for period, groups in choices:
        # Twice the crowd, so that a quiet group is not left out.
        crowded = part * whole.reports / groups >= 2 * whole.min_crowd
        fits = days / _DAYS[period] <= _MOST_GROUPS
        if crowded and fits and margin * math.sqrt(groups) <= readable:
            return period
    return choices[-1][0]


def _in_unit_range(whole: AnyAnswer, name: str | None) -> tuple[float, float]:
    """Return a figure and its margin, scaled to [0, 1]. A quantile takes its largest bucket's."""
    figure = whole.figure(name)
    if figure and figure.figure == "quantile":
        buckets = (each for each in whole.figures() if each.item)
        figure = max(buckets, key=lambda each: each.value or 0, default=None)
    if not figure or figure.value is None or figure.low is None or figure.high is None:
        return 0, math.inf
    low, high = 0.0, 1.0
    if isinstance(whole, Mean):
        low, high = whole.min, whole.max
    elif isinstance(whole, Vector):
        low, high = -whole.clip, whole.clip
    return (figure.value - low) / (high - low), (figure.high - figure.low) / 2 / (high - low)
