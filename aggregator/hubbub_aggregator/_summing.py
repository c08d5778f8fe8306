"""Rows become additions to cells. The work is by layout and metric, never by row or by cell."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubbub.core.marks import Marks, plain_marks
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._additions import Additions, Places
from hubbub_aggregator._arrays import distinct_rows, numbered, period_starts
from hubbub_aggregator._cells import Census, Field
from hubbub_analysis.arrays import Counts, Reports
from hubbub_analysis.counting import count_reports, hits, tally_length
from hubbub_store import COMBINATION_LENGTH, Entry, RowLayout, layouts_by_marks

_Rows = NDArray[np.uint8]
_MANY_REPORTS = 500  # in a place, on average; from then on each place is worth counting by itself


def additions_of(
    layout: RowLayout, entries: Sequence[Entry], censuses: Collection[Census]
) -> Additions:
    """Add up entries of one layout for these censuses, and for the metrics whose uploads they
    count. Raises ValueError if a row is not one that a collector would have stored.
    """
    plan = layout.plan
    if any(len(entry.rows) != entry.uploads * layout.width for entry in entries):
        raise ValueError("the rows are not as long as their plan says")
    starts, period = np.unique([entry.period for entry in entries], return_inverse=True)
    if any(start != period_start(plan.period, start) for start in starts.tolist()):
        raise ValueError("this is not the start of a period")
    rows = np.frombuffer(b"".join([entry.rows for entry in entries]), np.uint8)
    rows = rows.reshape(-1, layout.width)
    codes, marks = _marks(layout, rows)
    period = period.repeat([entry.uploads for entry in entries])
    # Rows that are alike in all that they say in the clear form a class.
    (period, combination, marks), of_row = distinct_rows(period, _combinations(layout, rows), marks)
    additions, sizes = Additions(), np.bincount(of_row)

    places = {}
    for census in censuses:
        strata = np.array([census.strata.get(code, -1) for code in codes])[marks]
        own = Places(period_starts(census.period, starts)[period], combination, strata)
        counted = np.flatnonzero(strata >= 0)
        additions.add_to_census(plan, census, own.take(counted), Field.UPLOADS, sizes[counted])
        if census.period in layout.due and census is cells.due_census(plan, census.period):
            places[census.period] = _merged(own, of_row)
            spans = [census.period in Marks.of(code).spanning for code in codes]
            if len(some := np.flatnonzero(np.array(spans)[marks])):
                additions.add_to_census(plan, census, own.take(some), Field.SPANNING, sizes[some])

    metrics, tallies = list(plan.metrics.values()), []
    for index, members, reports in _reports(layout, rows):
        if metrics[index].period not in places:
            continue
        own, of_row = places[metrics[index].period]
        place, position, counts = _count(metrics[index], reports, of_row[members], len(own.start))
        tallies.append((np.full(len(place), index), *own.take(place), position, counts))
    if tallies:
        metric, *where, position, counts = map(np.concatenate, zip(*tallies, strict=True))
        additions.add_to_tally(plan, metric, Places(*where), position, counts)
    return additions


def _merged(places: Places, class_of_row: Counts) -> tuple[Places, Counts]:
    """The distinct places of some classes, and each row's position among them."""
    starts, start = np.unique(places.start, return_inverse=True)
    (start, *others), place = distinct_rows(start, *places[1:])
    return Places(starts[start], *others), place[class_of_row]


def _column(rows: _Rows, part: slice) -> NDArray[np.uint16]:
    return np.ascontiguousarray(rows[:, part]).view(">u2")[:, 0].astype(np.uint16)


def _combinations(layout: RowLayout, rows: _Rows) -> Counts:
    numbers = _column(rows, slice(COMBINATION_LENGTH))
    if numbers.max() >= len(layout.combinations):
        raise ValueError("a row names segment values that its plan lacks")
    return numbers.astype(np.int64)


def _marks(layout: RowLayout, rows: _Rows) -> tuple[list[int], Counts]:
    """The codes that occur, and each row's position among them."""
    if layout.plan.format == 1:
        return [plain_marks(layout.plan).code], np.zeros(len(rows), np.int64)
    codes, positions = numbered(_column(rows, layout.marks))
    if any(layouts_by_marks(layout.plan).get(code) is not layout for code in codes.tolist()):
        raise ValueError("a row has marks that its entry does not allow")
    return codes.tolist(), positions


def _reports(layout: RowLayout, rows: _Rows) -> Iterator[tuple[int, Counts | slice, Reports]]:
    """Each local metric that has reports, the rows that hold them, and the reports."""
    indexes, draw = rows[:, layout.indexes], layout.draw
    if not np.isin(np.arange(256), draw.indexes)[indexes].all():
        raise ValueError("a row names a metric that is not due")
    if draw.count == len(draw.indexes):  # every row has every metric, in the same columns
        at = layout.reports_at
        for index in draw.indexes:
            reports = rows[:, at : (at := at + layout.report_lengths[index])]
            if index not in layout.plan.shared:
                yield index, slice(None), reports
        return
    lengths = np.array(layout.report_lengths)[indexes]
    row_starts = np.arange(len(rows))[:, None] * layout.width + layout.reports_at
    starts = (row_starts + lengths.cumsum(axis=1) - lengths).ravel()
    flat = rows.ravel()
    for index, members in _members(indexes.ravel()):
        windows = np.lib.stride_tricks.sliding_window_view(flat, layout.report_lengths[index])
        yield index, members // draw.count, windows[starts[members]]


def _count(metric: Metric, reports: Reports, place: Counts, places: int) -> list[Counts]:
    """The vector of each place, as its counts that are not 0: their places, positions and sizes."""
    length, sizes = 1 + tally_length(metric), np.bincount(place)
    if len(reports) >= _MANY_REPORTS * places:
        vectors = np.zeros((places, length), np.int64)
        for each, members in (
            _members(place.astype(np.uint16)) if places > 1 else [(0, slice(None))]
        ):
            # This raises ValueError if a report is out of range.
            vectors[each] = np.append(sizes[each], count_reports(metric, reports[members]))
        held = vectors.nonzero()
        return [*held, vectors[held]]
    positions = 1 + hits(metric, reports)
    if positions.max() >= length:
        raise ValueError(f"a report of {metric.name} is out of range")
    distinct, counts = np.unique(place[:, None] * length + positions, return_counts=True)
    used = np.flatnonzero(sizes)
    held = np.divmod(np.append(used * length, distinct), length)
    return [*held, np.append(sizes[used], counts)]


def _members(numbers: NDArray[np.unsignedinteger[Any]]) -> Iterator[tuple[int, Counts]]:
    """Each number that occurs, and where. A stable sort of small integers takes linear time."""
    order = np.argsort(numbers, kind="stable")
    sizes = np.bincount(numbers)
    ends = sizes.cumsum()
    for number in np.flatnonzero(sizes).tolist():
        yield number, order[ends[number] - sizes[number] : ends[number]]
