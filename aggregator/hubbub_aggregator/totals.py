"""Reading tallies back from the store, summed over what a query selects."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR, period_end, period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._cells import Span
from hubbub_aggregator._pages import PAGE, add_into
from hubbub_aggregator.tally import layout_of
from hubbub_analysis.kinds.base import Counts
from hubbub_analysis.selection import Selection, Total
from hubbub_store import Store

_Group = int | str | None
_HOURS = 31 * 24
_PLANS_AT_ONCE = 4


async def read_totals(
    store: Store, selection: Selection, metric: str | None, by: str | None = None
) -> list[Total]:
    """A total for each plan and group that has uploads. `by` is None, "period" or "segment.NAME".

    Every selected plan has the metric. Without one, only uploads are counted. Grouped by a
    segment, a plan that lacks the segment has all its uploads in the group None.
    """
    readings = [_Reading(store, plan, selection, metric, by) for plan in selection.plans]
    shards = range(store.shards)
    for some in range(0, len(readings), _PLANS_AT_ONCE):
        together = readings[some : some + _PLANS_AT_ONCE]
        await asyncio.gather(*(each.read_shard(shard) for each in together for shard in shards))
    return [total for reading in readings for total in reading.totals()]


def _groups(plan: Plan, wanted: Mapping[str, str], by: str | None) -> dict[int, _Group]:
    """The stored combinations that make up the selection, each with its segment's group."""
    split = by.removeprefix("segment.") if by and by.startswith("segment.") else None
    if not wanted and split not in plan.segments:
        return {cells.ALL: None}
    groups: dict[int, _Group] = {}
    stored = cells.stored_combinations(plan)
    for number, indexes in zip(stored, layout_of(plan).combinations, strict=True):
        held = {
            name: values[index]
            for (name, values), index in zip(plan.segments.items(), indexes, strict=True)
        }
        if wanted.items() <= held.items():
            groups[number] = held.get(split or "")
    return groups


class _Reading:
    """One plan's sums, as they are read."""

    def __init__(
        self, store: Store, plan: Plan, selection: Selection, metric: str | None, by: str | None
    ) -> None:
        self._store, self._plan, self._by_period = store, plan, by == "period"
        self._start = 0 if selection.start is None else selection.start
        self._end = 2**62 if selection.end is None else selection.end
        self._groups = _groups(plan, selection.segments, by)
        self._series = list(plan.metrics).index(metric) if metric else 0
        length = cells.vector_length(plan, metric) if metric else 0
        self._pages = range(cells.page_count(length))
        self._vectors: dict[_Group, Counts] = defaultdict(
            lambda: np.zeros(max(length, 1), np.int64)
        )
        self._uploads: dict[_Group, int] = defaultdict(int)
        self._periods: dict[_Group, list[int]] = defaultdict(list)  # the first and last among them

    async def read_shard(self, shard: int) -> None:
        if not self._groups:
            return
        months = await cells.read_months(self._store, shard, self._plan)
        for parts, keys in self._requests(months):
            read = await self._store.read_cells(shard, self._plan.digest, keys)
            values = iter(read.values)
            with cells.reading_pages():
                for part in parts:
                    self._add(*part, values)

    def _spans(self, month: int) -> list[Span]:
        """The fewest spans that cover the selected part of a month."""
        end = period_end("month", month)
        if not self._by_period and self._start <= month and end <= self._end:
            return [Span(True, month)]
        spans = []
        start = period_start(self._plan.period, max(month, self._start))
        while start < min(end, self._end):
            if start >= max(month, self._start):
                spans.append(Span(False, start))
            start = period_end(self._plan.period, start)
        return spans

    def _requests(
        self, months: Sequence[int]
    ) -> Iterator[tuple[list[tuple[int, int, list[Span]]], list[bytes]]]:
        """A tally is read along with its count of uploads, so no commit falls between the two."""
        parts, keys = [], []
        for month in months:
            spans = self._spans(month)
            for combination in self._groups if spans else ():
                parts.append((combination, month, spans))
                keys.append(cells.uploads_key(combination, month))
                keys += [
                    cells.key(self._series, combination, span, page)
                    for span in spans
                    for page in self._pages
                ]
                if len(keys) >= cells.KEYS_AT_ONCE:
                    yield parts, keys
                    parts, keys = [], []
        if parts:
            yield parts, keys

    def _add(
        self, combination: int, month: int, spans: Sequence[Span], values: Iterator[bytes | None]
    ) -> None:
        by_hour = np.zeros(_HOURS, np.int64)
        if page := next(values):
            add_into(by_hour, page)
        for span in spans:
            group = span.start if self._by_period else self._groups[combination]
            for number in self._pages:
                if page := next(values):
                    add_into(self._vectors[group][number * PAGE : (number + 1) * PAGE], page)
            if not span.whole_month:
                if uploads := int(by_hour[(span.start - month) // HOUR]):
                    self._uploads[group] += uploads
                    self._periods[group].append(span.start)
            elif hours := by_hour.nonzero()[0].tolist():
                self._uploads[group] += int(by_hour.sum())
                self._periods[group] += [month + hours[0] * HOUR, month + hours[-1] * HOUR]

    def totals(self) -> Iterator[Total]:
        for group in sorted(self._uploads, key=lambda group: (group is None, group)):
            periods, vector = self._periods[group], self._vectors[group]
            first, last = min(periods), max(periods)
            yield Total(
                self._plan, group, self._uploads[group], first, last, int(vector[0]), vector[1:]
            )
