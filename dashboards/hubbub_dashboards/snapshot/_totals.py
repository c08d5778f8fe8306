"""Adding up published summaries. A total reveals nothing that its summaries don't."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import NormalDist

from msgspec import Struct, field

from hubbub.core.periods import DAY, PERIODS, period_start
from hubbub_dashboards.snapshot._figures import Rounding
from hubbub_dashboards.snapshot._summaries import Estimate, PeriodSummary

CONFIDENCE = 0.95
RECENT = 28 * DAY
_MOST_POINTS = 26  # in a trend
_LONGEST_TREND = {"day": 21 * DAY, "week": _MOST_POINTS * 7 * DAY}


class Total(Struct, kw_only=True):
    """One metric over one or more summaries, each weighted by its jittered count."""

    first_day: str = field(name="from")
    last_day: str = field(name="to")
    count: int
    figures: list[Estimate]


def total_of(
    summaries: Sequence[PeriodSummary], rounding: Rounding, limits: tuple[float, float]
) -> Total:
    """Combine summaries, given oldest first, into one estimate of each figure.

    A figure is averaged over the summaries that have it. Figures are in the newest summary's order.
    """
    terms = defaultdict[str, list[tuple[int, Estimate]]](list)
    for summary in reversed(summaries):
        for each in summary.figures:
            terms[each.name].append((summary.count or 0, each))
    return Total(
        first_day=summaries[0].first_day,
        last_day=summaries[-1].last_day,
        count=sum(summary.count or 0 for summary in summaries),
        figures=[_combined(each, rounding, limits) for each in terms.values()],
    )


def recent(summaries: Sequence[PeriodSummary]) -> list[PeriodSummary]:
    """Return the latest summary, after those that start in the four weeks before its end."""
    since = summaries[-1].days.stop - RECENT
    return [*(summary for summary in summaries[:-1] if summary.days.start >= since), summaries[-1]]


def trend_groups(
    summaries: Sequence[PeriodSummary], lengths: Sequence[str]
) -> tuple[str, list[list[PeriodSummary]]]:
    """Group summaries into the points of a trend, and return the points' length and the groups.

    The length is the shortest of `lengths` that suits the amount of history and splits no summary.
    """
    history = summaries[-1].days.stop - summaries[0].days.start
    least = max(PERIODS.index(summary.by) for summary in summaries)
    fitting = [each for each in lengths if PERIODS.index(each) >= least]
    by = next((it for it in fitting if history <= _LONGEST_TREND.get(it, math.inf)), fitting[-1])
    groups = groupby(summaries, lambda summary: period_start(by, summary.days.start))
    return by, [list(group) for _, group in groups][-_MOST_POINTS:]


def stands_out(estimate: Estimate, among: int) -> bool:
    """Return whether a share is above zero, allowing for being one of `among` shares tested.

    The margin below the share is widened from z(1) to z(among); see `_z_score`.
    """
    margin = (estimate.value - estimate.low) * _z_score(among) / _z_score(1)
    return estimate.low > 0 and estimate.value > margin


def _z_score(figures: int) -> float:
    """Return z such that so many normal intervals of ±z all hold with probability `CONFIDENCE`.

    This is the Bonferroni correction: z = inverse_normal_cdf(1 - (1 - CONFIDENCE) / (2 * figures)).
    """
    return NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / figures)


def _combined(
    terms: Sequence[tuple[int, Estimate]], rounding: Rounding, limits: tuple[float, float]
) -> Estimate:
    """Average one figure over several summaries, given as (count, estimate), newest first.

    With weight = count / the sum of the counts, the value is sum(weight * value). Summaries have
    independent noise, so the margin on each side is sqrt(sum((weight * margin)^2)).

    A published bound may have been clipped to `limits`. For a share, the standard error gives the
    margin before clipping. A mean has no standard error here, and its value may have been clipped
    too, so its weight * margin is added outside the square root. So is half a step of rounding.
    """
    newest, (least, most) = terms[0][1], limits
    if len(terms) == 1:
        return Estimate(newest.name, newest.value, newest.low, newest.high, label=newest.label)
    everyone, middle = sum(count for count, _ in terms), 0.0
    squares, whole = [0.0, 0.0], [rounding.step / 2] * 2
    for count, each in terms:
        weight, value = count / everyone, each.value if each.unbiased is None else each.unbiased
        middle += weight * value
        sides = (value - each.low, each.low <= least), (each.high - value, each.high >= most)
        for side, (margin, is_cut) in enumerate(sides):
            if each.std_error is None and is_cut:
                whole[side] += weight * margin
            else:
                squares[side] += (weight * max(margin, _z_score(1) * (each.std_error or 0))) ** 2
    below, above = (math.sqrt(squares[side]) + whole[side] for side in (0, 1))
    value = min(max(middle, least), most)
    bounds = max(value - below, least), min(value + above, most)
    return Estimate(newest.name, *rounding.bounded(value, *bounds), label=newest.label)
