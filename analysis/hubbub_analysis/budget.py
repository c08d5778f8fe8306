"""Sharing epsilon among metrics: how many an upload carries, which, and each one's part.

The planner minimizes the weighted sum of the logarithms of the metrics' variances. So halving any
metric's variance counts the same, whatever its type or unit, and `weight` multiplies that claim.
Where an upload carries only some metrics, they get equal parts of epsilon, and a metric's chance
of being drawn follows its weight. Where it carries all, the weights divide epsilon.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from hubbub.core.loss import exp_floor
from hubbub.core.periods import first_sets, made_of, periods_over
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.schema import MetricSchema

Due = frozenset[str]

_ODDS_PRECISION = 10**6
# Below this, variance grows as 1 / epsilon**2, and drawing fewer metrics is always better.
_SMALLEST_PART = 0.5
_SLICES_PER_METRIC = 16
# Noise far below a figure's own variation from day to day is not worth more epsilon.
_NEGLIGIBLE = 0.1
# How many of a fleet's hours of use are a device's first of the day, and how many of its days the
# first of the week or month. These steer tickets and forecasts, and never bias an estimate.
_ASSUMED_FIRST = {"day": 0.4, "week": 0.5, "month": 0.25}
_ROUNDS = 12


class Tickets(NamedTuple):
    """How the uploads with one set of due periods draw their metrics."""

    metrics_per_upload: int
    by_metric: dict[str, int]

    def chance(self, name: str) -> float:
        """Return the probability that an upload carries the metric of this name."""
        return self.by_metric[name] * (self.metrics_per_upload / sum(self.by_metric.values()))


class Budget(NamedTuple):
    """Each metric's part of epsilon, and how metrics are drawn for each set of due periods."""

    epsilons: dict[str, Fraction]
    draws: dict[Due, Tickets]


def best_budget(
    metrics: Sequence[MetricSchema], epsilon: float, period: str, answering: float = 1.0
) -> Budget:
    """Return the division of `epsilon` among `metrics` that has the least cost.

    It tries each number of metrics per upload. `period` is the app's own, and `answering` is the
    probability that a device answers at all when a metric is due.
    """
    shares = due_shares(period, {metric.period for metric in metrics})
    most = min(len(metrics), max(1, int(epsilon / _SMALLEST_PART)))
    budgets = (
        _budget(metrics, Fraction(epsilon), count, shares, answering)
        for count in range(1, most + 1)
    )
    return min(budgets, key=lambda budget: round(_cost(metrics, budget, shares, answering), 6))


def due_shares(period: str, metric_periods: set[str] | Due) -> dict[Due, float]:
    """Return the assumed share of all uploads in which each set of periods is due.

    Uploads in which nothing is due are left out. The shares come from `_ASSUMED_FIRST`.
    """
    shares: dict[Due, float] = defaultdict(float)
    for first in first_sets(period):
        share = 1.0
        for longer in periods_over(period)[1:]:
            if longer in first:
                share *= _ASSUMED_FIRST[longer]
            elif all(
                p in first for p in periods_over(period) if p != longer and made_of(longer, p)
            ):
                share *= 1 - _ASSUMED_FIRST[longer]
        if due := first & metric_periods:
            shares[due] += share
    return dict(shares)


def equivalent_chance(chances: Mapping[Due, float], shares: Mapping[Due, float]) -> float:
    """Return the single probability of being drawn that gives the same variance as `chances`.

    A metric is drawn with a different probability p for each set of due periods. Each set is
    estimated apart and weighted by its share w of the uploads, so the variance is proportional to
    sum(w / p). The answer is the weighted harmonic mean, sum(w) / sum(w / p).
    """
    if len(chances) == 1:
        return next(iter(chances.values()))
    return sum(shares[due] for due in chances) / sum(shares[d] / c for d, c in chances.items())


