"""The mean of a number, from the counts of its levels. Here the range is always [0, 1]."""

from functools import lru_cache

import numpy as np

from hubbub.core.metrics.number import NumberMetric
from hubbub_analysis._statistics.groups import Groups
from hubbub_analysis._statistics.ratios import Ratios, Scores, as_polynomial, estimate_ratios
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis.arrays import Floats
from hubbub_analysis.noise import Noise, noise_of
from hubbub_analysis.sample import Sample, Strata


def estimate_mean(sample: Sample[NumberMetric], critical: float) -> Ratios:
    readings = [
        _summed(each) if each.noise.batch_variance else _local(each) for each in sample.strata
    ]
    return estimate_ratios(sample, readings, critical)


@lru_cache(maxsize=256)
def outcome_scores(noise: Noise) -> Floats:
    """[outcome, input]: what a report adds to the unbiased count of each input."""
    return np.asarray(np.linalg.inv(noise.chances()), float)


def worst_variance(metric: NumberMetric) -> float:
    """n times the variance of a local mean at the worst input, when every device has a value."""
    noise, levels = noise_of(metric.mechanism), metric.levels
    values = np.linspace(0, 1, levels)
    squares = noise.chances() @ (outcome_scores(noise)[:, :levels] @ (values - 0.5)) ** 2
    numbers = np.linspace(0, 1, 32 * (levels - 1) + 1)
    return float((np.interp(numbers, values, squares[:levels]) - (numbers - 0.5) ** 2).max())


def outcome_shares(strata: Strata[NumberMetric]) -> Shares:
    """Each stratum's outcomes, from 0 for as rare as any input makes one, to 1 for as common."""
    chances = strata.noise.chances()
    rates = np.array([chances.min(axis=0), chances.max(axis=0)])[:, None]
    shares = (strata.counts / np.maximum(strata.reports, 1) - rates[0]) / (rates[1] - rates[0])
    apart = Groups(np.arange(len(strata.group)))
    return Shares.of_coins(apart, strata.reports, strata.reports, shares, rates)


def _local(strata: Strata[NumberMetric]) -> tuple[Scores, Floats]:
    noise, levels = strata.noise, strata.metric.levels
    inputs = strata.counts / np.maximum(strata.reports, 1) @ outcome_scores(noise)
    return _local_scores(noise, levels), inputs.T[:, :, None]


@lru_cache(maxsize=256)
def _local_scores(noise: Noise, levels: int) -> Scores:
    chances, inverse = noise.chances(), outcome_scores(noise)

    def moments(mean: float) -> Floats:
        expected = np.zeros(noise.symbols)
        expected[:levels] = np.linspace(0, 1, levels) - mean
        errors = inverse @ expected - expected[:, None]
        sums = [(chances * errors**power).sum(axis=1) for power in (2, 3, 4)]
        return np.array(sums)[:, :, None, None]

    return Scores(levels, 1 / (levels - 1), as_polynomial(moments), np.zeros((3, 1, 1)))


def _summed(strata: Strata[NumberMetric]) -> tuple[Scores, Floats]:
    """Secure mode reveals the sum of the levels and, without a default, that of the distances from
    the top one. That hides the spread, so it is read as the widest: every number at one end.
    """
    top = strata.metric.levels - 1
    value, *rest = strata.shares.T[:, :, None] / top
    inputs = np.array([rest[0], value, 1 - value - rest[0]] if rest else [1 - value, value])
    added = np.array([1.0, -2, 2] if rest else [1.0, 0, 0]) * strata.noise.batch_variance / top**2
    return Scores(2, 1 / top, np.zeros((3, 3, len(inputs), 1, 1)), added[:, None, None]), inputs
