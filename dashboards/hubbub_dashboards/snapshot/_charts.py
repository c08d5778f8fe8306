"""Where a chart's marks go, in percent of its width and height. The page draws them as SVG."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from hubbub.core.periods import period_end, period_start
from hubbub_analysis.query import day_start, iso_day
from hubbub_dashboards import digits
from hubbub_dashboards._pages.rows import Scale, scale_of
from hubbub_dashboards.snapshot._content import Results
from hubbub_dashboards.snapshot._summaries import PeriodSummary

MOST_COLUMNS = {"day": 60, "week": 52, "month": 24}
_MOST_DATES = 4


class Axes(NamedTuple):
    """The axes of a chart. Every period has a slot, so one that is left out shows as a gap."""

    slots: list[int]
    by: str
    scale: Scale
    levels: list[tuple[float, str]]

    @property
    def width(self) -> float:
        return round(100 / len(self.slots), 3)

    def slot(self, day: str) -> int:
        """Return the index of the slot that holds this ISO date."""
        return self.slots.index(period_start(self.by, day_start(day)))

    def x(self, slot: int) -> float:
        """Return the middle of a slot, in percent from the left."""
        return round(100 * (slot + 0.5) / len(self.slots), 2)

    def y(self, value: float) -> float:
        """Return the position of a value, in percent from the top."""
        return round(100 - self.scale.at(value), 2)

    @property
    def dates(self) -> list[tuple[float, str]]:
        every = math.ceil(len(self.slots) / _MOST_DATES)
        chosen = range(every // 2, len(self.slots), every)
        days = {slot: date.fromisoformat(iso_day(self.slots[slot])) for slot in chosen}
        return [
            (self.x(slot), f"{day:%b %Y}" if self.by == "month" else f"{day.day} {day:%b}")
            for slot, day in days.items()
        ]


class ChartPoint(NamedTuple):
    x: float
    y: float | None
    low: float
    high: float


def device_axes(summaries: Sequence[PeriodSummary]) -> Axes:
    """Choose the axes for a bar chart of these device counts."""
    return _axes(
        summaries[0].first_day,
        summaries[-1].first_day,
        summaries[0].by,
        [it.count for it in summaries],
    )


def trend(results: Results, names: Sequence[str]) -> tuple[Axes, list[list[list[ChartPoint]]]]:
    """Return the axes of a metric's trend, and a line for each figure in `names`.

    A line is a list of runs of neighbouring points, since nothing is drawn across a gap. A share
    that can't be told from zero is a run of its own, with no `y`.
    """
    assert results.by is not None
    totals = results.trend
    found = [
        [(it.first_day, each) for it in totals for each in it.figures if each.name == name]
        for name in names
    ]
    ends = [end for own in found for _, each in own for end in (each.low, each.high)]
    axes = _axes(totals[0].first_day, totals[-1].first_day, results.by, ends, results.is_shares)
    lines = []
    for own in found:
        runs, expected = list[list[ChartPoint]](), None
        for day, each in own:
            slot, is_seen = axes.slot(day), each.low > 0 or not results.is_shares
            if slot != expected or not is_seen:
                runs.append([])
            y = axes.y(each.value) if is_seen else None
            runs[-1].append(ChartPoint(axes.x(slot), y, axes.y(each.low), axes.y(each.high)))
            expected = slot + 1 if is_seen else None
        lines.append(runs)
    return axes, lines


def _axes(
    first: str, last: str, by: str, values: Sequence[float | None], is_shares: bool = False
) -> Axes:
    slots = [period_start(by, day_start(first))]
    while (start := period_end(by, slots[-1])) <= day_start(last):
        slots.append(start)
    low, high = scale_of(values)
    rough = (high - low or 1) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 2.5, 5, 10) if power * each >= rough)
    levels = [step * at for at in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)]
    axes = Axes(slots, by, scale_of(levels), [])
    for level in levels:
        text = f"{100 * level:.6g}%" if is_shares else digits.exact(float(f"{level:.6g}"))
        axes.levels.append((axes.y(level), text))
    return axes
