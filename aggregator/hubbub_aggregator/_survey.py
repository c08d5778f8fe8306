"""Finding which of a selection's cells hold anything, from the censuses.

However many plans are selected, each step is one request to a shard and one pass over arrays.
"""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import distinct_rows, joined, month_starts
from hubbub_aggregator._cells import Census, Field
from hubbub_aggregator._pages import Nonzero, decode_all, reading_pages
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.query import Selection
from hubbub_analysis.releases import segments_of
from hubbub_store import Store

Pages = list[bytes | None]


class Sheets(NamedTuple):
    """Cells of a census. Each has one plan, month, combination and stratum."""

    plan: Counts  # a position in the selected plans
    series: Counts
    month: Counts
    combination: Counts
    stratum: Counts
    value: Counts  # of the segment that splits the selection, as a position in `split_values`

    def take(self, rows: Counts | Mask) -> "Sheets":
        return Sheets(*(column[rows] for column in self))

    def numbers(self) -> Counts:
        return cells.cell_numbers(self.series, self.combination, self.stratum, True, self.month)


class Survey(NamedTuple):
    """A row for each period of each sheet that has a count."""

    sheets: Sheets
    sheet: Counts
    start: Counts
    counts: Counts  # [row, Field]

    def where(self, rows: Mask) -> "Survey":
        return Survey(self.sheets, *(column[rows] for column in self[1:]))

    @property
    def uploads(self) -> Counts:
        return self.counts[:, Field.UPLOADS]

    @property
    def plan(self) -> Counts:
        return self.sheets.plan[self.sheet]


_shared = ContextVar[dict[object, asyncio.Task[Survey]]]("surveys")


async def survey(
    store: Store, selection: Selection, censuses: Sequence[Census], split: str | None = None
) -> Survey:
    """`censuses` has one for each selected plan, and `split` names a segment."""
    if (shared := _shared.get(None)) is None:
        return await _survey(store, selection, censuses, split)
    filters = selection.start, selection.end, selection.devices, *selection.segments.items()
    key = store, selection.plans, filters, split, *censuses
    if key not in shared:
        shared[key] = asyncio.create_task(_survey(store, selection, censuses, split))
    return await shared[key]


@contextmanager
def sharing_surveys() -> Iterator[None]:
    """For the queries behind one page, most of which select the same uploads."""
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


async def _survey(
    store: Store, selection: Selection, censuses: Sequence[Census], split: str | None
) -> Survey:
    plans, shards = selection.plans, range(store.shards)
    sheets = await find_sheets(store, shards, selection, censuses, split)
    found = await read_counts(store, shards, plans, sheets.plan, sheets.numbers())
    whole = survey_of(sheets, found)
    return whole.where((selection.start <= whole.start) & (whole.start < selection.end))


def split_values(plans: Sequence[Plan], split: str | None) -> list[str | None]:
    """A plan that lacks the segment has all its uploads under None."""
    return [*segments_of(plans).get(split, ()), None] if split else [None]


async def find_sheets(
    store: Store,
    shards: Sequence[int],
    selection: Selection,
    censuses: Sequence[Census],
    split: str | None = None,
) -> Sheets:
    """Those that may hold a selected upload, by plan."""
    plans = selection.plans
    indexes = cells.index_numbers(np.array([each.index_series for each in censuses], np.int64))
    index = await read_counts(store, shards, plans, np.arange(len(plans)), indexes)
    (plan, month), _ = distinct_rows(index.page, index.position)
    touched = (month_starts(month) < selection.end) & (selection.start < month_starts(month + 1))
    plan, month = plan[touched], month_starts(month[touched])

    values, wanted = tuple(split_values(plans, split)), tuple(selection.segments.items())
    # Releases mostly differ in nothing that matters here, and those share a table.
    ways: dict[tuple[object, ...], int] = {}
    way = [
        ways.setdefault((census.series, census.strata_used, *each.segments.items()), len(ways))
        for each, census in zip(plans, censuses, strict=True)
    ]
    tables = [
        [
            (censuses[at].series, combination, stratum, value)
            for combination, value in _combinations(plans[at], wanted, split, values).items()
            for stratum in censuses[at].strata_used
            if selection.devices in (None, "new" if stratum & cells.NEW else "returning")
        ]
        for at in map(way.index, range(len(ways)))
    ]
    owner, series, *rest = joined(np.array(way, np.int64)[plan], tables, 4)
    return Sheets(plan[owner], series, month[owner], *rest)


@lru_cache(maxsize=256)
def _combinations(
    plan: Plan,
    wanted: tuple[tuple[str, str], ...],
    split: str | None,
    values: tuple[str | None, ...],
) -> Mapping[int, int]:
    """The stored combinations that make up the selection, each with its position in `values`."""
    if not wanted and split not in plan.segments:
        return {cells.ALL: values.index(None)}
    found, positions = {}, {value: at for at, value in enumerate(values)}
    for number, each in enumerate(itertools.product(*plan.segments.values())):
        held = dict(zip(plan.segments, each, strict=True))
        if all(held.get(name) == value for name, value in wanted):
            stored = number if cells.has_combinations(plan) else cells.ALL
            found[stored] = positions[held.get(split or "")]
    return found


def survey_of(sheets: Sheets, found: Nonzero) -> Survey:
    """A page of `found` is a position in `sheets`."""
    field, hour = np.divmod(found.position, cells.HOURS)
    (sheet, hour), row = distinct_rows(found.page, hour)
    counts = np.zeros((len(sheet), len(Field)), np.int64)
    with reading_pages():
        np.add.at(counts, (row, field), found.counts)
    return Survey(sheets, sheet, sheets.month[sheet] + hour * HOUR, counts)


async def read_counts(
    store: Store, shards: Sequence[int], plans: Sequence[Plan], plan: Counts, numbers: Counts
) -> Nonzero:
    """What these cells hold, shard after shard. A page is a position in `numbers`."""
    parts = []
    async for first, pages in read_pages(store, shards, plans, plan, numbers):
        with reading_pages():
            found = decode_all(pages)
        parts.append(found._replace(page=found.page + first))
    return Nonzero.joined(parts)


async def read_pages(
    store: Store,
    shards: Sequence[int],
    plans: Sequence[Plan],
    plan: Counts,
    numbers: Counts,
    together: Counts | None = None,
) -> AsyncIterator[tuple[int, Pages]]:
    """Runs of these cells from each shard, with the position of the first of each run.

    Neighbours with the same number in `together`, which rises, are read at one moment.
    """
    first = 0
    while first < len(numbers):
        end = min(first + cells.KEYS_AT_ONCE, len(numbers))
        if together is not None:
            end = int(together.searchsorted(together[end - 1], "right"))
        keys, owners = cells.keys_of(numbers[first:end]), plan[first:end]
        edges = np.flatnonzero(np.diff(owners, prepend=-1, append=-1))
        wanted = [
            (plans[owner].digest, keys[low:high])
            for owner, (low, high) in zip(
                owners[edges[:-1]].tolist(), itertools.pairwise(edges.tolist()), strict=True
            )
        ]
        for read in await asyncio.gather(*(store.read_many(shard, wanted) for shard in shards)):
            yield first, read.values
        first = end
