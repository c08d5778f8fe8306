"""Reading one metric's tallies back from the store, summed over what a query selects."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.periods import HOUR, PERIODS
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._arrays import (
    distinct_rows,
    joined,
    month_numbers,
    month_starts,
    period_starts,
    summed,
)
from hubbub_aggregator._cells import Field
from hubbub_aggregator._omitting import sift, unsifted
from hubbub_aggregator._pages import PAGE, Nonzero, add_into, decode_all, reading_pages
from hubbub_aggregator._survey import Pages, Survey, read_pages, split_values, survey, survey_of
from hubbub_analysis.arrays import Counts, Mask
from hubbub_analysis.counting import sources
from hubbub_analysis.query import SEGMENT, BadQuery, Selection, period_name
from hubbub_analysis.releases import numbered_releases
from hubbub_analysis.tallies import Selected, Tally
from hubbub_store import Store

MAX_COUNTS = 1 << 26  # in the tallies of all the groups of a query; each takes 8 bytes


class Grouped(NamedTuple):
    selected: Selected
    names: list[str | None]  # of the groups that have uploads, in the order that a reader expects


class _Form(NamedTuple):
    """How one plan's cells fill a row of sums."""

    pages: tuple[tuple[int, int, int, int], ...]  # series, page, and its first column and end
    width: int
    shared: bool


class _Spans(NamedTuple):
    """The periods and whole months to read."""

    sheet: Counts
    hour: Counts  # of the month, at which it starts; HOURS for the whole
    row: Counts  # of the tally


async def tallies(
    store: Store, selection: Selection, metric: str, by: str | None = None, omit_noisy: bool = False
) -> Grouped:
    """Read a metric that every selected plan has. `by` is as in a query. With `omit_noisy`, each
    group goes without the secure batches that would add far more noise than uploads to it.
    """
    plans = selection.plans
    period = plans[0].metrics[metric].period
    by = period if by == "period" else by
    split = by.removeprefix(SEGMENT) if by and by.startswith(SEGMENT) else None
    found = await survey(store, selection, [cells.due_census(p, period) for p in plans], split)

    names, group = _groups(found, plans, by, split)
    found, group, is_omitted, partial = (
        await sift(store, plans, metric, found, group) if omit_noisy else unsifted(found, group)
    )
    due = found.sheets.stratum[found.sheet] % cells.NEW
    (group, plan, due), row = distinct_rows(group, found.plan, due)
    omitted, omitted_row = found.where(is_omitted), row[is_omitted]
    found, row = found.where(~is_omitted), row[~is_omitted]
    month = found.sheets.month
    whole = (selection.start <= month) & (month_starts(month_numbers(month) + 1) <= selection.end)
    whole &= by not in ("hour", "day", "week")
    whole[partial] = False
    (sheet, hour), span = distinct_rows(found.sheet, _hours(found, whole))
    spans = _Spans(sheet, hour, np.zeros_like(sheet))
    spans.row[span] = row

    forms = [_form(each, metric) for each in plans]
    width = max(form.width for form in forms)
    if by and len(group) * width > MAX_COUNTS:
        raise BadQuery(
            "by",
            "too_many_figures",
            f"{len(names):,} groups of this metric are too much to read at once. Narrow the range, "
            "or use fewer groups.",
        )
    sums = np.zeros((len(group), width), np.int64)
    # Counted again along with the tallies, so that no commit falls between the two.
    again = survey_of(found.sheets, await _read(store, plans, forms, found, spans, sums))
    places = spans.sheet * (cells.HOURS + 1) + spans.hour
    wanted = again.sheet * (cells.HOURS + 1) + _hours(again, whole)
    was_read = np.isin(wanted, places)
    again, row = again.where(was_read), spans.row[places.searchsorted(wanted[was_read])]

    shared = np.array([form.shared for form in forms])[again.plan]
    columns, turnout = _uploads(again, shared, row, len(group))
    aside, _ = _uploads(omitted, np.ones(len(omitted_row), np.bool_), omitted_row, len(group))
    columns["omitted"] = aside["uploads"]
    for name in ("pending", "lost"):
        columns[name] += aside[name]
    tally = Tally(group=group, plan=plan, due=due, sums=sums, **columns)
    tally, names = _without_empty_rows(tally, names)
    return Grouped(Selected(plans, metric, tally, turnout, selection.devices == "new"), names)


