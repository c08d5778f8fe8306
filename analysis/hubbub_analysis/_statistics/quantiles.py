"""Quantiles of a histogram, among the devices that have a value.

The share at or below each edge has an interval, and the quantile q lies above every edge whose
interval is under q. See Woodruff, "Confidence intervals for medians and other position measures",
JASA (1952). Each side's scan stops at the first edge that it can't rule out, which keeps the
probability of error at that of a single test.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hubbub.core.metrics.histogram import HistogramMetric
from hubbub_analysis._statistics.conditionals import estimate_conditionals
from hubbub_analysis._statistics.ratios import Ratios
from hubbub_analysis.arrays import Counts, Floats
from hubbub_analysis.figures import Beyond, Quantile
from hubbub_analysis.sample import Sample

QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99}


class Position(NamedTuple):
    """Where in each group a rising curve, given at the edges, meets a quantile."""

    bucket: Counts
    number: Floats  # if values are even within a bucket; in an open one, its edge


def shares_below(sample: Sample[HistogramMetric], critical: float) -> Ratios:
    """Estimate [group, edge]: of the devices with a value, the share at or below each edge."""
    edges = len(sample.metric.buckets)

    def sums_of(shares: Floats) -> tuple[Floats, Floats]:
        running = np.cumsum(shares[:, : edges + 1], axis=1)
        return running[:, :-1], running[:, -1:]

    return estimate_conditionals(sample, sums_of, critical)


def estimate_quantiles(
    edges: Floats, below: Ratios, shown: Floats, quantile: float
) -> list[Quantile]:
    """Return each group's `quantile`, whose bounds are bucket edges.

    The value is interpolated in the displayed shares `shown`, so that it agrees with the chart. The
    bounds come from `below`, the result of `shares_below`.
    """
    running = np.cumsum(shown, axis=1)
    at = _first_meeting(edges, running[:, :-1] / np.maximum(running[:, -1:], 1e-30), quantile)
    first = _first_meeting(edges, below.high, quantile).bucket
    last = np.maximum(_last_meeting(edges, below.low, quantile).bucket, first)
    limits = np.concatenate([[-np.inf], edges, [np.inf]])
    values = np.clip(at.number, limits[first], limits[last + 1])
    known = below.known[:, 0] & (running[:, -1] > 0)
    ends = [None, *edges.tolist(), None]
    sides: dict[int, Beyond] = {0: None if edges[0] > 0 else "below", len(edges): "above"}
    columns = (values, first, last, np.clip(at.bucket, first, last), known)
    return [
        Quantile(value, ends[low], ends[high + 1], sides.get(bucket))
        if is_known
        else Quantile(None, None, None)
        for value, low, high, bucket, is_known in zip(*(c.tolist() for c in columns), strict=True)
    ]


def compared_quantiles(
    sample: Sample[HistogramMetric], quantiles: Sequence[float], critical: float
) -> Floats:
    """Return [value, low or high; quantile] for a sample of one group.

    The bounds are interpolated, as if values were spread evenly within a bucket. That can show a
    move inside a bucket, which bounds at the edges can't.
    """
    edges, below = np.array(sample.metric.buckets), shares_below(sample, critical)
    found = []
    for quantile in quantiles:
        first = _first_meeting(edges, below.high, quantile)
        last = _last_meeting(edges, below.low, quantile)
        middle = [
            meet(edges, below.unbiased, quantile).number[0]
            for meet in (_first_meeting, _last_meeting)
        ]
        low = -np.inf if first.bucket[0] == 0 and edges[0] <= 0 else first.number[0]
        high = np.inf if last.bucket[0] == len(edges) else last.number[0]
        found.append((sum(middle) / 2, low, high))
    return np.array(found).T


def _first_meeting(edges: Floats, curve: Floats, quantile: float) -> Position:
    return _position(edges, curve, quantile, np.cumprod(curve < quantile, axis=1).sum(axis=1))


def _last_meeting(edges: Floats, curve: Floats, quantile: float) -> Position:
    above = np.cumprod(curve[:, ::-1] > quantile, axis=1).sum(axis=1)
    return _position(edges, curve, quantile, len(edges) - above)


def _position(edges: Floats, curve: Floats, quantile: float, bucket: Counts) -> Position:
    """The first bucket starts at 0 where its edge is positive, and is otherwise open."""
    limits = np.concatenate([[min(edges[0], 0)], edges, edges[-1:]])
    padded, groups = np.pad(curve, ((0, 0), (1, 1)), constant_values=(0, 1)), np.arange(len(curve))
    before, after = padded[groups, bucket], padded[groups, bucket + 1]
    along = np.clip((quantile - before) / np.maximum(after - before, 1e-12), 0, 1)
    return Position(bucket, limits[bucket] + along * (limits[bucket + 1] - limits[bucket]))
