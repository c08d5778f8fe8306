"""The mean of a number, from the counts of its levels. Here the range is always [0, 1]."""

import numpy as np

from hubbub.core.metrics.number import NumberMetric
from hubbub_analysis._statistics.groups import Groups
from hubbub_analysis._statistics.ratios import Ratios, estimate_ratios
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.noise import outcome_scores
from hubbub_analysis.sample import Sample, Strata


def estimate_mean(sample: Sample[NumberMetric], critical: float) -> Ratios:
    """Estimate each group's mean among devices that have a value, with bounds at `critical`."""
    readings = [
        each.noise.read_levels(each.counts, each.reports, each.metric.levels)
        for each in sample.strata
    ]
    return estimate_ratios(sample, readings, critical)


def worst_variance(metric: NumberMetric) -> float:
    """Return n times the variance of a local mean of n reports, at the worst input.

    Every device is taken to have a value. A number between two levels is rounded at random, so its
    score's second moment is interpolated between theirs.
    """
    noise, levels = noise_of(metric.mechanism), metric.levels
    values = np.linspace(0, 1, levels)
    squares = noise.chances() @ (outcome_scores(noise)[:, :levels] @ (values - 0.5)) ** 2
    numbers = np.linspace(0, 1, 32 * (levels - 1) + 1)
    return float((np.interp(numbers, values, squares[:levels]) - (numbers - 0.5) ** 2).max())


def outcome_shares(strata: Strata[NumberMetric]) -> list[Shares]:
    """Return shares that lie in [0, 1] unless reports were forged, with each stratum as a group."""
    apart, reports = Groups(np.arange(len(strata.group))), strata.reports
    return [
        Shares.of_coins(apart, reports, reports, check.shares, check.rates)
        for check in strata.noise.outcome_checks(strata.counts, reports)
    ]
