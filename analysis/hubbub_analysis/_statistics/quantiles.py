"""Quantiles of a histogram, among the devices that have a value.

Only buckets are reported, so an interval runs from one bucket's edge to another's. The quantile q
lies above an edge exactly when the *balance* there is negative: (1 - q) times the share at or
below the edge, less q times the share above it. The balance is linear in the tallies and has no
denominator, so it is tested directly. Each side's scan stops at the first edge that it can't rule
out, which keeps the chance of error at that of a single test.
"""

from collections.abc import Sequence

import numpy as np

from hubbub.core.metrics.histogram import HistogramMetric
from hubbub_analysis._statistics.subsets import rates
from hubbub_analysis._statistics.tails import critical_score, tail_score
from hubbub_analysis.kinds.base import Floats, Json, Part

QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99}


def quantiles(parts: Sequence[Part[HistogramMetric]], shown: Floats, confidence: float) -> Json:
    """Each quantile's bounds, None beyond the outer edges, and its value by the shares shown."""
    edges = parts[0].metric.buckets
    uploads = sum(part.uploads for part in parts)
    heard = [(part, part.uploads / uploads, _debiased(part)) for part in parts if part.reports]
    heard_weight = sum(weight for _, weight, _ in heard)
    critical = critical_score(confidence)

    answer = {}
    for name, quantile in QUANTILES.items():
        balance, variance, jump = np.zeros(len(edges)), np.zeros(len(edges)), np.zeros(len(edges))
        for part, weight, shares in heard:
            at_or_below = np.cumsum(shares[: len(edges) + 1])
            balance += weight * (at_or_below[:-1] - quantile * at_or_below[-1])
            variance += weight**2 * _balance_variance(part, quantile, at_or_below[-1])
            held, other = rates(part.metric.mechanism)
            jump = np.maximum(jump, weight / (part.reports * (held - other)))
        # Uploads with no report could all lie on either side. The skew is taken at its worst.
        excess = np.abs(balance) - (1 - heard_weight)
        clear = tail_score(excess, variance, variance * jump, jump) > critical
        passed = _leading(clear & (balance < 0))
        unreached = _leading((clear & (balance > 0))[::-1])
        low = edges[passed - 1] if passed else None
        high = edges[len(edges) - unreached] if unreached else None
        value = _interpolate(edges, shown, quantile)
        if value is not None:
            value = min(max(value, value if low is None else low), np.inf if high is None else high)
        answer[name] = {"value": value, "low": low, "high": high}
    return answer


def _debiased(part: Part[HistogramMetric]) -> Floats:
    held, other = rates(part.metric.mechanism)
    return (part.counts / part.reports - other) / (held - other)


def _leading(flags: np.typing.NDArray[np.bool_]) -> int:
    return int(np.cumprod(flags).sum())


def _balance_variance(part: Part[HistogramMetric], quantile: float, recorded: float) -> Floats:
    """The variance of one plan's balance at each edge, were the quantile right at that edge.

    A report is the held symbol with chance `held`, and for the rest a uniform sample of the other
    symbols, so the variance of a sum over it is that of sampling without replacement.
    """
    mechanism = part.metric.mechanism
    held, other = rates(mechanism)
    others, size = mechanism.symbols - 1, mechanism.size
    below = np.arange(1.0, len(part.metric.buckets) + 1)
    above = len(part.metric.buckets) + 1 - below
    total = (1 - quantile) * below - quantile * above
    squares = (1 - quantile) ** 2 * below + quantile**2 * above
    # Sample sizes are size - 1 or size; this is the mean of r (others - r) / (others - 1).
    mean_draws = held * (size - 1) * (others - size + 1) + (1 - held) * size * (others - size)
    draws = mean_draws / max(others - 1, 1)

    def noise(own: float) -> Floats:
        mean = (total - own) / others
        spread = (squares - own**2) / others - mean**2
        return (draws * spread + held * (1 - held) * (own - mean) ** 2) / (held - other) ** 2

    # One more report's worth keeps a rare value from passing for none at all.
    recorded = float(np.clip(recorded, 0, 1))
    recorded = min(recorded + 1 / part.reports, 1)
    per_report = (
        recorded * (quantile * noise(1 - quantile) + (1 - quantile) * noise(-quantile))
        + (1 - recorded) * noise(0)
        + recorded * quantile * (1 - quantile) * (1 - part.reports / part.uploads)
    )
    return per_report / part.reports


def _interpolate(edges: Sequence[float], shares: Floats, quantile: float) -> float | None:
    """The quantile, if values are even within a bucket. The first bucket starts at 0 where its
    edge is positive, and the last has no end, so its values stand at the last edge.
    """
    at_or_below = np.cumsum(shares)
    if at_or_below[-1] == 0:
        return None
    target = quantile * at_or_below[-1]
    bucket = int(np.searchsorted(at_or_below, target))
    if bucket == len(edges):
        return edges[-1]
    start = edges[bucket - 1] if bucket else min(0, edges[0])
    remaining = (at_or_below[bucket] - target) / shares[bucket]
    return float(edges[bucket] - remaining * (edges[bucket] - start))
