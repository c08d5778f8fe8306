"""Local reports become counts. This follows the mechanism, whatever the metric's type."""

from collections.abc import Mapping, Sequence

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


def selected_of(
    plan: Plan, metric: str, strata: Sequence[tuple[int, Mapping[str, tuple[int, Counts]], int]]
) -> Selected:
    """Build a selection of one period's uploads from counts in memory, with no store.

    Each stratum is given as its number of uploads, the number of reports and the counts for each of
    `sources` by name, and its number of batches.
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
