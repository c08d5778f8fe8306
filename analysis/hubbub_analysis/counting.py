"""Local reports become counts. This follows the mechanism, whatever the metric's type."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis.arrays import Counts, Reports
from hubbub_analysis.noise import noise_of
from hubbub_analysis.tallies import Selected, Tally

_BITS_AT_ONCE = 1 << 24


def sources(plan: Plan, metric: str) -> tuple[str, ...]:
    """The metrics whose reports answer for this one."""
    own = plan.metrics[metric]
    if own.sent:
        return (metric,)
    joints = plan.metrics.values()
    return tuple(each.name for each in joints if any(part.metric is own for part in each.parts))


def tally_length(metric: Metric) -> int:
    rows: int = getattr(metric.mechanism, "rows", 1)
    return rows * noise_of(metric.mechanism).symbols


def hits(metric: Metric, reports: Reports) -> NDArray[np.intp]:
    """[report, hit]: the positions in the tally to which each report adds 1."""
    mechanism: Any = metric.mechanism
    if not hasattr(mechanism, "rows"):
        return _symbols(mechanism, reports)
    rows = reports[:, :1].astype(np.intp)
    symbols: int = mechanism.subset.symbols
    return rows * symbols + _symbols(mechanism.subset, reports[:, 1:])


def count_reports(metric: Metric, reports: Reports) -> Counts:
    """The sum of `hits`. It is longer than `tally_length` only if a report is out of range."""
    length = tally_length(metric)
    if not getattr(metric.mechanism, "bitmap", False):
        return np.bincount(hits(metric, reports).ravel(), minlength=length)
    counts = np.zeros(length, dtype=np.int64)
    rows = max(1, _BITS_AT_ONCE // length)
    for start in range(0, len(reports), rows):
        counts += _bits(reports[start : start + rows], length).sum(axis=0, dtype=np.uint32)
    return counts


def selected_of(
    plan: Plan, metric: str, strata: Sequence[tuple[int, Mapping[str, tuple[int, Counts]], int]]
) -> Selected:
    """One period's uploads, with no store. Each stratum is its uploads, the reports and counts of
    each of `sources`, and its batches.
    """
    names = sources(plan, metric)
    uploads, batches = np.array([(each[0], each[2]) for each in strata], np.int64).reshape(-1, 2).T
    width = sum(1 + tally_length(plan.metrics[name]) for name in names)
    sums = [np.hstack([np.append(*counted[name]) for name in names]) for _, counted, _ in strata]
    table, zeros = np.array(sums, np.int64).reshape(-1, width), np.zeros_like(uploads)
    tally = Tally(
        group=zeros,
        plan=zeros,
        uploads=uploads,
        spanning=zeros,
        pending=zeros,
        lost=zeros,
        omitted=zeros,
        batches=batches,
        first_period=zeros,
        last_period=zeros,
        sums=table,
        due=np.arange(len(table)),
    )
    return Selected([plan], metric, tally, uploads.sum(keepdims=True))


def _symbols(mechanism: Any, reports: Reports) -> NDArray[np.intp]:
    if getattr(mechanism, "bitmap", False):
        found = np.flatnonzero(_bits(reports, mechanism.symbols).view(bool))
        return np.asarray(found % mechanism.symbols).reshape(len(reports), mechanism.size)
    width = getattr(mechanism, "width", 1)
    return np.ascontiguousarray(reports).view(f">u{width}").astype(np.intp)


def _bits(reports: Reports, count: int) -> Reports:
    return np.unpackbits(reports, axis=1, count=count, bitorder="little")
