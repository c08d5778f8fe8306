"""Turning stored uploads into additions to cells.

The uploads of one `RowLayout` are read as a matrix of bytes with a row for each. Python loops over
censuses and metrics, and never over uploads or cells.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.core.marks import Marks
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import period_start
from hubbub_aggregator._arrays import Indexes, Times, distinct_rows, period_starts
from hubbub_aggregator._cells import Additions, Census, Field, Places, due_census
from hubbub_analysis.arrays import Counts, Reports
from hubbub_analysis.counting import count_reports, hits, tally_length
from hubbub_store import COMBINATION_LENGTH, NO_METRIC, QueueEntry, RowLayout, layouts_by_marks

_Rows = NDArray[np.uint8]
_RowIndexes = Indexes | slice
_MANY_REPORTS = 500  # for each place on average; above that, it is quicker to count places singly
_NOT_COUNTED = -1  # in place of a stratum's code


class _Groups(NamedTuple):
    """Uploads grouped by all that they say in the clear, with a row for each group."""

    start: Times
    combination: Indexes
    marks_index: Indexes  # into `marks_codes`
    uploads: Counts
    marks_codes: list[int]  # those that occur
    of_upload: Indexes  # the group of each upload


def additions_of(
    layout: RowLayout, entries: Sequence[QueueEntry], censuses: Collection[Census]
) -> Additions:
    """Add up entries of one layout for these censuses, and for the metrics whose uploads they
    count. Raises ValueError if a row is not one that a collector would have stored.
    """
    plan, additions = layout.plan, Additions()
    if any(len(entry.rows) != entry.uploads * layout.width for entry in entries):
        raise ValueError("the rows are not as long as their plan says")
    rows = np.frombuffer(b"".join([entry.rows for entry in entries]), np.uint8)
    rows = rows.reshape(-1, layout.width)
    groups = _group_uploads(layout, entries, rows)

    tally_places = {}  # by a metric's period
    for census in censuses:
        places = _places_in(census, groups)
        counted = np.flatnonzero(places.stratum != _NOT_COUNTED)
        uploads = groups.uploads[counted]
        additions.add_to_census(plan, census, places.take(counted), Field.UPLOADS, uploads)
        if layout.follows:
            if census.is_of_check_ins and census.period == layout.follows:
                tally_places[census.period] = _distinct_places(places)
        elif census.period in layout.due and census is due_census(plan, census.period):
            tally_places[census.period] = _distinct_places(places)
            spans = [census.period in Marks.of(code).spanning for code in groups.marks_codes]
            if len(spanning := np.flatnonzero(np.array(spans)[groups.marks_index])):
                uploads = groups.uploads[spanning]
                additions.add_to_census(
                    plan, census, places.take(spanning), Field.SPANNING, uploads
                )

    metrics, tallies = list(plan.metrics.values()), []
    for index, members, reports in _reports(layout, rows):
        if metrics[index].period not in tally_places:
            continue
        places, place_of_group = tally_places[metrics[index].period]
        group_of_report = groups.of_upload[members]
        place, position, counts = _count(metrics[index], reports, group_of_report, place_of_group)
        tallies.append((np.full(len(place), index), *places.take(place), position, counts))
    if tallies:
        metric, *where, position, counts = map(np.concatenate, zip(*tallies, strict=True))
        additions.add_to_tally(plan, metric, Places(*where), position, counts)
    return additions


def _group_uploads(layout: RowLayout, entries: Sequence[QueueEntry], rows: _Rows) -> _Groups:
    starts, start_of_entry = np.unique([entry.period for entry in entries], return_inverse=True)
    if any(start != period_start(layout.plan.period, start) for start in starts.tolist()):
        raise ValueError("this is not the start of a period")
    combinations = _numbers_at(rows, slice(COMBINATION_LENGTH))
    if combinations.max() >= len(layout.combinations):
        raise ValueError("a row names segment values that its plan lacks")
    codes, marks_of_upload = _marks(layout, rows)

    # Number every possible group. This is the only work done for each upload, so it uses the
    # narrowest integers that fit.
    shape = len(starts), len(layout.combinations), len(codes)
    narrow = np.min_scalar_type(shape[0] * shape[1] * shape[2])
    keys = start_of_entry.astype(narrow).repeat([entry.uploads for entry in entries])
    keys = (keys * shape[1] + combinations.astype(narrow)) * shape[2] + marks_of_upload
    distinct, uploads, of_upload = _count_distinct(keys)
    start_index, combination, marks_index = np.unravel_index(distinct, shape)
    return _Groups(starts[start_index], combination, marks_index, uploads, codes, of_upload)


def _marks(layout: RowLayout, rows: _Rows) -> tuple[list[int], Indexes | int]:
    """Return the codes of the marks that occur, and the index among them of each row's marks."""
    layouts = layouts_by_marks(layout.plan)
    if not rows[:, layout.marks].size:  # the plan allows only one code, so rows leave it out
        return list(layouts), 0
    codes, _, indexes = _count_distinct(_numbers_at(rows, layout.marks))
    if any(layouts.get(code) is not layout for code in codes.tolist()):
        raise ValueError("a row has marks that its entry does not allow")
    return codes.tolist(), indexes if len(codes) > 1 else 0


