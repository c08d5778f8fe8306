"""Local reports become counts. This follows the mechanism, whatever the metric's type."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis.arrays import Counts, Reports
from hubbub_analysis.mechanisms import Hits, model_of
from hubbub_analysis.tallies import Selected, Tally


def sources(plan: Plan, metric: str) -> tuple[str, ...]:
    """Return the names of the metrics whose reports answer for `metric`: itself, or its joints."""
    own = plan.metrics[metric]
    if own.sent:
        return (metric,)
    joints = plan.metrics.values()
    return tuple(each.name for each in joints if any(part.metric is own for part in each.parts))


def tally_length(metric: Metric) -> int:
    """Return the number of counts in a tally of a sent metric."""
    return model_of(metric.mechanism).tally_length()


def hits(metric: Metric, reports: Reports) -> Hits:
    """Return [report, hit]: the positions in the tally to which each local report adds 1."""
    return model_of(metric.mechanism).hits(reports)


def count_reports(metric: Metric, reports: Reports) -> Counts:
    """Add up local reports. The result exceeds `tally_length` only if a report is out of range."""
    return model_of(metric.mechanism).count(reports)


class CountedStratum(NamedTuple):
    """One stratum's counts in memory. The fields mean what a `Tally`'s columns do."""

    uploads: int
    counted: Mapping[str, tuple[int, Counts]]  # the reports and the counts of each of `sources`
    batches: int
    new: int = 0
    check_ins: int = 0


def selected_of(
    plan: Plan,
    metric: str,
    strata: Sequence[CountedStratum | tuple[int, Mapping[str, tuple[int, Counts]], int]],
) -> Selected:
    """Build a selection of one period's uploads from counts in memory, with no store."""
    names, rows = sources(plan, metric), [CountedStratum(*each) for each in strata]
    width = sum(1 + tally_length(plan.metrics[name]) for name in names)
    sums = [np.hstack([np.append(*row.counted[name]) for name in names]) for row in rows]
    columns = {
        name: np.array([getattr(row, name) for row in rows], np.int64)
        for name in ("uploads", "batches", "new", "check_ins")
    }
    table = np.array(sums, np.int64).reshape(-1, width)
    tally = Tally.of(table, stratum=np.arange(len(rows)), **columns)
    return Selected([plan], metric, tally, tally.uploads.sum(keepdims=True))
