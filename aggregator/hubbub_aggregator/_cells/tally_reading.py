"""Reading tallies: adding up the reports of the periods that a census has found."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR
from hubbub_aggregator._arrays import Indexes, distinct_rows, joined
from hubbub_aggregator._cells.census_reading import CensusCells, PeriodCounts
from hubbub_aggregator._cells.censuses import MONTH_HOURS, tally_pages, vector_length
from hubbub_aggregator._cells.fetching import fetch_values
from hubbub_aggregator._cells.keys import cell_ids
from hubbub_aggregator._cells.values import (
    PAGE_LENGTH,
    SparseCounts,
    Values,
    add_into,
    decode_all,
    reporting_damage,
)
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.counting import sources
from hubbub_store import Store

_WHOLE_MONTH = MONTH_HOURS  # in place of the hour at which a period starts
_NO_COLUMN = -1


class TallySums(NamedTuple):
    """Tallies, and the counts of exactly the uploads that are in them."""

    sums: Counts  # [row, column]: the vector of each of the metric's `sources`, then zeros
    periods: PeriodCounts
    row_of_period: Indexes  # into `sums`


class _PageColumns(NamedTuple):
    """The columns of a row of sums to which one page of a tally is added."""

    series: int
    page: int
    first: int
    end: int


class _Spans(NamedTuple):
    """The periods and whole months whose tallies are to be read, with a row for each."""

    cell_index: Indexes  # of the census cell that counts the span's uploads
    hour: Indexes  # of the month, at which the span starts, or _WHOLE_MONTH
    row: Indexes  # of the sums


def tally_width(plans: Sequence[Plan], metric: str) -> int:
    """Return the number of columns in the sums that `read_tallies` gives for this metric."""
    return max(_page_columns(plan, metric)[-1].end for plan in plans)


async def read_tallies(
    store: Store,
    plans: Sequence[Plan],
    metric: str,
    periods: PeriodCounts,
    row_of_period: Indexes,
    row_count: int,
    whole_months: Mask,
) -> TallySums:
    """Add a metric's tally for each of `periods` to its row of a table with `row_count` rows.

    `whole_months` is true for those of `periods.cells` whose periods are all wanted, in one row.
    For those, a single tally of the month is read in place of one for each period.

    Uploads may have been added since `periods` was read. So the census is read again along with
    the tallies, and the result has the counts of that moment.
    """
    hours = _span_hours(periods, whole_months)
    (cell_index, hour), span_of_period = distinct_rows(periods.cell_index, hours)
    spans = _Spans(cell_index, hour, np.zeros_like(cell_index))
    spans.row[span_of_period] = row_of_period
    sums = np.zeros((row_count, tally_width(plans, metric)), np.int64)
    current = await _add_spans(store, plans, metric, periods.cells, spans, sums)

    # Match the periods to the spans by cell and hour. Any without a span came too late to be read.
    span_keys = spans.cell_index * (_WHOLE_MONTH + 1) + spans.hour
    keys = current.cell_index * (_WHOLE_MONTH + 1) + _span_hours(current, whole_months)
    was_read = np.isin(keys, span_keys)
    rows = spans.row[span_keys.searchsorted(keys[was_read])]
    return TallySums(sums, current.where(was_read), rows)


def _span_hours(periods: PeriodCounts, whole_months: Mask) -> Indexes:
    return np.where(whole_months[periods.cell_index], _WHOLE_MONTH, periods.hour)


@lru_cache(maxsize=16_384)
def _page_columns(plan: Plan, metric: str) -> tuple[_PageColumns, ...]:
    found, start = [], 0
    for source in sources(plan, metric):
        end = start + vector_length(plan, source)
        for series, page in tally_pages(plan, [source]):
            first = start + page * PAGE_LENGTH
            found.append(_PageColumns(series, page, first, min(first + PAGE_LENGTH, end)))
        start = end
    return tuple(found)


async def _add_spans(
    store: Store,
    plans: Sequence[Plan],
    metric: str,
    cells: CensusCells,
    spans: _Spans,
    sums: Counts,
) -> PeriodCounts:
    """Add the spans' tallies to `sums`, and return what their census cells held at that moment."""
    # List a tally cell for each page of each span. Most plans have the same pages.
    tables: dict[tuple[_PageColumns, ...], int] = {}
    table_index = np.array(
        [tables.setdefault(_page_columns(p, metric), len(tables)) for p in plans]
    )
    span_tables = table_index[cells.plan_index[spans.cell_index]]
    span, series, page, first, end = joined(span_tables, list(tables), len(_PageColumns._fields))
    cell_index, whole_month = spans.cell_index[span], spans.hour[span] == _WHOLE_MONTH
    own = cells.take(cell_index)
    start = own.month + HOUR * spans.hour[span] * ~whole_month
    ids = cell_ids(series, own.combination, own.stratum, whole_month, start, page)
    targets = np.stack([first, end]) + spans.row[span] * sums.shape[1]  # in the flattened sums

    # Put each census cell just before its tallies, so that they are fetched in one request.
    used, before = np.unique(cell_index, return_index=True)
    cell_index = np.insert(cell_index, before, used)
    ids = np.insert(ids, before, cells.take(used).ids())
    targets = np.insert(targets, before, _NO_COLUMN, axis=1)

    def add(offset: int, values: Values) -> SparseCounts:
        flat, census_values = sums.reshape(-1), []
        lows, highs = targets[:, offset : offset + len(values)].tolist()
        with reporting_damage():
            for low, high, value in zip(lows, highs, values, strict=True):
                census_values.append(value if low == _NO_COLUMN else None)
                if value and low != _NO_COLUMN:
                    add_into(flat[low:high], value)
            counted = decode_all(census_values)
        return counted._replace(cell=cell_index[counted.cell + offset])

    shards, plan_index = range(store.shards), cells.plan_index[cell_index]
    fetched = fetch_values(store, shards, plans, plan_index, ids, together=cell_index)
    held = SparseCounts.joined([await asyncio.to_thread(add, *run) async for run in fetched])
    return PeriodCounts.of(cells, held)