def _count_distinct(keys: NDArray[np.integer[Any]]) -> tuple[Indexes, Counts, Indexes]:
    """Return the distinct keys in order, how often each occurs, and each key's index among them."""
    lowest, highest = int(keys.min()), int(keys.max())
    if lowest == highest:
        return np.array([lowest]), np.array([len(keys)]), np.broadcast_to(0, len(keys))
    if highest > 4 * len(keys):
        distinct, indexes, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return distinct.astype(np.int64), sizes, indexes
    wide = keys.astype(np.int64, copy=False)  # counting is quicker than sorting
    sizes = np.bincount(wide)
    distinct = np.flatnonzero(sizes)
    return distinct, sizes[distinct], ((sizes > 0).cumsum() - 1).take(wide)


def _numbers_at(rows: _Rows, part: slice) -> NDArray[np.unsignedinteger[Any]]:
    """Read the big-endian number of two or four bytes that each row has at `part`."""
    columns = rows[:, part]
    return columns.view(f">u{columns.shape[1]}")[:, 0].astype(f"u{columns.shape[1]}")


def _places_in(census: Census, groups: _Groups) -> Places:
    """Return where the census counts each group."""
    strata = map(census.stratum_by_marks.get, groups.marks_codes)
    codes = np.array([_NOT_COUNTED if each is None else each.code for each in strata])
    starts = period_starts(census.period, groups.start)
    return Places(starts, groups.combination, codes[groups.marks_index])


def _distinct_places(places: Places) -> tuple[Places, Indexes]:
    """Return the distinct rows of `places`, and the index among them of each original row."""
    starts, start_index = np.unique(places.start, return_inverse=True)
    (start_index, *others), indexes = distinct_rows(start_index, *places[1:])
    return Places(starts[start_index], *others), indexes


def _reports(layout: RowLayout, rows: _Rows) -> Iterator[tuple[int, _RowIndexes, Reports]]:
    """Yield the index of each local metric that has reports, their rows, and the reports."""
    indexes, draw = rows[:, layout.indexes], layout.draw
    if draw.fewest == len(draw.indexes):  # every row has every metric, in the same columns
        if (indexes != np.array(draw.indexes, np.uint8)).any():
            raise ValueError("a row names a metric that is not due")
        end = layout.reports_at
        for index in draw.indexes:
            start, end = end, end + layout.report_lengths[index]
            if index not in layout.plan.shared:
                # numpy copies whole reports many times faster than it copies their bytes.
                reports = rows[:, start:end].view(f"V{end - start}").copy()
                yield index, slice(None), reports.view(np.uint8)
        return
    is_due = np.isin(np.arange(NO_METRIC + 1), draw.indexes)[indexes]
    if not (is_due[:, : draw.fewest].all() and (is_due | (indexes == NO_METRIC)).all()):
        raise ValueError("a row names a metric that is not due")
    report_lengths = np.zeros(NO_METRIC + 1, np.int64)
    report_lengths[: len(layout.report_lengths)] = layout.report_lengths
    lengths = report_lengths[indexes]
    row_starts = np.arange(len(rows))[:, None] * layout.width + layout.reports_at
    starts = (row_starts + lengths.cumsum(axis=1) - lengths).ravel()
    flat = rows.ravel()
    for index, members in _members(indexes.ravel()):
        if index == NO_METRIC:
            continue
        windows = np.lib.stride_tricks.sliding_window_view(flat, layout.report_lengths[index])
        yield index, members // draw.count, windows[starts[members]]


def _count(
    metric: Metric, reports: Reports, group_of_report: Indexes, place_of_group: Indexes
) -> tuple[Indexes, Indexes, Counts]:
    """Add up reports into a vector for each place: the number of its reports, then their sum.

    Return the place, the position in the vector and the value of each count that is not 0.
    """
    length, place_count = 1 + tally_length(metric), int(place_of_group.max()) + 1
    if len(reports) >= _MANY_REPORTS * place_count:
        vectors = np.zeros((place_count, length), np.int64)
        by_place = [(0, reports)]
        if place_count > 1:
            members = _members(place_of_group.astype(np.uint16).take(group_of_report))
            by_place = [(place, reports.take(rows, axis=0)) for place, rows in members]
        for place, own in by_place:
            # This raises ValueError if a report is out of range.
            vectors[place] = np.append(len(own), count_reports(metric, own))
        places, positions = vectors.nonzero()
        return places, positions, vectors[places, positions]
    place_of_report, positions = place_of_group[group_of_report], 1 + hits(metric, reports)
    if positions.max() >= length:
        raise ValueError(f"a report of {metric.name} is out of range")
    distinct, counts = np.unique(place_of_report[:, None] * length + positions, return_counts=True)
    sizes = np.bincount(place_of_report)
    used = np.flatnonzero(sizes)
    places, positions = np.divmod(np.append(used * length, distinct), length)
    return places, positions, np.append(sizes[used], counts)


def _members(numbers: NDArray[np.unsignedinteger[Any]]) -> Iterator[tuple[int, Indexes]]:
    """Yield each number that occurs, and the indexes at which it does."""
    order = np.argsort(numbers, kind="stable")  # this takes linear time for small integers
    sizes = np.bincount(numbers)
    ends = sizes.cumsum()
    for number in np.flatnonzero(sizes).tolist():
        yield number, order[ends[number] - sizes[number] : ends[number]]
