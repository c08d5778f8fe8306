"""Rows become tallies. Pure functions, for the aggregator and for simulations alike."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub import Plan
from hubbub_analysis.kinds.base import Counts, Reports
from hubbub_analysis.kinds.registry import KINDS
from hubbub_store import COMBINATION_LENGTH, RowLayout

Rows = NDArray[np.uint8]


class Tally(NamedTuple):
    """One metric's reports, added up."""

    metric: int  # its index in the plan
    reports: int  # above 0
    counts: Counts


@lru_cache(maxsize=256)
def layout_of(plan: Plan) -> RowLayout:
    return RowLayout(plan)


def as_rows(plan: Plan, packed: bytes) -> Rows:
    """Rows from `RowLayout.pack`, joined end to end, as a matrix."""
    return np.frombuffer(packed, np.uint8).reshape(-1, layout_of(plan).width)


def by_combination(plan: Plan, rows: Rows) -> Iterator[tuple[int, Rows]]:
    """The rows of each combination of segment values that has any."""
    numbers = np.ascontiguousarray(rows[:, :COMBINATION_LENGTH]).view(">u2")[:, 0].astype(np.uint16)
    if (numbers >= len(layout_of(plan).combinations)).any():
        raise ValueError("a row names segment values that its plan lacks")
    if len(numbers) and numbers.min() == numbers.max():  # as in any plan without segments
        yield int(numbers[0]), rows
    else:
        for number, members in _groups(numbers):
            yield number, rows.take(members, axis=0)


def tally_rows(plan: Plan, rows: Rows) -> Iterator[Tally]:
    """A tally of each metric that the rows report, whatever their segments.

    Raises ValueError, or whatever a type's `tally` does, for rows that don't fit the plan.
    """
    metrics = list(plan.metrics.values())
    for index, reports in _reports(layout_of(plan), rows):
        metric = metrics[index]
        kind = KINDS[metric.type]
        counts = kind.tally(metric, reports)
        if len(counts) != kind.tally_length(metric):
            raise ValueError(f"a report of {metric.name} is out of range")
        yield Tally(index, len(reports), counts)


def _reports(layout: RowLayout, rows: Rows) -> Iterator[tuple[int, Reports]]:
    indexes = rows[:, COMBINATION_LENGTH : layout.reports_at]
    if (indexes >= len(layout.report_lengths)).any():
        raise ValueError("a row names a metric that its plan lacks")
    per_row = indexes.shape[1]
    if per_row == len(layout.report_lengths):  # every row has every metric, in the same columns
        at = layout.reports_at
        for index, length in enumerate(layout.report_lengths):
            yield index, rows[:, at : at + length]
            at += length
        return
    lengths = np.array(layout.report_lengths)[indexes]
    row_starts = np.arange(len(rows))[:, None] * layout.width + layout.reports_at
    starts = (row_starts + lengths.cumsum(axis=1) - lengths).ravel()
    flat = rows.ravel()
    for index, members in _groups(indexes.ravel()):
        windows = np.lib.stride_tricks.sliding_window_view(flat, layout.report_lengths[index])
        yield index, windows[starts[members]]


def _groups(
    numbers: NDArray[np.uint8] | NDArray[np.uint16],
) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each number that occurs, and where. A stable sort of small integers takes linear time."""
    order = np.argsort(numbers, kind="stable")
    sizes = np.bincount(numbers)
    ends = sizes.cumsum()
    for number in np.flatnonzero(sizes).tolist():
        yield number, order[ends[number] - sizes[number] : ends[number]]
