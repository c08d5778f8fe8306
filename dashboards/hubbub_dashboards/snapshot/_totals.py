"""Adding up published cells. A total tells nothing that its cells don't."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import NormalDist

from msgspec import Struct, field

from hubbub.core.periods import DAY, PERIODS, period_start
from hubbub_dashboards.snapshot._cells import Cell, Estimate
from hubbub_dashboards.snapshot._figures import Rounding

CONFIDENCE = 0.95
RECENT = 28 * DAY
_MOST_POINTS = 26  # in a trend
_LONGEST_TREND = {"day": 21 * DAY, "week": _MOST_POINTS * 7 * DAY}


class Total(Struct, kw_only=True):
    """One metric over one or more cells, each weighted by its jittered count."""

    first_day: str = field(name="from")
    last_day: str = field(name="to")
    count: int
    figures: list[Estimate]


def total_of(cells: Sequence[Cell], rounding: Rounding, limits: tuple[float, float]) -> Total:
    """Each figure is of the cells that have it. The newest cell's come first, in its order."""
    parts = defaultdict[str, list[tuple[int, Estimate]]](list)
    for cell in reversed(cells):
        for each in cell.figures:
            parts[each.name].append((cell.count or 0, each))
    return Total(
        first_day=cells[0].first_day,
        last_day=cells[-1].last_day,
        count=sum(cell.count or 0 for cell in cells),
        figures=[_combined(each, rounding, limits) for each in parts.values()],
    )


def recent(cells: Sequence[Cell]) -> list[Cell]:
    """The latest, and the others of the four weeks that it ends."""
    since = cells[-1].days.stop - RECENT
    return [*(cell for cell in cells[:-1] if cell.days.start >= since), cells[-1]]


def trend_groups(cells: Sequence[Cell], lengths: Sequence[str]) -> tuple[str, list[list[Cell]]]:
    """The latest days, weeks or months, by how much history there is. A cell is never cut."""
    history = cells[-1].days.stop - cells[0].days.start
    least = max(PERIODS.index(cell.by) for cell in cells)
    fitting = [each for each in lengths if PERIODS.index(each) >= least]
    by = next((it for it in fitting if history <= _LONGEST_TREND.get(it, math.inf)), fitting[-1])
    groups = groupby(cells, lambda cell: period_start(by, cell.days.start))
    return by, [list(group) for _, group in groups][-_MOST_POINTS:]


def stands_out(estimate: Estimate, among: int) -> bool:
    """Whether a share can be told from zero, as one of so many."""
    reach = (estimate.value - estimate.low) * _score(among) / _score(1)
    return estimate.low > 0 and estimate.value > reach


def _score(figures: int) -> float:
    return NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / figures)


def _combined(
    parts: Sequence[tuple[int, Estimate]], rounding: Rounding, limits: tuple[float, float]
) -> Estimate:
    """Cells have independent noise, so on each side their reaches add in squares.

    A bound may have been cut at a limit. For a share, its standard error says how far it would
    have reached. For a mean nothing does, and its value may have been moved too, so that reach
    is added whole. So is what rounding can have done.
    """
    newest, (least, most) = parts[0][1], limits
    if len(parts) == 1:
        return Estimate(newest.name, newest.value, newest.low, newest.high, label=newest.label)
    everyone, middle = sum(count for count, _ in parts), 0.0
    squares, whole = [0.0, 0.0], [rounding.step / 2] * 2
    for count, each in parts:
        weight, value = count / everyone, each.value if each.unbiased is None else each.unbiased
        middle += weight * value
        sides = (value - each.low, each.low <= least), (each.high - value, each.high >= most)
        for side, (reach, is_cut) in enumerate(sides):
            if each.std_error is None and is_cut:
                whole[side] += weight * reach
            else:
                squares[side] += (weight * max(reach, _score(1) * (each.std_error or 0))) ** 2
    below, above = (math.sqrt(squares[side]) + whole[side] for side in (0, 1))
    value = min(max(middle, least), most)
    bounds = max(value - below, least), min(value + above, most)
    return Estimate(newest.name, *rounding.bounded(value, *bounds), label=newest.label)