def _groups(
    found: Survey, plans: Sequence[Plan], by: str | None, split: str | None
) -> tuple[list[str | None], Counts]:
    if by in PERIODS:
        starts, group = np.unique(period_starts(by, found.start), return_inverse=True)
        return [period_name(by, start) for start in starts.tolist()], group
    if by == "plan":
        names, release = numbered_releases(plans)
        return [*names], release[found.plan]
    return split_values(plans, split), found.sheets.value[found.sheet]


def _hours(found: Survey, whole: Mask) -> Counts:
    own = (found.start - found.sheets.month[found.sheet]) // HOUR
    return np.where(whole[found.sheet], cells.HOURS, own)


@lru_cache(maxsize=16_384)
def _form(plan: Plan, metric: str) -> _Form:
    pages, first = [], 0
    for source in sources(plan, metric):
        end = first + cells.vector_length(plan, source)
        for series, page in cells.pages_of(plan, [source]):
            pages.append((series, page, first + page * PAGE, min(first + (page + 1) * PAGE, end)))
        first = end
    return _Form(tuple(pages), first, pages[0][0] in plan.shared)


async def _read(
    store: Store,
    plans: Sequence[Plan],
    forms: Sequence[_Form],
    found: Survey,
    spans: _Spans,
    sums: Counts,
) -> Nonzero:
    """Add the spans' tallies to `sums`, and return what their sheets held at that moment."""
    distinct = {pages: at for at, pages in enumerate(dict.fromkeys(form.pages for form in forms))}
    form = np.array([distinct[each.pages] for each in forms])[found.sheets.plan[spans.sheet]]
    span, series, page, first, end = joined(form, list(distinct), 4)
    at, whole = found.sheets.take(spans.sheet[span]), spans.hour[span] == cells.HOURS
    start = at.month + HOUR * spans.hour[span] * ~whole
    numbers = cells.cell_numbers(series, at.combination, at.stratum, whole, start, page)

    # Each sheet comes just before its tallies, and has no place in `sums`.
    used, before = np.unique(spans.sheet[span], return_index=True)
    sheet = np.insert(spans.sheet[span], before, used)
    numbers = np.insert(numbers, before, found.sheets.take(used).numbers())
    places = np.insert(np.stack([first, end]) + spans.row[span] * sums.shape[1], before, -1, axis=1)

    def add(offset: int, pages: Pages) -> Nonzero:
        flat, sheets = sums.reshape(-1), []
        lows, highs = places[:, offset : offset + len(pages)].tolist()
        with reading_pages():
            for low, high, value in zip(lows, highs, pages, strict=True):
                sheets.append(value if low < 0 else None)
                if value and low >= 0:
                    add_into(flat[low:high], value)
            counted = decode_all(sheets)
        return counted._replace(page=sheet[counted.page + offset])

    runs = read_pages(store, range(store.shards), plans, found.sheets.plan[sheet], numbers, sheet)
    return Nonzero.joined([await asyncio.to_thread(add, *run) async for run in runs])


def _uploads(
    found: Survey, shared: Mask, row: Counts, rows: int
) -> tuple[dict[str, Counts], Counts]:
    """The columns of a `Tally` that count uploads, and the uploads of each period."""
    due, spanning, revealed, lost, batches = (found.counts[:, field] for field in Field)
    uploads = np.where(shared, revealed, due)
    # A reveal may be read before the shard that counted its uploads.
    pending = np.maximum(due - revealed - lost, 0) * shared
    counts = {
        "uploads": uploads,
        "spanning": spanning * uploads // np.maximum(due, np.maximum(uploads, 1)),
        "pending": pending,
        # Below 0 where a batch that came back after a restore has more uploads than the backup.
        "lost": np.maximum(lost, 0) * shared,
        "batches": batches * shared,
    }
    columns = {name: summed(row, column, rows) for name, column in counts.items()}
    dated = (uploads > 0) | (columns["uploads"][row] == 0)
    first, last = np.full(rows, np.iinfo(np.int64).max), np.zeros(rows, np.int64)
    np.minimum.at(first, row[dated], found.start[dated])
    np.maximum.at(last, row[dated], found.start[dated])
    starts, period = np.unique(found.start, return_inverse=True)
    turnout = summed(period, uploads, len(starts))
    return columns | {"first_period": first, "last_period": last}, turnout[turnout > 0]


def _without_empty_rows(
    tally: Tally, names: Sequence[str | None]
) -> tuple[Tally, list[str | None]]:
    kept = tally.uploads + tally.pending + tally.lost + tally.omitted > 0
    if not kept.all():
        tally = Tally(*(column[kept] for column in tally))
    used, group = np.unique(tally.group, return_inverse=True)
    return tally._replace(group=group), [names[at] for at in used.tolist()]