@lru_cache(maxsize=1024)
def odds_of(epsilon: Fraction) -> Fraction:
    """Return a short fraction just below e ** epsilon, so that rounding never adds loss."""
    top, bottom = exp_floor(epsilon.numerator, epsilon.denominator)
    return Fraction(top * _ODDS_PRECISION // bottom, _ODDS_PRECISION)


def _budget(
    metrics: Sequence[MetricSchema],
    epsilon: Fraction,
    count: int,
    shares: Mapping[Due, float],
    answering: float,
) -> Budget:
    names = [metric.name for metric in metrics]
    if count < len(names):
        parts = [epsilon / count] * len(names)
    else:
        parts = divide_epsilon(metrics, epsilon, answering)
    return Budget(dict(zip(names, parts, strict=True)), _draws(metrics, count, shares))


def _draws(
    metrics: Sequence[MetricSchema], count: int, shares: Mapping[Due, float]
) -> dict[Due, Tickets]:
    """Choose the tickets for each set of due periods, where an upload carries `count` metrics.

    The cost is the sum over metrics of weight * log(V), where V = sum(w / p) as in
    `equivalent_chance`. Setting its derivative to zero makes each p proportional to sqrt(weight * w
    / V). V depends on p, so the rule is repeated until it settles. A daily metric thus gives way in
    a month's first upload, which is the only one that a monthly metric has.
    """
    claims = {due: {m.name: m.weight for m in metrics if m.period in due} for due in shares}
    draws = {due: _tickets(claims[due], count) for due in shares}
    for _ in range(_ROUNDS if len(shares) > 1 else 0):
        for metric in metrics:
            chances = _chances(metric, draws)
            variance = sum(shares[due] / chance for due, chance in chances.items())
            for due in chances:
                claims[due][metric.name] = math.sqrt(metric.weight * shares[due] / variance)
        draws = {due: _tickets(claims[due], count) for due in shares}
    return draws


def _chances(metric: MetricSchema, draws: Mapping[Due, Tickets]) -> dict[Due, float]:
    return {due: draw.chance(metric.name) for due, draw in draws.items() if metric.period in due}


def _tickets(claims: Mapping[str, float], count: int) -> Tickets:
    """Give tickets in proportion to `claims`, capped so that no probability exceeds 1."""
    if count >= len(claims):
        return Tickets(len(claims), dict.fromkeys(claims, 1))
    weights = [max(round(claim * 100), 1) for claim in claims.values()]
    places, rest = count, sum(weights)
    for weight in sorted(weights, reverse=True):
        if weight * places <= rest:
            break
        places, rest = places - 1, rest - weight
    tickets = [min(weight * places, rest) for weight in weights]
    common = math.gcd(rest, *tickets)  # they add up to count * rest, which must stay a multiple
    return Tickets(count, {name: n // common for name, n in zip(claims, tickets, strict=True)})


def _metric_cost(metric: MetricSchema, epsilon: Fraction, chance: float) -> float:
    design = KINDS[metric.type].design(metric.keys, odds_of(epsilon))
    variance = (design.variance + design.spread * (1 - chance)) / chance
    return metric.weight * math.log(variance + _NEGLIGIBLE * design.spread)


def _cost(
    metrics: Sequence[MetricSchema], budget: Budget, shares: Mapping[Due, float], answering: float
) -> float:
    return sum(
        _metric_cost(
            m,
            budget.epsilons[m.name],
            answering * equivalent_chance(_chances(m, budget.draws), shares),
        )
        for m in metrics
    )


def divide_epsilon(
    metrics: Sequence[MetricSchema], epsilon: Fraction, answering: float = 1.0
) -> list[Fraction]:
    """Return each metric's part of `epsilon`, for an upload that carries them all.

    Epsilon is handed out a slice at a time, each to the metric whose cost falls most.
    """
    size = epsilon / (_SLICES_PER_METRIC * len(metrics))
    slices = [1] * len(metrics)

    def gain(at: int) -> float:
        now, then = (
            _metric_cost(metrics[at], size * (slices[at] + more), answering) for more in (0, 1)
        )
        return round(now - then, 6)

    gains = [gain(at) for at in range(len(metrics))]
    for _ in range((_SLICES_PER_METRIC - 1) * len(metrics)):
        best = gains.index(max(gains))
        slices[best] += 1
        gains[best] = gain(best)
    return [size * count for count in slices]
